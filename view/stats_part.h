// Totals that a stats file does not hold: those of some of its processes, or of a killed run.
#pragma once
#include "view/stats_file.h"

// An object with the `kernels`, `regions` and totals of docs/output.md, for a list of processes, or
// with NULL for all. Regions of one path are added up. Kernels have no verdict and no code.
json_t *stats_part(const struct stats_file *file, const json_t *processes, struct error *error);
