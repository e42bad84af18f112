// A temporary file for what does not fit in memory. It has no name, so nothing is left behind.
#pragma once
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

// Starts as {.folder = ...}, where NULL stands for $TMPDIR or /tmp. The file is made at first use.
struct spill {
    const char *folder;
    bool is_open;
    int descriptor;
    uint64_t bytes;
};

bool spill_append(struct spill *spill, const void *data, size_t bytes, struct error *error);
// These two may come on any thread.
bool spill_read(const struct spill *spill, void *data, size_t bytes, uint64_t offset,
                struct error *error);
void spill_release(const struct spill *spill, uint64_t offset, uint64_t bytes);
void spill_close(struct spill *spill);
