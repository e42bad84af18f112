// A config's life, the built-in GPUs, and the views of a resolved config.
#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/config/state.h"
#include "base/util.h"

static const struct {
    const char *name, *text;
} builtins[] = {
#include "builtin_configs.inc"
};

struct config *config_new(void) {
    struct config *config = calloc(1, sizeof *config);
    for (size_t i = 0; config && i < option_count; i++) {
        struct error error = {0};
        option_set(&option_table[i], &config->given, option_table[i].initial, &error);
        assert(error.kind == ERROR_NONE);
    }
    return config;
}

void config_free(struct config *config) { free(config); }

size_t config_builtin_count(void) { return COUNT_OF(builtins); }
const char *config_builtin_name(size_t index) { return builtins[index].name; }

bool config_read_builtin(struct config *config, const char *name, struct error *error) {
    for (size_t i = 0; i < COUNT_OF(builtins); i++)
        if (strcasecmp(builtins[i].name, name) == 0)
            return config_read_text(config, builtins[i].text, builtins[i].name, error);
    error_set(error, ERROR_CONFIG, "no GPU is named '%s'; the built-in ones are", name);
    for (size_t i = 0; i < COUNT_OF(builtins); i++)
        error_append(error, "%s %s", i ? "," : "", builtins[i].name);
    return false;
}

size_t config_entry_count(const struct config *config) {
    return option_count + config->resolved_plugin_settings.count;
}

struct config_entry config_entry(const struct config *config, size_t index) {
    return index < option_count ? option_entry(&option_table[index], &config->resolved)
                                : plugin_entry(config, index - option_count);
}

size_t config_ignored_count(const struct config *config) { return config->resolved_ignored.count; }

const char *config_ignored_name(const struct config *config, size_t index) {
    return config->resolved_ignored.names[index];
}

void config_write(const struct config *config, FILE *out) {
    for (size_t i = 0; i < config_entry_count(config); i++) {
        struct config_entry entry = config_entry(config, i);
        const char *quote = strchr(entry.text, ' ') ? "\"" : "";
        fprintf(out, "-%s %s%s%s\n", entry.name, quote, entry.text, quote);
    }
    for (size_t i = 0; i < config_ignored_count(config); i++)
        fprintf(out, "-ignored_option %s\n", config_ignored_name(config, i));
}

char *config_text(const struct config *config) {
    char *text = NULL;
    size_t bytes;
    FILE *out = open_memstream(&text, &bytes);
    if (!out) return NULL;
    config_write(config, out);
    if (fclose(out) == 0) return text;
    free(text);
    return NULL;
}
