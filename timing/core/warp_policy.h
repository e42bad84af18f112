// How a warp scheduler chooses among its warps. A policy only chooses; the SM enforces timing.
#pragma once
#include "base/gpu_config.h"
#include "base/util.h"

enum { NO_WARP = MAX_WARPS_PER_SCHEDULER };

// What a policy sees. Warps are numbered within their scheduler, and sets of them are bits.
struct warp_choice {
    uint64_t ready;  // can issue now; never empty
    uint64_t parked; // absent, or waiting for memory, a barrier or a fetch
    uint32_t last;   // the warp that issued last
    uint32_t block_count;
    uint32_t active_warps;              // from the config
    uint64_t state;                     // the policy's own; 0 at the start of a launch
    uint64_t by_age[MAX_BLOCKS_PER_SM]; // the warps of each resident block, oldest first
};

struct warp_policy {
    // One of the ready warps, or NO_WARP to issue nothing in this cycle.
    unsigned (*choose)(struct warp_choice *choice);
};

extern const struct warp_policy WARP_POLICY_LRR, WARP_POLICY_GTO, WARP_POLICY_TWO_LEVEL,
    WARP_POLICY_OLDEST;

// The first of `warps` after `last`, going round.
static inline unsigned warp_after(uint64_t warps, unsigned last) {
    uint64_t later = warps & ~UINT64_C(1) << last;
    return lowest_bit(later ? later : warps);
}

// Looks at every block, since the host would mispredict an early exit.
static inline unsigned oldest_ready_warp(const struct warp_choice *choice) {
    uint64_t oldest = choice->ready;
    for (uint32_t i = choice->block_count; i--;) {
        uint64_t ready = choice->by_age[i] & choice->ready;
        oldest = ready ? ready : oldest;
    }
    return lowest_bit(oldest);
}
