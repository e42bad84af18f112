// Writing to a descriptor, and writing users' text.
#pragma once
#include <stdbool.h>
#include <stdint.h>

#include "base/plain_text.h"

// Writes everything, or returns false with errno set.
bool write_all(int descriptor, const char *text, size_t bytes);
// By that, in this process. They are not among the program's own.
uint64_t output_written_bytes(void);
