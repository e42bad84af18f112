// Users' names and paths, which are usually UTF-8 and need not be.
#pragma once
#include <stddef.h>

// Turns each byte that is no part of a character into '?', as JSON and tools that read logs need.
void utf8_mend(char *text);
// The length of the text, cut to `most_bytes` or less where a character ends.
size_t utf8_fitting_bytes(const char *text, size_t most_bytes);
int utf8_character_count(const char *text);
