// Charges issue slots that issued nothing. A wait is counted as one interval, when it ends.
#pragma once
#include "timing/core/watch.h"

// Counts the scheduler's slots before `cycle`: for the warp's deadline until `ready_cycle`, and
// then for its unit.
ALWAYS_INLINE void count_wait(struct scheduler *scheduler, const struct sm_warp *warp,
                              uint64_t ready_cycle, enum stall of_unit, bool is_watched,
                              uint64_t cycle) {
    uint64_t *stalls = warp->entry->counters.stall_slots, first = scheduler->next_slot_cycle;
    uint64_t ready = max_u64(ready_cycle, first);
    enum stall stall = deadline_stall(warp->ready);
    stalls[stall] += ready - first;
    if (is_watched && ready != first)
        watch_stall(warp, warp->op->index, watch_cause(warp), stall, ready - first);
    if (UNLIKELY(scheduler->bank_cycles)) {
        uint64_t for_banks = min_u64(cycle - ready, scheduler->bank_cycles);
        stalls[STALL_register_bank] += for_banks;
        if (is_watched)
            watch_stall(warp, warp->op->index, watch_unit_cause(warp), STALL_register_bank,
                        for_banks);
        ready += for_banks;
        scheduler->bank_cycles = 0;
    }
    stalls[of_unit] += cycle - ready;
    if (is_watched) // even with nothing to charge, which is cheaper than a mispredicted branch
        watch_stall(warp, warp->op->index, watch_unit_cause(warp), of_unit, cycle - ready);
}
