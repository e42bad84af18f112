// Decides, from its exit status and its stats, whether a run that has ended can be believed.
#pragma once
#include "sweep/result.h"

// Sets the result's state and detail. Gives the figures for result_store, or NULL.
json_t *judge_run(const struct plan *plan, size_t run, int wait_status, struct result *result);
