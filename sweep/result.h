// How a run ended. Its result.json appears last, by a rename, and only that makes it finished.
#pragma once
#include <jansson.h>

#include "sweep/plan.h"

#define RESULT_FILE "result.json"

enum run_state {
    RUN_OK,
    RUN_LIMIT, // a -gpgpu_max_* option ended it
    RUN_FAILED,
    RUN_TIMEOUT,
    // The rest are not finished.
    RUN_KILLED,    // from outside
    RUN_DISCARDED, // an input changed under it, or its files could not be written
    RUN_STALE,     // its result is of another program, config or input
    RUN_QUEUED,
    RUN_MISSING,
    RUN_STATE_COUNT
};

const char *run_state_name(enum run_state state);
static inline bool has_figures(enum run_state state) { return state <= RUN_LIMIT; }
static inline bool is_finished(enum run_state state) { return state <= RUN_TIMEOUT; }

// What a speed-up is taken from, for a run or for one of its kernels.
struct pace {
    double seconds, thread_insts; // simulated
    bool is_cut_short;            // by a limit
};

struct result {
    enum run_state state;
    enum run_state stored_state; // which differs for one that is stale or queued
    char detail[256];
    char host[HOST_NAME_MAX + 1];
    double host_seconds, timeout_seconds;
    uint64_t cycles;
    struct pace pace;
};

void result_set(struct result *result, enum run_state state, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

// `figures` has the `total` and `kernels` of a stats file, and is taken over; it may be NULL.
// `loaded` is what else the result depends on.
bool result_store(const struct plan *plan, size_t run, const struct result *result, json_t *figures,
                  const struct input_list *loaded, struct error *error);
struct result result_read(const struct plan *plan, size_t run);
// For the caller to release. NULL if there are none.
json_t *result_figures(const struct plan *plan, size_t run);

// Of a total or a kernel.
struct pace pace_of(const json_t *owner, enum run_state state);
