// How each figure is spread over the members of a job. docs/report.md defines the imbalance.
#pragma once
#include "view/job.h"

// A list of groups: the total, the kernels with the slowest first, and the regions. A group has
// `scope`, `name`, a kernel's `symbol`, and `rows`. A row has `metric`, `unit`, the `values` of the
// members with null for unknown, the `count` of known ones, their `least`, `mean` and `most`, the
// members `least_at` and `most_at`, and unless the mean is 0 `imbalance`.
//
// The keys of `chosen`, which may be NULL, name counters and rates to add to the usual ones. NULL
// when out of memory.
json_t *spread_of(const struct job *job, json_t *chosen);
