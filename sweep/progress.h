// A sweep's progress on stderr: a line for each run that ends, and on a terminal a last line that
// keeps count.
#pragma once
#include "sweep/result.h"

struct sweep_progress {
    const struct plan *plan;
    const struct result *results;
    struct program_times {
        double host_seconds; // summed over its finished runs
        size_t finished_count, left_count;
    } * programs;
    size_t left_count, running_count;
    double end_seconds; // the estimate, by monotonic_seconds; 0 before there is one
    bool is_on_terminal, is_visible;
};

void sweep_progress_start(struct sweep_progress *progress, const struct plan *plan,
                          const struct result *results);
void sweep_progress_show(struct sweep_progress *progress, size_t running_count);
// Once its result has been read.
void sweep_progress_ended(struct sweep_progress *progress, size_t run);
void sweep_progress_erase(struct sweep_progress *progress);
