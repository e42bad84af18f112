// Loose round robin: the next ready warp after the one that issued last.
#include "timing/core/warp_policy.h"

static unsigned choose(uint64_t ready, struct warp_history *history, const struct warp_view *view) {
    (void)view;
    return warp_after(ready, history->last);
}

const struct warp_policy WARP_POLICY_LRR = {choose};
