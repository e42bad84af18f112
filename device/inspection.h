// A tool that inspects every emulated launch of a system.
#pragma once
#include "device/system.h"
#include "ptx/inspector.h"

struct launch; // of device/state.h

struct inspection {
    // The launch has its grid, and no block has started. NULL leaves it alone.
    struct inspector *(*launch_begins)(struct inspection *inspection, struct launch *launch);
    // For each that has begun. Its record is complete, and its grid is still there.
    void (*launch_ends)(struct inspection *inspection, struct launch *launch);
};

// For the launches that begin from now on. It must outlast them.
void system_inspect(struct system *system, struct inspection *inspection);
