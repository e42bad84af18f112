// Finds and reads the small text files that configs are made of.
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/config/state.h"

enum { MAX_FILE_BYTES = 1 << 20 };

static bool check_text(const char *path, const char *text, size_t length, struct error *error) {
    if (length >= 2 && (memcmp(text, "\xff\xfe", 2) == 0 || memcmp(text, "\xfe\xff", 2) == 0))
        return error_set(error, ERROR_CONFIG, "%s is saved as UTF-16; save it as UTF-8", path);
    if (memchr(text, '\0', length))
        return error_set(error, ERROR_CONFIG,
                         "%s is binary or UTF-16, and a config must be plain text in UTF-8", path);
    if (length > MAX_FILE_BYTES)
        return error_set(error, ERROR_CONFIG, "%s is over %s, too large to be a config", path,
                         format_bytes(MAX_FILE_BYTES).text);
    return true;
}

static bool say_unreadable(const char *path, struct error *error) {
    if (errno == EISDIR)
        return error_set(error, ERROR_CONFIG, "%s is a folder; name the config file in it", path);
    return error_set(error, ERROR_CONFIG, "cannot read %s: %s", path, strerror(errno));
}

static bool read_into(FILE *file, const char *path, char *text, struct error *error) {
    size_t length = fread(text, 1, MAX_FILE_BYTES + 1, file);
    text[length] = '\0';
    return ferror(file) ? say_unreadable(path, error) : check_text(path, text, length, error);
}

char *text_file_read(const char *path, struct error *error) {
    FILE *file = fopen(path, "re");
    if (!file) {
        say_unreadable(path, error);
        return NULL;
    }
    char *text = malloc(MAX_FILE_BYTES + 2);
    bool read = text ? read_into(file, path, text, error) : error_out_of_memory(error);
    fclose(file);
    if (read) return text;
    free(text);
    return NULL;
}

void text_file_locate(const char *name, const char *neighbour, char path[PATH_MAX]) {
    const char *slash = neighbour ? strrchr(neighbour, '/') : NULL;
    if (slash && name[0] != '/' && access(name, F_OK) != 0) {
        snprintf(path, PATH_MAX, "%.*s/%s", (int)(slash - neighbour), neighbour, name);
        if (access(path, F_OK) == 0) return;
    }
    snprintf(path, PATH_MAX, "%s", name);
}
