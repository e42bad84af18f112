// Greedy, then oldest: one warp issues until it stalls, and then the oldest that is ready.
#include "timing/policies/built_in.h"

const struct warpsim_policy POLICY_GTO = {.name = "gto", .choose_warp = greedy_then_oldest};
