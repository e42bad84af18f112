// What a run leaves besides its launches' counters, and who hears of it all.
#pragma once
#include "base/heat_map.h"
#include "base/observer.h"

enum { PS_PER_NS = 1000 };

struct charged_op {
    struct code_place place;
    struct op_charges charges;
};

// X(name, what a cell counts, x, y). An address is that of a sector, counted in sectors from the
// start of device memory.
#define HEAT_MAPS(X)                                                             \
    X(address_by_time, "sectors of global accesses", "cycle", "sector")          \
    X(slice_by_sm, "sectors asked of L2", "slice", "sm")                         \
    X(bank_by_time, "lanes of shared accesses with a conflict", "cycle", "bank") \
    X(address_by_thread, "global accesses", "sector", "thread")                  \
    X(address_by_instruction, "sectors of global accesses", "sector", "instruction")

#define X(name, counts, x, y) MAP_##name,
enum heat_map_kind { HEAT_MAPS(X) MAP_KIND_COUNT };
#undef X

// One op of the thread that -gpgpu_debug_thread names. Cycles count from the launch's start.
struct traced_op {
    const struct code_place *place;
    uint64_t issue_cycle;
    uint64_t done_cycle; // 0 if it has no result
    // Since its warp's last issue: for `stall`, and then for a unit or the scheduler.
    uint64_t stalled_cycles, queued_cycles;
    enum stall stall;
};

enum { MOST_TRACED_OPS = 1 << 20, MAPPED_LAUNCHES = 16 }; // of each launch, and of each kernel

// What watching a launch has found.
struct launch_detail {
    const struct charged_op *ops; // those that cost anything
    size_t op_count;
    // Maps come with each of a kernel's first MAPPED_LAUNCHES that is the longest so far. One with
    // nothing in it is NULL.
    bool has_maps;
    const struct heat_picture *maps[MAP_KIND_COUNT];
    const struct code_place *map_instructions; // by their number in MAP_address_by_instruction
    size_t map_instruction_count;
    const struct traced_op *trace;
    size_t trace_count;
};

struct transfer_record {
    uint64_t start_ps, end_ps, bytes;
    uint32_t device;
    enum transfer_kind kind;
};

// One pass through a named part of the program, with all the work that it asked for.
struct region_record {
    const char *path; // the names of those around it and its own, joined by '/'
    uint32_t name_offset, depth;
    uint64_t passes;           // 1, but for those that were over before the GPUs were first used
    uint32_t thread;           // from 1; 0 if it takes in the work of all
    uint64_t start_ps, end_ps; // until its work too is done
    struct unmeasured unmeasured;
    struct reading reading;
};

static inline void region_record_add(struct region_record *total,
                                     const struct region_record *more) {
    total->passes += more->passes;
    total->unmeasured.files |= more->unmeasured.files;
    total->unmeasured.mpi |= more->unmeasured.mpi;
    ADD_COUNTS(&total->reading, &more->reading);
}

// A device's totals over time. When it is full, every second point goes.
enum { SERIES_POINTS = 2048 };

struct series {
    uint32_t device, count;
    struct series_point {
        uint64_t time_ps, machine_ops, l2_sectors, dram_bursts;
    } points[SERIES_POINTS];
};

// Hears of a run, on one thread at a time. Launches may overlap. Any function may be NULL.
struct run_listener {
    void *context;
    void (*started)(void *context, const struct launch_record *record);
    // Called often, and at no fixed rate. `cycles` is 0 in functional mode.
    void (*progressed)(void *context, const struct launch_record *record, uint64_t blocks_done,
                       uint64_t cycles);
    void (*ended)(void *context, const struct launch_record *record);
    // The last chosen launch is done, and the program is to end there.
    void (*stopped)(void *context);
    void (*transferred)(void *context, const struct transfer_record *record);
    // Something that the user asked for could not be written. A fault says why.
    void (*lost_output)(void *context);
    bool wants_detail; // of each timed launch, and a series
};
