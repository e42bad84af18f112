// The stats files that a command line names.
#pragma once
#include "view/stats_file.h"

// Starts as {0}.
struct stats_inputs {
    char **paths;
    struct stats_file *files;
    size_t count;
};

// Takes the words that getopt has left, of which there must be one at least.
bool stats_inputs_take(struct stats_inputs *inputs, int argc, char **argv, struct error *error);
// The wishes hold for the first `detailed_count`, and the rest keep only their totals. It says on
// stderr which are of runs that were killed.
bool stats_inputs_read(struct stats_inputs *inputs, struct stats_wishes wishes,
                       size_t detailed_count, struct error *error);
void stats_inputs_free(struct stats_inputs *inputs);
