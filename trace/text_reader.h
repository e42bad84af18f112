// The lines of a text file, plain or xz, in bounded memory.
#pragma once
#include <stddef.h>

#include "base/error.h"

enum { MOST_LINE_BYTES = 1 << 20 };

struct text_reader;

// NULL on failure. Later ones go to the same `error`, which must outlast the reader.
struct text_reader *text_open(const char *path, struct error *error);
void text_close(struct text_reader *reader);

// The next line that is not blank, without the blanks around it. It lasts until the next call.
// NULL at the end, and after a failure.
char *text_next_line(struct text_reader *reader, size_t *bytes);
// Makes the next call give that line again.
void text_put_back(struct text_reader *reader);

// Records a failure at the latest line, unless there has been one already. Returns false.
bool text_fail(struct text_reader *reader, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
// From here on, failures belong to no one line.
void text_forget_line(struct text_reader *reader);
// Whether the text has ended, and with no newline.
bool text_ends_within_line(const struct text_reader *reader);
bool text_is_compressed(const struct text_reader *reader);
