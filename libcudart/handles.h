// The objects that a program knows by a handle. A handle is a number that is never used again, so
// that a stale one is an error and not some other object.
#pragma once
#include <stddef.h>
#include <stdint.h>

#include "base/gpu_config.h"

enum { FIRST_HANDLE = 0x1000, HANDLE_STEP = 16 };

struct context;
struct runtime;

// Its address tells one type from another. `destroy` may be NULL, and may delete other objects.
struct handle_type {
    void (*destroy)(struct runtime *runtime, void *object);
};

// Starts as {0}.
struct handles {
    void *tree;
    uint64_t made;
    // Oldest first: each device's, and then those of none.
    struct handle_list {
        struct handle_entry *first, *last;
    } lists[MAX_DEVICES + 1];
};

// Gives `bytes` of zeros, or NULL when out of memory. A reset of `owner`, which may be NULL,
// deletes it.
void *handle_new(struct runtime *runtime, const struct handle_type *type, size_t bytes,
                 const struct context *owner);
uintptr_t handle_of(const void *object);
// NULL unless it is the handle of a live object of that type.
void *handle_find(struct runtime *runtime, const struct handle_type *type, uintptr_t handle);
void handle_delete(struct runtime *runtime, void *object);
void handles_delete_owned(struct runtime *runtime, const struct context *owner);
