// The policies that a config chooses among. They have a plug-in's hooks, with no state or counters;
// but the usual ones are inline, and may read the model's own structures where a plug-in asks a
// service.
#pragma once
#include "base/gpu_config.h"
#include "timing/memory/ways.h"

extern const struct warpsim_policy POLICY_LRR, POLICY_GTO, POLICY_TWO_LEVEL, POLICY_OLDEST;
extern const struct warpsim_policy POLICY_EMPTIEST_SM, POLICY_DRAM_FIFO, POLICY_DRAM_FRFCFS;

typedef int warp_choice(struct warpsim_context *context, uint64_t ready,
                        struct warpsim_scheduler *scheduler, const struct warpsim_warps *all);

static inline int greedy_then_oldest(struct warpsim_context *context, uint64_t ready,
                                     struct warpsim_scheduler *scheduler,
                                     const struct warpsim_warps *all) {
    (void)context;
    return ready >> scheduler->last & 1 ? (int)scheduler->last : warpsim_oldest_warp(ready, all);
}
