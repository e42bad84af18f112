// The gpgpusim.config grammar: `-name value` pairs apart by any white space, # comments, quoted
// values and -config includes.
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/config/state.h"
#include "base/edit_distance.h"
#include "base/util.h"

#define GAPS " \t\r\n\f\v"

enum { MAX_INCLUDE_DEPTH = 64, MAX_FILES = 1024, MAX_TOTAL_BYTES = 4 << 20, MAX_NAME_BYTES = 96 };

struct source {
    const char *origin;
    bool is_file;
    dev_t device;
    ino_t inode;
    const struct source *includer;
    const char *next;
    unsigned line;
};

static bool read_file(struct config *config, const char *path, const struct source *includer,
                      unsigned include_line, struct error *error);

static bool locate_error(const struct source *source, unsigned line, struct error *error) {
    return error_set(error, error->kind, "%s:%u: %s", source->origin, line, error_message(error));
}

// People also drop the "gpgpu_" of a name, or add it to one that has none.
static size_t name_distance(const char *typed, const char *name) {
    static const char prefix[] = "gpgpu_";
    size_t skip = strlen(prefix);
    return min_u64(edit_distance(typed, name),
                   1 + edit_distance(typed + (strncmp(typed, prefix, skip) ? 0 : skip),
                                     name + (strncmp(name, prefix, skip) ? 0 : skip)));
}

static const char *option_name(size_t index) {
    return index < option_count ? option_table[index].name : NULL;
}

static const char *nearest_name(const char *typed) {
    const char *(*const lists[])(size_t) = {option_name, spelling_name, ignorable_name};
    const char *nearest = "";
    size_t least = SIZE_MAX;
    for (size_t list = 0; list < COUNT_OF(lists); list++)
        for (size_t i = 0; lists[list](i); i++) {
            size_t distance = name_distance(typed, lists[list](i));
            if (distance >= least) continue;
            least = distance;
            nearest = lists[list](i);
        }
    return nearest;
}

static bool explain_non_ascii(const char *text, struct error *error) {
    while (*text && (unsigned char)*text < 0x80) text++;
    return *text && error_append(error, "; it holds a character that is not ASCII, such as a "
                                        "pasted dash, quote or space, so type it again");
}

static bool say_unknown(const char *name, struct error *error) {
    error_set(error, ERROR_CONFIG, "unknown option -%.80s", name);
    if (strchr(name, '='))
        return error_append(error, "; in a file, a space and not = comes before the value");
    error_append(error, "; the nearest is -%s, and `warpsim config --gpu %s` lists them",
                 nearest_name(name), CONFIG_DEFAULT_GPU);
    return explain_non_ascii(name, error);
}

// `value` is NULL if none follows, which turns a flag on.
static bool apply(struct config *config, const char *typed_name, const char *value,
                  const char *file, struct error *error) {
    config->has_options = true;
    const char *name = spelling_current_name(typed_name);
    const struct spelling *spelling = spelling_find(name);
    const struct config_option *option = spelling ? NULL : option_find(name);
    if (!spelling && !option && strchr(name, '.') && !strchr(name, '=') && !ignorable_find(name))
        return plugin_option_store(config, name, value, error);
    if (!spelling && !option)
        return ignorable_find(name) ? ignored_add(&config->given_ignored, name)
                                    : say_unknown(typed_name, error);
    if (!value && (spelling ? spelling->is_flag : option->kind == OPTION_FLAG)) value = "1";
    if (!value) return error_set(error, ERROR_CONFIG, "-%s needs a value", typed_name);

    char copy[MAX_VALUE_BYTES];
    snprintf(copy, sizeof copy, "%s", value);
    if (spelling ? spelling->translate(&(struct assignment){config, name, copy, file, error})
                 : option_set(option, &config->given, value, error))
        return true;
    error_set(error, error->kind, "-%s %.200s: %s", typed_name, value, error_message(error));
    return explain_non_ascii(value, error);
}

// A byte order mark may stand anywhere, since people join files with cat.
static void skip_gaps(struct source *source) {
    for (;;) {
        const char *next = source->next;
        if (*next == '#') {
            source->next += strcspn(next, "\r\n");
        } else if (*next && strchr(GAPS, *next)) {
            source->line += *next == '\n' || (*next == '\r' && next[1] != '\n');
            source->next++;
        } else if (byte_order_mark_bytes(next)) {
            source->next += byte_order_mark_bytes(next);
        } else {
            return;
        }
    }
}

// Adds the next word to the `*length` characters in `text`, and moves on to the one after.
static bool take_word(struct source *source, char text[MAX_VALUE_BYTES], size_t *length) {
    size_t word_length = strcspn(source->next, GAPS "#");
    if (*length + word_length + 2 > MAX_VALUE_BYTES) return false;
    memcpy(text + *length, source->next, word_length);
    *length += word_length;
    text[*length] = '\0';
    source->next += word_length;
    skip_gaps(source);
    return true;
}

static bool take_token(struct source *source, char text[MAX_VALUE_BYTES], struct error *error) {
    size_t length = 0;
    text[0] = '\0';
    if (*source->next != '"')
        return take_word(source, text, &length) ||
               error_set(error, ERROR_CONFIG, "a word is over %d characters long", MAX_VALUE_BYTES);
    source->next++;
    skip_gaps(source);
    while (*source->next && take_word(source, text, &length)) {
        if (text[length - 1] == '"') {
            text[length - 1 - (length > 1 && text[length - 2] == ' ')] = '\0';
            return true;
        }
        text[length++] = ' ';
    }
    return error_set(error, ERROR_CONFIG, "a quote is never closed");
}

// A negative number is taken as a value, so that its message gives the range.
static bool starts_option(const char *text) {
    return text[0] == '-' && !(text[1] >= '0' && text[1] <= '9');
}

static bool say_stray(const char *word, struct error *error) {
    error_set(error, ERROR_CONFIG,
              "expected an option but found '%.80s'; a name starts with -, a comment with #, and "
              "a value has no spaces (32KB, not 32 KB) unless it is in quotes",
              word);
    return explain_non_ascii(word, error);
}

static bool read_option(struct config *config, struct source *source, struct error *error) {
    unsigned line = source->line;
    char name[MAX_VALUE_BYTES];
    char value[MAX_VALUE_BYTES];
    if (!take_token(source, name, error) || (!starts_option(name) && !say_stray(name, error)))
        return locate_error(source, line, error);
    bool has_value = *source->next && !starts_option(source->next);
    if (has_value && !take_token(source, value, error)) return locate_error(source, line, error);

    const char *file = source->is_file ? source->origin : NULL;
    if (strcmp(name, "-config") != 0)
        return apply(config, name + 1, has_value ? value : NULL, file, error) ||
               locate_error(source, line, error);
    if (!has_value) {
        error_set(error, ERROR_CONFIG, "-config needs the name of a file");
        return locate_error(source, line, error);
    }
    char path[PATH_MAX];
    text_file_locate(value, file, path);
    return read_file(config, path, source, line, error);
}

static bool read_source(struct config *config, struct source *source, struct error *error) {
    source->line = 1;
    skip_gaps(source);
    while (*source->next)
        if (!read_option(config, source, error)) return false;
    return true;
}

static void append_include_chain(const struct source *source, struct error *error) {
    if (source->includer) append_include_chain(source->includer, error);
    error_append(error, "%s%s", source->includer ? " -> " : "", source->origin);
}

static bool check_include(struct source *source, struct error *error) {
    struct stat status;
    if (stat(source->origin, &status) != 0) return true; // reading it says why
    source->device = status.st_dev;
    source->inode = status.st_ino;
    unsigned depth = 0;
    for (const struct source *outer = source->includer; outer; outer = outer->includer, depth++) {
        if (!outer->is_file || outer->device != source->device || outer->inode != source->inode)
            continue;
        error_set(error, ERROR_CONFIG, "include loop: ");
        append_include_chain(source, error);
        return error_append(error, "; remove one of these -config lines");
    }
    return depth <= MAX_INCLUDE_DEPTH ||
           error_set(error, ERROR_CONFIG, "-config files nest over %d deep", MAX_INCLUDE_DEPTH);
}

// Files that each include the next twice would otherwise take for ever.
static bool count_file(struct config *config, const char *text, struct error *error) {
    config->file_bytes += strlen(text);
    return (++config->file_count <= MAX_FILES && config->file_bytes <= MAX_TOTAL_BYTES) ||
           error_set(error, ERROR_CONFIG,
                     "a config may read at most %d files and %s in all; include each file once",
                     MAX_FILES, format_bytes(MAX_TOTAL_BYTES).text);
}

static bool read_file(struct config *config, const char *path, const struct source *includer,
                      unsigned include_line, struct error *error) {
    struct source source = {.origin = path, .is_file = true, .includer = includer};
    char *text = check_include(&source, error) ? text_file_read(path, error) : NULL;
    source.next = text;
    bool ok = text && count_file(config, text, error)
                  ? read_source(config, &source, error)
                  : includer && locate_error(includer, include_line, error);
    free(text);
    return ok;
}

bool config_read_file(struct config *config, const char *path, struct error *error) {
    if (!read_file(config, path, NULL, 0, error)) return false;
    // An empty file of overrides is fine, but one that stands for a whole GPU is a failed copy.
    return config->has_options ||
           error_set(error, ERROR_CONFIG,
                     "%s holds no options; copy a GPU's file from configs/, or remove it", path);
}

bool config_read_text(struct config *config, const char *text, const char *origin,
                      struct error *error) {
    return read_source(config, &(struct source){.origin = origin, .next = text}, error);
}

bool config_set(struct config *config, const char *setting, struct error *error) {
    char copy[MAX_VALUE_BYTES];
    bool fits = snprintf(copy, sizeof copy, "%s", setting + (setting[0] == '-')) < (int)sizeof copy;
    char *value = copy;
    const char *name = strsep(&value, "=");
    if (!fits || !value || !*name || (!*value && strcmp(name, "policy") != 0))
        return error_set(error, ERROR_CONFIG,
                         "'%.80s' is not NAME=VALUE, such as gpgpu_shader_registers=16384",
                         setting);
    size_t length = strlen(value);
    if (length >= 2 && value[0] == '"' && value[length - 1] == '"') {
        value[length - 1] = '\0';
        value++;
    }
    if (strcmp(name, "config") == 0) return config_read_file(config, value, error);
    return apply(config, name, value, NULL, error);
}
