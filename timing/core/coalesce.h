// What one warp's addresses cost: the lines that they fall in, or the passes over shared memory.
#pragma once
#include "base/observer.h"

// Gives the number of requests, which are in the order of their first lanes.
unsigned coalesce(const struct memory_access *access, uint32_t line_bytes,
                  struct line_request requests[WARP_LANES]);

// The constant cache serves one address at a time, so each distinct one is a request.
unsigned split_by_address(const struct memory_access *access, uint32_t line_bytes,
                          struct line_request requests[WARP_LANES]);

struct shared_cost {
    uint32_t passes, conflict_passes; // the second are those that a better layout would save
};

struct shared_cost shared_cost_of(const struct memory_access *access, uint32_t banks);

// Then no two lanes conflict, and an access of up to a word takes one pass.
static inline bool shared_is_in_one_row(const struct memory_access *access, uint32_t banks) {
    return access->kind != ACCESS_ATOMIC &&
           access->highest + access->bytes - (access->lowest & -UINT64_C(4)) <= 4 * (uint64_t)banks;
}
