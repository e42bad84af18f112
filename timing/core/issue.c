// The schedulers, the scoreboard and the arithmetic pipelines: an SM's inner loop.
#include "timing/core/sm.h"

// One issue in this many goes round robin, so that no policy lets spinning warps starve the one
// that they are waiting for.
enum { ISSUES_PER_FAIR_TURN = 1024 };

// An SM that had fewer in its last window will use little of its state in this one.
enum { LEAST_EVENTS_TO_PREFETCH = 8 };

#define HOT static inline __attribute__((always_inline))

// A wait that is longer than the wheel is looked at again on the way. `warps` may be none.
HOT void put_on_wheel(struct scheduler *scheduler, uint64_t warps, uint64_t when, uint64_t cycle) {
    unsigned slot = min_u64(when, cycle + WHEEL_CYCLES - 1) % WHEEL_CYCLES;
    scheduler->wheel[slot] |= warps;
    scheduler->wheel_slots |= (uint64_t)(warps != 0) << slot;
}

HOT void update_wake(struct sm *sm, const struct scheduler *scheduler, uint64_t cycle) {
    uint64_t slots = scheduler->wheel_slots;
    uint64_t ahead = slots >> cycle % WHEEL_CYCLES | slots << -cycle % WHEEL_CYCLES |
                     (uint64_t)(scheduler->choice.ready != 0) << 1;
    sm->scheduler_wakes[scheduler->number] =
        (cycle + lowest_bit(ahead | UINT64_C(1) << 63)) | -(uint64_t)!ahead;
}

static void park(struct scheduler *scheduler, struct sm_warp *warp, enum stall stall) {
    warp->ready = deadline_of(UNKNOWN_CYCLE, stall);
    scheduler->choice.parked |= UINT64_C(1) << warp->number;
}

HOT deadline registers_ready(const struct sm_warp *warp, const struct machine_op *op) {
    const deadline *registers = warp->registers;
    deadline ready = max_u64(max_u64(registers[op->writes[0]], registers[op->reads[0]]),
                             max_u64(registers[op->reads[1]], registers[op->reads[2]]));
    if (UNLIKELY(op->wide)) {
        for (unsigned i = 1; i < MACHINE_OP_WRITES; i++)
            ready = max_u64(ready, registers[op->writes[i]]);
        for (unsigned i = 3; i < op->read_count; i++)
            ready = max_u64(ready, registers[op->reads[i]]);
    }
    return ready;
}

// Works out when the warp's next op can issue. False if that is not known yet: the warp is parked.
HOT bool prepare(struct sm *sm, struct scheduler *scheduler, struct sm_warp *warp,
                 deadline not_before, uint64_t cycle) {
    const struct machine_op *op = warp->op;
    uint32_t line = (uint64_t)op->index >> sm->fetch_shift;
    warp->not_before = not_before;
    if (UNLIKELY(line != warp->fetched_line) && !fetch_line(sm, warp, line, cycle)) {
        park(scheduler, warp, STALL_fetch);
        return false;
    }
    warp->ready = max_u64(not_before, registers_ready(warp, op));
    if (LIKELY(deadline_cycle(warp->ready) != UNKNOWN_CYCLE)) return true;
    park(scheduler, warp, STALL_memory_data);
    return false;
}

HOT void enlist(struct scheduler *scheduler, struct sm_warp *warp, uint64_t earliest,
                uint64_t cycle) {
    uint64_t bit = UINT64_C(1) << warp->number;
    scheduler->wants[warp->unit = warp->op->unit] |= bit;
    put_on_wheel(scheduler, bit, max_u64(deadline_cycle(warp->ready), earliest), cycle);
}

void issue_resume(struct sm *sm, struct sm_warp *warp, deadline not_before, uint64_t cycle) {
    struct scheduler *scheduler = &sm->schedulers[warp->scheduler];
    if (!prepare(sm, scheduler, warp, not_before, cycle)) return;
    scheduler->choice.parked &= ~(UINT64_C(1) << warp->number);
    enlist(scheduler, warp, cycle, cycle);
    uint64_t *wake = &sm->scheduler_wakes[warp->scheduler];
    *wake = min_u64(*wake,
                    min_u64(max_u64(deadline_cycle(warp->ready), cycle), cycle + WHEEL_CYCLES - 1));
    if (!warp->step_ops) sm->source->expect(warp->handle);
}

void issue_reopen_queue(struct sm *sm, uint64_t cycle) {
    sm->memory_free = cycle;
    for (struct scheduler *scheduler = sm->schedulers;
         scheduler < sm->schedulers + sm->scheduler_count; scheduler++) {
        if (!scheduler->queue_waiters) continue;
        put_on_wheel(scheduler, scheduler->queue_waiters, cycle, cycle);
        sm->scheduler_wakes[scheduler->number] = cycle;
        scheduler->queue_waiters = 0;
    }
}

// The ready warps that need a busy unit step aside until it is free.
HOT void wait_for_unit(struct scheduler *scheduler, unsigned unit, uint64_t free_cycle,
                       uint64_t cycle) {
    uint64_t warps = scheduler->choice.ready & scheduler->wants[unit];
    scheduler->choice.ready &= ~warps;
    if (UNLIKELY(free_cycle == NEVER))
        scheduler->queue_waiters |= warps;
    else
        put_on_wheel(scheduler, warps, free_cycle, cycle);
}

static void occupy_pool(struct pipe_pool *pool, uint64_t until) {
    uint32_t taken = 0;
    while (pool->free[taken] != pool->first_free) taken++;
    pool->first_free = pool->free[taken] = until;
    for (uint32_t i = 0; i < pool->count; i++)
        pool->first_free = min_u64(pool->first_free, pool->free[i]);
}

// The idle slots since the last issue go to whatever this warp was waiting for.
HOT void count_slots(struct sm *sm, struct scheduler *scheduler, const struct sm_warp *warp,
                     uint64_t cycle) {
    static const uint8_t BUSY[UNIT_COUNT] = {STALL_unit_busy,
                                             STALL_unit_busy,
                                             STALL_unit_busy,
                                             STALL_unit_busy,
                                             STALL_unit_busy,
                                             STALL_unit_busy,
                                             [UNIT_SHARED] = STALL_shared_queue,
                                             [UNIT_MEMORY] = STALL_memory_queue};
    uint64_t *stalls = sm->counters.stall_slots;
    uint64_t ready = max_u64(deadline_cycle(warp->ready), scheduler->next_slot_cycle);
    uint64_t for_banks = min_u64(cycle - ready, scheduler->bank_cycles);
    stalls[deadline_stall(warp->ready)] += ready - scheduler->next_slot_cycle;
    stalls[STALL_register_bank] += for_banks;
    stalls[BUSY[warp->op->unit]] += cycle - ready - for_banks;
    scheduler->next_slot_cycle = cycle + 1;
}

static void release_warps(struct sm *sm, const struct sm_warp *releaser, uint32_t warps,
                          uint64_t cycle) {
    deadline when =
        deadline_of(cycle + sm->gpu->op_costs[OP_BARRIER].latency_cycles, STALL_barrier);
    EACH_BIT (number, warps) {
        struct sm_warp *warp = sm_warp_of(sm, releaser->slot, number);
        warp->op = sm->source->next_op(warp->handle);
        issue_resume(sm, warp, when, cycle);
    }
}

// False if the source could not run the op in this window.
HOT bool take_step(struct sm *sm, struct scheduler *scheduler, struct sm_warp *warp,
                   uint64_t cycle) {
    struct warp_step *step = &sm->step;
    step->warp = warp;
    sm->source->step(warp->handle, cycle, step);
    if (UNLIKELY(!step->op_count)) {
        warp->ready = deadline_of(sm->window_end, STALL_fence);
        enlist(scheduler, warp, 0, cycle);
        return false;
    }
    warp->step_ops = step->op_count;
    warp->step_end = step->end;
    warp->next_step_op = step->next;
    warp->active_lanes = step->active_lanes;
    if (UNLIKELY(step->released_warps)) release_warps(sm, warp, step->released_warps, cycle);
    return true;
}

// Sends an op down its pipeline, and gives the deadline of its results.
HOT deadline execute(struct sm *sm, struct scheduler *scheduler, struct sm_warp *warp,
                     const struct machine_op *op, uint64_t cycle) {
    if (LIKELY(op->unit < UNIT_SHARED)) {
        uint64_t until = cycle + op->interval_cycles, *free = scheduler->unit_free[op->unit];
        if (LIKELY(free == &scheduler->own_free[op->unit])) {
            *free = until;
        } else {
            occupy_pool(sm->pools[warp->scheduler][op->unit], until);
            sm->first_scheduler = warp->scheduler + 1;
        }
        return deadline_of(cycle + op->latency_cycles, STALL_dependency);
    }
    sm->first_scheduler = warp->scheduler + 1;
    if (op->op_class != OP_SHUFFLE) return load_store_issue(sm, warp, op, cycle);
    return deadline_of(load_store_reserve_shared(sm, op->interval_cycles, cycle) +
                           op->latency_cycles,
                       STALL_shared_data);
}

// A fence waits for the warp's accesses to be performed, and drops what L1 may hold stale.
static bool passes_fence(struct sm *sm, struct sm_warp *warp) {
    const struct sm_warp_rest *rest = sm_rest_of(sm, warp);
    if (sm->gpu->flush_l1) cache_invalidate_all(&sm->l1);
    return !rest->loads && !rest->stores;
}

// Moves the warp past an op that ends a step or is a control op. False if it is parked or gone.
static bool pass_control(struct sm *sm, struct scheduler *scheduler, struct sm_warp *warp,
                         const struct machine_op *op, uint64_t cycle) {
    enum step_end end = warp->step_ops ? STEP_CONTINUES : warp->step_end;
    if (end != STEP_CONTINUES && end != STEP_AWAITS_COMMIT) {
        park(scheduler, warp, STALL_barrier);
        if (end == STEP_EXITS) sm_warp_exits(sm, warp, cycle);
        return false;
    }
    enum stall stall = op->op_class == OP_BARRIER ? STALL_barrier
                       : op->op_class == OP_FENCE ? STALL_fence
                                                  : STALL_branch;
    deadline not_before =
        deadline_of(cycle + (op->unit == UNIT_BRANCH ? op->latency_cycles : 1), stall);
    if (end == STEP_AWAITS_COMMIT)
        not_before = max_u64(not_before, deadline_of(sm->window_end, STALL_fence));
    if (op->op_class == OP_FENCE && !passes_fence(sm, warp)) {
        warp->not_before = not_before;
        park(scheduler, warp, STALL_fence);
        return false;
    }
    return prepare(sm, scheduler, warp, not_before, cycle);
}

enum outcome { NOT_ISSUED, ISSUED_AND_PARKED, ISSUED };

// After ISSUED, `warp->ready` is the deadline of its next op, and the caller must enlist it.
HOT enum outcome issue_op(struct sm *sm, struct scheduler *scheduler, struct sm_warp *warp,
                          uint64_t cycle, bool takes_slot) {
    const struct machine_op *op = warp->op;
    if (!warp->step_ops && !take_step(sm, scheduler, warp, cycle)) return NOT_ISSUED;
    if (takes_slot)
        count_slots(sm, scheduler, warp, cycle);
    else
        sm->second_ops++;
    scheduler->bank_cycles = op->bank_cycles;
    sm->counters.ops_by_active_lanes[warp->active_lanes - 1]++;

    deadline result = execute(sm, scheduler, warp, op, cycle), *registers = warp->registers;
    registers[op->writes[0]] = result;
    if (UNLIKELY(op->wide))
        for (unsigned i = 1; i < MACHINE_OP_WRITES; i++) registers[op->writes[i]] = result;
    registers[0] = 0;
    wait_for_unit(scheduler, op->unit, max_u64(*scheduler->unit_free[op->unit], cycle + 1), cycle);

    bool ends_step = --warp->step_ops == 0;
    warp->op = ends_step ? warp->next_step_op : op + 1;
    bool prepared =
        UNLIKELY(op->unit == UNIT_BRANCH || (ends_step & (warp->step_end != STEP_CONTINUES)))
            ? pass_control(sm, scheduler, warp, op, cycle)
            : prepare(sm, scheduler, warp, deadline_of(cycle, STALL_dependency), cycle);
    return prepared ? ISSUED : ISSUED_AND_PARKED;
}

static __attribute__((noinline)) enum outcome issue_second_op(struct sm *sm,
                                                              struct scheduler *scheduler,
                                                              struct sm_warp *warp,
                                                              unsigned first_unit, uint64_t cycle) {
    unsigned unit = warp->op->unit;
    bool pairs = deadline_cycle(warp->ready) <= cycle && *scheduler->unit_free[unit] <= cycle &&
                 !(sm->gpu->dual_issue_distinct_units && unit == first_unit);
    return pairs ? issue_op(sm, scheduler, warp, cycle, false) : ISSUED;
}

HOT void try_to_issue(struct sm *sm, struct scheduler *scheduler, uint64_t cycle) {
    struct warp_choice *choice = &scheduler->choice;
    while (choice->ready) {
        unsigned number =
            UNLIKELY(scheduler->issues % ISSUES_PER_FAIR_TURN == ISSUES_PER_FAIR_TURN - 1)
                ? warp_after(choice->ready,
                             scheduler->issues / ISSUES_PER_FAIR_TURN % sm->warps_per_scheduler)
                : sm->policy->choose(choice);
        if (UNLIKELY(number == NO_WARP)) return;
        struct sm_warp *warp = &scheduler->warps[number];
        uint64_t bit = UINT64_C(1) << number;
        unsigned unit = warp->unit;
        if (*scheduler->unit_free[unit] > cycle) {
            wait_for_unit(scheduler, unit, *scheduler->unit_free[unit], cycle);
            continue;
        }
        choice->ready &= ~bit;
        if (UNLIKELY(deadline_cycle(warp->ready) > cycle)) {
            put_on_wheel(scheduler, bit, deadline_cycle(warp->ready), cycle);
            continue;
        }
        scheduler->wants[unit] &= ~bit;
        enum outcome outcome = issue_op(sm, scheduler, warp, cycle, true);
        if (UNLIKELY(outcome == NOT_ISSUED)) continue;
        if (UNLIKELY(sm->dual_issue) && outcome == ISSUED)
            outcome = issue_second_op(sm, scheduler, warp, unit, cycle);
        if (outcome == ISSUED) {
            uint64_t unit_free = *scheduler->unit_free[warp->op->unit];
            enlist(scheduler, warp, max_u64(unit_free == NEVER ? 0 : unit_free, cycle + 1), cycle);
        }
        choice->last = number;
        scheduler->issues++;
        return;
    }
}

HOT void run_scheduler(struct sm *sm, struct scheduler *scheduler, uint64_t cycle) {
    unsigned slot = cycle % WHEEL_CYCLES;
    scheduler->choice.ready |= scheduler->wheel[slot];
    scheduler->wheel[slot] = 0;
    scheduler->wheel_slots &= ~(UINT64_C(1) << slot);
    try_to_issue(sm, scheduler, cycle);
    update_wake(sm, scheduler, cycle);
}

static uint64_t next_block_cycle(const struct sm *sm) {
    return sm->arrival_count ? sm->arrivals[0].cycle : NEVER;
}

// Since the last window the other SMs have pushed this one out of the host's cache. Fetching what
// it will need in one burst lets the misses overlap.
static void expect(struct sm *sm, uint64_t cycles) {
    bool was_busy = sm->events - sm->events_before >= LEAST_EVENTS_TO_PREFETCH;
    size_t warps = (size_t)sm->scheduler_count * sm->warps_per_scheduler;
    sm->events_before = sm->events;
    if (!was_busy) return;
    prefetch_bytes(sm->schedulers, sm->scheduler_count * sizeof *sm->schedulers);
    prefetch_bytes(sm->warps, warps * sizeof *sm->warps);
    prefetch_bytes(sm, offsetof(struct sm, arrivals));
    prefetch_bytes(sm->warp_rests, warps * sizeof *sm->warp_rests);
    size_t scoreboard_bytes = min_u64(sm->source->register_count, 64) * sizeof(deadline);
    for (const struct sm_warp *warp = sm->warps; warp < sm->warps + warps; warp++) {
        if (!warp->live) continue;
        __builtin_prefetch(warp->handle);
        prefetch_bytes(warp->registers, scoreboard_bytes);
    }
    load_store_expect(sm, cycles);
    for (const struct scheduler *scheduler = sm->schedulers;
         scheduler < sm->schedulers + sm->scheduler_count; scheduler++)
        EACH_BIT (number, ~(scheduler->choice.parked | scheduler->queue_waiters))
            if (!scheduler->warps[number].step_ops)
                sm->source->expect(scheduler->warps[number].handle);
}

void sm_advance(struct sm *sm, uint64_t end) {
    struct scheduler *schedulers = sm->schedulers;
    unsigned count = sm->scheduler_count;
    uint64_t cycle = sm->wake;
    sm->window_end = end;
    sm->memory_wake = cycle; // the exchange may have brought replies or credits
    expect(sm, end - cycle);
    while (cycle < end) {
        if (UNLIKELY(next_block_cycle(sm) <= cycle)) sm_start_blocks(sm, cycle);
        if (sm->memory_wake <= cycle) sm->memory_wake = load_store_advance(sm, cycle);
        // The scheduler that last took a unit that they share now has the last turn.
        unsigned due = 0, first = sm->first_scheduler;
        for (unsigned i = 0; i < count; i++) due |= (sm->scheduler_wakes[i] <= cycle) << i;
        EACH_BIT (turn,
                  (due << MAX_SCHEDULERS_PER_SM | due) >> first & low_bits(MAX_SCHEDULERS_PER_SM))
            run_scheduler(sm, &schedulers[(first + turn) % MAX_SCHEDULERS_PER_SM], cycle);
        sm->last_cycle = cycle;
        sm->events++;
        cycle = min_u64(sm->memory_wake, next_block_cycle(sm));
        for (unsigned i = 0; i < count; i++) cycle = min_u64(cycle, sm->scheduler_wakes[i]);
    }
    sm->wake = cycle;
}
