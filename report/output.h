// Writing to a descriptor, and writing users' text.
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

// Writes everything, or returns false with errno set.
bool write_all(int descriptor, const char *text, size_t bytes);
// By that, in this process. They are not among the program's own.
uint64_t output_written_bytes(void);

// Up to `bytes` of the text, on one line. Blanks run together, and what a terminal might obey is
// not passed on.
void print_plainly(FILE *out, const char *text, size_t bytes);
