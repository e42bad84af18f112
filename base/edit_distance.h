// For messages that name the nearest to what was typed.
#pragma once
#include <stddef.h>

// The edits that turn one into the other, whatever their case. Only their first 128 bytes count.
size_t edit_distance(const char *typed, const char *name);
