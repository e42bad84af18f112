// The lines of the program's source, from the files that -lineinfo names.
#pragma once
#include <stdint.h>
#include <stdio.h>

enum { SOURCE_LINE_BYTES = 240 };

// Starts as {0}. It is quickest when lines are asked for in order.
struct source_reader {
    const char *path; // the caller's
    FILE *file;
    uint32_t line;
    char *text;
    size_t capacity;
};

// Without its end, and cut short if long. It lasts until the next call. NULL if it cannot be read.
const char *source_line(struct source_reader *reader, const char *path, uint32_t line);
void source_reader_clear(struct source_reader *reader);
