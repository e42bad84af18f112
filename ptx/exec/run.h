// The emulator's loop, which counts PTX instructions as it goes.
#pragma once
#include "ptx/exec/warp.h"

// Runs ops until one says where the warp goes, or the next touches something in `stop`. Returns
// how many machine ops that was.
ALWAYS_INLINE uint32_t warp_run_with(struct warp *warp, uint64_t stop,
                                     struct inspector *inspector) {
    const struct op *first = warp->op, *op = first;
    struct program_counts *counts = &warp->sm->counts;
    uint32_t active = warp->active, insts = 0, machine_ops = 0;
    for (;;) {
        uint32_t lanes = active;
        if (UNLIKELY(op->guarded)) {
            lanes &= *word_at(warp, op->guard) ^ -(uint32_t)op->guard_inverted;
            uint64_t turned_off = count_bits(active ^ lanes);
            if (op->counts_guard) counts->ptx_thread_insts -= turned_off;
            if (op->flops) counts->flops[op->flop_kind] -= turned_off * op->flops;
            tell_lanes(warp, op->machine_ops, op->machine_op_count, lanes);
        }
        if (inspector) inspector->before_op(inspector, warp, op, lanes);
        if (LIKELY(lanes) && !op->handler(warp, op, lanes)) {
            insts = op->ptx_count;
            machine_ops = op->machine_op_count;
            break;
        }
        op++;
        if (op->touches & (stop | warp->awaited)) {
            warp->op = op;
            break;
        }
    }
    uint64_t lane_count = count_bits(active);
    insts += op->ptx_before - first->ptx_before;
    counts->ptx_warp_insts += insts;
    counts->ptx_thread_insts += insts * lane_count;
    if (memcmp(op->flops_before, first->flops_before, sizeof op->flops_before) != 0)
        for (unsigned kind = 0; kind < FLOP_KIND_COUNT; kind++)
            counts->flops[kind] +=
                (op->flops_before[kind] - first->flops_before[kind]) * lane_count;
    return machine_ops + (op->machine_ops - first->machine_ops);
}

// inspect.c
uint32_t warp_run_inspected(struct warp *warp, uint64_t stop);

ALWAYS_INLINE uint32_t warp_run(struct warp *warp, uint64_t stop) {
    return UNLIKELY(warp->sm->is_inspected) ? warp_run_inspected(warp, stop)
                                            : warp_run_with(warp, stop, NULL);
}
