// Arrays that are sized for the worst case, and take memory only where they are touched.
#pragma once
#include <stddef.h>

// Zeros, aligned to a line of the host's cache. NULL when out of addresses.
void *lazy_alloc(size_t bytes);
// Takes NULL too.
void lazy_free(void *memory);

#define LAZY_NEW(type, count) ((type *)lazy_alloc((size_t)(count) * sizeof(type)))
