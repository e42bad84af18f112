// Says in plain words what limits a timed kernel. docs/profiling.md gives the rules.
#pragma once
#include "report/tally.h"

enum { VERDICT_LINES = 4, VERDICT_LINE_BYTES = 512 };

struct verdict {
    const char *limit;              // a name for scripts, such as "bank_conflicts"
    const struct code_place *place; // of the instruction most at fault, or NULL
    // What limits it, what its warps wait for, why, and where.
    char lines[VERDICT_LINES][VERDICT_LINE_BYTES];
    unsigned line_count;
};

struct verdict verdict_of(const struct kernel_tally *kernel, const struct gpu_config *gpu);
