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

    // The rest may be left out.
    void (*launch_queued)(struct inspection *inspection, const struct launch *launch);
    // It is done, and `launch_begins` was never called for it.
    void (*launch_dropped)(struct inspection *inspection, const struct launch *launch);
    void (*module_placed)(struct inspection *inspection, const struct module *module);
    // Also for one that could not be placed.
    void (*module_goes)(struct inspection *inspection, const struct module *module);
    // Its bytes are about to move.
    void (*transfer_ends)(struct inspection *inspection, struct work *work,
                          const struct transfer *transfer);
    bool keeps_accesses_apart; // as in struct lowering_options
};

// For the launches that begin from now on. It must outlast them.
void system_inspect(struct system *system, struct inspection *inspection);
