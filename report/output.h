// Writing to a descriptor.
#pragma once
#include <stdbool.h>
#include <stddef.h>

// Writes everything, or returns false with errno set.
bool write_all(int descriptor, const char *text, size_t bytes);
