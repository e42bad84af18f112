// The cycle-level model of a GPU. It knows only machine ops, which it pulls from warp sources.
#pragma once
#include "base/records.h"
#include "base/simd.h"
#include "base/thread_pool.h"

struct timing;

// `gpu` and `pool` must outlive it. NULL when out of memory.
struct timing *timing_new(const struct gpu_config *gpu, struct thread_pool *pool, enum simd simd);
void timing_free(struct timing *timing);

// A copy has written these bytes, which are given by their offset in the address space.
void timing_note_write(struct timing *timing, uint64_t offset, uint64_t bytes);

// Empties every cache, at no cost. No launch may be running.
void timing_flush_caches(struct timing *timing);

// A launch in the model. It stays in place until it has ended.
struct timing_launch {
    struct warp_source *source;
    struct launch_record *record; // gets the start, and all that the model counts
    struct counters *sm_totals;   // NULL, or one for each SM, to add what that has counted to
    uint64_t block_count;         // to run, from the source's first
    unsigned seat;                // below MAX_RESIDENT_KERNELS, and no other running launch's
    int priority;                 // the lowest gets room first
    bool in_graph;                // which has prepared it
    bool cooperative;             // once begun, it gets all its blocks before another gets any

    // The model keeps these.
    struct block_needs needs;
    uint64_t ready_cycle, next_block_cycle, sent_blocks, finished_blocks;
    bool ended;
    struct timing_launch *next;
};

// Starts at `cycle`, or as soon after as the model has not yet run. Caches and DRAM rows carry over
// from earlier launches. False when out of memory.
bool timing_start(struct timing *timing, struct timing_launch *launch, uint64_t cycle);

// Where the next window starts, or UINT64_MAX if nothing more can happen.
uint64_t timing_next_cycle(const struct timing *timing);
// Where the last one ended.
uint64_t timing_cycle(const struct timing *timing);
// Runs it, but not into `stop_cycle`, and marks the launches that end. False after a fault.
bool timing_run_window(struct timing *timing, uint64_t stop_cycle, struct error *error);

// Adds what the launches that are running have done so far.
void timing_add_progress(const struct timing *timing, struct series_point *point);

// Cuts all launches short at `end`, where no window has run yet. The model can then only be freed.
void timing_abandon(struct timing *timing, uint64_t end);
