// What verdict.c gathers about a kernel, for verdict_rules.c to judge.
#pragma once
#include "report/blame.h"
#include "report/rates.h"
#include "report/stall_tree.h"
#include "report/verdict.h"

// The kernel while it ran: its launch latency is left out.
struct evidence {
    const struct kernel_tally *kernel;
    const struct gpu_config *gpu;
    struct counters counters;
    struct rates rates;
    struct slot_tree slots;
    enum stall top_stall;
    struct verdict *verdict; // that the rules write
};

// Of the slots that had a warp.
static inline double busy_share(const struct evidence *evidence, uint64_t slots) {
    return ratio(slots, evidence->counters.issue_slots - evidence->slots.of[SLOTS_idle]);
}

static inline uint64_t blocks_per_launch(const struct evidence *evidence) {
    return divide_up(evidence->counters.blocks, evidence->kernel->launch_count);
}

// Concludes by the first rule that holds.
void verdict_apply_rules(const struct evidence *evidence);

// Writes the verdict, and returns true. `format` is of the line that gives the evidence.
bool verdict_conclude(const struct evidence *evidence, const char *limit, const char *cause,
                      enum blame blame, const char *format, ...)
    __attribute__((format(printf, 5, 6)));
