// Sorts lines into groups by a key, in bounded memory. The lines of a group keep their order.
#pragma once
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

enum { MOST_SORTED_LINE_BYTES = 8192, SORTER_MEMORY_BYTES = 64 << 20 };

struct sorter;

struct line_group {
    uint64_t key, line_count, marked_count;
};

// It holds about `memory_bytes`, which is 256 or more, and keeps the rest in a `folder` as for
// struct spill. NULL on failure. Later ones go to the same `error`.
struct sorter *sorter_new(size_t memory_bytes, const char *folder, struct error *error);
void sorter_free(struct sorter *sorter);

bool sorter_add(struct sorter *sorter, uint64_t key, const char *line, size_t bytes,
                bool is_marked);
// After the last is added, by rising key. False at the end, and after a failure.
bool sorter_next_group(struct sorter *sorter, struct line_group *group);
// Each line of a group must be taken before the next group. NULL after a failure.
const char *sorter_next_line(struct sorter *sorter, size_t *bytes);
