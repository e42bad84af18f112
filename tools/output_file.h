// A file made from stats files. It appears whole or not at all, and never in place of one of those.
#pragma once
#include <stdio.h>

#include "base/error.h"

struct output_file {
    FILE *stream;
    const char *path;
    char *final_path, *draft_path; // NULL for a device or a pipe, which is written directly
};

// Fails if `path` is one of the inputs, or any other stats file. A path of "-" is stdout.
bool output_file_check(const char *path, char *const *inputs, size_t input_count,
                       struct error *error);
bool output_file_open(struct output_file *file, const char *path, struct error *error);
// Keeps it if `is_whole`, and if all was written. Not being whole is a lack of memory.
bool output_file_close(struct output_file *file, bool is_whole, struct error *error);
