#include "report/rates.h"

#include <math.h>

#include "base/util.h"
#include "report/stall_tree.h"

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
    uint64_t dram_bytes =
        (counters->dram_read_bursts + counters->dram_write_bursts) * dram_burst_bytes(gpu);
    uint64_t sm_cycles = cycles * gpu->sm_count, lanes = 0;
    for (unsigned i = 1; i <= WARP_LANES; i++) lanes += i * counters->ops_by_active_lanes[i];
    uint64_t useful_passes = counters->shared_passes - counters->shared_conflict_cycles;
    struct rates rates = {
        .seconds = (double)cycles / hertz,
        .ptx_thread_ipc = ratio(counters->ptx_thread_insts, cycles),
        .ptx_warp_ipc = ratio(counters->ptx_warp_insts, cycles),
        .issue_utilization = ratio(counters->issued_slots, counters->issue_slots),
        .occupancy = ratio(counters->active_warp_cycles, counters->active_sm_cycles * warp_slots),
        .ipc = ratio(counters->machine_ops, sm_cycles),
        .active_lanes = ratio(lanes, counters->machine_ops),
        .memory_stall_ratio = ratio(slot_tree_of(counters).of[SLOTS_memory], counters->issue_slots),
        .fp16_flops_per_second = ratio(counters->flops[FLOPS_fp16], cycles) * hertz,
        .fp32_flops_per_second = ratio(counters->flops[FLOPS_fp32], cycles) * hertz,
        .fp64_flops_per_second = ratio(counters->flops[FLOPS_fp64], cycles) * hertz,
        .tensor_flops_per_second = ratio(counters->flops[FLOPS_tensor], cycles) * hertz,
        .coalescing = ratio(counters->global_needed_sectors, counters->global_sectors),
        .bank_conflict_share = ratio(counters->shared_conflict_cycles, counters->shared_passes),
        .instruction_hit_rate = hit_rate(counters->l1, 1 << CLIENT_instruction_read),
        .constant_hit_rate = hit_rate(counters->l1, 1 << CLIENT_constant_read),
        .shared_bytes_per_second = ratio(useful_passes * 4 * gpu->shared_banks, cycles) * hertz,
        .shared_utilization = ratio(counters->shared_passes, sm_cycles),
        .l1_bytes_per_second = ratio(counters->l1_sectors * SECTOR_BYTES, cycles) * hertz,
        .l1_utilization = ratio(counters->l1_passes, sm_cycles),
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
    rates.l2_utilization = rates.l2_bytes_per_second / gpu_totals(gpu).l2_bytes_per_second;
    if (!counter_is_modelled(COUNTER_INDEX(dram_cycles), gpu, true))
        rates.dram_utilization = rates.dram_bytes_per_second = NAN;
    return rates;
}
