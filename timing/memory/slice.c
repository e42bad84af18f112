#include "timing/memory/slice.h"

#include "timing/memory/cache_access.h"
#include "timing/memory/cache_plugs.h"

// The slices of a channel take turns in its addresses. Gives the packet's copy.
static struct packet *send_to_dram(struct moment at, const struct packet *packet,
                                   uint64_t slice_address, uint8_t sectors, bool is_write) {
    struct partition *partition = at.partition;
    uint32_t shift = partition->map.interleave_shift;
    uint64_t chunk =
        (slice_address >> shift) * partition->slice_count + (at.slice - partition->slices);
    return dram_enqueue(&partition->dram, packet,
                        chunk << shift | (slice_address & low_bits(shift)), count_bits(sectors),
                        is_write, at.cycle);
}

static struct slice *partner_of(const struct partition *partition, const struct slice *slice) {
    return &partition->partner->slices[slice - partition->slices];
}

// Only data holds the link. Gives the copy that will travel.
static struct packet *send_to_partner(struct moment at, struct packet_queue *queue,
                                      const struct packet *packet, unsigned sectors) {
    struct partition *partition = at.partition;
    uint64_t *free_tick = &at.slice->link_free_tick;
    *free_tick = max_u64(*free_tick, at.cycle * TICKS_PER_CYCLE) +
                 sectors * SECTOR_BYTES * partition->l2_period_ticks /
                     partition->gpu->l2_link_bytes_per_cycle;
    uint64_t arrival = cycle_of_tick(*free_tick) + partition->gpu->l2_link_cycles / 2;
    partition->partner->wake = min_u64(partition->partner->wake, arrival);
    return queue_push(queue, packet, arrival);
}

// SMs run the same code at about the same time, so one of a group fetches each line for the rest.
ALWAYS_INLINE bool is_fetched_by_neighbour(const struct partition *partition,
                                           const struct packet *packet) {
    return UNLIKELY(packet->client == CLIENT_instruction_read ||
                    packet->client == CLIENT_constant_read) &&
           !packet->crossed && packet->sm % partition->gpu->fetch_sharing_sms;
}

// Gives the copy that will travel.
ALWAYS_INLINE struct packet *reply(struct moment at, const struct packet *request) {
    // A write, or an atomic whose result nobody wants, is only acknowledged.
    bool has_data = request->kind == PACKET_READ || request->route == ROUTE_TO_LOAD;
    unsigned sectors = has_data && !is_fetched_by_neighbour(at.partition, request)
                           ? count_bits(request->sectors)
                           : 0;
    if (request->crossed) {
        struct packet *sent = send_to_partner(at, &partner_of(at.partition, at.slice)->link_replies,
                                              request, sectors);
        sent->crossed = false;
        return sent;
    }
    counters_of(at.partition, request)->reply_flits += at.slice->port.sent_flits[sectors];
    return port_send(&at.slice->port, request, sectors, at.cycle);
}

ALWAYS_INLINE struct cache_result read_or_hold(struct cache *cache, struct cache_access access,
                                               const struct packet *packet, bool dirties) {
    struct cache_result result = cache_read(cache, access, 0, dirties);
    if (result.waits) cache->held_packets[result.waiter] = *packet;
    return result;
}

static void fill(struct moment at, const struct packet *data, bool from_dram) {
    struct cache *cache = &at.slice->cache;
    for (uint32_t waiters = cache_fill(cache, data->tag, data->sectors); waiters;
         cache_release_waiter(cache, &waiters))
        reply(at, &cache->held_packets[waiters])->from_dram = from_dram;
}

// The caches for instructions and constants may have shorter lines than L2's.
ALWAYS_INLINE struct cache_access access_of(struct partition *partition,
                                            const struct packet *packet) {
    uint64_t within = packet->address & (partition->gpu->l2.line_bytes - 1);
    return (struct cache_access){address_in_slice(&partition->map, packet->address - within),
                                 packet->sectors << within / SECTOR_BYTES,
                                 dram_has_room(&partition->dram),
                                 counters_of(partition, packet)->l2[packet->client]};
}

static bool pass_to_dram(struct moment at, const struct packet *packet) {
    struct cache_access access = access_of(at.partition, packet);
    if (!access.can_send) return false;
    if (packet->kind != PACKET_WRITE)
        send_to_dram(at, packet, access.address, access.sectors, false);
    if (packet->kind != PACKET_READ) send_to_dram(at, packet, access.address, access.sectors, true);
    if (packet->kind == PACKET_WRITE) reply(at, packet);
    return true;
}

static struct packet *cross(struct moment at, const struct packet *packet, uint8_t sectors) {
    counters_of(at.partition, packet)->l2_far_sectors += count_bits(sectors);
    struct packet *sent =
        send_to_partner(at, &partner_of(at.partition, at.slice)->link_requests, packet,
                        packet->kind == PACKET_READ ? 0 : count_bits(sectors));
    sent->crossed = true;
    return sent;
}

// What crosses is counted by the partner, so a miss always means DRAM.
static bool read_copy(struct moment at, const struct packet *packet, struct cache_access access) {
    uint64_t *counts = access.counts, here[OUTCOME_COUNT] = {0};
    access.counts = here;
    struct cache_result result = read_or_hold(&at.slice->cache, access, packet, false);
    if (result.refused) return false;
    counts[OUTCOME_hit] += here[OUTCOME_hit];
    counts[OUTCOME_pending_hit] += here[OUTCOME_pending_hit];
    if (result.fetch) {
        struct packet *fetch = cross(at, packet, result.fetch);
        fetch->address &= -(uint64_t)at.partition->gpu->l2.line_bytes;
        fetch->sectors = result.fetch;
        fetch->tag = result.line;
    }
    if (result.evicted_sectors)
        send_to_dram(at, packet, result.evicted_address, result.evicted_sectors, true);
    if (!result.waits) reply(at, packet);
    return true;
}

static bool accept_far(struct moment at, const struct packet *packet) {
    struct slice *slice = at.slice;
    struct cache_access access = access_of(at.partition, packet);
    access.address |= COPY_ADDRESS_BIT;
    if (packet->kind == PACKET_READ) return read_copy(at, packet, access);
    if (slice->open_far_writes == slice->cache.config.mshr_entries) return false;
    slice->open_far_writes++;
    access.counts = (uint64_t[OUTCOME_COUNT]){0};
    if (packet->kind == PACKET_WRITE)
        cache_write(&slice->cache, access, packet->words, false, false);
    else
        cache_invalidate(&slice->cache, access.address);
    cross(at, packet, access.sectors);
    return true;
}

static bool accept_perfectly(struct moment at, const struct packet *packet) {
    struct cache_access access = access_of(at.partition, packet);
    access.counts[OUTCOME_hit] += at.slice->cache.config.sectored ? count_bits(access.sectors) : 1;
    reply(at, packet);
    return true;
}

static void drop_copy(const struct partition *partition, const struct slice *slice,
                      uint64_t slice_address) {
    if (partition->map.has_sides)
        cache_invalidate(&partner_of(partition, slice)->cache, slice_address | COPY_ADDRESS_BIT);
}

ALWAYS_INLINE void fetch_from_dram(struct moment at, const struct packet *cause, uint64_t address,
                                   struct cache_result miss) {
    if (!miss.fetch) return;
    struct packet *fetch = send_to_dram(at, cause, address, miss.fetch, false);
    fetch->tag = miss.line;
    fetch->sectors = miss.fetch;
}

// For an address of the slice's own. `kind` is the packet's.
ALWAYS_INLINE bool accept_own(struct moment at, const struct packet *packet,
                              enum packet_kind kind) {
    struct cache *cache = &at.slice->cache;
    struct cache_access access = access_of(at.partition, packet);
    bool dirties = kind != PACKET_READ;
    uint32_t dirty_ways = at.partition->dirty_ways;
    if (dirties && dirty_ways && !access.can_send) return false;
    struct cache_result result = kind == PACKET_WRITE
                                     ? cache_write(cache, access, packet->words, true, true)
                                     : read_or_hold(cache, access, packet, dirties);
    if (result.refused) return false;
    fetch_from_dram(at, packet, access.address, result);
    if (!result.waits) reply(at, packet);
    if (dirties && !packet->crossed) drop_copy(at.partition, at.slice, access.address);
    if (dirties && dirty_ways && !result.evicted_sectors &&
        cache->sets[result.set].dirty_lines > dirty_ways)
        result = cache_clean_excess(cache, result.set, dirty_ways);
    if (result.evicted_sectors)
        send_to_dram(at, packet, result.evicted_address, result.evicted_sectors, true);
    return true;
}

static bool accept_atomic(struct moment at, const struct packet *packet) {
    return accept_own(at, packet, PACKET_ATOMIC);
}

ALWAYS_INLINE bool accept_plainly(struct moment at, const struct packet *packet) {
    if (UNLIKELY(at.partition->gpu->perfect_memory)) return accept_perfectly(at, packet);
    if (UNLIKELY(!cache_is_on(&at.slice->cache))) return pass_to_dram(at, packet);
    if (packet->is_far && !packet->crossed) return accept_far(at, packet);
    if (packet->kind == PACKET_READ) return accept_own(at, packet, PACKET_READ);
    if (packet->kind == PACKET_WRITE) return accept_own(at, packet, PACKET_WRITE);
    return accept_atomic(at, packet);
}

static bool bypass(struct moment at, struct packet packet) {
    packet.skips_l2 = true;
    if (!pass_to_dram(at, &packet)) return false;
    cache_count(&at.slice->cache, access_of(at.partition, &packet), 0, 0, false);
    return true;
}

static void prefetch_for_plugs(struct moment at, const struct packet *packet,
                               enum warpsim_outcome outcome) {
    struct partition *partition = at.partition;
    struct cache *cache = &at.slice->cache;
    uint64_t addresses[MAX_POLICIES * WARPSIM_MOST_PREFETCHES];
    for (unsigned i = 0, count = cache_plugs_prefetches(cache, outcome, addresses); i < count;
         i++) {
        if (slice_of(&partition->map, addresses[i]) != slice_of(&partition->map, packet->address))
            continue;
        uint64_t address = address_in_slice(&partition->map, addresses[i]);
        struct cache_result result =
            cache_plugs_prefetch(cache, addresses[i], address, dram_has_room(&partition->dram));
        fetch_from_dram(at, packet, address, result);
        if (result.evicted_sectors)
            send_to_dram(at, packet, result.evicted_address, result.evicted_sectors, true);
        counters_of(partition, packet)->l2_prefetch_sectors += count_bits(result.fetch);
    }
}

// Only a line's own slice bypasses and prefetches, and not one that keeps a copy.
NEVER_INLINE bool accept_with_plugs(struct moment at, const struct packet *packet) {
    struct cache *cache = &at.slice->cache;
    struct cache_access access = access_of(at.partition, packet);
    bool is_copy = packet->is_far && !packet->crossed,
         is_own_read = packet->kind == PACKET_READ && !is_copy;
    plugs_set_moment(cache->plugs->plugs, counters_of(at.partition, packet), at.cycle);
    cache_plugs_begin(cache, packet, packet->address,
                      access.address | (is_copy ? COPY_ADDRESS_BIT : 0), access.sectors);
    if (!(is_own_read && cache_plugs_bypass(cache) ? bypass(at, *packet)
                                                   : accept_plainly(at, packet)))
        return false;
    enum warpsim_outcome outcome = cache_plugs_end(cache);
    if (is_own_read) prefetch_for_plugs(at, packet, outcome);
    return true;
}

// Returns false if the request must wait.
ALWAYS_INLINE bool accept(struct moment at, const struct packet *packet) {
    return UNLIKELY(at.slice->cache.plugs) && !at.partition->gpu->perfect_memory
               ? accept_with_plugs(at, packet)
               : accept_plainly(at, packet);
}

ALWAYS_INLINE void occupy(struct moment at, const struct packet *packet) {
    struct partition *partition = at.partition;
    if (is_fetched_by_neighbour(partition, packet)) return;
    unsigned sectors = count_bits(packet->sectors);
    uint64_t ticks = partition->busy_ticks[sectors];
    if (!packet->crossed) counters_of(partition, packet)->l2_sectors += sectors;
    if (UNLIKELY(packet->kind == PACKET_ATOMIC) &&
        (packet->is_far == packet->crossed || partition->gpu->perfect_memory)) {
        counters_of(partition, packet)->l2_atomic_sectors += sectors;
        ticks = max_u64(ticks, (uint64_t)packet->words * partition->gpu->l2_atomic_cycles *
                                   partition->l2_period_ticks);
    }
    at.slice->free_tick = max_u64(at.slice->free_tick, at.cycle * TICKS_PER_CYCLE) + ticks;
}

static uint32_t bit_of_slice(struct moment at) { return 1U << (at.slice - at.partition->slices); }

static void begin_refusal(struct moment at, const struct packet *packet) {
    counters_of(at.partition, packet)->l2[packet->client][OUTCOME_refusal]++;
    at.slice->refused_cycle = at.cycle;
    at.partition->refused_slices |= bit_of_slice(at);
}

static void end_refusal(struct moment at, const struct packet *packet) {
    counters_of(at.partition, packet)->l2_blocked_cycles += at.cycle - at.slice->refused_cycle;
    at.slice->refused_cycle = NEVER;
    at.partition->refused_slices &= ~bit_of_slice(at);
}

uint64_t slice_serve_requests(struct moment at) {
    struct slice *slice = at.slice;
    for (;;) {
        uint64_t next = max_u64(slice->port.next_arrival, cycle_of_tick(slice->free_tick));
        if (next > at.cycle) return next;
        const struct packet *packet = port_first(&slice->port);
        slice->port.starved = !port_has_credit(&slice->port);
        if (slice->port.starved || !accept(at, packet)) {
            if (slice->refused_cycle == NEVER) begin_refusal(at, packet);
            return NEVER;
        }
        if (slice->refused_cycle != NEVER) end_refusal(at, packet);
        occupy(at, packet);
        port_take(&slice->port);
    }
}

// With no read at DRAM, what refuses the partner is held by copies that wait for the partner, which
// may be refusing them for the same reason. Going round the cache breaks that deadlock.
static bool go_round_cache(struct moment at, struct packet packet) {
    const struct dram *dram = &at.partition->dram;
    return !dram->queues[0].count && queue_is_empty(&dram->finished) && bypass(at, packet);
}

// Replies are never refused.
uint64_t slice_serve_link(struct moment at) {
    struct slice *slice = at.slice;
    struct packet_queue *replies = &slice->link_replies, *requests = &slice->link_requests;
    for (; queue_next_cycle(replies) <= at.cycle; queue_pop(replies)) {
        const struct packet *packet = queue_first(replies);
        if (packet->kind == PACKET_READ) {
            fill(at, packet, packet->from_dram);
        } else {
            slice->open_far_writes--;
            reply(at, packet);
        }
    }
    for (;; queue_pop(requests)) {
        uint64_t next = max_u64(queue_next_cycle(requests), cycle_of_tick(slice->free_tick));
        if (next > at.cycle) return min_u64(next, queue_next_cycle(replies));
        const struct packet *packet = queue_first(requests);
        if (!accept(at, packet) && !go_round_cache(at, *packet)) return queue_next_cycle(replies);
        occupy(at, packet);
    }
}

void slice_take_data(struct moment at, const struct packet *data) {
    if (cache_is_on(&at.slice->cache) && !data->skips_l2)
        fill(at, data, true);
    else
        reply(at, data)->from_dram = true;
}

void partition_install(struct partition *partition, unsigned slice, uint64_t address,
                       uint8_t sectors) {
    uint64_t uncounted[OUTCOME_COUNT] = {0};
    struct cache_access access = {address_in_slice(&partition->map, address), sectors, true,
                                  uncounted};
    struct cache *cache = &partition->slices[slice].cache;
    if (UNLIKELY(cache->plugs)) {
        plugs_set_moment(cache->plugs->plugs, NULL, partition->last_cycle);
        cache_plugs_begin(cache, NULL, address, access.address, sectors);
    }
    cache_write(cache, access, words_of_sectors(sectors), true, false);
    if (UNLIKELY(cache->plugs)) cache_plugs_end(cache);
    drop_copy(partition, &partition->slices[slice], access.address);
}
