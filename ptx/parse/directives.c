// Builds the module and its declarations as the grammar recognises them.
#include <string.h>

#include "base/util.h"
#include "ptx/parse/parser.h"

enum { MAX_NUMBER_DIGITS = 4, MAX_TYPE_BYTES = 32 };

// Takes a short decimal number off the front of `text`; 0 if there is none.
static uint32_t take_number(struct span *text) {
    uint32_t number = 0;
    for (int i = 0; i < MAX_NUMBER_DIGITS && text->length; i++, text->text++, text->length--) {
        if (*text->text < '0' || *text->text > '9') break;
        number = number * 10 + (uint32_t)(*text->text - '0');
    }
    return number;
}

static bool take_prefix(struct span *text, const char *prefix) {
    size_t length = strlen(prefix);
    if (text->length < length || memcmp(text->text, prefix, length) != 0) return false;
    *text = (struct span){text->text + length, text->length - length};
    return true;
}

void module_version(struct parser *parser, struct span number, struct ptx_location at) {
    if (!take_number(&number)) parser_fail(parser, at, "PTX versions start at 1.0");
}

// 0 if `name` is not one.
static uint32_t architecture_of(struct span name) {
    if (!take_prefix(&name, "sm_") && !take_prefix(&name, "compute_")) return 0;
    uint32_t number = take_number(&name);
    return !name.length || span_is(name, "a") || span_is(name, "f") ? number : 0;
}

void module_target(struct parser *parser, struct span name, struct ptx_location at) {
    uint32_t architecture = architecture_of(name);
    if (architecture)
        parser->module->target = (uint32_t)max_u64(parser->module->target, architecture);
    else if (span_is(name, "debug"))
        parser->module->debug = true;
    else if (span_is(name, "map_f64_to_f32"))
        parser_fail(parser, at, "map_f64_to_f32 is not supported; target sm_13 or later");
    else if (!span_is(name, "texmode_unified") && !span_is(name, "texmode_independent"))
        parser_fail(parser, at, "unknown target '%.*s'", span_quoted_length(name), name.text);
}

void module_address_size(struct parser *parser, struct term bits) {
    uint32_t size = constant_u32(parser, bits);
    if (size != 32 && size != 64)
        parser_fail(parser, bits.operand->location, "the address size is 32 or 64");
    if (parser->has_address_size)
        parser_fail(parser, bits.operand->location, "the address size is already set");
    parser->has_address_size = true;
    parser->module->address_bits = size;
}

void module_file(struct parser *parser, struct term number, const char *folder, const char *path) {
    struct ptx_source_file *file = TREE_NEW(parser, struct ptx_source_file);
    file->number = constant_u32(parser, number);
    file->path = folder && *folder && *path != '/'
                     ? arena_format(&parser->module->arena, "%s/%s", folder, path)
                     : path;
    *parser->next_file = file;
    parser->next_file = &file->next;
}

void module_variables(struct parser *parser, struct variable_list variables) {
    *parser->next_variable = variables.first;
    parser->next_variable = &variables.last->next;
}

void module_alias(struct parser *parser, struct span alias, struct span of,
                  struct ptx_location at) {
    function_begin(parser, alias, at);
    parser->function->alias_of = parser_string(parser, of);
}

void declaration_begin(struct parser *parser, enum ptx_linkage linkage, enum ptx_space space) {
    parser->declared = (struct ptx_variable){.linkage = linkage, .space = space, .vector = 1};
    parser->declares_pointer = false;
}

void declaration_word(struct parser *parser, struct span word, struct ptx_location at) {
    if (span_is(word, ".v2") || span_is(word, ".v4") || span_is(word, ".v8")) {
        parser->declared.vector = (uint32_t)(word.text[2] - '0');
        return;
    }
    if (parser->declared.type)
        parser_fail(parser, at, "a declaration has one type, and '%.*s' is a second",
                    span_quoted_length(word), word.text);
    if (word.length > MAX_TYPE_BYTES)
        parser_fail(parser, at, "unknown type '%.*s'", span_quoted_length(word), word.text);
    take_prefix(&word, ".");
    parser->declared.type = parser_string(parser, word);
}

void declaration_alignment(struct parser *parser, struct term bytes) {
    uint32_t alignment = constant_u32(parser, bytes);
    if (!is_power_of_two(alignment))
        parser_fail(parser, bytes.operand->location, "an alignment is a power of two");
    if (!parser->declares_pointer) parser->declared.alignment = alignment;
}

void declaration_attribute(struct parser *parser, struct span word, struct ptx_location at) {
    if (span_is(word, ".managed"))
        parser->declared.managed = true;
    else if (!span_is(word, ".unified"))
        parser_fail(parser, at, "unknown attribute '%.*s'", span_quoted_length(word), word.text);
}

struct ptx_variable *declaration_name(struct parser *parser, struct span name,
                                      struct ptx_location at) {
    if (!parser->declared.type)
        parser_fail(parser, at, "'%.*s' has no type", span_quoted_length(name), name.text);
    struct ptx_variable *variable = TREE_NEW(parser, struct ptx_variable);
    *variable = parser->declared;
    variable->name = parser_string(parser, name);
    variable->location = at;
    return variable;
}

void declaration_dimension(struct parser *parser, struct ptx_variable *variable, uint64_t size) {
    if (variable->dimension_count == PTX_MAX_NESTING)
        parser_fail(parser, variable->location, "an array has at most %d dimensions",
                    PTX_MAX_NESTING);
    *ARENA_APPEND(&parser->module->arena, variable->dimensions, variable->dimension_count) = size;
}

void declaration_initializer(struct parser *parser, struct ptx_variable *variable,
                             struct term value) {
    variable->initializer = operand_of_initializer(parser, value);
    if (!variable->dimension_count || variable->dimensions[0]) return;
    for (const struct ptx_operand *item = variable->initializer->items; item; item = item->next)
        variable->dimensions[0]++;
}

struct variable_list variable_append(struct variable_list list, struct ptx_variable *variable) {
    if (!list.first) return (struct variable_list){variable, variable};
    list.last->next = variable;
    return (struct variable_list){list.first, variable};
}

void function_begin(struct parser *parser, struct span name, struct ptx_location at) {
    struct ptx_function *function = TREE_NEW(parser, struct ptx_function);
    function->name = parser_string(parser, name);
    function->location = at;
    *parser->next_function = parser->function = function;
    parser->next_function = &function->next;
    parser->next_statement = &function->body;
    parser->source = (struct ptx_source_line){0};
}

void function_threads(uint32_t threads[3], struct dimensions given) {
    memcpy(threads, given.size, sizeof given.size);
}
