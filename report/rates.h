// The one place where figures are derived from counters.
#pragma once
#include "base/counters.h"

// X(name, unit, meaning)
#define RATES(X)                                                                                \
    X(seconds, "s", "Simulated time: cycles over the core clock")                               \
    X(ptx_thread_ipc, "thread instructions a cycle", "PTX instructions over cycles, whole GPU") \
    X(ptx_warp_ipc, "warp instructions a cycle", "PTX instructions over cycles, whole GPU")     \
    X(issue_utilization, "fraction", "Issue slots that issued")                                 \
    X(occupancy, "fraction", "Live warps over warp slots, on SMs with a live warp")             \
    X(l1_hit_rate, "fraction", "Data accesses that hit, or found their data on its way")        \
    X(l2_hit_rate, "fraction", "Accesses that hit, or found their data on its way")             \
    X(memory_latency_cycles, "cycles", "The mean round trip from an SM to L2 or DRAM")          \
    X(l2_bytes_per_second, "B/s", "Sectors that SMs read or wrote in L2, over time")            \
    X(dram_bytes_per_second, "B/s", "Bursts read or written, over time")                        \
    X(dram_utilization, "fraction", "DRAM cycles with data on the bus")

// A rate is NaN where it has no value: the part is not modelled, or saw no access.
struct rates {
#define X(name, unit, meaning) double name;
    RATES(X)
#undef X
};

// Of counters from timing mode.
struct rates rates_of(const struct counters *counters, const struct gpu_config *gpu);

// Sets of enum cache_client.
enum {
    DATA_CLIENTS = 1 << CLIENT_global_read | 1 << CLIENT_local_read | 1 << CLIENT_global_write |
                   1 << CLIENT_local_write,
    ALL_CLIENTS = (1 << CLIENT_COUNT) - 1,
};

struct cache_totals {
    uint64_t accesses, misses, pending_hits, refusals;
};

struct cache_totals cache_totals_of(const uint64_t cache[CLIENT_COUNT][OUTCOME_COUNT],
                                    unsigned clients);

// NaN when `whole` is 0.
double ratio(uint64_t part, uint64_t whole);

// For a bit's number in enum occupancy_limit.
const char *occupancy_limit_name(size_t bit);
