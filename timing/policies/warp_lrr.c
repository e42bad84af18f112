// Loose round robin: the next ready warp after the one that issued last.
#include "timing/core/warp_policy.h"

static unsigned choose(struct warp_choice *choice) {
    return warp_after(choice->ready, choice->last);
}

const struct warp_policy WARP_POLICY_LRR = {choose};
