// Two-level scheduling (Gebhart et al., 2011): round robin within a small active set. A warp leaves
// the set when it starts a long wait, and a ready one from outside takes its place.
#include "timing/policies/built_in.h"

static int choose(struct warpsim_context *context, uint64_t ready,
                  struct warpsim_scheduler *scheduler, const struct warpsim_warps *all) {
    (void)context;
    uint64_t active = scheduler->mark & ~all->parked;
    while (count_bits(active) < all->active_warps && ready & ~active)
        active |= UINT64_C(1) << warpsim_warp_after(ready & ~active, scheduler->last);
    scheduler->mark = active;
    return ready & active ? warpsim_warp_after(ready & active, scheduler->last) : WARPSIM_NONE;
}

const struct warpsim_policy POLICY_TWO_LEVEL = {.name = "two_level", .choose_warp = choose};
