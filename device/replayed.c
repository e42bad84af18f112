// Launches whose ops come from a trace.
#include "device/state.h"
#include "trace/source.h"

static bool prepare(struct launch *launch, struct error *error) {
    struct kernel *kernel = launch->caller.request.kernel;
    if (launch->is_skipped) return true;
    launch->replayed =
        trace_source_new(launch->caller.request.feed, launch->record.occupancy.blocks_per_sm,
                         launch->timed.seat, kernel->traced_ops);
    if (!launch->replayed) return error_out_of_memory(error);
    struct warp_source *source = launch->timed.source = trace_source_of(launch->replayed);
    source->code_offset = launch_place_code(launch, source->code_ops);
    return true;
}

static bool run_round(struct launch *launch, uint64_t inst_limit, struct ptx_round *round,
                      struct error *error) {
    (void)inst_limit;
    *round = (struct ptx_round){0};
    return trace_source_skim(launch->replayed, launch->timed.block_count, &round->finished_blocks,
                             error);
}

// How far the thread has read of a launch that was cut short is a matter of chance.
static void count(struct launch *launch) {
    struct kernel *kernel = launch->caller.request.kernel;
    if (!launch->replayed) return;
    trace_source_end(launch->replayed, &launch->record.counters, launch->timed.sm_totals);
    kernel->traced_ops = max_u64(kernel->traced_ops, launch->caller.request.feed->code.main_op_end);
}

static void release(struct launch *launch) { trace_source_free(launch->replayed); }

const struct launch_kind REPLAYED_LAUNCH = {prepare, run_round, count, release};
