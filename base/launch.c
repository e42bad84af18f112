#include "base/launch.h"

#include <math.h>

#include "base/util.h"

struct block_needs block_needs_of(const struct gpu_config *gpu, uint32_t threads,
                                  uint32_t registers_per_thread, uint64_t shared_bytes) {
    uint64_t lanes = round_up(threads, WARP_LANES);
    return (struct block_needs){
        lanes, lanes * round_up(registers_per_thread, gpu->register_granularity),
        round_up(min_u64(shared_bytes, UINT32_MAX) + gpu->shared_reserved_bytes,
                 gpu->shared_granularity_bytes)};
}

static uint64_t blocks_by_registers(const struct gpu_config *gpu, struct block_needs needs) {
    uint64_t warps = needs.lanes / WARP_LANES, parts = gpu->register_partitions;
    return gpu->registers_per_sm / parts / (needs.registers / warps) * parts / warps;
}

struct occupancy occupancy_of(const struct gpu_config *gpu, uint32_t threads,
                              uint32_t registers_per_thread, uint64_t shared_bytes) {
    struct block_needs needs = block_needs_of(gpu, threads, registers_per_thread, shared_bytes);
    const uint64_t allowed[] = {
        // In the order of enum occupancy_limit.
        gpu->threads_per_sm / needs.lanes,
        needs.shared_bytes ? gpu->shared_bytes_per_sm / needs.shared_bytes : UINT64_MAX,
        needs.registers ? blocks_by_registers(gpu, needs) : UINT64_MAX,
        gpu->blocks_per_sm,
    };
    struct occupancy result = {.blocks_per_sm = gpu->blocks_per_sm};
    for (size_t i = 0; i < COUNT_OF(allowed); i++)
        result.blocks_per_sm = min_u64(result.blocks_per_sm, allowed[i]);
    for (size_t i = 0; i < COUNT_OF(allowed); i++)
        if (allowed[i] == result.blocks_per_sm) result.limits |= 1U << i;
    if (result.blocks_per_sm == 0 && gpu->ignore_resource_limits &&
        !(result.limits & LIMIT_THREADS))
        result.blocks_per_sm = 1;
    return result;
}

uint32_t occupancy_l1_bytes(const struct gpu_config *gpu, uint32_t blocks_per_sm,
                            uint32_t shared_bytes) {
    if (!gpu->unified_bytes || !gpu->l1.size_bytes) return gpu->l1.size_bytes;
    uint64_t needed = (uint64_t)blocks_per_sm * (shared_bytes + gpu->shared_reserved_bytes);
    uint32_t carveout = 0;
    for (uint32_t i = 0; i < gpu->carveout_count; i++) {
        carveout = gpu->carveout_bytes[i];
        if (carveout >= needed) break;
    }
    uint32_t way_bytes = gpu->l1.size_bytes / gpu->l1.ways;
    return max_u64((gpu->unified_bytes - carveout + way_bytes / 2) / way_bytes, 1) * way_bytes;
}

void counters_set_cycles(struct counters *counters, uint64_t cycles, uint32_t schedulers) {
    counters->cycles = cycles;
    counters->issue_slots = cycles * schedulers;
    counters->stall_slots[STALL_idle] += counters->issue_slots - counters->issued_slots -
                                         sum_of_counts(counters->stall_slots, STALL_COUNT);
}

void counters_remove_overlap(struct counters *total, const struct gpu_config *gpu,
                             int64_t overlap_cycles) {
    int64_t slots = overlap_cycles * gpu->sm_count * gpu->schedulers_per_sm;
    total->cycles -= overlap_cycles;
    total->issue_slots -= slots;
    total->stall_slots[STALL_idle] -= slots;
    total->dram_cycles -=
        llround((double)overlap_cycles * gpu->dram_mhz / gpu->core_mhz) * gpu->dram_channels;
}
