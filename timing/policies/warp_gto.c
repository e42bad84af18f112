// Greedy, then oldest: one warp issues until it stalls, and then the oldest that is ready.
#include "timing/core/warp_policy.h"

static unsigned choose(struct warp_choice *choice) {
    unsigned greedy = -(choice->ready >> choice->last & 1);
    return (choice->last & greedy) | (oldest_ready_warp(choice) & ~greedy);
}

const struct warp_policy WARP_POLICY_GTO = {choose};
