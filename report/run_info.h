// What every report says about the run as a whole.
#pragma once
#include "base/stopwatch.h"
#include "report/environment.h"

struct run_info {
    const struct config *config; // resolved
    const struct gpu_config *gpu;
    const char *origin; // why it is this GPU
    double start_seconds;
    struct rank rank;
    bool replays; // traces, and runs no program
};

// The host's time, from an arbitrary start.
static inline double wall_seconds(void) { return (double)host_clock_ns(CLOCK_MONOTONIC) / 1e9; }
