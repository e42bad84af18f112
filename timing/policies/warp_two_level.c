// Two-level scheduling (Gebhart et al., 2011): round robin within a small active set. A warp leaves
// the set when it starts a long wait, and a ready one from outside takes its place.
#include "timing/core/warp_policy.h"

static unsigned choose(struct warp_choice *choice) {
    uint64_t active = choice->state & ~choice->parked;
    while (count_bits(active) < choice->active_warps && choice->ready & ~active)
        active |= UINT64_C(1) << warp_after(choice->ready & ~active, choice->last);
    choice->state = active;
    return choice->ready & active ? warp_after(choice->ready & active, choice->last) : NO_WARP;
}

const struct warp_policy WARP_POLICY_TWO_LEVEL = {choose};
