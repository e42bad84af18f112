// The regions that the program has open. The whole of its run is one, named main.
#pragma once
#include "include/warpsim.h"
#include "libcudart/host_meter.h"

enum { MOST_OPEN_REGIONS = 1024, MOST_REGION_NAME_BYTES = 1024 };

struct runtime;

// Starts as {0}.
struct regions {
    struct open_region *newest;
    void *early; // a tree of those that finished before the GPUs were first used
    uint32_t open_count, thread_count;
    uint64_t handles_given;
    struct host_sample at_start;
};

// All need the runtime's lock, but the first, which comes before any call.
void regions_begin_main(struct runtime *runtime);
warpsim_status regions_begin(struct runtime *runtime, const char *name, bool of_all_threads,
                             uint64_t *handle);
warpsim_status regions_end(struct runtime *runtime, uint64_t handle);
// The works that the calling thread submits next count for the regions that it is in.
void regions_take_next_works(struct runtime *runtime);
// Once the session is open.
void regions_report_early_ones(struct runtime *runtime);
// In a forked child: they are its parent's to report.
void regions_forget_early_ones(struct runtime *runtime);
// At the exit. It reports main, and each device's series.
void regions_end_all(struct runtime *runtime);
