// Greedy, then oldest: one warp issues until it stalls, and then the oldest that is ready.
#include "timing/core/warp_policy.h"

static unsigned choose(struct warp_choice *choice) {
    return choice->ready >> choice->last & 1 ? choice->last : oldest_ready_warp(choice);
}

const struct warp_policy WARP_POLICY_GTO = {choose};
