// Waits that are counted before they end: when a block arrives, or a launch is cut short.
#include "timing/core/stalls.h"

// At a barrier the next op is not known, and is taken to be the one that follows.
static void count_parked(const struct sm *sm, const struct sm_warp *warp, uint64_t slots) {
    enum stall stall = deadline_stall(warp->ready);
    warp->entry->counters.stall_slots[stall] += slots;
    if (!sm->is_watched) return;
    size_t last = writers_of(warp)[0];
    bool at_barrier = sm_warp_waits_for(warp, STALL_barrier);
    size_t waiter = at_barrier ? min_u64(last + 1, warp->source->op_limit - 1) : warp->op->index;
    watch_stall(warp, waiter, at_barrier ? last : watch_cause(warp), stall, slots);
    watch_mark(warp, waiter);
}

void stalls_settle_debt(struct sm *sm, struct sm_warp *warp) {
    uint64_t *owed_slots = &sm->owed_slots[lowest_bit(warp->bit)];
    count_parked(sm, warp, *owed_slots);
    *owed_slots = 0;
    sm->owing &= ~warp->bit;
}

static void count_oldest(struct sm *sm, struct scheduler *scheduler, unsigned number,
                         uint64_t cycle) {
    const struct sm_warp *warp = &sm->warps[number];
    uint64_t slots = cycle - scheduler->next_slot_cycle;
    if (sm_warp_waits_for(warp, STALL_OPEN_LOAD)) {
        sm->owed_slots[number] += slots;
        sm->owing |= warp->bit;
    } else if (sm->view.parked & warp->bit) {
        count_parked(sm, warp, slots);
    } else {
        count_wait(scheduler, warp, min_u64(deadline_cycle(warp->ready), cycle), warp->unit->stall,
                   sm->is_watched, cycle);
        if (sm->is_watched) watch_mark(warp, warp->op->index);
    }
}

// Idle slots are those left over.
void stalls_count_until(struct sm *sm, uint64_t cycle) {
    for (unsigned i = 0; i < sm->gpu->schedulers_per_sm; i++) {
        struct scheduler *scheduler = &sm->schedulers[i];
        uint64_t live = sm->live & scheduler->warps;
        if (scheduler->next_slot_cycle >= cycle) continue;
        if (live) count_oldest(sm, scheduler, warpsim_oldest_warp(live, &sm->view), cycle);
        scheduler->next_slot_cycle = cycle;
    }
}
