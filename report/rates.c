#include "report/rates.h"

#include <math.h>

#include "base/util.h"

double ratio(uint64_t part, uint64_t whole) { return whole ? (double)part / (double)whole : NAN; }

struct cache_totals cache_totals_of(const uint64_t cache[CLIENT_COUNT][OUTCOME_COUNT],
                                    unsigned clients) {
    struct cache_totals totals = {0};
    EACH_BIT (client, clients) {
        const uint64_t *outcomes = cache[client];
        uint64_t misses = outcomes[OUTCOME_miss] + outcomes[OUTCOME_sector_miss];
        totals.accesses += outcomes[OUTCOME_hit] + outcomes[OUTCOME_pending_hit] + misses;
        totals.misses += misses;
        totals.pending_hits += outcomes[OUTCOME_pending_hit];
        totals.refusals += outcomes[OUTCOME_refusal];
    }
    return totals;
}

static double hit_rate(const uint64_t cache[CLIENT_COUNT][OUTCOME_COUNT], unsigned clients) {
    struct cache_totals totals = cache_totals_of(cache, clients);
    return ratio(totals.accesses - totals.misses, totals.accesses);
}

struct rates rates_of(const struct counters *counters, const struct gpu_config *gpu) {
    double hertz = gpu->core_mhz * 1e6;
    uint64_t cycles = counters->cycles;
    uint64_t warp_slots = gpu->threads_per_sm / WARP_LANES;
    uint64_t dram_bytes = (counters->dram_read_bursts + counters->dram_write_bursts) *
                          gpu->dram_bus_bytes * gpu->dram_burst_beats;
    struct rates rates = {
        .seconds = (double)cycles / hertz,
        .ptx_thread_ipc = ratio(counters->ptx_thread_insts, cycles),
        .ptx_warp_ipc = ratio(counters->ptx_warp_insts, cycles),
        .issue_utilization = ratio(counters->issued_slots, counters->issue_slots),
        .occupancy = ratio(counters->active_warp_cycles, counters->active_sm_cycles * warp_slots),
        .l1_hit_rate = hit_rate(counters->l1, DATA_CLIENTS),
        .l2_hit_rate = hit_rate(counters->l2, ALL_CLIENTS),
        .memory_latency_cycles = ratio(counters->memory_request_cycles, counters->memory_requests),
        .l2_bytes_per_second = ratio(counters->l2_sectors * SECTOR_BYTES, cycles) * hertz,
        .dram_bytes_per_second = ratio(dram_bytes, cycles) * hertz,
        .dram_utilization = ratio(counters->dram_busy_cycles, counters->dram_cycles),
    };
    if (!counter_is_modelled(COUNTER_INDEX(l1), gpu, true)) rates.l1_hit_rate = NAN;
    if (!counter_is_modelled(COUNTER_INDEX(l2), gpu, true))
        rates.l2_hit_rate = rates.l2_bytes_per_second = NAN;
    if (!counter_is_modelled(COUNTER_INDEX(dram_cycles), gpu, true))
        rates.dram_utilization = rates.dram_bytes_per_second = NAN;
    return rates;
}

const char *occupancy_limit_name(size_t bit) {
    static const char *const names[] = {"threads", "shared memory", "registers", "blocks"};
    return bit < COUNT_OF(names) ? names[bit] : "unknown";
}
