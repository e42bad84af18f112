// The memory of one timing model: a single mapping in large pages, freed all at once. A window
// visits every SM's state, and in small pages most of its time would go to the host's TLB.
#pragma once
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

struct store {
    char *start;
    atomic_size_t used_bytes;
    atomic_bool exhausted; // some allocation has failed
};

bool store_init(struct store *store);
void store_free(struct store *store);

// Zeroed, and in cache lines of its own. Any thread may call it. NULL when out of memory.
void *store_alloc(struct store *store, size_t count, size_t item_bytes);

#define STORE_NEW(store, type, count) ((type *)store_alloc(store, count, sizeof(type)))
