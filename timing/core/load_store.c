// The front of the load/store unit. Shared memory is a pipeline. Other accesses are split into
// lines, and join the queue that l1.c serves.
#include "timing/core/load_store.h"

#include "timing/core/watch.h"

enum { FIRST_LOADS = 32 };

// Gives the cycle of the first pass.
static uint64_t reserve_shared(struct sm *sm, uint32_t passes, uint64_t cycle) {
    uint64_t start = reserve_data_path(sm, passes, cycle);
    sm->shared_unit.free = when_data_path_has_room(sm);
    return start;
}

NEVER_INLINE void note_shared_cost(const struct sm *sm, struct sm_warp *warp,
                                   const struct machine_op *op,
                                   const struct memory_access *access) {
    struct shared_cost cost = shared_cost_of(access, sm->gpu->shared_banks);
    warp->shared_passes[op->index % STEP_SHARED_OPS] = cost.passes;
    struct counters *counters = &warp->entry->counters;
    counters->shared_atomics += access->kind == ACCESS_ATOMIC;
    counters->shared_passes += cost.passes;
    counters->shared_conflict_cycles += cost.conflict_passes;
    if (sm->is_watched && cost.conflict_passes)
        watch_conflict(sm, warp, op, access, cost.conflict_passes);
}

void load_store_note_shared(struct warp_step *step, const struct machine_op *op,
                            const struct memory_access *access) {
    const struct sm *sm = step->sm;
    struct sm_warp *warp = step->warp;
    warp->entry->counters.shared_accesses++;
    if (access->bytes <= 4 && shared_is_in_one_row(access, sm->gpu->shared_banks)) {
        warp->shared_passes[op->index % STEP_SHARED_OPS] = 1;
        warp->entry->counters.shared_passes++;
    } else {
        note_shared_cost(sm, warp, op, access);
    }
}

// Gives the cycle at which the op's shared access, if it makes one, is over.
static uint64_t issue_shared(struct sm *sm, struct sm_warp *warp, const struct machine_op *op,
                             uint64_t addressed, uint64_t cycle) {
    uint32_t passes = warp->shared_passes[op->index % STEP_SHARED_OPS];
    if (!passes) return cycle + 1;
    warp->shared_passes[op->index % STEP_SHARED_OPS] = 0;
    uint64_t start = reserve_shared(sm, max_u64(passes, sm->gpu->access_interval_cycles), cycle);
    uint32_t pass_cycles = sm->gpu->shared_pass_cycles;
    uint64_t last_pass =
        max_u64(start + passes - 1, addressed + (uint64_t)(passes - 1) * pass_cycles);
    if (pass_cycles > 1)
        warp->scheduler->address_free =
            max_u64(warp->scheduler->address_free, addressed + (uint64_t)passes * pass_cycles);
    struct sm_block *block = &sm->blocks[warp->slot];
    block->shared_done_cycle = max_u64(block->shared_done_cycle, last_pass);
    return last_pass + sm->gpu->shared_latency_cycles;
}

static enum cache_client client_of(const struct memory_access *access) {
    if (access->space == SPACE_CONSTANT) return CLIENT_constant_read;
    if (access->kind == ACCESS_STORE)
        return access->space == SPACE_LOCAL ? CLIENT_local_write : CLIENT_global_write;
    return access->space == SPACE_LOCAL ? CLIENT_local_read : CLIENT_global_read;
}

// NULL when out of memory.
static struct queued_access *add_to_queue(struct sm *sm) {
    struct queued_access *queued = sm->spare_accesses;
    if (LIKELY(queued))
        sm->spare_accesses = queued->next;
    else if (!(queued = STORE_NEW(sm->store, struct queued_access, 1)))
        return NULL;
    if (sm->spare_accesses) preload_access(sm->spare_accesses, 1);
    queued->next = NULL;
    *(sm->first_access ? &sm->last_access->next : &sm->first_access) = queued;
    sm->queued_accesses++;
    return sm->last_access = queued;
}

static enum queued_kind queued_kind_of(const struct memory_access *access) {
    static const uint8_t OF_GLOBAL[] = {[ACCESS_LOAD] = QUEUED_global_load,
                                        [ACCESS_STORE] = QUEUED_global_store,
                                        [ACCESS_ATOMIC] = QUEUED_global_atomic};
    static const uint8_t OF_OTHER[] = {[SPACE_LOCAL] = QUEUED_local,
                                       [SPACE_CONSTANT] = QUEUED_constant,
                                       [SPACE_TEXTURE] = QUEUED_texture};
    return access->space == SPACE_GLOBAL ? OF_GLOBAL[access->kind] : OF_OTHER[access->space];
}

static void count_sectors(const struct sm *sm, const struct sm_warp *warp,
                          const struct machine_op *op, const struct memory_access *access,
                          const struct queued_access *queued) {
    struct counters *counters = &warp->entry->counters;
    uint64_t sectors = 0;
    for (unsigned i = 0; i < queued->count; i++) sectors += count_bits(queued->requests[i].sectors);
    counters->l1_sectors += sectors * access->local_words;
    if (access->space != SPACE_GLOBAL) return;
    uint64_t needed = min_u64(
        divide_up((uint64_t)count_bits(access->lanes) * access->bytes, SECTOR_BYTES), sectors);
    counters->global_sectors += sectors;
    counters->global_needed_sectors += needed;
    if (UNLIKELY(sm->is_watched)) watch_access(sm, warp, op, access, queued, sectors, needed);
}

// `load` is 0 where nothing waits for data. Gives the number of requests.
static unsigned enqueue(struct sm *sm, const struct sm_warp *warp, const struct machine_op *op,
                        const struct memory_access *access, unsigned load) {
    struct queued_access *queued = add_to_queue(sm);
    if (!queued) return 1;
    queued->entry = warp->entry;
    queued->packet = (struct packet){
        .tag = load,
        .kind = access->kind == ACCESS_LOAD    ? PACKET_READ
                : access->kind == ACCESS_STORE ? PACKET_WRITE
                                               : PACKET_ATOMIC,
        .route = load ? ROUTE_TO_LOAD : ROUTE_TO_WARP,
        .client = client_of(access),
    };
    sm_mark_packet(sm, warp, op, &queued->packet);
    queued->outcomes = warp->entry->counters.l1[queued->packet.client];
    queued->taken = 0;
    queued->count =
        access->space == SPACE_CONSTANT
            ? split_by_address(access, sm->gpu->constant_cache.line_bytes, queued->requests)
            : coalesce(access, sm->gpu->l2.line_bytes, queued->requests);
    queued->rounds_left = access->local_words;
    queued->has_begun = false;
    queued->bypasses_l1 =
        access->space != SPACE_CONSTANT &&
        (access->bypass_l1 || access->kind == ACCESS_ATOMIC || !cache_is_on(&sm->l1) ||
         (sm->gpu->l1_skip_global && access->space == SPACE_GLOBAL));
    if (access->space != SPACE_CONSTANT) count_sectors(sm, warp, op, access, queued);
    warp->entry->open_requests++;
    return queued->count * access->local_words;
}

static uint32_t least_latency_cycles(const struct sm *sm, const struct memory_access *access) {
    return access->space == SPACE_CONSTANT ? sm->gpu->constant_latency_cycles
                                           : sm->gpu->l1_latency_cycles;
}

static void extend_to_texture_fetch(struct sm *sm, const struct sm_warp *warp, unsigned load) {
    struct load_in_flight *fetch = &sm->loads[load];
    uint32_t l1_cycles = sm->gpu->l1_latency_cycles;
    fetch->further_cycles = max_u64(sm->gpu->texture_latency_cycles, l1_cycles) - l1_cycles;
    for (uint32_t i = 0; i < sm->step.more_texel_count; i++)
        fetch->requests += enqueue(sm, warp, fetch->op, &sm->step.more_texels[i], load);
}

// Gives its number, or 0 when out of memory.
static unsigned take_load(struct sm *sm) {
    unsigned load = sm->free_load;
    if (LIKELY(load)) {
        sm->free_load = sm->loads[load].next_free;
        return load;
    }
    if (sm->loads_touched + 1 >= sm->load_capacity) {
        uint32_t capacity = max_u64(FIRST_LOADS, 2 * (size_t)sm->load_capacity);
        struct load_in_flight *loads =
            STORE_GROW(sm->store, sm->loads, sm->load_capacity, capacity);
        if (!loads) return 0;
        sm->loads = loads;
        sm->load_capacity = capacity;
    }
    return ++sm->loads_touched;
}

// Gives the cycle at which the scheduler's address unit gets to the op.
static uint64_t take_address_unit(const struct sm *sm, struct scheduler *scheduler,
                                  uint64_t cycle) {
    uint64_t start = max_u64(scheduler->address_free, cycle);
    scheduler->address_free = start + sm->gpu->address_interval_cycles;
    return start;
}

deadline load_store_issue(struct sm *sm, struct sm_warp *warp, const struct machine_op *op,
                          uint64_t cycle) {
    uint64_t addressed = take_address_unit(sm, warp->scheduler, cycle);
    if (op->op_class == OP_SHUFFLE)
        return deadline_of(max_u64(reserve_shared(sm, op->interval_cycles, cycle), addressed) +
                               op->latency_cycles,
                           STALL_shared_data);
    const struct memory_access *access = &sm->step.memory;
    uint64_t ready_cycle = issue_shared(sm, warp, op, addressed, cycle);
    enum step_request request = sm_take_request(sm);
    if (UNLIKELY(request == REQUEST_COPY_NOTICE)) copies_end_batch(sm, warp, request);
    if (op->unit == UNIT_SHARED) return deadline_of(ready_cycle, STALL_shared_data);
    // A generic access that went to shared memory holds up the next, as a shared one would.
    sm->memory_unit.free =
        ready_cycle > cycle + 1 ? max_u64(sm->shared_unit.free, cycle + 1) : cycle + 1;
    if (!access->lanes) return deadline_of(ready_cycle, STALL_shared_data);

    warp->entry->counters.queued_accesses[queued_kind_of(access)]++;
    if (op->write_count || access->kind == ACCESS_LOAD) {
        unsigned load = take_load(sm);
        if (!load) return deadline_of(ready_cycle, STALL_l1_data);
        sm->loads[load] = (struct load_in_flight){
            .op = op,
            .ready_cycle = max_u64(ready_cycle, addressed + least_latency_cycles(sm, access)),
            .batch = request == REQUEST_COPY ? copies_add(sm, warp) : NULL,
            .requests = enqueue(sm, warp, op, access, load),
            .further_cycles = access->kind == ACCESS_ATOMIC ? sm->gpu->atomic_latency_cycles : 0,
            .warp = warp - sm->warps,
            .stall = access->space == SPACE_CONSTANT ? STALL_constant_data : STALL_l1_data,
        };
        if (access->space == SPACE_TEXTURE) extend_to_texture_fetch(sm, warp, load);
        warp->loads++;
    } else {
        warp->stores += enqueue(sm, warp, op, access, 0);
        sm->blocks[warp->slot].drained_cycle = cycle + sm->gpu->store_drain_cycles;
    }
    if (!queue_has_room(sm)) sm->memory_unit.free = NEVER;
    sm->arrival_wake = min_u64(sm->arrival_wake, max_u64(sm->tags_free, cycle + 1));
    return deadline_of(UNKNOWN_CYCLE, STALL_OPEN_LOAD);
}
