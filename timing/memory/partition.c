// Gives the slices and the channel their turns. What a slice does with a request is in slice.c.
#include "timing/memory/partition.h"

#include "timing/memory/cache_access.h"
#include "timing/memory/cache_plugs.h"
#include "timing/memory/slice.h"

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

// Gives bits for the slices that DRAM may have made room for, or sent data to.
static uint32_t run_dram(struct partition *partition, uint64_t cycle) {
    struct dram *dram = &partition->dram;
    uint64_t served = dram->served;
    if (dram->wake <= cycle) dram_advance(dram, cycle);
    uint32_t helped = dram->served == served ? 0 : UINT32_MAX;
    for (; queue_next_cycle(&dram->finished) <= cycle; queue_pop(&dram->finished)) {
        const struct packet *packet = queue_first(&dram->finished);
        uint32_t slice = slice_in_channel(&partition->map, packet->slice);
        slice_take_data((struct moment){partition, &partition->slices[slice], cycle}, packet);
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
        next = min_u64(next, slice_serve_link(at));
        next = min_u64(next, slice_serve_requests(at));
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
            slice->wake = slice_serve_requests((struct moment){partition, slice, cycle});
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
