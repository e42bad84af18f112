#include "timing/memory/partition.h"

#include "timing/memory/cache_access.h"
#include "timing/memory/cache_plugs.h"

// Keeps a slice's copies apart from its own lines.
#define COPY_ADDRESS_BIT (UINT64_C(1) << 48)

bool partition_init(struct partition *partition, const struct gpu_config *gpu,
                    struct account account, struct store *store) {
    *partition = (struct partition){
        .wake = NEVER,
        .gpu = gpu,
        .partner = partition,
        .account = account,
        .map = address_map_of(gpu),
        .l2_period_ticks = period_ticks(gpu, gpu->l2_mhz),
        .serves_ahead = !gpu->perfect_memory,
        .slice_count = gpu->slices_per_channel,
    };
    if (gpu->l2.size_bytes && gpu->l2_dirty_percent < 100)
        partition->dirty_ways = divide_up((uint64_t)gpu->l2.ways * gpu->l2_dirty_percent, 100);
    for (uint64_t sectors = 0; sectors <= MAX_SECTORS_PER_PACKET; sectors++)
        partition->busy_ticks[sectors] =
            divide_up(sectors * SECTOR_BYTES, gpu->l2_bytes_per_cycle) * partition->l2_period_ticks;
    for (struct slice *slice = partition->slices;
         slice < partition->slices + partition->slice_count; slice++) {
        port_init(&slice->port, gpu, false, &partition->wake, store);
        slice->refused_cycle = NEVER;
        slice->link_requests.store = slice->link_replies.store = store;
        cache_init(&slice->cache, &gpu->l2, 0, store);
        slice->cache.holds_packets = true;
    }
    return dram_init(&partition->dram, gpu, account, store);
}

void partition_plug_in(struct partition *partition, struct plug_board *board, uint32_t number) {
    struct plugs *plugs = dram_plug_in(&partition->dram, board, number);
    for (uint32_t i = 0; i < partition->slice_count; i++)
        cache_plug_in(&partition->slices[i].cache, plugs, WARPSIM_L2);
    partition->serves_ahead &= !partition->slices->cache.plugs;
}

static struct counters *counters_of(const struct partition *partition,
                                    const struct packet *packet) {
    return account_counters(partition->account, packet->kernel);
}

// A slice at one cycle.
struct moment {
    struct partition *partition;
    struct slice *slice;
    uint64_t cycle;
};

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

// Returns when the slice next has something to do. One that is refused sleeps until a fill, a DRAM
// command or a credit wakes the partition.
ALWAYS_INLINE uint64_t serve_requests(struct moment at) {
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
static uint64_t serve_link(struct moment at) {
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

// Gives bits for the slices that DRAM may have made room for, or sent data to.
static uint32_t run_dram(struct partition *partition, uint64_t cycle) {
    struct dram *dram = &partition->dram;
    uint64_t served = dram->served;
    if (dram->wake <= cycle) dram_advance(dram, cycle);
    uint32_t helped = dram->served == served ? 0 : UINT32_MAX;
    for (; queue_next_cycle(&dram->finished) <= cycle; queue_pop(&dram->finished)) {
        const struct packet *packet = queue_first(&dram->finished);
        uint32_t slice = slice_in_channel(&partition->map, packet->slice);
        struct moment at = {partition, &partition->slices[slice], cycle};
        if (cache_is_on(&at.slice->cache) && !packet->skips_l2)
            fill(at, packet, true);
        else
            reply(at, packet)->from_dram = true;
        helped |= 1U << slice;
    }
    return helped;
}

static uint64_t next_dram_cycle(const struct partition *partition) {
    return min_u64(partition->dram.wake, queue_next_cycle(&partition->dram.finished));
}

static void preload_each(const struct partition *partition, const struct slice *slice,
                         uint32_t count, void preload_step(const struct cache *, uint64_t)) {
    const struct packet_queue *requests = &slice->port.incoming;
    for (uint32_t at = requests->head; at != requests->head + count; at++) {
        const struct packet *packet = queue_at(requests, at);
        preload_step(&slice->cache, address_in_slice(&partition->map, packet->address) |
                                        packet->is_far * COPY_ADDRESS_BIT);
    }
}

// Starts the host fetching what this window will need.
static void preload(const struct partition *partition, uint64_t end) {
    const struct packet_queue *fills = &partition->dram.finished;
    if (next_dram_cycle(partition) < end) dram_preload(&partition->dram);
    for (const struct slice *slice = partition->slices;
         slice < partition->slices + partition->slice_count; slice++) {
        const struct port *port = &slice->port;
        // A slice with a backlog gets through about as many as it did last time.
        uint32_t count =
            min_u64(queue_length(&port->incoming),
                    port->recently_taken + (port->has_backlog ? 4 : end - partition->wake));
        uint32_t events = count + queue_length(fills) / partition->slice_count;
        queue_preload(&port->incoming, port->incoming.head, count);
        queue_preload(&port->outgoing, port->outgoing.end, events);
        if (cache_preload_accesses(&slice->cache, events)) continue;
        preload_each(partition, slice, count, cache_preload_set);
        preload_each(partition, slice, count, cache_preload_line);
    }
    for (uint32_t at = fills->head; at != fills->end; at++) {
        const struct packet *data = queue_at(fills, at);
        const struct slice *slice =
            &partition->slices[slice_in_channel(&partition->map, data->slice)];
        if (!slice->cache.is_empty && !data->skips_l2) cache_preload_fill(&slice->cache, data->tag);
    }
}

void partition_preload(const struct partition *partition, uint32_t slice_count) {
    preload_few_lines(partition, offsetof(struct partition, dram.group_ready));
    for (int i = 0; i < 2; i++) preload_line(&partition->dram.queues[i].count);
    preload_few_lines(partition->slices, slice_count * sizeof *partition->slices);
}

// The slices take turns at being first, since they compete for room in the DRAM queue.
static void run_cycle_with_link(struct partition *partition) {
    uint64_t cycle = partition->wake, next = NEVER, turn = partition->dram.sequence;
    if (next_dram_cycle(partition) <= cycle) run_dram(partition, cycle);
    for (uint32_t i = 0; i < partition->slice_count; i++) {
        struct moment at = {partition,
                            &partition->slices[(turn + i) & (partition->slice_count - 1)], cycle};
        next = min_u64(next, serve_link(at));
        next = min_u64(next, serve_requests(at));
    }
    partition->wake = min_u64(next, next_dram_cycle(partition));
    partition->last_cycle = cycle;
    partition->events++;
}

// Until this cycle the other slices cannot have filled the DRAM queue. A request adds at most two.
static uint64_t dram_room_horizon(const struct partition *partition, const struct slice *slice) {
    if (!dram_has_room(&partition->dram)) return 0;
    uint32_t requests_each =
        dram_spare_entries(&partition->dram) / 2 / max_u64(partition->slice_count - 1, 1);
    uint64_t horizon = NEVER;
    for (const struct slice *other = partition->slices;
         other < partition->slices + partition->slice_count; other++) {
        const struct packet_queue *requests = &other->port.incoming;
        if (other != slice && queue_length(requests) > requests_each)
            horizon = min_u64(horizon, queue_at(requests, requests->head + requests_each)->cycle);
    }
    return horizon;
}

// A global load or store that hits needs nothing but its slice. With no fill on its way, nothing
// else can change that slice either, so it may serve a run of them ahead of the partition.
ALWAYS_INLINE uint64_t serve_hits_ahead(struct partition *partition, struct slice *slice,
                                        uint64_t end, enum packet_kind kind,
                                        enum cache_client client) {
    struct cache *cache = &slice->cache;
    struct port *port = &slice->port;
    const struct address_map map = {.slices = partition->map.slices,
                                    .interleave_shift = partition->map.interleave_shift};
    uint32_t seat = port_first(port)->kernel, taken = port->taken;
    uint32_t dirty_ways = partition->dirty_ways ? partition->dirty_ways : UINT32_MAX;
    uint64_t cycle = slice->wake, last_cycle = 0, sectors = 0, flits = 0;
    for (; cycle < end && port_has_credit(port);
         cycle = max_u64(port->next_arrival, cycle_of_tick(slice->free_tick))) {
        const struct packet *packet = port_first(port);
        if (packet->kind != kind || packet->client != client || packet->kernel != seat) break;
        uint64_t address = address_in_slice(&map, packet->address);
        if (kind == PACKET_READ
                ? !cache_hits(cache, address, packet->sectors)
                : packet->route == ROUTE_TO_LOAD ||
                      !cache_write_hits(cache, address, packet->sectors, packet->words, dirty_ways))
            break;
        unsigned count = count_bits(packet->sectors), payload = kind == PACKET_READ ? count : 0;
        sectors += count;
        flits += port->sent_flits[payload];
        port_send(port, packet, payload, cycle);
        slice->free_tick =
            max_u64(slice->free_tick, cycle * TICKS_PER_CYCLE) + partition->busy_ticks[count];
        port_take(port);
        last_cycle = cycle;
    }
    struct counters *counters = account_counters(partition->account, seat);
    counters->l2[client][OUTCOME_hit] += cache->config.sectored ? sectors : port->taken - taken;
    counters->l2_sectors += sectors;
    counters->reply_flits += flits;
    partition->last_cycle = max_u64(partition->last_cycle, last_cycle);
    partition->events += port->taken - taken;
    return cycle;
}

// Gives the slice's new wake. Under a limit on dirty lines, a store also needs room at DRAM.
static __attribute__((noinline)) uint64_t serve_ahead(struct partition *partition,
                                                      struct slice *slice, uint64_t end) {
    if (port_first(&slice->port)->kind == PACKET_READ)
        return serve_hits_ahead(partition, slice, end, PACKET_READ, CLIENT_global_read);
    if (partition->dirty_ways) end = min_u64(end, dram_room_horizon(partition, slice));
    return serve_hits_ahead(partition, slice, end, PACKET_WRITE, CLIENT_global_write);
}

ALWAYS_INLINE bool may_serve_ahead(const struct slice *slice, uint64_t end) {
    return !cache_is_filling(&slice->cache) && slice->wake < end && !slice->cache.is_empty;
}

// Like run_cycle_with_link, but with no link a slice need only be visited when it is due or DRAM
// has helped it.
ALWAYS_INLINE void advance_alone(struct partition *partition, uint64_t end, uint32_t slice_count) {
    struct slice *slices = partition->slices;
    uint64_t cycle = partition->wake, dram_cycle = next_dram_cycle(partition);
    // The last window may have brought requests or credits to any of them.
    for (uint32_t due = low_bits(slice_count); cycle < end;) {
        uint32_t turn = partition->dram.sequence & (slice_count - 1);
        if (dram_cycle <= cycle) due |= run_dram(partition, cycle) & partition->refused_slices;
        EACH_BIT (i, (due | due << slice_count) >> turn & low_bits(slice_count)) {
            struct slice *slice = &slices[(turn + i) & (slice_count - 1)];
            slice->wake = serve_requests((struct moment){partition, slice, cycle});
            if (partition->serves_ahead && may_serve_ahead(slice, end))
                slice->wake = serve_ahead(partition, slice, end);
        }
        partition->last_cycle = max_u64(partition->last_cycle, cycle);
        partition->events++;
        cycle = dram_cycle = next_dram_cycle(partition);
        for (uint32_t i = 0; i < slice_count; i++) cycle = min_u64(cycle, slices[i].wake);
        due = 0;
        for (uint32_t i = 0; i < slice_count; i++) due |= (uint32_t)(slices[i].wake == cycle) << i;
    }
    partition->wake = cycle;
}

void partition_advance(struct partition *partition, uint64_t end) {
    struct partition *partner = partition->partner;
    if (partition->wake < end) preload(partition, end);
    if (partner != partition) {
        if (partner->wake < end) preload(partner, end);
        while (min_u64(partition->wake, partner->wake) < end)
            run_cycle_with_link(partner->wake < partition->wake ? partner : partition);
    } else if (partition->slice_count == 2) { // the usual number, for which the loops unroll
        advance_alone(partition, end, 2);
    } else {
        advance_alone(partition, end, partition->slice_count);
    }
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

bool partition_holds(struct partition *partition, unsigned slice, uint64_t address) {
    struct cache *cache = &partition->slices[slice].cache;
    return !cache->is_empty &&
           cache_hits(cache, address_in_slice(&partition->map, address), cache->all_sectors);
}

void partition_prefetch(struct partition *partition, unsigned slice, uint64_t address,
                        unsigned seat) {
    const struct cache *cache = &partition->slices[slice].cache;
    if (partition_holds(partition, slice, address)) return;
    partition_install(partition, slice, address, cache->all_sectors);
    account_counters(partition->account, seat)->dram_read_bursts +=
        divide_up(cache->config.line_bytes, partition->dram.burst_bytes);
}

void partition_flush(struct partition *partition) {
    for (uint32_t i = 0; i < partition->slice_count; i++) cache_flush(&partition->slices[i].cache);
}

void partition_abandon(struct partition *partition, uint64_t end) {
    for (struct slice *slice = partition->slices;
         slice < partition->slices + partition->slice_count; slice++)
        if (slice->refused_cycle < end)
            counters_of(partition, port_first(&slice->port))->l2_blocked_cycles +=
                end - slice->refused_cycle;
}
