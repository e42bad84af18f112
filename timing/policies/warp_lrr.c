// Loose round robin: the next ready warp after the one that issued last.
#include "timing/policies/built_in.h"

static int choose(struct warpsim_context *context, uint64_t ready,
                  struct warpsim_scheduler *scheduler, const struct warpsim_warps *all) {
    (void)context, (void)all;
    return warpsim_warp_after(ready, scheduler->last);
}

const struct warpsim_policy POLICY_LRR = {.name = "lrr", .choose_warp = choose};
