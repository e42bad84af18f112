// What the two halves of the load/store unit share: one data path, and the queue between them.
#pragma once
#include "timing/core/sm.h"

// Accesses may be queued for the data path about one for each entry of the queue.
static inline uint64_t when_data_path_has_room(const struct sm *sm) {
    return sm->data_free - min_u64(sm->data_free, sm->gpu->memory_queue_entries);
}

static inline uint64_t reserve_data_path(struct sm *sm, uint32_t passes, uint64_t cycle) {
    uint64_t start = max_u64(sm->data_free, cycle);
    sm->data_free = start + passes;
    return start;
}

static inline bool queue_has_room(const struct sm *sm) {
    return sm->queued_accesses < sm->gpu->memory_queue_entries &&
           (sm->free_load || sm->loads_touched < MAX_LOADS_IN_FLIGHT);
}

static inline void preload_access(const struct queued_access *queued, unsigned requests) {
    preload_few_lines(queued, offsetof(struct queued_access, requests) +
                                  requests * sizeof *queued->requests);
}
