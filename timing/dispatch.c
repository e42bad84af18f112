#include "timing/dispatch.h"

static uint64_t lowest_free_warps(uint64_t taken, unsigned count) {
    uint64_t with_them = taken;
    for (; count; count--) with_them |= with_them + 1;
    return with_them & ~taken;
}

// An empty SM takes any block, since a config may let one run that does not fit.
static bool has_room(const struct gpu_config *gpu, const struct sm_room *room,
                     struct block_needs needs) {
    return !room->slots ||
           (count_bits(room->slots) < gpu->blocks_per_sm &&
            (uint64_t)count_bits(room->warps) * WARP_LANES + needs.lanes <= gpu->threads_per_sm &&
            room->registers + needs.registers <= gpu->registers_per_sm &&
            room->shared_bytes + needs.shared_bytes <= gpu->shared_bytes_per_sm);
}

static bool placed_block_fits(const struct warpsim_context *context, unsigned sm) {
    const struct dispatcher *dispatcher = owner_of(context);
    const struct timing_launch *launch = dispatcher->placed;
    return sm < dispatcher->gpu->sm_count &&
           count_bits(dispatcher->rooms[sm].source_slots[launch->seat]) <
               launch->record->occupancy.blocks_per_sm &&
           has_room(dispatcher->gpu, &dispatcher->rooms[sm], launch->needs);
}

bool dispatcher_init(struct dispatcher *dispatcher, struct chip *chip) {
    static const struct warpsim_services SERVICES = {.has_room = placed_block_fits};
    *dispatcher = (struct dispatcher){
        .gpu = chip->gpu,
        .chip = chip,
        .rooms = STORE_NEW(chip->store, struct sm_room, chip->gpu->sm_count),
        .resident = STORE_NEW(chip->store, uint8_t, chip->gpu->sm_count),
        .built_in = {.context.services = &SERVICES, .owner = dispatcher},
        .plugs = plugs_new(&chip->board, PLACE_DISPATCHER, 0, dispatcher, &SERVICES)};
    return !chip->store->exhausted;
}

static void send_block(struct dispatcher *dispatcher, struct timing_launch *launch, unsigned sm,
                       uint64_t cycle) {
    struct sm_room *room = &dispatcher->rooms[sm];
    struct block_needs needs = launch->needs;
    dispatcher->resident[sm]++;
    uint64_t warps = lowest_free_warps(room->warps, launch->source->warps_per_block);
    unsigned slot = lowest_bit(~room->slots),
             source_slot = lowest_bit(~room->source_slots[launch->seat]);
    room->tenants[slot] = (struct tenant){launch, warps, source_slot};
    room->slots |= UINT64_C(1) << slot;
    room->source_slots[launch->seat] |= UINT64_C(1) << source_slot;
    room->warps |= warps;
    room->registers += needs.registers;
    room->shared_bytes += needs.shared_bytes;
    cycle = max_u64(cycle, launch->next_block_cycle);
    launch->next_block_cycle = cycle + dispatcher->gpu->block_interval_cycles;
    chip_send_block(dispatcher->chip, sm,
                    (struct block_arrival){max_u64(cycle, room->free_cycle), launch->sent_blocks++,
                                           warps, launch, slot, source_slot});
}

static void vacate(struct sm_room *room, unsigned slot) {
    const struct tenant *tenant = &room->tenants[slot];
    struct timing_launch *launch = tenant->launch;
    struct block_needs needs = launch->needs;
    room->slots &= ~(UINT64_C(1) << slot);
    room->source_slots[launch->seat] &= ~(UINT64_C(1) << tenant->source_slot);
    room->warps &= ~tenant->warps;
    room->registers -= needs.registers;
    room->shared_bytes -= needs.shared_bytes;
    launch->finished_blocks++;
}

static bool has_blocks_left(const struct timing_launch *launch) {
    return launch->sent_blocks < launch->block_count;
}

static bool keeps_its_turn(const struct timing_launch *launch) {
    return launch->cooperative && launch->sent_blocks && has_blocks_left(launch);
}

// Of those that have reached the GPU by `cycle`.
static struct timing_launch *whose_turn(const struct dispatcher *dispatcher, uint64_t cycle) {
    struct timing_launch *first = NULL;
    for (struct timing_launch *launch = dispatcher->launches; launch; launch = launch->next) {
        if (keeps_its_turn(launch)) return launch;
        if (!first && has_blocks_left(launch) && launch->ready_cycle <= cycle) first = launch;
    }
    return first;
}

static bool is_empty(const struct dispatcher *dispatcher) {
    for (unsigned sm = 0; sm < dispatcher->gpu->sm_count; sm++)
        if (dispatcher->resident[sm]) return false;
    return true;
}

static int ask_plugs(struct dispatcher *dispatcher, struct timing_launch *launch,
                     const struct warpsim_placement *placement, uint64_t cycle) {
    plugs_set_moment(dispatcher->plugs, &launch->record->counters, cycle);
    EACH_PLUG (plug, dispatcher->plugs, place_block) {
        int sm = plug->policy->place_block(&plug->context, placement);
        if (sm == WARPSIM_NONE ? !is_empty(dispatcher) : placed_block_fits(&plug->context, sm))
            return sm;
        if (sm == WARPSIM_NONE)
            plugs_refuse(dispatcher->plugs, plug,
                         "place_block held a block back from an empty GPU");
        else if (sm != WARPSIM_DEFAULT)
            plugs_refuse(dispatcher->plugs, plug,
                         "place_block gave SM %d, which has no room for the block", sm);
    }
    return WARPSIM_DEFAULT;
}

// Returns whether the last of its blocks found room. `launch` may be NULL.
static bool place_blocks(struct dispatcher *dispatcher, struct timing_launch *launch, int freed_sm,
                         uint64_t cycle) {
    if (!(dispatcher->placed = launch)) return false;
    struct warpsim_placement placement = {
        .block = {.kernel = launch->record->kernel_name, .launch = launch->record->number},
        .sm_count = dispatcher->gpu->sm_count,
        .resident = dispatcher->resident,
        .freed_sm = freed_sm,
        .last_sm = WARPSIM_NONE};
    while (has_blocks_left(launch)) {
        placement.block.block = launch->sent_blocks;
        int sm = UNLIKELY(dispatcher->plugs) ? ask_plugs(dispatcher, launch, &placement, cycle)
                                             : WARPSIM_DEFAULT;
        if (sm == WARPSIM_DEFAULT)
            sm = POLICY_EMPTIEST_SM.place_block(&dispatcher->built_in.context, &placement);
        if (sm == WARPSIM_NONE) return false;
        send_block(dispatcher, launch, placement.last_sm = sm, cycle);
    }
    return true;
}

// A launch that is still on its way to the GPU gets the room that the others leave.
static void fill_all(struct dispatcher *dispatcher, uint64_t cycle) {
    while (place_blocks(dispatcher, whose_turn(dispatcher, cycle), WARPSIM_NONE, cycle)) continue;
    while (place_blocks(dispatcher, whose_turn(dispatcher, NEVER), WARPSIM_NONE, cycle)) continue;
}

void dispatch_add(struct dispatcher *dispatcher, struct timing_launch *launch, uint64_t cycle) {
    const struct launch_record *record = launch->record;
    launch->needs = block_needs_of(dispatcher->gpu, launch->source->warps_per_block * WARP_LANES,
                                   record->registers_per_thread, record->shared_bytes);
    struct timing_launch **link = &dispatcher->launches;
    while (*link && (*link)->priority <= launch->priority) link = &(*link)->next;
    launch->next = *link;
    *link = launch;
    fill_all(dispatcher, cycle);
}

static void refill(struct dispatcher *dispatcher, unsigned sm, uint64_t cycle) {
    if (place_blocks(dispatcher, whose_turn(dispatcher, cycle), (int)sm, cycle) ||
        place_blocks(dispatcher, whose_turn(dispatcher, NEVER), (int)sm, cycle))
        fill_all(dispatcher, cycle);
}

static void preload_room(const struct sm_room *room, const struct sm *sm) {
    preload_few_lines(room, offsetof(struct sm_room, tenants[8]));
    preload_line(room->source_slots);
    preload_line(sm->arrivals);
}

// Merges the SMs' lists, each of which is in order of cycle. A tie goes to the lower SM.
void dispatch_to_free_slots(struct dispatcher *dispatcher) {
    // For each SM with any left: the cycle of its next, then the SM, then the place in its list.
    const uint64_t per_sm = MAX_BLOCKS_PER_SM, per_cycle = per_sm * MAX_SMS;
    uint64_t keys[MAX_SMS], start = chip_window_start(dispatcher->chip);
    const struct gpu_config *gpu = dispatcher->gpu;
    uint32_t count = 0;
    uint64_t turnaround_cycles = max_u64(gpu->block_turnaround_cycles, window_cycles(gpu));
    for (uint32_t i = 0; i < gpu->sm_count; i++) {
        const struct sm *sm = chip_take_retiring_sm(dispatcher->chip, i);
        if (!sm) continue;
        preload_room(&dispatcher->rooms[i], sm);
        keys[count++] = (sm->retired[0].cycle - start) * per_cycle + i * per_sm;
    }
    while (count) {
        uint64_t least = NEVER;
        for (uint32_t i = 0; i < count; i++) least = min_u64(least, keys[i] * MAX_SMS + i);
        uint64_t *key = &keys[least % MAX_SMS];
        uint32_t number = *key % per_cycle / per_sm, next = *key % per_sm + 1;
        struct sm *sm = dispatcher->chip->sms[number];
        const struct block_retirement *retired = &sm->retired[next - 1];
        struct sm_room *room = &dispatcher->rooms[number];
        vacate(room, retired->slot);
        dispatcher->resident[number]--;
        room->free_cycle = retired->cycle + turnaround_cycles + retired->drain_cycles;
        refill(dispatcher, number, retired->cycle + turnaround_cycles);
        if (next < sm->retired_count) {
            *key = (retired[1].cycle - start) * per_cycle + number * per_sm + next;
        } else {
            sm->retired_count = 0;
            *key = keys[--count];
        }
    }
}
