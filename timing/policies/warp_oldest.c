// Oldest first: always the oldest warp that is ready.
#include "timing/core/warp_policy.h"

static unsigned choose(uint64_t ready, struct warp_history *history, const struct warp_view *view) {
    (void)history;
    return oldest_warp(ready, view);
}

const struct warp_policy WARP_POLICY_OLDEST = {choose};
