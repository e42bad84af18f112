// What every report says about the run as a whole.
#pragma once
#include <time.h>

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
static inline double wall_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}
