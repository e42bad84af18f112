// What the files about memory share.
#pragma once
#include "device/pool.h"
#include "libcudart/runtime.h"

struct memory_pool {
    struct pool pool; // first, since a block's keeper points to it
    int type;
    struct cuda_memory_location location;
    bool is_default, is_current;
    bool is_destroyed; // it stays until the last of its memory is free
    int follows_events, is_opportunistic, adds_dependencies;
    uint64_t release_threshold_bytes;
    struct memory_pool *next;
};

// allocation.c
// Pools give back what they do not use, if there is no other room. NULL on failure, which `error`
// describes unless it is NULL.
void *allocation_take(struct runtime *runtime, const struct context *context, size_t bytes,
                      enum memory_kind kind, struct error *error);
// False unless an allocation starts there.
bool allocation_at(struct runtime *runtime, const void *start, struct allocation *found);
// Gives the status of a call that cannot free the pointer.
enum cuda_status allocation_refuse_free(struct runtime *runtime, const void *pointer);
// Until the devices have done all that they have been given. Gives the current device's fault.
enum cuda_status allocation_wait_for(struct runtime *runtime, device_set devices);
// Checks that a place exists, and spells it in the one way that it is read back.
enum cuda_status location_resolve(struct runtime *runtime, struct cuda_memory_location *location);

// pools.c
struct memory_pool *pools_find(struct runtime *runtime, cuda_pool handle);
// NULL when out of memory.
struct memory_pool *pools_current(struct runtime *runtime, const struct context *context);
// Frees what is settled, down to each pool's threshold or else all of it.
void pools_trim(struct runtime *runtime, bool to_threshold);

// ordered_allocation.c
// cudaFree, of what came from a pool or a graph.
enum cuda_status ordered_free_now(struct runtime *runtime, const struct allocation *allocation);

// copy_batches.c. Whether `starts` cuts a batch of `count` into runs, the first of them at 0.
bool batch_starts_are_valid(const size_t *starts, size_t start_count, size_t count);

// peers.c. Ends all access to and from the device.
void peers_disconnect(struct runtime *runtime, const struct context *context);

// The flag of a heap allocation that cudaFreeAsync has been given.
enum { FLAG_BEING_FREED = 1 << 16 };
