#include "test/unit/config_support.h"

#include <ftw.h>
#include <stdlib.h>
#include <unistd.h>

// Kept reachable, so that a leak check reports only the product's leaks.
static struct config *configs[256];
static size_t config_count;
static struct error last_error;
static char scratch_folder[] = "/tmp/warpsim-config-XXXXXX";

struct config *new_config(void) {
    ck_assert_uint_lt(config_count, COUNT_OF(configs));
    configs[config_count] = config_new();
    ck_assert_ptr_nonnull(configs[config_count]);
    return configs[config_count++];
}

static bool load(struct config *config, const char *start, const char *appended) {
    return (!start || (strchr(start, '/') ? config_read_file(config, start, &last_error)
                                          : config_read_builtin(config, start, &last_error))) &&
           config_read_text(config, appended, "text", &last_error) &&
           config_resolve(config, &last_error);
}

struct config *load_config(const char *start, const char *appended) {
    struct config *config = new_config();
    bool loaded = load(config, start, appended);
    ck_assert_msg(loaded, "%s", error_message(&last_error));
    return config;
}

const struct gpu_config *resolved(struct config *config) {
    const struct gpu_config *gpu = config_resolve(config, &last_error);
    ck_assert_msg(gpu != NULL, "%s", error_message(&last_error));
    return gpu;
}

const struct gpu_config *load_gpu(const char *start, const char *appended) {
    return resolved(load_config(start, appended));
}

const char *refusal(const char *start, const char *appended) {
    static char message[1024];
    bool loaded = load(new_config(), start, appended);
    ck_assert_msg(!loaded, "'%s' was accepted", appended);
    ck_assert_int_eq(last_error.kind, ERROR_CONFIG);
    snprintf(message, sizeof message, "%s", error_message(&last_error));
    return message;
}

bool is_ignored(const struct config *config, const char *name) {
    for (size_t i = 0; i < config_ignored_count(config); i++)
        if (strcmp(config_ignored_name(config, i), name) == 0) return true;
    return false;
}

void assert_round_trip(struct config *config) {
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    config_write(config, out);
    fclose(out);
    struct config *copy = config_new();
    bool loaded = load(copy, NULL, text);
    free(text);
    ck_assert_msg(loaded, "%s", error_message(&last_error));
    const char *original_bytes = (const char *)resolved(config);
    ck_assert(memcmp(original_bytes, (const char *)resolved(copy), sizeof(struct gpu_config)) == 0);
    ck_assert_uint_eq(config_ignored_count(copy), config_ignored_count(config));
    for (size_t i = 0; i < config_ignored_count(config); i++)
        ck_assert_str_eq(config_ignored_name(copy, i), config_ignored_name(config, i));
    config_free(copy);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static void remove_scratch_folder(void) {
    nftw(scratch_folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

void enter_scratch_folder(void) {
    ck_assert_ptr_nonnull(mkdtemp(scratch_folder));
    ck_assert_int_eq(chdir(scratch_folder), 0);
    atexit(remove_scratch_folder);
}

void write_bytes(const char *path, const char *bytes, size_t length) {
    FILE *file = fopen(path, "w");
    ck_assert_ptr_nonnull(file);
    fwrite(bytes, 1, length, file);
    ck_assert_int_eq(fclose(file), 0);
}

void write_file(const char *path, const char *text) { write_bytes(path, text, strlen(text)); }

bool has_shared_data(const char *path) {
    if (access(path, R_OK) == 0) return true;
    printf("skipped: the tests that read %s\n", path);
    fflush(stdout);
    return false;
}
