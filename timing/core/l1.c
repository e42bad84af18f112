// The back of the load/store unit: serves the queue from L1 or the constant cache, and takes L2's
// replies. A request that is refused holds up all behind it.
#include "timing/core/load_store.h"
#include "timing/core/watch.h"
#include "timing/memory/cache_plugs.h"

// Sends a copy of `cause` for these sectors of a line, and gives the copy.
ALWAYS_INLINE struct packet *sm_send(struct sm *sm, struct ledger_entry *entry,
                                     const struct packet *cause, uint64_t address, uint8_t sectors,
                                     bool has_data, uint64_t cycle) {
    unsigned payload_sectors = has_data ? count_bits(sectors) : 0;
    uint32_t home = slice_of(&sm->map, address), slice = slice_near(&sm->map, home, sm->number);
    entry->open_requests++;
    entry->counters.request_flits += sm->port.sent_flits[payload_sectors];
    struct packet *sent = port_send(&sm->port, cause, payload_sectors, cycle);
    sent->address = address;
    sent->sent_cycle = cycle;
    sent->slice = slice;
    sent->sectors = sectors;
    if (slice != home) sent->is_far = true;
    if (UNLIKELY(sm->is_watched)) watch_packet(sm, entry, slice, sectors);
    return sent;
}

ALWAYS_INLINE void send_fetch(struct sm *sm, struct ledger_entry *entry, const struct packet *cause,
                              uint64_t address, struct cache_result miss, uint64_t cycle) {
    struct packet *sent = sm_send(sm, entry, cause, address, miss.fetch, false, cycle);
    sent->route = ROUTE_TO_CACHE;
    sent->tag = miss.line;
}

void sm_send_fetch(struct sm *sm, const struct packet *cause, const struct cache_result *miss,
                   uint64_t cycle) {
    send_fetch(sm, sm_entry_of(sm, cause), cause, cause->address, *miss, cycle);
}

static void resume_if_fence_is_clear(struct sm *sm, struct sm_warp *warp, uint64_t cycle) {
    if (!warp->loads && !warp->stores && sm_warp_waits_for(warp, STALL_fence))
        issue_resume(sm, warp, max_u64(warp->not_before, deadline_of(cycle, STALL_fence)), cycle);
}

static void finish_load(struct sm *sm, struct load_in_flight *load, uint64_t cycle) {
    struct sm_warp *warp = &sm->warps[load->warp];
    for (unsigned i = 0; i < load->op->write_count; i++)
        warp->registers[load->op->writes[i]] = deadline_of(load->ready_cycle, load->stall);
    if (UNLIKELY(sm->is_watched)) watch_load(sm, warp, load);
    if (UNLIKELY(load->batch)) copies_land(sm, warp, load, cycle);
    load->next_free = sm->free_load;
    sm->free_load = load - sm->loads;
    uint32_t left = --warp->loads;
    if (sm_warp_waits_for(warp, STALL_OPEN_LOAD)) {
        issue_resume(sm, warp, warp->not_before, cycle);
        if (UNLIKELY(sm->owing & warp->bit & ~sm->view.parked)) stalls_settle_debt(sm, warp);
    } else if (sm->live & warp->bit) {
        resume_if_fence_is_clear(sm, warp, cycle);
    } else if (!left) {
        sm_warp_done(sm, warp, cycle);
    }
}

// One request of a load is over, and its data is usable at `ready_cycle`.
ALWAYS_INLINE void give_to_load(struct sm *sm, unsigned number, uint64_t ready_cycle,
                                enum stall level, uint64_t cycle) {
    struct load_in_flight *load = &sm->loads[number];
    load->ready_cycle = max_u64(load->ready_cycle, ready_cycle + load->further_cycles);
    if (level != STALL_l1_data) load->stall = max_u64(load->stall, level);
    if (--load->requests == 0) finish_load(sm, load, cycle);
}

static enum stall level_of(const struct packet *reply) {
    return reply->from_dram ? STALL_dram_data : STALL_l2_data;
}

// Likewise for any request.
ALWAYS_INLINE void complete(struct sm *sm, const struct packet *packet, uint64_t ready_cycle,
                            uint64_t cycle) {
    struct sm_warp *warp = &sm->warps[packet->warp];
    if (packet->route == ROUTE_TO_LOAD)
        give_to_load(sm, packet->tag, ready_cycle, level_of(packet), cycle);
    else if (--warp->stores == 0)
        resume_if_fence_is_clear(sm, warp, cycle);
}

// A request reaches the cache in the cycle after its issue, and latencies count from the issue.
static uint32_t latency_left_cycles(const struct sm *sm, bool is_constant) {
    return (is_constant ? sm->gpu->constant_latency_cycles : sm->gpu->l1_latency_cycles) - 1;
}

static void send_write_back(struct sm *sm, const struct queued_access *cause, uint64_t address,
                            uint8_t sectors, uint64_t cycle) {
    struct packet *sent = sm_send(sm, cause->entry, &cause->packet, address, sectors, true, cycle);
    sent->words = words_of_sectors(sectors);
    sent->kind = PACKET_WRITE;
    sent->client = CLIENT_write_back;
    sent->route = ROUTE_NOWHERE;
}

// The earlier store's reply then stands for both.
static bool merge_write(struct sm *sm, const struct packet *store,
                        const struct line_request *request, uint64_t cycle) {
    const struct packet_queue *waiting = &sm->port.outgoing;
    uint32_t count = min_u64(queue_length(waiting), sm->gpu->l1_write_merge_entries);
    for (uint32_t i = 1; i <= count && queue_at(waiting, waiting->end - i)->cycle >= cycle; i++) {
        struct packet *earlier = queue_at(waiting, waiting->end - i);
        if (earlier->address != request->address) continue;
        if (earlier->kind != PACKET_WRITE || earlier->warp != store->warp ||
            earlier->route != store->route || request->sectors & ~earlier->sectors)
            return false;
        earlier->words |= request->words;
        return true;
    }
    return false;
}

ALWAYS_INLINE void send_request(struct sm *sm, const struct queued_access *queued,
                                const struct line_request *request, uint64_t cycle) {
    sm_send(sm, queued->entry, &queued->packet, request->address, request->sectors,
            queued->packet.kind != PACKET_READ, cycle)
        ->words = request->words;
}

ALWAYS_INLINE struct cache_access access_of(const struct sm *sm, const struct queued_access *queued,
                                            const struct line_request *request) {
    return (struct cache_access){request->address, request->sectors, port_has_credit(&sm->port),
                                 queued->outcomes};
}

ALWAYS_INLINE bool check_credit(struct sm *sm) {
    if (UNLIKELY(!port_has_credit(&sm->port))) sm->awaits_credit = true;
    return port_has_credit(&sm->port);
}

// The ways to serve a request. They return false if it must wait.
typedef bool serve_function(struct sm *sm, const struct queued_access *queued,
                            const struct line_request *request, uint64_t cycle);

ALWAYS_INLINE bool read_cache(struct sm *sm, const struct queued_access *queued,
                              const struct line_request *request, bool is_constant,
                              uint64_t cycle) {
    struct cache *cache = is_constant ? &sm->constant_cache : &sm->l1;
    struct cache_result result = {0};
    if (!is_constant || cache_is_on(cache))
        result = cache_read(cache, access_of(sm, queued, request), queued->packet.tag, false);
    if (result.refused) {
        sm->awaits_credit = result.lacks_room;
        return false;
    }
    if (!result.waits) {
        uint64_t data_cycle = is_constant ? cycle : max_u64(sm->data_free, cycle);
        give_to_load(sm, queued->packet.tag, data_cycle + latency_left_cycles(sm, is_constant),
                     STALL_l1_data, cycle);
    }
    if (UNLIKELY(result.evicted_sectors))
        send_write_back(sm, queued, result.evicted_address, result.evicted_sectors, cycle);
    if (result.fetch)
        send_fetch(sm, queued->entry, &queued->packet, request->address, result, cycle);
    return true;
}

ALWAYS_INLINE bool read_l1(struct sm *sm, const struct queued_access *queued,
                           const struct line_request *request, uint64_t cycle) {
    return read_cache(sm, queued, request, false, cycle);
}

static bool read_constant(struct sm *sm, const struct queued_access *queued,
                          const struct line_request *request, uint64_t cycle) {
    return read_cache(sm, queued, request, true, cycle);
}

ALWAYS_INLINE bool write_l1(struct sm *sm, const struct queued_access *queued,
                            const struct line_request *request, uint64_t cycle) {
    const struct gpu_config *gpu = sm->gpu;
    bool stays = queued->packet.client == CLIENT_local_write && gpu->l1_local_write_back;
    bool evicts = !stays && gpu->l1_write_policy == WRITE_EVICT;
    if (!stays && !check_credit(sm)) return false;
    struct cache_result result =
        cache_write(&sm->l1, access_of(sm, queued, request), request->words,
                    stays || (gpu->l1_write_allocate && !evicts), stays);
    if (result.refused) return false;
    if (evicts) cache_invalidate(&sm->l1, request->address);
    if (UNLIKELY(result.evicted_sectors))
        send_write_back(sm, queued, result.evicted_address, result.evicted_sectors, cycle);
    if (stays || (gpu->l1_write_merge_entries && merge_write(sm, &queued->packet, request, cycle)))
        complete(sm, &queued->packet, cycle, cycle);
    else
        send_request(sm, queued, request, cycle);
    return true;
}

static bool bypass_l1(struct sm *sm, const struct queued_access *queued,
                      const struct line_request *request, uint64_t cycle) {
    if (!check_credit(sm)) return false;
    send_request(sm, queued, request, cycle);
    return true;
}

static void prefetch_for_plugs(struct sm *sm, const struct queued_access *queued,
                               enum warpsim_outcome outcome, uint64_t cycle) {
    uint64_t addresses[MAX_POLICIES * WARPSIM_MOST_PREFETCHES];
    for (unsigned i = 0, count = cache_plugs_prefetches(&sm->l1, outcome, addresses); i < count;
         i++) {
        struct cache_result result =
            cache_plugs_prefetch(&sm->l1, addresses[i], addresses[i], port_has_credit(&sm->port));
        if (result.evicted_sectors)
            send_write_back(sm, queued, result.evicted_address, result.evicted_sectors, cycle);
        if (result.fetch)
            send_fetch(sm, queued->entry, &queued->packet, addresses[i], result, cycle);
        queued->entry->counters.l1_prefetch_sectors += count_bits(result.fetch);
    }
}

static bool serve_with_plugs(struct sm *sm, const struct queued_access *queued,
                             const struct line_request *request, uint64_t cycle) {
    bool is_read = queued->packet.kind == PACKET_READ;
    plugs_set_moment(sm->plugs, &queued->entry->counters, cycle);
    cache_plugs_begin(&sm->l1, &queued->packet, request->address, request->address,
                      request->sectors);
    bool bypasses = is_read && cache_plugs_bypass(&sm->l1);
    if (!(bypasses  ? bypass_l1(sm, queued, request, cycle)
          : is_read ? read_l1(sm, queued, request, cycle)
                    : write_l1(sm, queued, request, cycle)))
        return false;
    if (bypasses) cache_count(&sm->l1, access_of(sm, queued, request), 0, 0, false);
    enum warpsim_outcome outcome = cache_plugs_end(&sm->l1);
    if (is_read) prefetch_for_plugs(sm, queued, outcome, cycle);
    return true;
}

static void note_refusal(struct sm *sm, const struct queued_access *queued, uint64_t cycle) {
    sm->port.starved = !port_has_credit(&sm->port);
    if (sm->refused_cycle != NEVER) return;
    sm->refused_cycle = cycle;
    queued->outcomes[OUTCOME_refusal] += !queued->bypasses_l1;
}

static void end_refusal(struct sm *sm, uint64_t cycle) {
    sm->first_access->entry->counters.l1_blocked_cycles += cycle - sm->refused_cycle;
    sm->refused_cycle = NEVER;
    sm->port.starved = sm->awaits_credit = false;
}

// Returns whether the access is over, and has left the queue.
ALWAYS_INLINE bool end_round(struct sm *sm, struct queued_access *queued) {
    if (UNLIKELY(--queued->rounds_left)) {
        for (unsigned i = 0; i < queued->count; i++)
            queued->requests[i].address += LOCAL_WORD_STRIDE_BYTES;
        queued->taken = 0;
        return false;
    }
    queued->entry->open_requests--;
    sm->queued_accesses--;
    sm->recent_requests += queued->count;
    sm->first_access = queued->next;
    queued->next = sm->spare_accesses;
    sm->spare_accesses = queued;
    return true;
}

// One pass serves up to `lines` of an access, where a word's place in its line is its bank. Gives
// the sectors that it moved.
ALWAYS_INLINE unsigned take_pass(struct sm *sm, struct queued_access *queued, serve_function *serve,
                                 uint32_t lines, uint64_t cycle) {
    uint32_t banks = 0, sectors = 0;
    do {
        const struct line_request *request = &queued->requests[queued->taken];
        if (UNLIKELY(!serve(sm, queued, request, cycle))) {
            note_refusal(sm, queued, cycle);
            break;
        }
        if (UNLIKELY(sm->refused_cycle != NEVER)) end_refusal(sm, cycle);
        banks |= request->words;
        sectors |= request->sectors;
        if (++queued->taken == queued->count && end_round(sm, queued)) break;
    } while (--lines && !(queued->requests[queued->taken].words & banks));
    return sectors;
}

// Returns when there is more to do. After a refusal it sleeps until a reply or a credit comes.
ALWAYS_INLINE uint64_t serve_queue(struct sm *sm, uint64_t cycle) {
    struct queued_access *queued = sm->first_access;
    if (!queued) return NEVER;
    if (sm->tags_free > cycle) return sm->tags_free;
    if (sm->awaits_credit && !port_has_credit(&sm->port)) return NEVER;
    const struct gpu_config *gpu = sm->gpu;
    bool is_constant = queued->packet.client == CLIENT_constant_read;
    bool is_read = queued->packet.kind == PACKET_READ;
    unsigned sectors =
        UNLIKELY(queued->bypasses_l1)
            ? take_pass(sm, queued, bypass_l1, is_read ? gpu->l1_lines_per_cycle : 1, cycle)
        : UNLIKELY(sm->l1.plugs) && !is_constant
            ? take_pass(sm, queued, serve_with_plugs, is_read ? gpu->l1_lines_per_cycle : 1, cycle)
        : !is_read    ? take_pass(sm, queued, write_l1, 1, cycle)
        : is_constant ? take_pass(sm, queued, read_constant, 1, cycle)
                      : take_pass(sm, queued, read_l1, gpu->l1_lines_per_cycle, cycle);
    if (!sectors) return NEVER;
    sm->tags_free = cycle + 1;
    if (!is_constant) {
        uint32_t count = count_bits(sectors), per_cycle = gpu->l1_sectors_per_cycle;
        uint32_t passes = LIKELY(count <= per_cycle) ? 1 : divide_up(count, per_cycle);
        if (gpu->access_interval_cycles > 1 && !queued->has_begun && queued != sm->first_access)
            passes = max_u64(passes, gpu->access_interval_cycles);
        reserve_data_path(sm, passes, cycle);
        queued->entry->counters.l1_passes += passes;
        sm->tags_free = max_u64(cycle + passes, when_data_path_has_room(sm));
    }
    if (!queued->has_begun && sm->first_access == queued && queued->next)
        preload_access(queued->next, queued->count);
    queued->has_begun = true;
    return sm->first_access ? sm->tags_free : NEVER;
}

ALWAYS_INLINE void receive(struct sm *sm, const struct packet *reply, uint64_t cycle) {
    struct ledger_entry *entry = sm_entry_of(sm, reply);
    entry->open_requests--;
    entry->last_cycle = cycle;
    entry->counters.memory_requests++;
    entry->counters.memory_request_cycles += (uint32_t)cycle - reply->sent_cycle;
    bool is_constant = reply->client == CLIENT_constant_read;
    uint64_t ready_cycle = cycle + latency_left_cycles(sm, is_constant);
    if (reply->route != ROUTE_TO_CACHE) {
        if (reply->route != ROUTE_NOWHERE) complete(sm, reply, ready_cycle, cycle);
    } else if (UNLIKELY(reply->client == CLIENT_instruction_read)) {
        fetch_receive(sm, reply, cycle);
    } else {
        struct cache *cache = is_constant ? &sm->constant_cache : &sm->l1;
        for (uint32_t waiters = cache_fill(cache, reply->tag, reply->sectors); waiters;)
            give_to_load(sm, cache_release_waiter(cache, &waiters), ready_cycle, level_of(reply),
                         cycle);
    }
}

uint64_t l1_advance(struct sm *sm, uint64_t cycle) {
    for (; sm->port.next_arrival <= cycle; port_take(&sm->port))
        receive(sm, port_first(&sm->port), cycle);
    uint64_t next = serve_queue(sm, cycle);
    if (sm->memory_unit.free == NEVER && queue_has_room(sm)) issue_reopen_queue(sm, cycle);
    return min_u64(next, sm->port.next_arrival);
}

void l1_preload(struct sm *sm, uint64_t cycles) {
    const struct packet_queue *replies = &sm->port.incoming;
    size_t requests = min_u64(sm->recent_requests + sm->queued_accesses, 4 * cycles);
    sm->recent_requests = 0;
    queue_preload(replies, replies->head, min_u64(queue_length(replies), cycles));
    if (sm->loads)
        preload_range(sm->loads, min_u64(sm->loads_touched + 1, 128) * sizeof *sm->loads);
    queue_preload(&sm->port.outgoing, sm->port.outgoing.head,
                  queue_length(&sm->port.outgoing) + min_u64(requests, cycles));
    if (sm->spare_accesses) preload_access(sm->spare_accesses, 2);
    if (sm->first_access) preload_access(sm->first_access, WARP_LANES);
    if (cache_preload_accesses(&sm->l1, requests + queue_length(replies))) return;
    for (uint32_t at = replies->head; at != replies->end; at++) {
        const struct packet *reply = queue_at(replies, at);
        if (reply->route == ROUTE_TO_CACHE && reply->client == CLIENT_global_read)
            cache_preload_fill(&sm->l1, reply->tag);
    }
}

void l1_abandon(struct sm *sm, uint64_t end) {
    if (sm->refused_cycle != NEVER) end_refusal(sm, end);
}
