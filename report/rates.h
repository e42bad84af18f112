// The one place where figures are derived from counters.
#pragma once
#include "base/config/config.h"
#include "base/counters.h"
#include "base/rate_list.h"

// A rate is NaN where it has no value: the part is not modelled, or saw no access.
struct rates {
#define X(name, unit, meaning) double name;
    RATES(X)
#undef X
};

// For an index below LAUNCH_RATE_COUNT.
static inline double rate_value(const struct rates *rates, size_t index) {
    return ((const double *)rates)[index];
}

// Of counters from timing mode.
struct rates rates_of(const struct counters *counters, const struct gpu_config *gpu);

static inline uint64_t dram_burst_bytes(const struct gpu_config *gpu) {
    return (uint64_t)gpu->dram_bus_bytes * gpu->dram_burst_beats;
}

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
