// Memory that starts on a line of the host's cache, for what is allocated at every launch.
// aligned_alloc leaves scraps on both sides of a block. Once small, long-lived objects take those,
// the freed block is too short for the same request, and the heap grows with each launch.
#pragma once
#include <stdlib.h>

#include "base/util.h"

// The byte before the block says how far back its allocation starts.
static inline void *line_aligned_alloc(size_t bytes) {
    unsigned char *start = malloc(bytes + HOST_LINE_BYTES);
    if (!start) return NULL;
    unsigned char skipped_bytes = HOST_LINE_BYTES - (uintptr_t)start % HOST_LINE_BYTES;
    start[skipped_bytes - 1] = skipped_bytes;
    return start + skipped_bytes;
}

static inline void line_aligned_free(void *block) {
    unsigned char *bytes = block;
    if (bytes) free(bytes - bytes[-1]);
}
