// The page's timeline, which has a bounded size however long the run was.
#pragma once
#include "view/report_source.h"

// An object, or NULL when out of memory:
//   tracks      each with `run`, `process`, `label`, `of_kernels`, and `rows` of bars
//   labels      the `kind`, `name`, and a kernel's `symbol` and `mode`
//   series      each with `run`, `process`, `device`, and the `points` of tracks_rates
//   joined_ns   neighbours that together last no longer than this are one bar; -1 for none
//   tracks_left_out, series_left_out
// A bar is [start_ns, end_ns, label or -1 for several, count]. A transfer adds its bytes, and a
// lone launch its number, cycles, grid, block and end.
json_t *page_timeline(const struct report_source *source, const struct stats_file *const *runs,
                      size_t run_count);
