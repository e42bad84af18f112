#include "base/files.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_FILE_BYTES = 1 << 20 };

bool file_error(struct error *error, const char *verb, const char *path) {
    return error_set(error, ERROR_IO, "cannot %s %s: %s", verb, path, strerror(errno));
}

static bool check_text(const char *path, const char *text, size_t length, struct error *error) {
    if (length >= 2 && (memcmp(text, "\xff\xfe", 2) == 0 || memcmp(text, "\xfe\xff", 2) == 0))
        return error_set(error, ERROR_CONFIG, "%s is saved as UTF-16; save it as UTF-8", path);
    if (memchr(text, '\0', length))
        return error_set(error, ERROR_CONFIG,
                         "%s is binary or UTF-16; save it as plain text in UTF-8", path);
    return length <= MAX_FILE_BYTES ||
           error_set(error, ERROR_CONFIG, "%s is too large, over the limit of 1 MiB", path);
}

static bool say_unreadable(const char *path, struct error *error) {
    if (errno == EISDIR)
        return error_set(error, ERROR_CONFIG, "%s is a folder; name the file in it", path);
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
    if (!text) {
        error_out_of_memory(error);
    } else if (!read_into(file, path, text, error)) {
        free(text);
        text = NULL;
    }
    fclose(file);
    if (!text) return NULL;
    const char *start = text + byte_order_mark_bytes(text);
    return memmove(text, start, strlen(start) + 1);
}

void text_file_locate(const char *name, const char *neighbour, char path[PATH_MAX]) {
    const char *slash = neighbour ? strrchr(neighbour, '/') : NULL;
    if (slash && name[0] != '/' && access(name, F_OK) != 0) {
        snprintf(path, PATH_MAX, "%.*s/%s", (int)(slash - neighbour), neighbour, name);
        if (access(path, F_OK) == 0) return;
    }
    snprintf(path, PATH_MAX, "%s", name);
}

bool make_folders(const char *path, struct error *error) {
    char *copy = strdup(path);
    if (!copy) return error_out_of_memory(error);
    for (char *slash = copy + strspn(copy, "/"); (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = '\0';
        mkdir(copy, 0777);
    }
    free(copy);
    return mkdir(path, 0777) == 0 || errno == EEXIST || file_error(error, "make", path);
}
