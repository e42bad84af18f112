// A launch: its shape, how it fits on an SM, and the record that it leaves.
#pragma once
#include "base/counters.h"
#include "base/error.h"

struct dim3 {
    uint32_t x, y, z;
};

static inline uint64_t dim3_volume(struct dim3 size) { return (uint64_t)size.x * size.y * size.z; }

static inline struct dim3 index_within(struct dim3 size, uint64_t number) {
    return (struct dim3){number % size.x, number / size.x % size.y, number / size.x / size.y};
}

// What ptxas made of a kernel, where the binary has its cubin; otherwise zeros.
struct compiled_usage {
    uint32_t registers;   // of a thread
    uint32_t frame_bytes; // its local variables and its spills
};

// One of a kernel's, within the bytes that hold them all.
struct parameter {
    uint32_t offset_bytes, bytes;
};

// The limits that a block's needs reach, as bits: several may tie.
enum occupancy_limit {
    LIMIT_THREADS = 1,
    LIMIT_SHARED = 2,
    LIMIT_REGISTERS = 4,
    LIMIT_BLOCKS = 8,
};

struct occupancy {
    uint32_t blocks_per_sm; // 0 when a block does not fit
    unsigned limits;        // enum occupancy_limit
};

// What a block takes from its SM.
struct block_needs {
    uint64_t lanes, registers, shared_bytes;
};

// `shared_bytes` is a block's static and dynamic shared memory. `threads` is at least 1.
struct block_needs block_needs_of(const struct gpu_config *gpu, uint32_t threads,
                                  uint32_t registers_per_thread, uint64_t shared_bytes);
struct occupancy occupancy_of(const struct gpu_config *gpu, uint32_t threads,
                              uint32_t registers_per_thread, uint64_t shared_bytes);

// What L1 keeps of the space that it shares with the resident blocks' shared memory.
uint32_t occupancy_l1_bytes(const struct gpu_config *gpu, uint32_t blocks_per_sm,
                            uint32_t shared_bytes);

enum launch_end {
    LAUNCH_COMPLETED,
    LAUNCH_HIT_LIMIT, // -gpgpu_max_cycle or its kin; the run must end here
    LAUNCH_FAULTED,
    LAUNCH_STOPPED, // it was still running when the last chosen launch ended
    LAUNCH_SKIPPED, // by -skip_untimed
};

struct launch_record {
    const char *kernel_name; // mangled
    const char *trace_path;  // of one that is replayed; otherwise NULL
    uint64_t number;         // from 1
    uint64_t call_number;    // from 1, in the order in which its process made them
    uint64_t stream;         // 0 for the default stream, then in order of creation
    uint32_t device;
    struct dim3 grid, block;
    uint32_t registers_per_thread, shared_bytes, local_bytes, l1_bytes;
    struct occupancy occupancy;
    bool timed;           // otherwise only PROGRAM_COUNTERS mean anything
    bool repeatable;      // false if the wall clock may have changed what it overlapped with
    uint64_t start_cycle; // on its device's clock
    // These are filled in when the launch ends.
    uint64_t start_ps, end_ps;          // in simulated time; nominal for one that is not timed
    const struct launch_detail *detail; // NULL unless it was watched
    enum launch_end end;
    struct counters counters;
    // Its cycles, less those for which the device has been busy since the launch that ended before.
    int64_t overlap_cycles;
};

// The slots of those cycles that have not been counted as anything are idle.
void counters_set_cycles(struct counters *counters, uint64_t cycles, uint32_t schedulers);
// Makes a sum over launches count each cycle once, given the sum of their `overlap_cycles`.
void counters_remove_overlap(struct counters *total, const struct gpu_config *gpu,
                             int64_t overlap_cycles);
