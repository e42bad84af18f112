// Two-level scheduling (Gebhart et al., 2011): round robin within a small active set. A warp leaves
// the set when it starts a long wait, and a ready one from outside takes its place.
#include "timing/core/warp_policy.h"

static unsigned choose(uint64_t ready, struct warp_history *history, const struct warp_view *view) {
    uint64_t active = history->state & ~view->parked;
    while (count_bits(active) < view->active_warps && ready & ~active)
        active |= UINT64_C(1) << warp_after(ready & ~active, history->last);
    history->state = active;
    return ready & active ? warp_after(ready & active, history->last) : NO_WARP;
}

const struct warp_policy WARP_POLICY_TWO_LEVEL = {choose};
