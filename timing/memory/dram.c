#include "timing/memory/dram.h"

#include "timing/memory/address_map.h"
#include "timing/policies/built_in.h"

enum {
    READ_TO_WRITE_GAP_CYCLES = 2,
    // Whatever the policy, a request that this many younger ones have passed goes next.
    MAX_OVERTAKES = 1024,
    // Odd. If banks were refreshed in order, a stream could get stuck behind the refreshes.
    REFRESH_BANK_STRIDE = 37,
};

bool dram_init(struct dram *dram, const struct gpu_config *gpu, struct account account,
               struct store *store) {
    *dram = (struct dram){
        .wake = NEVER,
        .gpu = gpu,
        .policy = gpu->dram_scheduler == DRAM_FIFO ? &POLICY_DRAM_FIFO : &POLICY_DRAM_FRFCFS,
        .built_in.owner = dram,
        .account = account,
        .timing = gpu->dram_timing,
        .period_ticks = period_ticks(gpu, gpu->dram_mhz),
        .burst_bytes = gpu->dram_bus_bytes * gpu->dram_burst_beats,
        .burst_cycles = divide_up(gpu->dram_burst_beats, gpu->dram_beats_per_cycle),
        .finished.store = store,
        .queues = {{.capacity = gpu->dram_queue_entries},
                   {.capacity = gpu->dram_write_queue_entries}},
    };
    for (size_t sectors = 0; sectors <= MAX_SECTORS_PER_PACKET; sectors++)
        dram->bursts_of_sectors[sectors] = divide_up(sectors * SECTOR_BYTES, dram->burst_bytes);
    if (gpu->dram_ignore_banks) dram->timing = (struct dram_timing){0};
    dram->column_step_cycles = max_u64(dram->timing.ccd, dram->burst_cycles);
    dram->refresh_step_cycles = divide_up(dram->timing.refi, gpu->dram_banks);
    // Channels are out of step with each other.
    dram->next_refresh = dram->timing.refi && dram->timing.rfc
                             ? deal((uint64_t)account.number * dram->timing.refi,
                                    divisor_of(dram->timing.refi), true)
                             : NEVER;
    for (uint32_t i = 0; i < gpu->dram_banks; i++) {
        dram->banks[i].open_row = NEVER;
        dram->banks[i].group = gpu->dram_group_in_low_bits
                                   ? i % gpu->dram_bank_groups
                                   : i / (gpu->dram_banks / gpu->dram_bank_groups);
    }
    dram->requests = STORE_NEW(store, struct held_request,
                               gpu->dram_queue_entries + gpu->dram_write_queue_entries);
    return dram->requests;
}

static uint64_t core_cycle_of(const struct dram *dram, uint64_t cycle) {
    return cycle_after_tick(cycle * dram->period_ticks);
}

static unsigned bank_of(const struct gpu_config *gpu, uint64_t address, uint64_t row) {
    unsigned bank = 0, place = 0;
    EACH_BIT (bit, gpu->dram_bank_bits) bank |= (address >> bit & 1) << place++ % 32;
    uint64_t row_bits = ~(gpu->dram_bank_bits | gpu->dram_column_bits);
    if (gpu->dram_bank_xor_row && row_bits) bank ^= row >> lowest_bit(row_bits);
    return bank & (gpu->dram_banks - 1);
}

static void close_row(struct dram *dram, unsigned number, uint64_t cycle) {
    struct dram_bank *bank = &dram->banks[number];
    if (bank->open_row == NEVER) return;
    bank->open_row = NEVER;
    bank->activate_ready =
        max_u64(bank->activate_ready, max_u64(cycle, bank->precharge_ready) + dram->timing.rp);
    dram->queues[0].first_hit[number] = dram->queues[1].first_hit[number] = NULL;
}

// Refreshes wake nobody: those that are due are made up for when a request could notice.
static void refresh_until(struct dram *dram, uint64_t cycle) {
    uint64_t step = dram->refresh_step_cycles, round = step * dram->gpu->dram_banks;
    if (cycle - dram->next_refresh >= 2 * round)
        dram->next_refresh += ((cycle - dram->next_refresh) / round - 1) * round;
    for (; dram->next_refresh <= cycle; dram->next_refresh += step) {
        unsigned number =
            dram->next_refresh / step * REFRESH_BANK_STRIDE & (dram->gpu->dram_banks - 1);
        struct dram_bank *bank = &dram->banks[number];
        close_row(dram, number, dram->next_refresh);
        bank->activate_ready = max_u64(bank->activate_ready, dram->next_refresh) + dram->timing.rfc;
    }
}

static void close_row_if_idle(struct dram *dram, unsigned number, uint64_t cycle) {
    uint64_t closes = dram->banks[number].precharge_ready + dram->gpu->dram_row_idle_cycles;
    if (dram->gpu->dram_row_idle_cycles && closes <= cycle && !dram->queues[0].first_hit[number] &&
        !(dram->draining_writes && dram->queues[1].first_hit[number]))
        close_row(dram, number, closes);
}

struct packet *dram_enqueue(struct dram *dram, const struct packet *packet, uint64_t address,
                            unsigned sectors, bool is_write, uint64_t core_cycle) {
    struct warpsim_dram_request *request = dram->free_requests;
    if (request)
        dram->free_requests = request->next;
    else
        request = &dram->requests[dram->requests_touched++].request;
    uint64_t row = address & ~(dram->gpu->dram_bank_bits | dram->gpu->dram_column_bits);
    unsigned bank = bank_of(dram->gpu, address, row);
    request->next = NULL;
    request->row = row;
    request->arrival = divide_up(core_cycle * TICKS_PER_CYCLE, dram->period_ticks);
    request->sequence = dram->sequence++;
    request->bank = bank;
    request->bursts = dram->bursts_of_sectors[sectors];
    request->is_write = is_write;
    *packet_of(request) = *packet;
    if (dram->next_refresh <= request->arrival) refresh_until(dram, request->arrival);
    close_row_if_idle(dram, bank, request->arrival);
    struct warpsim_dram_queue *queue = &dram->queues[is_write && dram->queues[1].capacity];
    *(queue->first[bank] ? &queue->last[bank]->next : &queue->first[bank]) = request;
    queue->last[bank] = request;
    if (!queue->first_hit[bank] && row == dram->banks[bank].open_row)
        queue->first_hit[bank] = request;
    queue->busy_banks |= UINT64_C(1) << bank;
    queue->count++;
    // The choice is made again, but not before the bus could act on it.
    dram->chosen = NULL;
    uint64_t soonest = max_u64(request->arrival, min_u64(dram->bus_ready[0], dram->bus_ready[1]));
    dram->wake = min_u64(dram->wake, core_cycle_of(dram, soonest));
    return packet_of(request);
}

static struct warpsim_dram_request *first_in_row(struct warpsim_dram_request *request,
                                                 uint64_t row) {
    while (request && request->row != row) request = request->next;
    return request;
}

static void unlink_request(struct dram *dram, struct warpsim_dram_queue *queue,
                           struct warpsim_dram_request *request) {
    unsigned bank = request->bank;
    struct warpsim_dram_request *before = NULL;
    for (struct warpsim_dram_request *other = queue->first[bank]; other != request;
         other = other->next)
        before = other;
    *(before ? &before->next : &queue->first[bank]) = request->next;
    if (!request->next) queue->last[bank] = before;
    if (queue->first_hit[bank] == request)
        queue->first_hit[bank] = first_in_row(request->next, request->row);
    if (!queue->first[bank]) queue->busy_banks &= ~(UINT64_C(1) << bank);
    queue->count--;
    request->next = dram->free_requests;
    dram->free_requests = request;
}

static void open_row(struct dram *dram, const struct warpsim_dram_request *request) {
    struct dram_bank *bank = &dram->banks[request->bank];
    uint64_t cycle = dram_activate_cycle(dram, request);
    bank->open_row = request->row;
    bank->column_ready = cycle + dram->timing.rcd;
    bank->precharge_ready = cycle + dram->timing.ras;
    bank->activate_ready = cycle + dram->timing.rc;
    dram->activate_ready = cycle + dram->timing.rrd;
    for (struct warpsim_dram_queue *queue = dram->queues; queue < dram->queues + 2; queue++)
        queue->first_hit[request->bank] = first_in_row(queue->first[request->bank], request->row);
}

// A request's bursts go back to back.
static void serve(struct dram *dram, struct warpsim_dram_request *request, uint64_t cycle) {
    const struct dram_timing *timing = &dram->timing;
    struct dram_bank *bank = &dram->banks[request->bank];
    struct counters *counters = account_counters(dram->account, packet_of(request)->kernel);
    bool hit = bank->open_row == request->row;
    if (!hit) open_row(dram, request);
    if (!dram->gpu->dram_ignore_banks)
        *(hit ? &counters->dram_row_hits : &counters->dram_activates) += 1;
    counters->dram_busy_cycles += (uint64_t)request->bursts * dram->burst_cycles;

    uint64_t last = cycle + (uint64_t)(request->bursts - 1) * dram->column_step_cycles,
             next = last + dram->column_step_cycles;
    uint64_t data_end = last + (request->is_write ? timing->wl : timing->cl) + dram->burst_cycles;
    dram->group_ready[bank->group] = last + timing->ccd_long;
    dram->bus_ready[0] = dram->bus_ready[1] = next;
    if (request->is_write) {
        counters->dram_write_bursts += request->bursts;
        dram->bus_ready[0] = max_u64(next, data_end + timing->cdlr);
        bank->precharge_ready = max_u64(bank->precharge_ready, data_end + timing->wr);
    } else {
        counters->dram_read_bursts += request->bursts;
        uint64_t bus_free =
            data_end + (dram->gpu->dram_ignore_banks ? 0 : READ_TO_WRITE_GAP_CYCLES);
        dram->bus_ready[1] = max_u64(next + timing->wl, bus_free) - timing->wl;
        bank->precharge_ready = max_u64(bank->precharge_ready, last + timing->rtp);
        queue_push(&dram->finished, packet_of(request),
                   core_cycle_of(dram, data_end) + dram->gpu->dram_latency_cycles);
    }
    dram->served++;
    unlink_request(dram, &dram->queues[request->is_write && dram->queues[1].capacity], request);
}

static struct warpsim_origin request_origin(const struct warpsim_context *context,
                                            const struct warpsim_dram_request *request) {
    const struct dram *dram = owner_of(context);
    return origin_of_packet(dram->plugs->board, packet_of(request));
}

static uint64_t request_cycle(const struct warpsim_context *context,
                              const struct warpsim_dram_request *request) {
    return dram_column_cycle(owner_of(context), request);
}

struct plugs *dram_plug_in(struct dram *dram, struct plug_board *board, uint32_t number) {
    static const struct warpsim_services SERVICES = {.request_origin = request_origin,
                                                     .request_cycle = request_cycle};
    struct plugs *plugs = plugs_new(board, PLACE_PARTITION, number, dram, &SERVICES);
    dram->plugs = plugs && plugs->chooses_requests ? plugs : NULL;
    return plugs;
}

static bool holds(const struct warpsim_dram_queue *queue,
                  const struct warpsim_dram_request *wanted) {
    EACH_BIT (bank, queue->busy_banks)
        for (const struct warpsim_dram_request *request = queue->first[bank]; request;
             request = request->next)
            if (request == wanted) return true;
    return false;
}

// It counts for the launch of the oldest request.
static const struct warpsim_dram_request *
ask_plugs(struct dram *dram, const struct warpsim_dram_queue *queue, uint64_t core_cycle) {
    const struct packet *oldest = packet_of(POLICY_DRAM_FIFO.choose_request(NULL, queue));
    plugs_set_moment(dram->plugs, account_counters(dram->account, oldest->kernel), core_cycle);
    EACH_PLUG (plug, dram->plugs, choose_request) {
        const struct warpsim_dram_request *request =
            plug->policy->choose_request(&plug->context, queue);
        if (request && holds(queue, request)) return request;
        if (request)
            plugs_refuse(dram->plugs, plug, "choose_request gave one that is not in the queue");
    }
    return NULL;
}

static const struct warpsim_dram_request *choose(struct dram *dram, uint64_t core_cycle) {
    const struct warpsim_dram_queue *reads = &dram->queues[0], *writes = &dram->queues[1];
    if (writes->count <= dram->gpu->dram_write_drain_stop)
        dram->draining_writes = false;
    else if (writes->count >= dram->gpu->dram_write_drain_start)
        dram->draining_writes = true;
    bool writes_go = dram->draining_writes || (!reads->count && dram->gpu->dram_writes_when_idle);
    const struct warpsim_dram_queue *queue = writes_go ? writes : reads;
    if (!queue->count) return NULL;
    if (dram->served % MAX_OVERTAKES == 0) {
        const struct warpsim_dram_request *oldest = POLICY_DRAM_FIFO.choose_request(NULL, queue);
        if (oldest->sequence + MAX_OVERTAKES < dram->served) return oldest;
    }
    const struct warpsim_dram_request *chosen =
        UNLIKELY(dram->plugs) ? ask_plugs(dram, queue, core_cycle) : NULL;
    return chosen ? chosen : dram->policy->choose_request(&dram->built_in.context, queue);
}

void dram_advance(struct dram *dram, uint64_t core_cycle) {
    while (dram->wake <= core_cycle) {
        if (!dram->chosen) dram->chosen = (struct warpsim_dram_request *)choose(dram, core_cycle);
        if (!dram->chosen) {
            dram->wake = NEVER;
            return;
        }
        uint64_t cycle = dram_column_cycle(dram, dram->chosen);
        dram->wake = core_cycle_of(dram, cycle);
        if (dram->wake > core_cycle) return;
        // A request that was passed over must not be served in the past.
        if (dram->wake < core_cycle)
            cycle = (core_cycle - 1) * TICKS_PER_CYCLE / dram->period_ticks + 1;
        serve(dram, dram->chosen, cycle);
        dram->chosen = NULL;
        bool any = dram->queues[0].count || dram->queues[1].count;
        dram->wake =
            any ? core_cycle_of(dram, min_u64(dram->bus_ready[0], dram->bus_ready[1])) : NEVER;
    }
}

void dram_preload(const struct dram *dram) {
    size_t banks = dram->gpu->dram_banks;
    preload_range(dram->group_ready, dram->gpu->dram_bank_groups * sizeof *dram->group_ready);
    preload_range(dram->banks, banks * sizeof *dram->banks);
    for (const struct warpsim_dram_queue *queue = dram->queues; queue < dram->queues + 2; queue++) {
        preload_range(queue->first, banks * sizeof(void *));
        preload_range(queue->last, banks * sizeof(void *));
        preload_range(queue->first_hit, banks * sizeof(void *));
    }
    preload_range(dram->requests, dram->requests_touched * sizeof *dram->requests);
    queue_preload(&dram->finished, dram->finished.head, 2 * queue_length(&dram->finished));
}
