// The schedulers, the scoreboard and the arithmetic pipelines: an SM's inner loop.
#include "timing/core/stalls.h"

enum {
    // An SM that had fewer in its last window will use little of its state in this one.
    LEAST_EVENTS_TO_PRELOAD = 8,
};

// A wait that is longer than the wheel is looked at again on the way.
ALWAYS_INLINE size_t wheel_slot(uint64_t when, uint64_t cycle) {
    return min_u64(when, cycle + WHEEL_CYCLES - 1) % WHEEL_CYCLES;
}

// `warps` may be none.
ALWAYS_INLINE void put_in_slot(struct sm *sm, uint64_t warps, size_t slot) {
    sm->wheel[slot] |= warps;
    sm->wheel_slots |= (uint64_t)(warps != 0) << slot;
}

ALWAYS_INLINE void put_on_wheel(struct sm *sm, uint64_t warps, uint64_t when, uint64_t cycle) {
    put_in_slot(sm, warps, wheel_slot(when, cycle));
}

static void park(struct sm *sm, struct sm_warp *warp, enum stall stall, deadline not_before) {
    warp->ready = deadline_of(UNKNOWN_CYCLE, stall);
    warp->not_before = not_before;
    sm->view.parked |= warp->bit;
}

ALWAYS_INLINE deadline registers_ready(const deadline *registers, const struct machine_op *op) {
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

ALWAYS_INLINE uint32_t line_of(const struct sm *sm, const struct machine_op *op) {
    return (uint64_t)op->index >> sm->fetch_shift;
}

NEVER_INLINE bool fetch_next_line(struct sm *sm, struct sm_warp *warp, deadline not_before,
                                  uint64_t cycle) {
    if (LIKELY(fetch_line(sm, warp, line_of(sm, warp->op), cycle))) return true;
    park(sm, warp, STALL_fetch, not_before);
    return false;
}

ALWAYS_INLINE bool await_registers(struct sm *sm, struct sm_warp *warp, const struct machine_op *op,
                                   deadline not_before) {
    warp->ready = max_u64(not_before, registers_ready(warp->registers, op));
    if (LIKELY(warp->ready < deadline_of(UNKNOWN_CYCLE, 0))) return true;
    park(sm, warp, STALL_OPEN_LOAD, not_before);
    return false;
}

// Works out when the warp's next op can issue. False if that is not known yet: the warp is parked.
ALWAYS_INLINE bool prepare(struct sm *sm, struct sm_warp *warp, deadline not_before,
                           uint64_t cycle) {
    const struct machine_op *op = warp->op;
    return (LIKELY(line_of(sm, op) == warp->fetched_line) ||
            fetch_next_line(sm, warp, not_before, cycle)) &&
           await_registers(sm, warp, op, not_before);
}

ALWAYS_INLINE void enlist(struct sm *sm, struct sm_warp *warp, uint64_t earliest, uint64_t cycle) {
    uint64_t bit = warp->bit, when = max_u64(deadline_cycle(warp->ready), earliest);
    struct sm_unit *unit = warp->unit = warp->scheduler->units[warp->op->unit];
    // NEVER is negative here: a warp finds a closed queue when its turn comes.
    size_t slot = wheel_slot((int64_t)unit->free > (int64_t)when ? unit->free : when, cycle);
    unit->wanted_by |= bit;
    sm->wheel[slot] |= bit;
    sm->wheel_slots |= UINT64_C(1) << slot;
}

ALWAYS_INLINE void preload_warp(struct sm *sm, const struct sm_warp *warp) {
    sm->cold &= ~warp->bit;
    warp->source->preload(warp->handle);
}

void issue_resume(struct sm *sm, struct sm_warp *warp, deadline not_before, uint64_t cycle) {
    if (!prepare(sm, warp, not_before, cycle)) return;
    sm->view.parked &= ~warp->bit;
    enlist(sm, warp, cycle, cycle);
    if (!warp->step_ops) preload_warp(sm, warp);
}

void issue_reopen_queue(struct sm *sm, uint64_t cycle) {
    sm->memory_unit.free = cycle;
    sm->ready |= sm->queue_waiters;
    sm->queue_waiters = 0;
}

// The ready warps that need a busy unit step aside until it is free.
ALWAYS_INLINE void wait_for_unit(struct sm *sm, const struct sm_unit *unit, uint64_t cycle) {
    uint64_t warps = sm->ready & unit->wanted_by;
    sm->ready &= ~warps;
    if (UNLIKELY(unit->free == NEVER))
        sm->queue_waiters |= warps;
    else
        put_on_wheel(sm, warps, unit->free, cycle);
}

static void occupy_one_of_several(struct sm_unit *unit, uint64_t until) {
    uint32_t taken = 0;
    while (unit->pipes[taken] != unit->free) taken++;
    unit->free = unit->pipes[taken] = until;
    for (uint32_t i = 0; i < unit->pipe_count; i++)
        unit->free = min_u64(unit->free, unit->pipes[i]);
}

// The idle slots since the last issue go to whatever this warp was waiting for.
ALWAYS_INLINE void count_slots(struct scheduler *scheduler, const struct sm_warp *warp,
                               enum stall of_unit, bool is_watched, uint64_t cycle) {
    count_wait(scheduler, warp, deadline_cycle(warp->ready), of_unit, is_watched, cycle);
    scheduler->next_slot_cycle = cycle + 1;
}

static void release_warps(struct sm *sm, const struct sm_warp *releaser, uint32_t warps,
                          uint64_t cycle) {
    uint64_t start =
        max_u64(max_u64(cycle, sm->barrier_free), sm->blocks[releaser->slot].shared_done_cycle);
    deadline when =
        deadline_of(start + sm->gpu->op_costs[OP_BARRIER].latency_cycles, STALL_barrier);
    EACH_BIT (number, warps) {
        struct sm_warp *warp = sm_warp_of(sm, releaser->slot, number);
        warp->op = warp->source->next_op(warp->handle);
        issue_resume(sm, warp, when, cycle);
    }
}

// False if the source could not run the op in this window.
ALWAYS_INLINE bool take_step(struct sm *sm, struct sm_warp *warp, uint64_t cycle) {
    struct warp_step *step = &sm->step;
    step->warp = warp;
    warp->source->step(warp->handle, cycle, step);
    if (UNLIKELY(!step->op_count)) {
        uint64_t retry = step->end == STEP_AWAITS_COMMIT ? sm->window_end : cycle + 1;
        warp->op = step->next;
        if (prepare(sm, warp, deadline_of(retry, STALL_fence), cycle)) enlist(sm, warp, 0, cycle);
        return false;
    }
    warp->step_ops = step->op_count;
    warp->step_end = step->end;
    warp->step_parting = step->parting;
    warp->next_step_op = step->next;
    warp->active_lanes = step->active_lanes;
    warp->entry->counters.ops_by_active_lanes[count_bits(step->active_lanes)] += step->op_count;
    if (UNLIKELY(step->released_warps)) release_warps(sm, warp, step->released_warps, cycle);
    return true;
}

// Sends an op down its pipeline, and gives the deadline of its results.
ALWAYS_INLINE deadline execute(struct sm *sm, struct sm_warp *warp, const struct machine_op *op,
                               uint64_t cycle) {
    if (op->unit >= UNIT_SHARED) return load_store_issue(sm, warp, op, cycle);
    if (LIKELY(warp->unit->pipe_count == 1))
        warp->unit->free = cycle + op->interval_cycles;
    else
        occupy_one_of_several(warp->unit, cycle + op->interval_cycles);
    return deadline_of(cycle + op->latency_cycles, STALL_dependency);
}

// Gives what prepare does.
static bool serve_request(struct sm *sm, struct sm_warp *warp, deadline not_before,
                          uint64_t cycle) {
    enum step_request request = sm_take_request(sm);
    deadline until = 0;
    if (request == REQUEST_SLEEP)
        until = deadline_of(cycle + sm->step.amount, STALL_sleep);
    else if (request == REQUEST_AWAIT_GROUPS)
        until = deadline_of(copies_await(sm, warp, sm->step.amount), STALL_async_copy);
    else
        copies_end_batch(sm, warp, request);
    if (deadline_cycle(until) != UNKNOWN_CYCLE)
        return prepare(sm, warp, max_u64(not_before, until), cycle);
    park(sm, warp, STALL_async_copy, not_before);
    return false;
}

// Gives the cycle at which the SM counts the warp's arrival.
static uint64_t take_barrier_unit(struct sm *sm, const struct machine_op *op, uint64_t cycle) {
    uint64_t start = max_u64(sm->barrier_free, cycle);
    sm->barrier_free = start + op->interval_cycles;
    return start;
}

// Moves the warp past a control op, or the end of a step. False if it is parked or gone.
static bool pass_control(struct sm *sm, struct sm_warp *warp, const struct machine_op *op,
                         uint64_t cycle) {
    enum step_end end = warp->step_ops ? STEP_CONTINUES : warp->step_end;
    uint64_t start = op->op_class == OP_BARRIER ? take_barrier_unit(sm, op, cycle) : cycle;
    if (!warp->step_ops) warp->op = warp->next_step_op;
    if (end != STEP_CONTINUES && end != STEP_AWAITS_COMMIT) {
        park(sm, warp, STALL_barrier, 0);
        if (end == STEP_EXITS) sm_warp_exits(sm, warp, cycle);
        return false;
    }
    enum stall stall = op->op_class == OP_BARRIER ? STALL_barrier
                       : op->op_class == OP_FENCE ? STALL_fence
                                                  : STALL_branch;
    uint32_t wait_cycles = op->unit == UNIT_BRANCH ? op->latency_cycles : 0;
    bool is_taken = warp->op != op + 1;
    enum parting parting = warp->step_ops ? LANES_STAY : warp->step_parting;
    wait_cycles += is_taken * sm->gpu->taken_branch_cycles +
                   (parting == LANES_DIVERGE) * sm->gpu->divergence_cycles;
    warp->entry->counters.taken_branches += is_taken;
    warp->entry->counters.divergent_branches += parting != LANES_STAY;
    if (UNLIKELY(sm->is_watched))
        meter_of(warp, op->index)->divergent_branches += parting != LANES_STAY;
    deadline not_before = deadline_of(start + wait_cycles, stall);
    if (end == STEP_AWAITS_COMMIT)
        not_before = max_u64(not_before, deadline_of(sm->window_end, STALL_fence));
    if (UNLIKELY(sm->step.request)) return serve_request(sm, warp, not_before, cycle);
    if (op->op_class != OP_FENCE) return prepare(sm, warp, not_before, cycle);
    // A fence drops what L1 may hold stale, and waits for the warp's accesses to be performed.
    if (sm->gpu->flush_l1) cache_invalidate_all(&sm->l1);
    if (!warp->loads && !warp->stores) return prepare(sm, warp, not_before, cycle);
    park(sm, warp, STALL_fence, not_before);
    return false;
}

// Most steps end only because the next op is one that other warps could watch.
ALWAYS_INLINE bool leads_straight_on(const struct sm *sm, const struct sm_warp *warp) {
    return warp->next_step_op == warp->op &&
           !(warp->step_end | warp->step_parting | sm->step.request);
}

// Issues an op whose step has been taken. False if the warp is then parked or gone. Otherwise
// `warp->ready` is the deadline of its next op, and the caller must enlist it.
ALWAYS_INLINE bool issue_op(struct sm *sm, struct sm_warp *warp, uint64_t cycle) {
    const struct machine_op *op = warp->op++;
    deadline result = execute(sm, warp, op, cycle), *registers = warp->registers;
    registers[op->writes[0]] = result;
    if (UNLIKELY(op->wide))
        for (unsigned i = 1; i < MACHINE_OP_WRITES; i++) registers[op->writes[i]] = result;
    registers[0] = 0;
    warp->entry->counters.ops_by_kind[op->kind]++;
    if (UNLIKELY(sm->is_watched)) watch_issue(sm, warp, op, result, op->wide, cycle);
    warp->scheduler->bank_cycles = op->bank_cycles;
    if (UNLIKELY(op->takes_two_slots)) {
        warp->scheduler->next_slot_cycle++;
        warp->entry->counters.stall_slots[STALL_register_bank]++;
        if (sm->is_watched) watch_stall(warp, op->index, op->index, STALL_register_bank, 1);
    }
    if (warp->unit->free > cycle) wait_for_unit(sm, warp->unit, cycle);
    bool ends_step = --warp->step_ops == 0;
    if (ends_step && sm->cold & warp->bit) preload_warp(sm, warp);
    if (op->unit == UNIT_BRANCH || (ends_step && !leads_straight_on(sm, warp)))
        return pass_control(sm, warp, op, cycle);
    return prepare(sm, warp, deadline_of(cycle, ends_step ? STALL_branch : STALL_dependency),
                   cycle);
}

// Gives what issue_op does.
NEVER_INLINE bool try_second_op(struct sm *sm, struct sm_warp *warp, uint64_t cycle) {
    struct sm_unit *unit = warp->scheduler->units[warp->op->unit];
    if (deadline_cycle(warp->ready) > cycle || unit->free > cycle ||
        (sm->gpu->dual_issue_distinct_units && unit == warp->unit))
        return true;
    if (!warp->step_ops && !take_step(sm, warp, cycle)) return false;
    warp->unit = unit;
    warp->entry->second_ops++;
    return issue_op(sm, warp, cycle);
}

// False if the warp cannot issue after all, and then it is no longer among the ready.
ALWAYS_INLINE bool try_to_issue(struct sm *sm, struct scheduler *scheduler, struct sm_warp *warp,
                                uint64_t cycle) {
    if (UNLIKELY(warp->unit->free > cycle)) {
        wait_for_unit(sm, warp->unit, cycle);
        return false;
    }
    sm->ready &= ~warp->bit;
    if (UNLIKELY(deadline_cycle(warp->ready) > cycle)) {
        put_on_wheel(sm, warp->bit, deadline_cycle(warp->ready), cycle);
        return false;
    }
    warp->unit->wanted_by &= ~warp->bit;
    if (!warp->step_ops && !take_step(sm, warp, cycle)) return false;
    count_slots(scheduler, warp, warp->unit->stall, sm->is_watched, cycle);
    if (issue_op(sm, warp, cycle) && (LIKELY(!sm->dual_issue) || try_second_op(sm, warp, cycle)))
        enlist(sm, warp, cycle + 1, cycle);
    return true;
}

// Whether the warp can issue a plain op within a step, as it mostly can.
ALWAYS_INLINE bool is_plain(const struct sm_warp *warp, uint64_t cycle) {
    return warp->op->is_plain && warp->step_ops > 1 && LIKELY(warp->unit->free <= cycle) &&
           LIKELY(deadline_cycle(warp->ready) <= cycle);
}

// What is left of try_to_issue in that case.
ALWAYS_INLINE void issue_plainly(struct sm *sm, struct scheduler *scheduler, struct sm_warp *warp,
                                 bool is_watched, uint64_t cycle) {
    const struct machine_op *op = warp->op, *next = op + 1;
    struct sm_unit *unit = warp->unit;
    count_slots(scheduler, warp, STALL_unit_busy, is_watched, cycle);
    warp->entry->counters.ops_by_kind[op->kind]++;
    uint64_t free = cycle + op->interval_cycles, wanting = unit->wanted_by, ready = sm->ready;
    uint64_t others = wanting ^ warp->bit;
    unit->free = free;
    unit->wanted_by = others;
    sm->ready = ready & ~wanting;
    put_in_slot(sm, ready & others, free % WHEEL_CYCLES);
    deadline *registers = warp->registers, now = deadline_of(cycle, STALL_dependency);
    deadline result = now + deadline_of(op->latency_cycles, 0);
    registers[op->writes[0]] = result;
    registers[0] = 0;
    if (is_watched) watch_issue(sm, warp, op, result, false, cycle);
    if (--warp->step_ops < 4 && sm->cold & warp->bit) preload_warp(sm, warp);
    warp->op = next;
    if ((LIKELY(next->index & sm->fetch_mask) || fetch_next_line(sm, warp, now, cycle)) &&
        await_registers(sm, warp, next, now))
        enlist(sm, warp, cycle + 1, cycle);
}

// Gives those of `waiting` whose schedulers have yet to have their turn. It is kept apart so that
// the plain case has the host's registers to itself.
NEVER_INLINE uint64_t issue_any(struct sm *sm, struct sm_warp *warp, uint64_t waiting,
                                unsigned first, uint64_t cycle) {
    struct scheduler *scheduler = warp->scheduler;
    bool is_shared = warp->unit->is_shared;
    if (!try_to_issue(sm, scheduler, warp, cycle)) return waiting & sm->ready;
    scheduler->history.last = lowest_bit(warp->bit);
    if (is_shared) sm->last_winner = first;
    return waiting & sm->ready & ~scheduler->warps;
}

// Left to itself, GCC works the address out again at each use.
ALWAYS_INLINE struct sm_warp *warp_numbered(struct sm *sm, unsigned number) {
    struct sm_warp *warp = &sm->warps[number];
    __asm__("" : "+r"(warp));
    return warp;
}

// Each scheduler with a ready warp has a turn. Which goes first matters for the units that they
// share, so the order follows their ready warps round from `after`.
ALWAYS_INLINE void take_turns(struct sm *sm, unsigned after, warp_choice *choose, bool is_watched,
                              uint64_t cycle) {
    for (uint64_t waiting = sm->ready; waiting;) {
        unsigned first = warpsim_warp_after(waiting, after), number = first;
        struct scheduler *scheduler = sm->schedulers_of_warps[first];
        uint64_t own = waiting & scheduler->warps;
        waiting ^= own;
        if (UNLIKELY(scheduler->next_slot_cycle > cycle)) continue;
        if (choose)
            number = choose(choose == sm_plugs_choose_warp ? &sm->plugs->each->context : NULL, own,
                            &scheduler->history, &sm->view);
        if (choose != greedy_then_oldest && (int)number == WARPSIM_NONE) continue;
        struct sm_warp *warp = warp_numbered(sm, number);
        if (is_plain(warp, cycle)) {
            scheduler->history.last = number;
            issue_plainly(sm, scheduler, warp, is_watched, cycle);
        } else {
            waiting = issue_any(sm, warp, waiting | own, first, cycle);
        }
    }
}

NEVER_INLINE void take_unusual_turns(struct sm *sm, uint64_t cycle) {
    bool is_fair_turn = sm->events == sm->next_fair_event;
    if (is_fair_turn) sm->next_fair_event += EVENTS_PER_FAIR_TURN;
    take_turns(sm, is_fair_turn ? sm->fair_turns++ % MAX_WARPS_PER_SM : sm->last_winner,
               is_fair_turn ? NULL
               : sm->plugs  ? sm_plugs_choose_warp
                            : sm->policy->choose_warp,
               sm->is_watched, cycle);
}

// The usual policy is worth inlining.
ALWAYS_INLINE void run_schedulers(struct sm *sm, bool is_watched, uint64_t cycle) {
    uint64_t slot = cycle % WHEEL_CYCLES;
    sm->ready |= sm->wheel[slot];
    sm->wheel[slot] = 0;
    sm->wheel_slots &= ~(UINT64_C(1) << slot);
    if (UNLIKELY(++sm->events == sm->next_fair_event || !sm->is_greedy))
        take_unusual_turns(sm, cycle);
    else
        take_turns(sm, sm->last_winner, greedy_then_oldest, is_watched, cycle);
}

// Since the last window the other SMs have pushed this one out of the host's cache. Fetching what
// it will need in one burst lets the misses overlap.
static void preload(struct sm *sm, uint64_t cycles) {
    bool was_busy = sm->events - sm->events_before >= LEAST_EVENTS_TO_PRELOAD;
    sm->events_before = sm->events;
    if (!was_busy) return;
    sm->cold = sm->live;
    preload_range(sm, offsetof(struct sm, step.more_texels));
    preload_range(&sm->step.request, 4 * HOST_LINE_BYTES);
    preload_range(sm->blocks, sm->block_count * sizeof *sm->blocks);
    preload_range(sm->warps, sm->used_warps * sizeof *sm->warps);
    size_t scoreboard_bytes = min_u64(sm->used_registers, 64) * sizeof(deadline);
    EACH_BIT (number, sm->live) {
        preload_line(sm->warps[number].handle);
        preload_range(sm->warps[number].registers, scoreboard_bytes);
    }
    if (sm->live)
        preload_range(sm->warps[lowest_bit(sm->live)].entry,
                      offsetof(struct ledger_entry, counters.reply_flits));
    l1_preload(sm, cycles);
    EACH_BIT (number, ~(sm->view.parked | sm->queue_waiters))
        if (!sm->warps[number].step_ops) preload_warp(sm, &sm->warps[number]);
}

// Blocks and replies arrive, and the queue to L1 moves.
static void take_arrivals(struct sm *sm, uint64_t cycle) {
    if (sm->arrival_count && sm->arrivals[0].cycle <= cycle) sm_start_blocks(sm, cycle);
    sm->arrival_wake =
        min_u64(l1_advance(sm, cycle), sm->arrival_count ? sm->arrivals[0].cycle : NEVER);
}

// Gives the next cycle at which there is something to do.
ALWAYS_INLINE uint64_t run_until(struct sm *sm, uint64_t end, bool is_watched) {
    uint64_t cycle = sm->wake;
    while (cycle < end) {
        if (sm->arrival_wake <= cycle) take_arrivals(sm, cycle);
        sm->last_cycle = cycle;
        run_schedulers(sm, is_watched, cycle);
        uint64_t ahead = sm->wheel_slots >> cycle % WHEEL_CYCLES | sm->wheel_slots
                                                                       << -cycle % WHEEL_CYCLES;
        ahead |= (uint64_t)(sm->ready != 0) << 1;
        cycle = min_u64(ahead ? cycle + lowest_bit(ahead) : NEVER, sm->arrival_wake);
    }
    return cycle;
}

NEVER_INLINE uint64_t run_watched_until(struct sm *sm, uint64_t end) {
    return run_until(sm, end, true);
}

void sm_advance(struct sm *sm, uint64_t end) {
    sm->window_end = end;
    sm->step.note_shared = load_store_note_shared; // of this vector path
    sm->arrival_wake = sm->wake; // the last window may have brought blocks, replies or credits
    preload(sm, end - sm->wake);
    sm->wake = sm->is_watched ? run_watched_until(sm, end) : run_until(sm, end, false);
    sm->last_cycle = max_u64(sm->last_cycle + 1, sm->data_free) - 1;
}
