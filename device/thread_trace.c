#include "device/thread_trace.h"

#include "base/grow.h"

#define OPEN UINT64_MAX

void thread_trace_begin(struct thread_trace *trace, const struct launch_record *record,
                        uint64_t thread) {
    uint64_t block_threads = dim3_volume(record->block), in_block = thread % block_threads;
    *trace = (struct thread_trace){thread / block_threads, in_block / WARP_LANES,
                                   in_block % WARP_LANES, .ops = trace->ops};
}

void thread_trace_free(struct thread_trace *trace) { free(trace->ops); }

void thread_trace_issue(struct thread_trace *trace, const struct observed_op *who,
                        struct observed_wait wait, const struct code_place *place) {
    uint64_t since = min_u64(trace->next_cycle ? trace->next_cycle : wait.ready_cycle, who->cycle);
    uint64_t ready = max_u64(wait.ready_cycle, since);
    trace->next_cycle = who->cycle + 1;
    if (!(who->lanes >> trace->lane & 1) || trace->count == MOST_TRACED_OPS ||
        !GROW(&trace->ops, trace->count))
        return;
    trace->ops[trace->count++] = (struct traced_op){
        place,         who->cycle,         who->op->write_count ? wait.done_cycle : 0,
        ready - since, who->cycle - ready, wait.stall};
}

// An op cannot be in flight twice, since it waits to write its own registers.
void thread_trace_load(struct thread_trace *trace, const struct observed_op *who,
                       const struct code_place *place) {
    while (trace->first_open < trace->count && trace->ops[trace->first_open].done_cycle != OPEN)
        trace->first_open++;
    for (size_t i = trace->first_open; i < trace->count; i++)
        if (trace->ops[i].place == place && trace->ops[i].done_cycle == OPEN)
            trace->ops[i].done_cycle = who->cycle;
}

void thread_trace_end(struct thread_trace *trace, uint64_t start_cycle) {
    for (size_t i = 0; i < trace->count; i++) {
        struct traced_op *op = &trace->ops[i];
        op->issue_cycle -= start_cycle;
        op->done_cycle =
            op->done_cycle && op->done_cycle != OPEN ? op->done_cycle - start_cycle : 0;
    }
}
