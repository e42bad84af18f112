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

// No message between an SM and a memory partition takes less, so each can run this long alone.
static inline uint32_t window_cycles(const struct gpu_config *gpu) {
    return gpu->l2_round_trip_cycles / 2;
}
