// A sweep at work in its folder: which runs are finished, and which are still to be waited for.
#pragma once
#include "sweep/progress.h"
#include "sweep/result.h"

struct sweep_options {
    const char *folder;
    unsigned side_by_side, threads; // 0 for the default
    bool replaces_stale, retries_failed;
    bool uses_slurm, leaves_queued;
    struct words sbatch_arguments;
};

struct sweep {
    struct plan plan;
    const struct sweep_options *options;
    struct result *results; // of each run
    struct sweep_progress progress;
    int signal; // that asked it to end, or 0
};

static inline bool is_to_start(const struct sweep *sweep, size_t run) {
    return sweep->results[run].state == RUN_MISSING;
}

// sweep.c. Does all that is missing, and writes the tables and the page. Gives the exit status.
int sweep_carry_out(struct sweep *sweep);
// Reads the result of a run that has just ended, and tells the user. The text is the detail of
// one that has none.
void sweep_take_result(struct sweep *sweep, size_t run, const char *if_missing);

// local.c
bool local_run(struct sweep *sweep, struct error *error);

// slurm.c. The first marks the runs that are queued, and fails if another plan's are.
bool slurm_find_queued(struct sweep *sweep, struct error *error);
bool slurm_run(struct sweep *sweep, struct error *error);
