// Speed-ups over the baseline, and their geometric means. One that cannot be had is NaN.
#pragma once
#include "sweep/result.h"

struct speedups {
    const struct plan *plan;
    const struct result *results;
    double *of_runs;
    // All means are over the same programs: those with a speed-up at every point that has any.
    double *means;
    bool *is_in_means; // for each program
    size_t mean_program_count;
};

// By simulated time, so that a point may change the clock. Where a limit cut either short, it is by
// instructions in a simulated second.
double speedup_of(struct pace pace, struct pace baseline);

struct speedups speedups_of(const struct plan *plan, const struct result *results);

// For a run that has none: its state, or else that its baseline is at fault.
const char *speedups_why_none(const struct speedups *speedups, size_t run);
// What a reader of the speed-ups must be told, a sentence each.
struct words speedups_caveats(const struct speedups *speedups);
