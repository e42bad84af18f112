// How a warp scheduler chooses among its warps. A policy only chooses; the SM enforces timing.
// Warps are numbered within their SM, and sets of them are bits.
#pragma once
#include "base/gpu_config.h"
#include "base/util.h"

enum { NO_WARP = MAX_WARPS_PER_SM };

// What a policy sees of the SM.
struct warp_view {
    uint64_t parked;       // absent, or waiting for memory, a barrier or a fetch
    uint32_t active_warps; // from the config
    uint32_t block_count;
    uint64_t by_age[MAX_BLOCKS_PER_SM]; // the live warps of each block, oldest first
};

// And of its own scheduler.
struct warp_history {
    uint32_t last;  // the warp that issued last
    uint64_t state; // the policy's own; 0 at the start of a launch
};

// One of the scheduler's `ready` warps, of which there is at least one; or NO_WARP to issue nothing
// in this cycle.
typedef unsigned warp_choice(uint64_t ready, struct warp_history *history,
                             const struct warp_view *view);

struct warp_policy {
    warp_choice *choose;
};

extern const struct warp_policy WARP_POLICY_LRR, WARP_POLICY_GTO, WARP_POLICY_TWO_LEVEL,
    WARP_POLICY_OLDEST;

// The first of `warps` after `last`, going round.
static inline unsigned warp_after(uint64_t warps, unsigned last) {
    uint64_t later = warps & ~UINT64_C(1) << last;
    return lowest_bit(later ? later : warps);
}

static inline unsigned oldest_warp(uint64_t warps, const struct warp_view *view) {
    const uint64_t *block = view->by_age;
    while (!(*block & warps)) block++;
    return lowest_bit(*block & warps);
}

static inline unsigned greedy_then_oldest(uint64_t ready, struct warp_history *history,
                                          const struct warp_view *view) {
    return ready >> history->last & 1 ? history->last : oldest_warp(ready, view);
}
