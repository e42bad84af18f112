// The values of docs/output.md. Each function gives NULL when out of memory.
#pragma once
#include "report/json.h"
#include "report/tally.h"

// Adds `counters` and `rates`.
void json_put_measurements(json_t **object, const struct gpu_config *gpu,
                           const struct counters *counters, bool timed);
// Adds `slots`, the tree in shares of them all, if there were any.
void json_put_slots(json_t **object, const struct counters *counters);
json_t *json_occupancy_limits(unsigned limits);
json_t *json_region(const struct gpu_config *gpu, const struct region_tally *region);
// Which launches a total is of.
const char *json_total_covers(const struct gpu_config *gpu, bool timed);

// The unit and the meaning of each counter and rate.
json_t *json_definitions(void);

// Of a finished tally.
json_t *json_kernels(const struct tally *tally, bool with_maps);
json_t *json_regions(const struct tally *tally);
