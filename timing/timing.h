// The cycle-level model of a GPU. It knows only machine ops, which it pulls from a warp source.
#pragma once
#include "base/thread_pool.h"
#include "base/warp_source.h"

struct timing;

// `gpu` and `pool` must outlive it. The clock starts at `cycle`. NULL when out of memory.
struct timing *timing_new(const struct gpu_config *gpu, struct thread_pool *pool, uint64_t cycle);
void timing_free(struct timing *timing);

// A copy has written these bytes, which are given by their offset in the address space.
void timing_note_write(struct timing *timing, uint64_t offset, uint64_t bytes);

// Runs a launch, and fills in the TIMING_COUNTERS of its record. Caches and DRAM rows carry over
// to the next. A model whose launch did not complete can only be freed.
enum launch_end timing_run(struct timing *timing, struct warp_source *source,
                           struct launch_record *record, struct launch_limits limits,
                           const struct launch_listener *listener, struct error *error);
