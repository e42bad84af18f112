// An SM's parts, and the life of its blocks and warps.
#include "timing/core/sm.h"

#include <string.h>

static const struct warp_policy *const POLICIES[] = {
    [SCHEDULER_LRR] = &WARP_POLICY_LRR,
    [SCHEDULER_GTO] = &WARP_POLICY_GTO,
    [SCHEDULER_TWO_LEVEL] = &WARP_POLICY_TWO_LEVEL,
    [SCHEDULER_OLDEST] = &WARP_POLICY_OLDEST,
};

static void connect_units(struct sm *sm, unsigned index) {
    const struct gpu_config *gpu = sm->gpu;
    struct scheduler *scheduler = &sm->schedulers[index];
    for (unsigned unit = 0; unit < UNIT_BRANCH; unit++) {
        bool split = gpu->sub_cores && gpu->pipes[unit] % sm->scheduler_count == 0;
        uint32_t pipes = gpu->pipes[unit] / (split ? sm->scheduler_count : 1);
        scheduler->unit_free[unit] = &scheduler->own_free[unit];
        if (pipes == 0 || (split && pipes == 1)) continue;
        struct pipe_pool *pool = sm->pools[index][unit] =
            &sm->pool_storage[(split ? index : 0) * UNIT_BRANCH + unit];
        pool->count = pipes;
        scheduler->unit_free[unit] = &pool->first_free;
    }
    scheduler->unit_free[UNIT_BRANCH] = &scheduler->own_free[UNIT_BRANCH];
    scheduler->unit_free[UNIT_SHARED] = &sm->shared_free;
    scheduler->unit_free[UNIT_MEMORY] = &sm->memory_free;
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
        .memory_wake = NEVER,
        .refused_cycle = NEVER,
        .gpu = gpu,
        .store = store,
        .policy = POLICIES[gpu->scheduler],
        .number = number,
        .scheduler_count = gpu->schedulers_per_sm,
        .warps_per_scheduler = divide_up(gpu->threads_per_sm / WARP_LANES, gpu->schedulers_per_sm),
        .dual_issue = gpu->issue_width > 1,
        .queue.store = store,
        .map = address_map_of(gpu),
        .step = {.note_shared = load_store_note_shared, .sm = sm},
    };
    port_init(&sm->port, gpu, true, &sm->wake, store);
    size_t warps = (size_t)sm->scheduler_count * sm->warps_per_scheduler;
    sm->schedulers = STORE_NEW(store, struct scheduler, sm->scheduler_count);
    sm->warps = STORE_NEW(store, struct sm_warp, warps);
    sm->warp_rests = STORE_NEW(store, struct sm_warp_rest, warps);
    sm->pool_storage =
        STORE_NEW(store, struct pipe_pool, (size_t)sm->scheduler_count * UNIT_BRANCH);
    sm->loads = STORE_NEW(store, struct load_in_flight, MAX_LOADS_IN_FLIGHT + 1);
    if (store->exhausted) return false;
    for (unsigned i = 0; i < sm->scheduler_count; i++) {
        struct scheduler *scheduler = &sm->schedulers[i];
        scheduler->number = i;
        sm->scheduler_wakes[i] = NEVER;
        scheduler->warps = &sm->warps[(size_t)i * sm->warps_per_scheduler];
        scheduler->choice.parked = UINT64_MAX;
        scheduler->choice.active_warps = gpu->active_warps;
        connect_units(sm, i);
        for (unsigned j = 0; j < sm->warps_per_scheduler; j++)
            scheduler->warps[j] = (struct sm_warp){.scheduler = i, .number = j};
    }
    return init_caches(sm);
}

bool sm_begin_launch(struct sm *sm, struct warp_source *source, const struct launch_record *record,
                     uint64_t cycle) {
    sm->source = source;
    sm->kernel = record->number;
    sm->last_cycle = cycle;
    sm->first_scheduler = sm->prefetch_line = 0;
    for (struct scheduler *scheduler = sm->schedulers;
         scheduler < sm->schedulers + sm->scheduler_count; scheduler++) {
        scheduler->next_slot_cycle = cycle;
        scheduler->issues = 0;
        scheduler->choice.state = 0;
        scheduler->choice.last = MAX_WARPS_PER_SCHEDULER - 1;
    }
    cache_resize(&sm->l1, record->l1_bytes);
    size_t registers =
        (size_t)record->occupancy.blocks_per_sm * source->warps_per_block * source->register_count;
    if (registers <= sm->scoreboard_capacity) return true;
    sm->scoreboard_capacity = max_u64(registers, 2 * sm->scoreboard_capacity);
    sm->scoreboards = STORE_NEW(sm->store, deadline, sm->scoreboard_capacity);
    return sm->scoreboards;
}

void sm_send_block(struct sm *sm, struct block_message message) {
    sm->arrivals[sm->arrival_count++] = message;
    sm->wake = min_u64(sm->wake, message.cycle);
}

// What a scheduler has been waiting for: whatever its oldest live warp is.
static enum stall current_stall(const struct scheduler *scheduler) {
    for (uint32_t i = 0; i < scheduler->choice.block_count; i++)
        EACH_BIT (number, scheduler->choice.by_age[i])
            if (scheduler->warps[number].live)
                return deadline_stall(scheduler->warps[number].ready);
    return STALL_idle;
}

static void count_slots_until(struct sm *sm, struct scheduler *scheduler, uint64_t cycle) {
    sm->counters.stall_slots[current_stall(scheduler)] += cycle - scheduler->next_slot_cycle;
    scheduler->next_slot_cycle = cycle;
}

static void start_block(struct sm *sm, struct block_message message, uint64_t cycle) {
    struct warp_source *source = sm->source;
    void *handles[MAX_WARPS_PER_BLOCK];
    uint64_t warps_of_scheduler[MAX_SCHEDULERS_PER_SM] = {0};
    source->start_block(source, sm->number, message.slot, message.block, handles);
    sm->blocks[message.slot] = (struct sm_block){message.block, source->warps_per_block};
    if (!sm->live_warps) sm->active_since = cycle;
    sm->live_warps += source->warps_per_block;
    size_t block_registers = (size_t)source->warps_per_block * source->register_count;
    deadline *registers = memset(&sm->scoreboards[message.slot * block_registers], 0,
                                 block_registers * sizeof(deadline));
    for (unsigned i = 0; i < sm->scheduler_count; i++)
        count_slots_until(sm, &sm->schedulers[i], cycle);
    for (unsigned i = 0; i < source->warps_per_block; i++) {
        struct sm_warp *warp = sm_warp_of(sm, message.slot, i);
        *warp = (struct sm_warp){
            .op = source->next_op(handles[i]),
            .registers = registers + (size_t)i * source->register_count,
            .handle = handles[i],
            .fetched_line = cache_is_on(&sm->instruction_cache) ? UINT32_MAX : 0,
            .scheduler = warp->scheduler,
            .number = warp->number,
            .slot = message.slot,
            .live = true,
        };
        sm_rest_of(sm, warp)->start_cycle = cycle;
        warps_of_scheduler[warp->scheduler] |= UINT64_C(1) << warp->number;
        issue_resume(sm, warp, deadline_of(cycle, STALL_idle), cycle);
    }
    for (unsigned i = 0; i < sm->scheduler_count; i++) {
        struct warp_choice *choice = &sm->schedulers[i].choice;
        if (warps_of_scheduler[i]) choice->by_age[choice->block_count++] = warps_of_scheduler[i];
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

static void count_life(struct sm *sm, struct sm_warp *warp, uint64_t end) {
    warp->live = false;
    sm->counters.active_warp_cycles += end - sm_rest_of(sm, warp)->start_cycle;
    if (--sm->live_warps == 0) sm->counters.active_sm_cycles += end - sm->active_since;
}

void sm_warp_exits(struct sm *sm, struct sm_warp *warp, uint64_t cycle) {
    struct warp_choice *choice = &sm->schedulers[warp->scheduler].choice;
    uint64_t bit = UINT64_C(1) << warp->number, *block = choice->by_age;
    while (!(*block & bit)) block++;
    *block &= ~bit;
    if (!*block)
        memmove(block, block + 1, (choice->by_age + --choice->block_count - block) * sizeof *block);
    count_life(sm, warp, cycle + 1);
    if (!sm_rest_of(sm, warp)->loads) sm_warp_done(sm, warp, cycle);
}

void sm_end_launch(struct sm *sm, uint64_t end, struct counters *total) {
    for (unsigned i = 0; i < sm->scheduler_count; i++)
        count_slots_until(sm, &sm->schedulers[i], end);
    for (struct sm_warp *warp = sm->warps; sm->live_warps; warp++)
        if (warp->live) count_life(sm, warp, end);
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
