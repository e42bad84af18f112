// Arrays that grow an item at a time, and keep no capacity: they double when their count is a power
// of two.
#pragma once
#include <stdlib.h>

#include "base/util.h"

// Makes room in `*items`, which starts as NULL, for one more after `count`. False when out of
// memory.
#define GROW(items, count) grow_array((void **)(items), count, sizeof(typeof(**(items))))

static inline bool grow_array(void **items, size_t count, size_t item_bytes) {
    if (count && !is_power_of_two(count)) return true;
    void *grown = reallocarray(*items, max_u64(1, 2 * count), item_bytes);
    if (grown) *items = grown;
    return grown;
}
