// Runs a warp source with no timing, and writes what its warps issue as a grouped trace.
#pragma once
#include "base/warp_source.h"
#include "trace/header.h"

struct recorder;

struct recorder_setup {
    struct warp_source *source;
    const struct gpu_config *gpu;
    const struct launch_record *record;
    uint64_t block_count, first_cycle, stream;
    bool cooperative, in_graph;
    const char *folder; // to spill in
};

// What a round has done.
struct recorder_round {
    uint64_t finished_blocks, ops; // in all
    uint64_t clock;                // the latest that a warp can have read
    bool made_progress;            // a block began or ended, or check_progress said so
    bool is_idle;                  // no warp could run
};

// NULL on failure.
struct recorder *recorder_new(const struct recorder_setup *setup, struct error *error);
void recorder_free(struct recorder *recorder);
// Runs some thousands of ops. False after a fault, or a failure to write.
bool recorder_run_round(struct recorder *recorder, struct recorder_round *round,
                        struct error *error);
// Once all blocks have finished.
bool recorder_write(struct recorder *recorder, const char *path, unsigned threads,
                    struct error *error);
