// Users' files and folders.
#pragma once
#include <limits.h>
#include <string.h>

#include "base/error.h"

// Editors on Windows put this before UTF-8.
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

// Of the mark at the start of a text, or 0.
static inline size_t byte_order_mark_bytes(const char *text) {
    size_t bytes = strlen(BYTE_ORDER_MARK);
    return strncmp(text, BYTE_ORDER_MARK, bytes) == 0 ? bytes : 0;
}

// Records "cannot VERB PATH", with the cause in errno, as ERROR_IO. Returns false.
bool file_error(struct error *error, const char *verb, const char *path);

// All of a small file of settings, without its byte order mark, for the caller to free. NULL on
// failure.
char *text_file_read(const char *path, struct error *error);
// `name` from the working directory if it is there, else from beside `neighbour` (may be NULL).
void text_file_locate(const char *name, const char *neighbour, char path[PATH_MAX]);

// With those above it.
bool make_folders(const char *path, struct error *error);
