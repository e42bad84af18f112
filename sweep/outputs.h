// What a sweep makes of its results. Only the page has anything that depends on where they ran.
#pragma once
#include <stdio.h>

#include "sweep/speedups.h"

#define RESULTS_FILE "results.csv"
#define KERNELS_FILE "kernels.csv"
#define PLOT_FILE "speedup.svg"
#define PAGE_FILE "index.html"
#define REPLAY_FILE "replay.yml"

// outputs.c
bool outputs_write(const struct plan *plan, const struct result *results, struct error *error);
// On stdout. `folder` is the sweep's, as the user gave it.
void outputs_print_summary(const struct plan *plan, const struct result *results,
                           const char *folder);
// Such as "70 ok, 2 failed".
const char *count_states(const struct plan *plan, const struct result *results);

// tables.c, plot.c and page.c. They give false when out of memory.
bool write_results_table(const struct speedups *speedups, FILE *out);
bool write_kernels_table(const struct speedups *speedups, FILE *out);
bool write_plot(const struct speedups *speedups, FILE *out);
bool write_page(const struct speedups *speedups, FILE *out);
