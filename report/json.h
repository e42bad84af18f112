// The values of docs/output.md. jansson holds them. Each function gives NULL when out of memory.
#pragma once
#include <jansson.h>

#include "report/tally.h"

// These take over `value`. A failure turns the container into NULL, which json_pack passes on.
void json_put(json_t **object, const char *key, json_t *value);
void json_push(json_t **array, json_t *value);
// Pushes it on the array under `key`, which it makes if need be.
void json_push_under(json_t **object, const char *key, json_t *value);
// Paths, arguments and names need not be UTF-8, but JSON must be. A stray byte becomes '?'.
json_t *json_text(const char *text);
static inline json_t *json_count(uint64_t count) { return json_integer((json_int_t)count); }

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
