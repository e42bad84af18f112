// Greedy, then oldest: one warp issues until it stalls, and then the oldest that is ready.
#include "timing/core/warp_policy.h"

static unsigned choose(uint64_t ready, struct warp_history *history, const struct warp_view *view) {
    return ready >> history->last & 1 ? history->last : oldest_warp(ready, view);
}

const struct warp_policy WARP_POLICY_GTO = {choose};
