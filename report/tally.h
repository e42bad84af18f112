// A run's launches summed by kernel, and its regions by their path. The reports are views of it.
#pragma once
#include "base/arena.h"
#include "base/records.h"
#include "report/run_info.h"

// A PTX instruction, with the charges of all its machine ops. Its `opcode` is that of the first.
struct instruction_tally {
    struct code_place place;
    struct op_charges charges;
};

// The launches of one kernel in one mode, or of several kernels together.
struct kernel_tally {
    const char *symbol;
    bool timed;
    uint64_t launch_count;
    unsigned limits; // enum occupancy_limit, of any of them that filled an SM
    bool had_small_grid;
    struct counters counters;
    int64_t overlap_cycles;

    // Of its longest launch.
    uint64_t longest_cycles;
    uint32_t block_threads;
    uint32_t most_warps; // that fit on an SM

    // Of watched launches. Once finished, in the order of the PTX.
    struct instruction_tally **instructions;
    uint32_t instruction_count;
    void *instruction_tree;
    // Of the longest that had maps.
    uint64_t mapped_launch, mapped_cycles;
    struct heat_picture *maps[MAP_KIND_COUNT];
    struct code_place *map_instructions;
    size_t map_instruction_count;
};

// All the passes of one process through a region.
struct region_tally {
    unsigned process;
    struct region_record record; // its times are those of the first
};

// Starts as {.run = ...}.
struct tally {
    const struct run_info *run;
    // Once finished: the timed kernels first, and then by weight; each region after those around
    // it.
    struct kernel_tally **kernels;
    struct region_tally **regions;
    uint32_t kernel_count, region_count, timed_kernel_count;
    uint64_t faulted_count;
    bool hit_limit;
    unsigned process_count;

    struct arena arena;
    jmp_buf out_of_memory;
    void *kernel_tree, *region_tree;
};

// These fail only when out of memory. `process` is from 1.
bool tally_add_launch(struct tally *tally, const struct launch_record *record);
bool tally_add_region(struct tally *tally, const struct region_record *record, unsigned process);
void tally_finish(struct tally *tally);
void tally_clear(struct tally *tally);

// Of kernels in one mode, of which there is at least one.
struct kernel_tally tally_sum(struct kernel_tally *const *kernels, size_t count);
// Likewise, with each cycle counted once.
struct kernel_tally tally_total(const struct tally *tally, struct kernel_tally *const *kernels,
                                size_t count);

// A line of the source, with the charges of its instructions.
struct line_tally {
    const char *file;
    uint32_t line;
    struct op_charges charges;
};

// By file and line, for the caller to free. NULL if there are none, or when out of memory.
struct line_tally *tally_lines(const struct kernel_tally *kernel, size_t *count);

static inline uint64_t caused_slots_of(const struct op_charges *charges) {
    return sum_of_counts(charges->caused_slots, STALL_COUNT);
}
