// Decides, from its exit status and its stats, whether a run that has ended can be believed.
#pragma once
#include "sweep/result.h"

// Sets the result's state and detail. Gives the figures for result_store, or NULL.
json_t *judge_run(const char *stats_path, int wait_status, bool records, struct result *result);
