// Takes the flit size and buffer depth from a BookSim .icnt file: `key = value;`, with // comments.
#include <stdlib.h>
#include <string.h>

#include "base/config/state.h"

#define GAPS " \t\r\n"

static void blank_comments(char *text) {
    while ((text = strstr(text, "//"))) memset(text, ' ', strcspn(text, "\r\n"));
}

static char *trim(char *text) {
    text += strspn(text, GAPS);
    for (size_t end = strlen(text); end && strchr(GAPS, text[end - 1]); end--) text[end - 1] = '\0';
    return text;
}

static const char *option_for_key(const struct pending *pending, const char *key) {
    if (strcmp(key, "flit_size") == 0 && !pending->flit_follows_file) return "icnt_flit_size";
    if (strcmp(key, "vc_buf_size") == 0 && !pending->buffer_follows_file)
        return "icnt_in_buffer_limit";
    return NULL;
}

static bool read_statement(const struct pending *pending, struct settings *settings,
                           char *statement, struct error *error) {
    char *sides[2];
    if (!*statement) return true;
    if (split_fields(statement, "=", sides, 2) != 2)
        return error_set(error, ERROR_CONFIG, "%s: expected `key = value;` at '%.40s'",
                         pending->network_file, trim(statement));
    const char *key = trim(sides[0]);
    const char *value = trim(sides[1]);
    const char *name = option_for_key(pending, key);
    if (!name || option_set(option_find(name), settings, value, error)) return true;
    return error_set(error, ERROR_CONFIG, "%s: %s = %.40s: %s", pending->network_file, key, value,
                     error_message(error));
}

bool network_file_read(const struct pending *pending, struct settings *settings,
                       struct error *error) {
    char *text = text_file_read(pending->network_file, error);
    if (!text)
        return error_append(error, " (named by -inter_config_file; put it beside the config, or "
                                   "set -network_mode 2 to do without it)");
    blank_comments(text);
    bool ok = true;
    for (char *rest = text; ok && rest;)
        ok = read_statement(pending, settings, trim(strsep(&rest, ";")), error);
    free(text);
    return ok;
}
