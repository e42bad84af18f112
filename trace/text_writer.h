// Writes a text file, as xz if its name says so. It has its name only once it is whole.
#pragma once
#include <stddef.h>

#include "base/error.h"

struct text_writer;

// `threads` share the compression, and change no byte of the file. NULL on failure. Later ones go
// to the same `error`, and make the calls below do nothing.
struct text_writer *text_create(const char *path, unsigned threads, struct error *error);
void text_write(struct text_writer *writer, const char *text, size_t bytes);
void text_print(struct text_writer *writer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
// Frees the writer. After any failure in its `error`, it leaves no file and returns false.
bool text_finish(struct text_writer *writer);
