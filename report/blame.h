// Finds the instruction that is most at fault for what limits a kernel.
#pragma once
#include "report/tally.h"

enum blame {
    BLAME_NOTHING,
    BLAME_TOP_STALL,
    BLAME_CONFLICTS,
    BLAME_WASTED_SECTORS,
    BLAME_DIVERGENCE,
    BLAME_ARITHMETIC,
    BLAME_CONSTANT_LOADS,
    BLAME_NEAR_TRAFFIC, // to shared memory and L1
    BLAME_FAR_TRAFFIC,  // to L2 and DRAM
    BLAME_ATOMICS,      // likewise, of atomics alone
};

// Of the instructions on the line that is most to blame, the one that is most so. NULL if none is.
const struct code_place *blame_place(const struct kernel_tally *kernel, enum blame blame,
                                     enum stall top_stall);
