#include "timing/core/watch.h"

static struct observed_op observe(const struct sm *sm, const struct sm_warp *warp,
                                  const struct machine_op *op, uint64_t cycle) {
    const struct sm_block *block = &sm->blocks[warp->slot];
    return (struct observed_op){op,
                                cycle,
                                block->number,
                                sm->share,
                                sm->number,
                                count_bits(block->warps & (warp->bit - 1)),
                                warp->active_lanes};
}

void watch_trace(const struct sm *sm, const struct sm_warp *warp, const struct machine_op *op,
                 deadline result, uint64_t cycle) {
    struct observer *observer = warp->entry->observer;
    struct observed_op who = observe(sm, warp, op, cycle);
    uint64_t done_cycle =
        deadline_cycle(result) == UNKNOWN_CYCLE ? UINT64_MAX : deadline_cycle(result);
    observer->issued(observer, &who,
                     (struct observed_wait){deadline_cycle(warp->ready), done_cycle,
                                            deadline_stall(warp->ready)});
}

void watch_access(const struct sm *sm, const struct sm_warp *warp, const struct machine_op *op,
                  const struct memory_access *access, const struct queued_access *queued,
                  uint64_t sectors, uint64_t needed_sectors) {
    struct op_meter *meter = meter_of(warp, op->index);
    struct observed_op who = observe(sm, warp, op, sm->last_cycle);
    meter->sectors += sectors;
    meter->needed_sectors += needed_sectors;
    warp->entry->observer->accessed(warp->entry->observer, &who, access, queued->requests,
                                    queued->count);
}

void watch_conflict(const struct sm *sm, const struct sm_warp *warp, const struct machine_op *op,
                    const struct memory_access *access, uint32_t passes) {
    struct observed_op who = observe(sm, warp, op, sm->last_cycle);
    meter_of(warp, op->index)->conflict_passes += passes;
    warp->entry->observer->conflicted(warp->entry->observer, &who, access);
}

void watch_load(const struct sm *sm, const struct sm_warp *warp,
                const struct load_in_flight *load) {
    struct observer *observer = warp->entry->observer;
    if (!observer->loaded) return;
    struct observed_op who = observe(sm, warp, load->op, load->ready_cycle);
    observer->loaded(observer, &who);
}
