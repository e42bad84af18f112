// What an SM tells its launches' observers. None of it may be called unless `sm->is_watched`.
#pragma once
#include "timing/core/sm.h"

// A watched warp's scoreboard goes on with the op that last wrote each register. In the place of
// register 0 is the op that the warp issued last.
static inline size_t scoreboard_entries(const struct warp_source *source) {
    return (size_t)source->register_count << (source->observer != NULL);
}

ALWAYS_INLINE uint64_t *writers_of(const struct sm_warp *warp) {
    return warp->registers + warp->source->register_count;
}

ALWAYS_INLINE struct op_meter *meter_of(const struct sm_warp *warp, size_t op) {
    return &warp->entry->meters[op];
}

// Each op is marked as it issues. So only one that may never do so needs this.
ALWAYS_INLINE void watch_mark(const struct sm_warp *warp, size_t op) {
    warp->entry->marks[op / OPS_PER_MARK] = true;
}

ALWAYS_INLINE void watch_stall(const struct sm_warp *warp, size_t waiter, size_t cause,
                               enum stall stall, uint64_t slots) {
    meter_of(warp, waiter)->slots[stall].waited += slots;
    meter_of(warp, cause)->slots[stall].caused += slots;
}

static inline void watch_connect(const struct sm *sm, struct ledger_entry *entry) {
    const struct observer *observer = entry->observer;
    entry->meters = observer->meters + sm->share * observer->share_ops;
    entry->marks = observer->marks + sm->share * observer->share_ops / OPS_PER_MARK;
    entry->is_traced = observer->issued;
}

// The op that set the deadline of the warp's next: the writer of a register, or else its last.
ALWAYS_INLINE size_t watch_cause(const struct sm_warp *warp) {
    const struct machine_op *op = warp->op;
    const deadline *registers = warp->registers;
    size_t late = 0;
#pragma GCC unroll 4
    for (unsigned i = 0; i < 4; i++) {
        size_t used = i ? op->reads[i - 1] : op->writes[0];
        late = registers[used] == warp->ready ? used : late;
    }
    for (unsigned i = 0; UNLIKELY(op->wide) && i < MACHINE_OP_WRITES + MACHINE_OP_READS; i++) {
        size_t used = i < MACHINE_OP_WRITES ? op->writes[i] : op->reads[i - MACHINE_OP_WRITES];
        late = registers[used] == warp->ready ? used : late;
    }
    return deadline_stall(warp->ready) == STALL_fetch ? op->index : writers_of(warp)[late];
}

// Likewise the op that holds its unit. An op of another launch cannot be charged, so then itself.
ALWAYS_INLINE size_t watch_unit_cause(const struct sm_warp *warp) {
    const struct sm_unit *unit = warp->unit;
    return unit->last_entry == warp->entry && unit->last_op < warp->source->op_limit
               ? unit->last_op
               : warp->op->index;
}

void watch_trace(const struct sm *sm, const struct sm_warp *warp, const struct machine_op *op,
                 deadline result, uint64_t cycle);

ALWAYS_INLINE void watch_issue(const struct sm *sm, const struct sm_warp *warp,
                               const struct machine_op *op, deadline result, bool is_wide,
                               uint64_t cycle) {
    size_t index = op->index;
    struct op_meter *meter = meter_of(warp, index);
    uint64_t *writers = writers_of(warp);
    meter->ops++;
    meter->lanes += count_bits(warp->active_lanes);
    writers[0] = writers[op->writes[0]] = warp->unit->last_op = index;
    for (unsigned i = 1; is_wide && i < MACHINE_OP_WRITES; i++) writers[op->writes[i]] = op->index;
    warp->unit->last_entry = warp->entry;
    watch_mark(warp, index);
    if (UNLIKELY(warp->entry->is_traced)) watch_trace(sm, warp, op, result, cycle);
}

void watch_access(const struct sm *sm, const struct sm_warp *warp, const struct machine_op *op,
                  const struct memory_access *access, const struct queued_access *queued,
                  uint64_t sectors, uint64_t needed_sectors);
void watch_conflict(const struct sm *sm, const struct sm_warp *warp, const struct machine_op *op,
                    const struct memory_access *access, uint32_t passes);
void watch_load(const struct sm *sm, const struct sm_warp *warp, const struct load_in_flight *load);

static inline void watch_packet(const struct sm *sm, const struct ledger_entry *entry,
                                uint32_t slice, uint8_t sectors) {
    entry->observer->sent(entry->observer, sm->share, sm->number, slice, count_bits(sectors));
}
