// The folder that `warpsim trace` records in.
#pragma once
#include <limits.h>

#include "report/environment.h"

struct trace_folder {
    const char *folder;  // as it was given; NULL if nothing is recorded
    bool replaces;       // the traces that are there
    char path[PATH_MAX]; // in full, and under mpirun the rank's own
};

// Makes it, and names it in the environment for the program. It fails if there are traces that it
// may not replace.
bool trace_folder_prepare(struct trace_folder *folder, struct rank rank, struct error *error);
// Removes what the program was still writing when it ended.
void trace_folder_tidy(const struct trace_folder *folder);
// Says on stderr how many kernels it has now.
void trace_folder_tell(const struct trace_folder *folder);
