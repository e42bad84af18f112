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

ALWAYS_INLINE struct op_charges *charges_of(const struct sm *sm, const struct sm_warp *warp,
                                            size_t op) {
    const struct observer *observer = warp->entry->observer;
    size_t at = sm->share * observer->share_ops + op;
    observer->marks[at / OPS_PER_MARK] = true;
    return &observer->charges[at];
}

ALWAYS_INLINE void watch_stall(const struct sm *sm, const struct sm_warp *warp, size_t waiter,
                               size_t cause, enum stall stall, uint64_t slots) {
    charges_of(sm, warp, waiter)->waited_slots[stall] += slots;
    charges_of(sm, warp, cause)->caused_slots[stall] += slots;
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
    return unit->last_entry == warp->entry && unit->last_op < warp->source->code_ops
               ? unit->last_op
               : warp->op->index;
}

void watch_trace(const struct sm *sm, const struct sm_warp *warp, const struct machine_op *op,
                 deadline result, uint64_t cycle);

ALWAYS_INLINE void watch_issue(const struct sm *sm, const struct sm_warp *warp,
                               const struct machine_op *op, deadline result, bool is_wide,
                               uint64_t cycle) {
    struct op_charges *charges = charges_of(sm, warp, op->index);
    uint64_t *writers = writers_of(warp);
    charges->ops++;
    charges->lanes += count_bits(warp->active_lanes);
    writers[0] = writers[op->writes[0]] = warp->unit->last_op = op->index;
    for (unsigned i = 1; is_wide && i < MACHINE_OP_WRITES; i++) writers[op->writes[i]] = op->index;
    warp->unit->last_entry = warp->entry;
    if (UNLIKELY(warp->entry->observer->issued)) watch_trace(sm, warp, op, result, cycle);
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
