// Follows one thread through a timed launch, for -gpgpu_debug_insn.
#pragma once
#include "base/records.h"

// Starts as {0}.
struct thread_trace {
    uint64_t block;
    uint32_t warp_in_block, lane;
    uint64_t next_cycle; // after its warp's last issue, or 0
    struct traced_op *ops;
    size_t count;
    size_t first_open; // no op before it waits to hear of its load
};

void thread_trace_begin(struct thread_trace *trace, const struct launch_record *record,
                        uint64_t thread);
void thread_trace_free(struct thread_trace *trace);

static inline bool thread_trace_follows(const struct thread_trace *trace,
                                        const struct observed_op *who) {
    return who->block == trace->block && who->warp_in_block == trace->warp_in_block;
}

// For ops of the warp that it follows. Cycles are left on the device's clock.
void thread_trace_issue(struct thread_trace *trace, const struct observed_op *who,
                        struct observed_wait wait, const struct code_place *place);
void thread_trace_load(struct thread_trace *trace, const struct observed_op *who,
                       const struct code_place *place);
// Counts the cycles from the launch's start instead.
void thread_trace_end(struct thread_trace *trace, uint64_t start_cycle);
