#include "tools/gpu_flags.h"

#include <stdlib.h>

#include "base/grow.h"
#include "report/default_gpu.h"

static bool has_flag(const struct gpu_flags *flags, int code) {
    for (size_t i = 0; i < flags->count; i++)
        if (flags->given[i].code == code) return true;
    return false;
}

bool gpu_flags_add(struct gpu_flags *flags, int code, const char *value, struct error *error) {
    if (code == FLAG_GPU && has_flag(flags, FLAG_GPU))
        return error_set(error, ERROR_INVALID_VALUE, "--gpu is given twice; a run has one GPU");
    if (!GROW(&flags->given, flags->count)) return error_out_of_memory(error);
    flags->given[flags->count++] = (struct gpu_flag){code, value};
    return true;
}

static bool read_flags(const struct gpu_flags *flags, struct config *config, FILE *origin,
                       struct error *error) {
    static const struct {
        const char *name;
        bool (*read)(struct config *config, const char *value, struct error *error);
    } kinds[] = {
        {"--gpu", config_read_builtin}, {"--config", config_read_file}, {"--set", config_set}};

    if (has_flag(flags, FLAG_GPU) || has_flag(flags, FLAG_CONFIG)) {
        fputs("from", origin);
    } else {
        const char *start =
            default_gpu_read(config, flags->default_name, flags->default_reason, error);
        if (!start) return false;
        fprintf(origin, "%s%s", start, flags->count ? ", with" : "");
    }
    for (int code = FLAG_GPU; code < FLAG_OWN; code++) {
        for (size_t i = 0; i < flags->count; i++) {
            if (flags->given[i].code != code) continue;
            if (!kinds[code - FLAG_GPU].read(config, flags->given[i].value, error)) return false;
            fprintf(origin, " %s %s", kinds[code - FLAG_GPU].name, flags->given[i].value);
        }
    }
    return true;
}

struct config *gpu_flags_load(struct gpu_flags *flags, struct error *error) {
    size_t origin_bytes;
    FILE *origin = open_memstream(&flags->origin, &origin_bytes);
    struct config *config = config_new();
    bool loaded =
        origin && config ? read_flags(flags, config, origin, error) : error_out_of_memory(error);
    if (origin && fclose(origin) != 0) loaded = error_out_of_memory(error);
    if (loaded) return config;
    config_free(config);
    return NULL;
}

void gpu_flags_free(struct gpu_flags *flags) {
    free(flags->given);
    free(flags->origin);
    *flags = (struct gpu_flags){0};
}
