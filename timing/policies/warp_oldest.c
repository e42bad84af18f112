// Oldest first: always the oldest warp that is ready.
#include "timing/core/warp_policy.h"

static unsigned choose(struct warp_choice *choice) { return oldest_ready_warp(choice); }

const struct warp_policy WARP_POLICY_OLDEST = {choose};
