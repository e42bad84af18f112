// Writing to a descriptor.
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Writes everything, or returns false with errno set.
bool write_all(int descriptor, const char *text, size_t bytes);
// By that, in this process. They are not among the program's own.
uint64_t output_written_bytes(void);
