// An SM's parts, and the life of its blocks and warps.
#include "timing/core/sm.h"

#include <string.h>

static const struct warp_policy *const POLICIES[] = {
    [SCHEDULER_LRR] = &WARP_POLICY_LRR,
    [SCHEDULER_GTO] = &WARP_POLICY_GTO,
    [SCHEDULER_TWO_LEVEL] = &WARP_POLICY_TWO_LEVEL,
    [SCHEDULER_OLDEST] = &WARP_POLICY_OLDEST,
};

// A unit that is not split among the schedulers is the first one's.
static void connect_units(struct sm *sm, struct scheduler *scheduler) {
    const struct gpu_config *gpu = sm->gpu;
    for (unsigned kind = 0; kind < UNIT_SHARED; kind++) {
        uint32_t pipes = kind == UNIT_BRANCH ? gpu->schedulers_per_sm : gpu->pipes[kind];
        bool split = kind == UNIT_BRANCH || (gpu->sub_cores && pipes % gpu->schedulers_per_sm == 0);
        struct sm_unit *unit = &scheduler->own_units[kind];
        *unit = (struct sm_unit){.pipe_count = split ? pipes / gpu->schedulers_per_sm : pipes,
                                 .stall = STALL_unit_busy,
                                 .is_shared = !split};
        if (unit->pipe_count > 1) unit->pipes = STORE_NEW(sm->store, uint64_t, unit->pipe_count);
        scheduler->units[kind] = split ? unit : &sm->schedulers[0].own_units[kind];
    }
    scheduler->units[UNIT_SHARED] = &sm->shared_unit;
    scheduler->units[UNIT_MEMORY] = &sm->memory_unit;
}

static bool init_caches(struct sm *sm) {
    const struct gpu_config *gpu = sm->gpu;
    struct cache_config instructions = gpu->instruction_cache, constants = gpu->constant_cache;
    if (gpu->perfect_instruction_and_constant_caches)
        instructions.size_bytes = constants.size_bytes = 0;
    sm->fetch_shift =
        instructions.size_bytes ? lowest_bit(instructions.line_bytes / gpu->instruction_bytes) : 32;
    return cache_init(&sm->l1, &gpu->l1, occupancy_l1_bytes(gpu, 0, 0), sm->store) &&
           cache_init(&sm->constant_cache, &constants, 0, sm->store) &&
           cache_init(&sm->instruction_cache, &instructions, 0, sm->store);
}

bool sm_init(struct sm *sm, const struct gpu_config *gpu, unsigned number, struct store *store) {
    *sm = (struct sm){
        .wake = NEVER,
        .refused_cycle = NEVER,
        .gpu = gpu,
        .store = store,
        .policy = POLICIES[gpu->scheduler],
        .number = number,
        .view = {.parked = UINT64_MAX, .active_warps = gpu->active_warps},
        .shared_unit = {.stall = STALL_shared_queue, .is_shared = true},
        .memory_unit = {.stall = STALL_memory_queue, .is_shared = true},
        .dual_issue = gpu->issue_width > 1,
        .queue.store = store,
        .map = address_map_of(gpu),
        .step = {.note_shared = load_store_note_shared, .sm = sm},
    };
    port_init(&sm->port, gpu, true, &sm->wake, store);
    sm->loads = STORE_NEW(store, struct load_in_flight, MAX_LOADS_IN_FLIGHT + 1);
    for (unsigned i = 0; i < gpu->schedulers_per_sm; i++) {
        struct scheduler *scheduler = &sm->schedulers[i];
        connect_units(sm, scheduler);
        for (unsigned n = i; n < MAX_WARPS_PER_SM; n += gpu->schedulers_per_sm) {
            sm->warps[n].scheduler = scheduler;
            scheduler->warps |= sm->warps[n].bit = UINT64_C(1) << n;
        }
    }
    return init_caches(sm) && !store->exhausted;
}

bool sm_begin_launch(struct sm *sm, struct warp_source *source, const struct launch_record *record,
                     uint64_t cycle) {
    sm->source = source;
    sm->kernel = record->number;
    sm->slot_warps = record->occupancy.blocks_per_sm * source->warps_per_block;
    sm->last_cycle = cycle;
    sm->prefetch_line = sm->fair_turns = 0;
    cache_flush(&sm->constant_cache); // parameters, and perhaps constants, have changed
    sm->last_winner = MAX_WARPS_PER_SM - 1;
    sm->events_to_fair_turn = EVENTS_PER_FAIR_TURN;
    for (unsigned i = 0; i < sm->gpu->schedulers_per_sm; i++) {
        sm->schedulers[i].next_slot_cycle = cycle;
        sm->schedulers[i].history = (struct warp_history){.last = MAX_WARPS_PER_SM - 1};
    }
    cache_resize(&sm->l1, record->l1_bytes);
    size_t registers = (size_t)sm->slot_warps * source->register_count;
    if (registers <= sm->scoreboard_capacity) return true;
    sm->scoreboard_capacity = max_u64(registers, 2 * sm->scoreboard_capacity);
    sm->scoreboards = STORE_NEW(sm->store, deadline, sm->scoreboard_capacity);
    return sm->scoreboards;
}

void sm_send_block(struct sm *sm, struct block_message message) {
    sm->arrivals[sm->arrival_count++] = message;
    sm->wake = min_u64(sm->wake, message.cycle);
}

// Each scheduler has been waiting for whatever its oldest warp is.
static void count_slots_until(struct sm *sm, uint64_t cycle) {
    for (unsigned i = 0; i < sm->gpu->schedulers_per_sm; i++) {
        struct scheduler *scheduler = &sm->schedulers[i];
        uint64_t live = sm->live & scheduler->warps;
        enum stall stall =
            live ? deadline_stall(sm->warps[oldest_warp(live, &sm->view)].ready) : STALL_idle;
        sm->counters.stall_slots[stall] += cycle - scheduler->next_slot_cycle;
        scheduler->next_slot_cycle = cycle;
    }
}

static void start_block(struct sm *sm, struct block_message message, uint64_t cycle) {
    struct warp_source *source = sm->source;
    void *handles[MAX_WARPS_PER_BLOCK];
    source->start_block(source, sm->number, message.slot, message.block, handles);
    sm->blocks[message.slot] = (struct sm_block){message.block, source->warps_per_block};
    count_slots_until(sm, cycle);
    if (!sm->live) sm->active_since = cycle;
    uint64_t warps = low_bits(source->warps_per_block) << message.slot * source->warps_per_block;
    sm->live |= sm->view.by_age[sm->view.block_count++] = warps;
    size_t block_registers = (size_t)source->warps_per_block * source->register_count;
    deadline *registers = memset(&sm->scoreboards[message.slot * block_registers], 0,
                                 block_registers * sizeof(deadline));
    for (unsigned i = 0; i < source->warps_per_block; i++) {
        struct sm_warp *warp = sm_warp_of(sm, message.slot, i);
        warp->op = source->next_op(handles[i]);
        warp->registers = registers + (size_t)i * source->register_count;
        warp->handle = handles[i];
        warp->fetched_line = cache_is_on(&sm->instruction_cache) ? UINT32_MAX : 0;
        warp->slot = message.slot;
        warp->start_cycle = cycle;
        issue_resume(sm, warp, deadline_of(cycle, STALL_idle), cycle);
    }
}

void sm_start_blocks(struct sm *sm, uint64_t cycle) {
    uint32_t started = 0;
    while (started < sm->arrival_count && sm->arrivals[started].cycle <= cycle)
        start_block(sm, sm->arrivals[started++], cycle);
    sm->arrival_count -= started;
    memmove(sm->arrivals, sm->arrivals + started, sm->arrival_count * sizeof *sm->arrivals);
}

void sm_warp_done(struct sm *sm, const struct sm_warp *warp, uint64_t cycle) {
    if (--sm->blocks[warp->slot].busy_warps == 0)
        sm->retired[sm->retired_count++] =
            (struct block_message){.cycle = cycle, .slot = warp->slot};
}

// Ops are counted a step at a time, so those of a step that was cut short are taken back.
static void count_life(struct sm *sm, const struct sm_warp *warp, uint64_t end) {
    sm->live &= ~warp->bit;
    sm->counters.active_warp_cycles += end - warp->start_cycle;
    if (warp->step_ops) sm->counters.ops_by_active_lanes[warp->active_lanes - 1] -= warp->step_ops;
    if (!sm->live) sm->counters.active_sm_cycles += end - sm->active_since;
}

void sm_warp_exits(struct sm *sm, struct sm_warp *warp, uint64_t cycle) {
    struct warp_view *view = &sm->view;
    uint64_t *block = view->by_age;
    while (!(*block & warp->bit)) block++;
    *block &= ~warp->bit;
    if (!*block)
        memmove(block, block + 1, (view->by_age + --view->block_count - block) * sizeof *block);
    count_life(sm, warp, cycle + 1);
    if (!warp->loads) sm_warp_done(sm, warp, cycle);
}

void sm_end_launch(struct sm *sm, uint64_t end, struct counters *total) {
    count_slots_until(sm, end);
    EACH_BIT (number, sm->live) count_life(sm, &sm->warps[number], end);
    if (sm->refused_cycle != NEVER) total->l1_blocked_cycles += end - sm->refused_cycle;
    total->request_flits += sm->port.flits_sent;
    sm->port.flits_sent = 0;
    for (unsigned i = 0; i < WARP_LANES; i++)
        sm->counters.machine_ops += sm->counters.ops_by_active_lanes[i];
    sm->counters.issued_slots = sm->counters.machine_ops - sm->second_ops;
    sm->second_ops = 0;
    counters_add(total, &sm->counters);
    sm->counters = (struct counters){0};
    if (sm->gpu->flush_l1) cache_flush(&sm->l1);
}
