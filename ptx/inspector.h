// How the emulator is watched, lane by lane: by the checker and the debugger. An inspector may read
// all of ptx/exec/warp.h. Being watched changes no result, and a grid with no inspector runs as
// ever.
//
// Calls come on the thread that runs the SM, within a step, which a call may hold up for as long as
// it likes.
#pragma once
#include <stdint.h>

#include "base/error.h"

struct block;
struct op;
struct warp;

// Any function may be NULL. Those after `faulted` are called only if there is a `before_op`.
struct inspector {
    // Its warps are ready to run.
    void (*block_started)(struct inspector *inspector, struct block *block);
    // `lanes` are the warp's active ones that the guard leaves on, and may be none. `warp->op` is
    // not up to date.
    void (*before_op)(struct inspector *inspector, struct warp *warp, const struct op *op,
                      uint32_t lanes);
    // The op is about to stop the warp. `lane` is the first that is guilty.
    void (*faulted)(struct inspector *inspector, struct warp *warp, const struct op *op,
                    unsigned lane, const struct error *fault);
    // All its live lanes are in its groups, at the barrier with this name.
    void (*warp_arrives)(struct inspector *inspector, struct warp *warp, uint32_t name);
    // The warps that wait at it are about to go on.
    void (*barrier_opens)(struct inspector *inspector, struct block *block, uint32_t name);
    // Lanes that came to an exchange apart are about to finish it. They are still in their groups.
    void (*lanes_meet)(struct inspector *inspector, struct warp *warp, uint32_t lanes);
    // A system call has written at a lane's generic address.
    void (*call_wrote)(struct inspector *inspector, struct warp *warp, unsigned lane,
                       uint64_t address, uint64_t bytes);
};
