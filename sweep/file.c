// Reads a sweep file, which is YAML. Every value is taken as the text that was written.
#include <stdio.h>
#include <stdlib.h>
#include <yaml.h>

#include "base/files.h"
#include "sweep/request.h"

#define FILE_VERSION "1"

struct reader {
    struct request *request;
    struct arena *arena;
    const char *path, *folder;
    yaml_document_t document;
    struct error *error;
};

typedef bool member_reader(struct reader *reader, const yaml_node_t *key, const yaml_node_t *value,
                           void *target);

static const char *origin_of(struct reader *reader, const yaml_node_t *node) {
    return arena_format(reader->arena, "%s:%zu", reader->path, node->start_mark.line + 1);
}

__attribute__((format(printf, 3, 4))) static bool
fail(struct reader *reader, const yaml_node_t *node, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    error_set_v(reader->error, ERROR_INVALID_VALUE, format, arguments);
    va_end(arguments);
    return blame(origin_of(reader, node), reader->error);
}

static const yaml_node_t *node_at(struct reader *reader, int index) {
    return yaml_document_get_node(&reader->document, index);
}

static const char *name_of(const yaml_node_t *key) { return (const char *)key->data.scalar.value; }

static bool is_left_empty(const yaml_node_t *node) {
    return node->type == YAML_SCALAR_NODE && !node->data.scalar.length;
}

static bool read_text(struct reader *reader, const yaml_node_t *node, const char **text) {
    if (node->type != YAML_SCALAR_NODE)
        return fail(reader, node, "expected one value here; quote it if it has [, { or ': '");
    *text = arena_format(reader->arena, "%s", name_of(node));
    return strlen(*text) == node->data.scalar.length || fail(reader, node, "a value holds a NUL");
}

// One value stands for a list of one.
static size_t item_count(const yaml_node_t *node) {
    return node->type == YAML_SEQUENCE_NODE
               ? (size_t)(node->data.sequence.items.top - node->data.sequence.items.start)
               : 1;
}

static const yaml_node_t *item_at(struct reader *reader, const yaml_node_t *node, size_t index) {
    return node->type == YAML_SEQUENCE_NODE
               ? node_at(reader, node->data.sequence.items.start[index])
               : node;
}

static bool read_words(struct reader *reader, const yaml_node_t *node, struct words *words) {
    for (size_t i = 0; i < item_count(node); i++) {
        const char *word = NULL;
        if (!read_text(reader, item_at(reader, node, i), &word)) return false;
        words_add(reader->arena, words, word);
    }
    return true;
}

static bool read_members(struct reader *reader, const yaml_node_t *node, member_reader *read,
                         void *target) {
    if (is_left_empty(node)) return true;
    if (node->type != YAML_MAPPING_NODE)
        return fail(reader, node, "expected NAME: VALUE here, with a space after the colon");
    struct words names = {0};
    for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
         pair < node->data.mapping.pairs.top; pair++) {
        const yaml_node_t *key = node_at(reader, pair->key);
        const char *name = "";
        if (!read_text(reader, key, &name)) return false;
        if (!*name) return fail(reader, key, "a name is empty");
        if (words_have(&names, name)) return fail(reader, key, "'%.80s' comes twice", name);
        words_add(reader->arena, &names, name);
        if (!read(reader, key, node_at(reader, pair->value), target)) return false;
    }
    return true;
}

static bool is_key(const yaml_node_t *key, const char *name) {
    return is_same_text(name_of(key), name);
}

static bool read_one_setting(struct reader *reader, const yaml_node_t *key,
                             const yaml_node_t *value, struct setting_list *list) {
    struct setting setting = {arena_format(reader->arena, "%s", name_of(key)), NULL,
                              origin_of(reader, value), .folder = reader->folder};
    if (!read_text(reader, value, &setting.value)) return false;
    settings_add(reader->arena, list, setting);
    return true;
}

static bool read_setting(struct reader *reader, const yaml_node_t *key, const yaml_node_t *value,
                         void *list) {
    if (!is_key(key, "config")) return read_one_setting(reader, key, value, list);
    for (size_t i = 0; i < item_count(value); i++)
        if (!read_one_setting(reader, key, item_at(reader, value, i), list)) return false;
    return true;
}

static bool read_variant(struct reader *reader, const yaml_node_t *key, const yaml_node_t *value,
                         void *axis) {
    const char *label = arena_format(reader->arena, "%s", name_of(key));
    return read_members(reader, value, read_setting, axis_add_choice(reader->arena, axis, label));
}

static bool read_axis(struct reader *reader, const yaml_node_t *key, const yaml_node_t *values,
                      void *request) {
    if (values->type != YAML_SEQUENCE_NODE)
        return fail(reader, key, "expected a list of values, such as [16KB, 32KB]");
    struct axis_request *axis = request_add_axis(
        request, arena_format(reader->arena, "%s", name_of(key)), origin_of(reader, key));
    for (size_t i = 0; i < item_count(values); i++) {
        const yaml_node_t *value = item_at(reader, values, i);
        const char *label = NULL;
        if (!read_text(reader, value, &label) ||
            !read_one_setting(reader, key, value, axis_add_choice(reader->arena, axis, label)))
            return false;
    }
    return true;
}

static bool read_command(struct reader *reader, const yaml_node_t *node, struct words *command) {
    if (node->type == YAML_SCALAR_NODE && strchr(name_of(node), ' '))
        return fail(reader, node, "no shell splits a command, so give a list: [./program, 1, 2]");
    return read_words(reader, node, command);
}

static bool read_program_member(struct reader *reader, const yaml_node_t *key,
                                const yaml_node_t *value, void *target) {
    struct program_request *program = target;
    if (is_key(key, "command")) return read_command(reader, value, &program->command);
    if (is_key(key, "traces")) return read_text(reader, value, &program->traces);
    if (is_key(key, "stdin")) return read_text(reader, value, &program->stdin_path);
    if (is_key(key, "inputs")) return read_words(reader, value, &program->inputs);
    if (is_key(key, "ignore")) return read_words(reader, value, &program->ignored);
    if (is_key(key, "set")) return read_members(reader, value, read_setting, &program->settings);
    if (!is_key(key, "folder"))
        return fail(reader, key,
                    "unknown key '%.80s'; a program has command, traces, folder, stdin, inputs, "
                    "ignore and set",
                    name_of(key));
    if (!read_text(reader, value, &program->folder)) return false;
    program->folder = path_from(reader->arena, reader->folder, program->folder);
    return true;
}

static bool read_program(struct reader *reader, const yaml_node_t *key, const yaml_node_t *value,
                         void *target) {
    struct request *request = target;
    struct program_request *program =
        ARENA_APPEND(reader->arena, request->programs, request->program_count);
    *program = (struct program_request){.name = arena_format(reader->arena, "%s", name_of(key)),
                                        .origin = origin_of(reader, key),
                                        .folder = reader->folder};
    bool is_read = value->type == YAML_MAPPING_NODE || is_left_empty(value)
                       ? read_members(reader, value, read_program_member, program)
                       : read_command(reader, value, &program->command);
    return is_read && (!program->command.count != !program->traces ||
                       fail(reader, key, "'%.80s' needs either a command or traces", name_of(key)));
}

static bool read_top_member(struct reader *reader, const yaml_node_t *key, const yaml_node_t *value,
                            void *target) {
    struct request *request = target;
    const char *text = "", *origin = origin_of(reader, key);
    if (is_key(key, "version")) return true;
    if (is_key(key, "gpu") || is_key(key, "config"))
        return read_setting(reader, key, value, &request->settings);
    if (is_key(key, "set")) return read_members(reader, value, read_setting, &request->settings);
    if (is_key(key, "variants"))
        return read_members(reader, value, read_variant,
                            request_add_axis(request, VARIANT_AXIS, origin));
    if (is_key(key, "vary")) return read_members(reader, value, read_axis, request);
    if (is_key(key, "programs")) return read_members(reader, value, read_program, request);
    if (is_key(key, "against")) {
        request->against.origin = origin;
        return read_text(reader, value, &request->against.value);
    }
    if (is_key(key, "timeout"))
        return read_text(reader, value, &text) &&
               (request_set_timeout(request, text, reader->error) || blame(origin, reader->error));
    return fail(reader, key,
                "unknown key '%.80s'; a sweep has version, gpu, config, set, variants, vary, "
                "against, timeout and programs",
                name_of(key));
}

static bool find_version(struct reader *reader, const yaml_node_t *key, const yaml_node_t *value,
                         void *version) {
    return !is_key(key, "version") ||
           (read_text(reader, value, version) &&
            (is_same_text(name_of(value), FILE_VERSION) ||
             fail(reader, value,
                  "this warpsim reads only version " FILE_VERSION " of the format")));
}

// The version comes first, so that nothing else is blamed for a later format.
static bool read_document(struct reader *reader) {
    const yaml_node_t *root = yaml_document_get_root_node(&reader->document);
    const char *version = NULL;
    if (root && !read_members(reader, root, find_version, &version)) return false;
    if (!version)
        return error_set(reader->error, ERROR_INVALID_VALUE,
                         "%s:1: a sweep file starts with 'version: " FILE_VERSION "'",
                         reader->path);
    return read_members(reader, root, read_top_member, reader->request);
}

static bool load(struct reader *reader, yaml_parser_t *parser, const char *text,
                 yaml_document_t *document) {
    if (yaml_parser_load(parser, document)) return true;
    if (parser->error == YAML_MEMORY_ERROR) return error_out_of_memory(reader->error);
    size_t line = parser->problem_mark.line + 1;
    for (size_t i = 0; parser->error == YAML_READER_ERROR && i < parser->problem_offset; i++)
        line += text[i] == '\n';
    error_set(reader->error, ERROR_INVALID_VALUE, "%s:%zu: %s", reader->path, line,
              parser->problem);
    if (parser->error == YAML_READER_ERROR)
        return error_append(reader->error, "; save it as text in UTF-8");
    if (parser->context)
        error_append(reader->error, ", %s from line %zu", parser->context,
                     parser->context_mark.line + 1);
    return strchr(text, '\t') && error_append(reader->error, "; indent with spaces, not tabs");
}

static bool check_end(struct reader *reader, yaml_parser_t *parser, const char *text) {
    yaml_document_t next;
    if (!load(reader, parser, text, &next)) return false;
    const yaml_node_t *root = yaml_document_get_root_node(&next);
    bool has_ended =
        !root || fail(reader, root, "a file holds one sweep, and a second starts here");
    yaml_document_delete(&next);
    return has_ended;
}

bool request_read_file(struct request *request, const char *path, struct error *error) {
    char *read = text_file_read(path, error);
    if (!read) return false;
    const char *text = arena_format(request->arena, "%s", read);
    free(read);

    struct reader reader = {request, request->arena, path, folder_of(request->arena, path),
                            .error = error};
    yaml_parser_t parser;
    if (!yaml_parser_initialize(&parser)) return error_out_of_memory(error);
    yaml_parser_set_input_string(&parser, (const unsigned char *)text, strlen(text));
    if (load(&reader, &parser, text, &reader.document)) {
        if (check_end(&reader, &parser, text)) read_document(&reader);
        yaml_document_delete(&reader.document);
    }
    yaml_parser_delete(&parser);
    return !error->kind;
}
