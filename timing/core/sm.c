// An SM's parts, and the life of its blocks and warps.
#include "timing/core/sm.h"

#include <string.h>

#include "timing/core/watch.h"
#include "timing/timing.h"

static const struct warpsim_policy *const POLICIES[] = {
    [SCHEDULER_LRR] = &POLICY_LRR,
    [SCHEDULER_GTO] = &POLICY_GTO,
    [SCHEDULER_TWO_LEVEL] = &POLICY_TWO_LEVEL,
    [SCHEDULER_OLDEST] = &POLICY_OLDEST,
};

// A unit that is not split among the schedulers is the first one's.
static void connect_units(struct sm *sm, struct scheduler *scheduler) {
    const struct gpu_config *gpu = sm->gpu;
    for (unsigned kind = 0; kind < UNIT_SHARED; kind++) {
        uint32_t own_pipes = own_pipes_of(gpu, kind);
        bool split = own_pipes;
        struct sm_unit *unit = &scheduler->own_units[kind];
        *unit = (struct sm_unit){.pipe_count = split ? own_pipes : gpu->pipes[kind],
                                 .stall = STALL_unit_busy,
                                 .is_shared = !split};
        if (unit->pipe_count > 1) unit->pipes = STORE_NEW(sm->store, uint64_t, unit->pipe_count);
        scheduler->units[kind] = split ? unit : &sm->schedulers[0].own_units[kind];
    }
    scheduler->units[UNIT_SHARED] = &sm->shared_unit;
    scheduler->units[UNIT_MEMORY] = &sm->memory_unit;
}

static void init_caches(struct sm *sm) {
    const struct gpu_config *gpu = sm->gpu;
    struct cache_config instructions = gpu->instruction_cache, constants = gpu->constant_cache;
    if (gpu->perfect_instruction_and_constant_caches)
        instructions.size_bytes = constants.size_bytes = 0;
    sm->fetch_shift =
        instructions.size_bytes ? lowest_bit(instructions.line_bytes / gpu->instruction_bytes) : 32;
    cache_init(&sm->l1, &gpu->l1, occupancy_l1_bytes(gpu, 0, 0), sm->store);
    cache_init(&sm->constant_cache, &constants, 0, sm->store);
    cache_init(&sm->instruction_cache, &instructions, 0, sm->store);
    sm->fetch_mask = low_bits(sm->fetch_shift);
    sm->prefetch_lines = gpu->instruction_prefetch_lines;
    sm->sectors_per_fetch = instructions.sectored ? instructions.line_bytes / SECTOR_BYTES : 1;
}

bool sm_init(struct sm *sm, const struct gpu_config *gpu, struct account account,
             struct store *store) {
    *sm = (struct sm){
        .wake = NEVER,
        .refused_cycle = NEVER,
        .newest_launch = NEVER,
        .gpu = gpu,
        .store = store,
        .policy = POLICIES[gpu->scheduler],
        .is_greedy = gpu->scheduler == SCHEDULER_GTO,
        .account = account,
        .number = account.number,
        .view = {.parked = UINT64_MAX, .active_warps = gpu->active_warps},
        .shared_unit = {.stall = STALL_shared_queue, .is_shared = true},
        .memory_unit = {.stall = STALL_memory_queue, .is_shared = true},
        .dual_issue = gpu->issue_width > 1,
        .map = address_map_of(gpu),
        .step = {.read_counter = sm_read_counter, .sm = sm},
    };
    port_init(&sm->port, gpu, true, &sm->wake, store);
    for (unsigned i = 0; i < gpu->schedulers_per_sm; i++) {
        struct scheduler *scheduler = &sm->schedulers[i];
        connect_units(sm, scheduler);
        for (unsigned n = i; n < MAX_WARPS_PER_SM; n += gpu->schedulers_per_sm) {
            sm->warps[n].scheduler = sm->schedulers_of_warps[n] = scheduler;
            scheduler->warps |= sm->warps[n].bit = UINT64_C(1) << n;
        }
    }
    init_caches(sm);
    return !store->exhausted;
}

void sm_flush(struct sm *sm) {
    cache_flush(&sm->l1);
    cache_flush(&sm->constant_cache);
    fetch_flush(sm);
}

void sm_move_to_share(struct sm *sm, uint32_t share) {
    sm->share = share;
    EACH_BIT (number, sm->is_watched ? sm->live : 0) watch_connect(sm, sm->warps[number].entry);
}

void sm_send_block(struct sm *sm, struct block_arrival arrival) {
    struct block_arrival *at = &sm->arrivals[sm->arrival_count++];
    for (; at > sm->arrivals && at[-1].cycle > arrival.cycle; at--) *at = at[-1];
    *at = arrival;
    sm->wake = min_u64(sm->wake, arrival.cycle);
    sm->is_watched = arrival.launch->source->observer;
}

// A launch that finds the SM empty starts its schedulers afresh, and splits L1 as it needs.
static void take_over(struct sm *sm, const struct launch_record *record) {
    sm->prefetch_line = sm->fair_turns = sm->used_warps = 0;
    sm->last_winner = MAX_WARPS_PER_SM - 1;
    sm->next_fair_event = sm->events + 1 + EVENTS_PER_FAIR_TURN;
    for (unsigned i = 0; i < sm->gpu->schedulers_per_sm; i++)
        sm->schedulers[i].history =
            (struct warpsim_scheduler){.last = MAX_WARPS_PER_SM - 1, .number = i};
    if (!cache_is_filling(&sm->constant_cache)) cache_flush(&sm->constant_cache);
    if (sm->gpu->launch_flushes_icache && !cache_is_filling(&sm->instruction_cache))
        fetch_flush(sm);
    if (cache_is_filling(&sm->l1)) return;
    if (sm->gpu->flush_l1) cache_flush(&sm->l1);
    cache_resize(&sm->l1, record->l1_bytes);
}

// Warps that are running keep the scoreboards that they have. False when out of memory.
static bool grow_scoreboards(struct sm *sm, size_t registers) {
    if (registers <= sm->scoreboard_registers) return true;
    registers = max_u64(registers, sm->scoreboard_registers * 3 / 2);
    deadline *larger = STORE_NEW(sm->store, deadline, registers * MAX_WARPS_PER_SM);
    if (!larger) return false;
    sm->scoreboards = larger;
    sm->scoreboard_registers = registers;
    return true;
}

static bool admit_launch(struct sm *sm, const struct timing_launch *launch) {
    const struct launch_record *record = launch->record;
    if (!grow_scoreboards(sm, scoreboard_entries(launch->source))) return false;
    if (!sm->block_count) take_over(sm, record);
    // Parameters, and perhaps constants and data, have changed since the launches before it.
    if (sm->block_count && record->number > sm->newest_launch) {
        cache_invalidate_all(&sm->constant_cache);
        if (sm->gpu->flush_l1) cache_invalidate_all(&sm->l1);
    }
    sm->newest_launch = record->number;
    sm->used_registers = scoreboard_entries(launch->source);
    return true;
}

static void start_block(struct sm *sm, struct block_arrival arrival, uint64_t cycle) {
    const struct timing_launch *launch = arrival.launch;
    if (launch->record->number != sm->newest_launch && !admit_launch(sm, launch)) return;
    struct warp_source *source = launch->source;
    struct ledger_entry *entry = account_entry(sm->account, launch->seat);
    unsigned count = source->warps_per_block;
    void *handles[MAX_WARPS_PER_BLOCK];
    source->start_block(source, sm->number, arrival.source_slot, arrival.block, handles);
    sm->blocks[arrival.slot] =
        (struct sm_block){arrival.block, arrival.warps, count, launch->seat, 0, 0};
    sm->block_count++;
    sm->used_warps = max_u64(sm->used_warps, highest_bit(arrival.warps) + 1);
    stalls_count_until(sm, cycle);
    if (!entry->live_warps) entry->active_since = cycle;
    entry->live_warps += count;
    entry->observer = source->observer;
    if (entry->observer) watch_connect(sm, entry);
    sm->live |= sm->view.by_age[sm->view.block_count++] = arrival.warps;
    for (unsigned i = 0; i < count; i++) {
        struct sm_warp *warp = sm_warp_of(sm, arrival.slot, i);
        warp->op = source->next_op(handles[i]);
        warp->registers = memset(&sm->scoreboards[(warp - sm->warps) * sm->scoreboard_registers], 0,
                                 scoreboard_entries(source) * sizeof(deadline));
        warp->entry = entry;
        warp->source = source;
        warp->handle = handles[i];
        warp->fetched_line = cache_is_on(&sm->instruction_cache) ? UINT32_MAX : 0;
        warp->first_line =
            (CODE_MEMORY_BASE + source->code_offset) >> sm->instruction_cache.line_shift;
        warp->slot = arrival.slot;
        warp->start_cycle = cycle;
        uint64_t first_issue = max_u64(cycle, sm->warp_start_cycle);
        sm->warp_start_cycle = first_issue + sm->gpu->warp_interval_cycles;
        issue_resume(sm, warp, deadline_of(first_issue, STALL_idle), cycle);
    }
    if (UNLIKELY(sm->plugs)) sm_plugs_tell_block(sm, arrival.warps, cycle);
}

void sm_start_blocks(struct sm *sm, uint64_t cycle) {
    uint32_t started = 0;
    while (started < sm->arrival_count && sm->arrivals[started].cycle <= cycle)
        start_block(sm, sm->arrivals[started++], cycle);
    sm->arrival_count -= started;
    memmove(sm->arrivals, sm->arrivals + started, sm->arrival_count * sizeof *sm->arrivals);
}

void sm_warp_done(struct sm *sm, const struct sm_warp *warp, uint64_t cycle) {
    struct sm_block *block = &sm->blocks[warp->slot];
    if (--block->busy_warps) return;
    sm->retired[sm->retired_count++] =
        (struct block_retirement){cycle, warp->slot, max_u64(block->drained_cycle, cycle) - cycle};
    sm->block_count--;
    warp->entry->last_cycle = cycle;
}

uint64_t sm_read_counter(const struct warp_step *step, size_t index) {
    const struct counters *counters = &((const struct sm_warp *)step->warp)->entry->counters;
    return index == COUNTER_INDEX(machine_ops) ? sum_of_counts(counters->ops_by_kind, OP_KIND_COUNT)
                                               : counter_value(counters, index);
}

// Lanes are counted a step at a time, so those of a step that was cut short are taken back.
static void count_life(struct sm *sm, const struct sm_warp *warp, uint64_t end) {
    struct ledger_entry *entry = warp->entry;
    struct counters *counters = &entry->counters;
    sm->live &= ~warp->bit;
    counters->active_warp_cycles += end - warp->start_cycle;
    if (warp->step_ops)
        counters->ops_by_active_lanes[count_bits(warp->active_lanes)] -= warp->step_ops;
    if (--entry->live_warps == 0) counters->active_sm_cycles += end - entry->active_since;
}

void sm_warp_exits(struct sm *sm, struct sm_warp *warp, uint64_t cycle) {
    struct warpsim_warps *view = &sm->view;
    uint64_t *block = view->by_age;
    while (!(*block & warp->bit)) block++;
    *block &= ~warp->bit;
    if (!*block)
        memmove(block, block + 1, (view->by_age + --view->block_count - block) * sizeof *block);
    count_life(sm, warp, cycle + 1);
    if (!warp->loads) sm_warp_done(sm, warp, cycle);
}

void sm_abandon(struct sm *sm, uint64_t end) {
    stalls_count_until(sm, end);
    EACH_BIT (number, sm->owing) stalls_settle_debt(sm, &sm->warps[number]);
    EACH_BIT (number, sm->live) count_life(sm, &sm->warps[number], end);
    l1_abandon(sm, end);
}
