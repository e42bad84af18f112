// What the totals cover: which launches were timed, and which opcodes of a trace were unknown.
#pragma once
#include <stdio.h>

#include "base/launch.h"
#include "base/unknown_opcodes.h"

// Starts as {.gpu = ...}.
struct coverage {
    const struct gpu_config *gpu;
    uint64_t timed_launches, untimed_launches;
    uint64_t skipped_launches; // among the untimed
    uint64_t timed_names; // of the selection's kernel names, as bits: those that had a timed launch
    bool stopped;         // the program, after its last chosen launch
    struct unknown_opcodes unknown_opcodes;
};

static inline bool times_a_selection(const struct gpu_config *gpu) {
    return !gpu->functional && selection_filters(&gpu->selection);
}

void coverage_add_launch(struct coverage *coverage, const struct launch_record *record);
// The bits of the kernel names that have had no timed launch.
uint64_t coverage_missed_names(const struct coverage *coverage);

// These print whole lines that start with `prefix`, and none if every launch is timed or none is to
// be.
void coverage_print_selection(const struct gpu_config *gpu, const char *prefix, FILE *out);
// Only what the selection asked for in vain, what it skipped, and the unknown opcodes.
void coverage_print_warnings(const struct coverage *coverage, const char *prefix, FILE *out);
// That, and how many launches the totals cover, and whether the program was stopped.
void coverage_print(const struct coverage *coverage, const char *prefix, FILE *out);
