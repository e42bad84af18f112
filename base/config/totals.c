// The sizes and peak rates that follow from a GPU's options.
#include "base/config/config.h"
#include "base/launch.h"

enum { FMA_FLOPS = 2 * WARP_LANES, TENSOR_FLOPS = 2 * 16 * 16 * 16 };

static double ops_per_second(const struct gpu_config *gpu, enum unit unit, enum op_class op) {
    double per_cycle = (double)gpu->pipes[unit] / gpu->op_costs[op].interval_cycles;
    double issue_limit = gpu->schedulers_per_sm * gpu->issue_width;
    return (per_cycle < issue_limit ? per_cycle : issue_limit) * gpu->sm_count * gpu->core_mhz *
           1e6;
}

struct gpu_totals gpu_totals(const struct gpu_config *gpu) {
    uint64_t slices = (uint64_t)gpu->dram_channels * gpu->slices_per_channel;
    enum unit fp64_unit = gpu->pipes[UNIT_FP64] ? UNIT_FP64 : UNIT_SFU;
    return (struct gpu_totals){
        .l1_bytes = occupancy_l1_bytes(gpu, 0, 0),
        .l2_bytes = slices * gpu->l2.size_bytes,
        .l2_bytes_per_second = (double)slices * gpu->l2_bytes_per_cycle * gpu->l2_mhz * 1e6,
        .dram_bytes_per_second = (double)gpu->dram_channels * gpu->dram_bus_bytes *
                                 gpu->dram_beats_per_cycle * gpu->dram_mhz * 1e6,
        .fp32_flops = FMA_FLOPS * ops_per_second(gpu, UNIT_FP32, OP_FP32_FMA),
        .fp64_flops = FMA_FLOPS * ops_per_second(gpu, fp64_unit, OP_FP64_FMA),
        .tensor_flops = TENSOR_FLOPS * ops_per_second(gpu, UNIT_TENSOR, OP_TENSOR),
    };
}
