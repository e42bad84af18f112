// Time. Events happen in core cycles; what runs on another clock keeps its own time in ticks.
#pragma once
#include "base/gpu_config.h"
#include "base/util.h"

#define NEVER UINT64_MAX

enum { TICKS_PER_CYCLE = 1 << 16 };

// The length of a cycle of another clock.
static inline uint64_t period_ticks(const struct gpu_config *gpu, double mhz) {
    return max_u64((uint64_t)(TICKS_PER_CYCLE * gpu->core_mhz / mhz + 0.5), 1);
}

static inline uint64_t cycle_of_tick(uint64_t tick) { return tick / TICKS_PER_CYCLE; }
static inline uint64_t cycle_after_tick(uint64_t tick) { return divide_up(tick, TICKS_PER_CYCLE); }

// Nothing that an SM sends can come back, or reach another SM, sooner than this. So each SM can run
// this long alone, and so can each memory partition.
static inline uint32_t window_cycles(const struct gpu_config *gpu) {
    return gpu->l2_round_trip_cycles;
}

// The way there. The partitions' windows are this much later than the SMs'.
static inline uint32_t request_cycles(const struct gpu_config *gpu) {
    return gpu->l2_round_trip_cycles / 2;
}
