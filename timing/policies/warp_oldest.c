// Oldest first: always the oldest warp that is ready.
#include "timing/policies/built_in.h"

static int choose(struct warpsim_context *context, uint64_t ready,
                  struct warpsim_scheduler *scheduler, const struct warpsim_warps *all) {
    (void)context, (void)scheduler;
    return warpsim_oldest_warp(ready, all);
}

const struct warpsim_policy POLICY_OLDEST = {.name = "oldest", .choose_warp = choose};
