// How the timing model is watched. Watching never changes a result, and costs nothing while a warp
// source has no observer.
//
// SMs run on several threads. Each run of them is a *share*, whose calls come one at a time.
#pragma once
#include "base/util.h"
#include "base/warp_source.h"

// What one machine op has cost. Nothing but uint64_t.
struct op_charges {
    uint64_t ops, lanes;              // times issued, and the lanes then active
    uint64_t sectors, needed_sectors; // as the counters global_sectors and global_needed_sectors
    uint64_t conflict_passes, divergent_branches;
    // Each stall but STALL_idle is charged twice: to the op that waited, and to the op that it
    // waited for.
    uint64_t waited_slots[STALL_COUNT], caused_slots[STALL_COUNT];
};

// The same as the model adds to it, with what arithmetic needs in two lines of the host's cache.
struct op_meter {
    _Alignas(HOST_LINE_BYTES) uint64_t sectors;
    uint64_t needed_sectors, conflict_passes, divergent_branches;
    struct {
        uint64_t waited, caused;
    } slots[STALL_COUNT];
    uint64_t ops, lanes;
};

// The part of an access that falls in one line.
struct line_request {
    uint64_t address;
    uint32_t words; // of a write: those that it covers whole; of an atomic: the most on one address
    uint8_t sectors;
};

// An op of one warp.
struct observed_op {
    const struct machine_op *op;
    uint64_t cycle, block;
    uint32_t share, sm, warp_in_block;
    uint32_t lanes; // bits
};

// Why an op issued when it did.
struct observed_wait {
    uint64_t ready_cycle; // until which it waited for `stall`
    uint64_t done_cycle;  // when its results can be used; UINT64_MAX if `loaded` will say
    enum stall stall;
};

enum { OPS_PER_MARK = 16 };

struct observer {
    // A call for each op would cost too much, so the model adds to these itself. They are by share
    // and then op. An op that is charged has its mark set, in some share.
    struct op_meter *meters;
    bool *marks;
    size_t share_ops; // a multiple of OPS_PER_MARK, and over the source's code_ops

    // Of global memory.
    void (*accessed)(struct observer *observer, const struct observed_op *who,
                     const struct memory_access *access, const struct line_request *requests,
                     unsigned request_count);
    void (*conflicted)(struct observer *observer, const struct observed_op *who,
                       const struct memory_access *shared_access);
    void (*sent)(struct observer *observer, uint32_t share, uint32_t sm, uint32_t slice,
                 unsigned sectors);

    // These two may be NULL. The second's cycle is when the load's result can be used.
    void (*issued)(struct observer *observer, const struct observed_op *who,
                   struct observed_wait wait);
    void (*loaded)(struct observer *observer, const struct observed_op *who);
};
