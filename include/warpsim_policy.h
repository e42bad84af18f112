/* Policies for warpsim's timing model. A plug-in is one C file that defines `warpsim_policy`:
 *
 *     cc -O2 -shared -fPIC $(pkg-config --cflags warpsim) -o mine.so mine.c
 *     warpsim run --set policy=mine.so -- ./program
 *
 * A policy chooses and listens; the model keeps the timing. Hooks of different SMs and partitions
 * run on different threads, in no fixed order. So that results do not depend on the threads, a hook
 * changes nothing but its context's state and counters, and the marks that it is given. It uses no
 * global or static variable, no clock and no rand(). */
#ifndef WARPSIM_POLICY_H
#define WARPSIM_POLICY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* It changes whenever a plug-in must be built again. */
#define WARPSIM_POLICY_VERSION 1

enum {
    WARPSIM_MOST_WARPS = 64,      /* on an SM; a set of them is a uint64_t of bits */
    WARPSIM_MOST_BANKS = 64,      /* of a DRAM channel */
    WARPSIM_MOST_OPTIONS = 16,    /* of a plug-in */
    WARPSIM_MOST_COUNTERS = 16,   /* of all the plug-ins of a run */
    WARPSIM_MOST_PREFETCHES = 16, /* for one access */

    /* What a hook that chooses a number may give instead. */
    WARPSIM_DEFAULT = -1, /* leave it to the next plug-in, or else to the config's own policy */
    WARPSIM_NONE = -2     /* no warp in this cycle, or no SM until a block has finished */
};

/* Where a hook runs: on an SM, in a memory partition (its L2 slices and its DRAM channel), or in
 * the one dispatcher of blocks. */
struct warpsim_context {
    /* The plug-in's own for that place, or NULL if it asks for no bytes there. It starts as zeros,
     * and outlasts launches. */
    void *state;
    const double *options; /* in the order of their declaration */
    uint64_t *counters;    /* likewise. Add to them: they count for the launch at hand */
    uint64_t cycle;        /* of the core's clock */
    uint32_t place;        /* the number of the SM or the partition */
    const struct warpsim_services *services;
};

enum warpsim_action { WARPSIM_OTHER, WARPSIM_LOAD, WARPSIM_STORE, WARPSIM_ATOMIC, WARPSIM_FETCH };

/* The instruction behind a warp or a request. A launch of 0 is a copy from the host. */
struct warpsim_origin {
    /* Mangled. It lasts only for the call, and is "" once its launch has ended. */
    const char *kernel;
    uint64_t launch;            /* from 1 */
    uint32_t block;             /* x fastest; those that a trace lacks are not counted */
    uint32_t sm, warp;          /* the second is its place on the SM */
    uint32_t pc;                /* the machine op's number, as `warpsim disasm` lists them */
    enum warpsim_action action; /* a fetch is of code; shared memory is WARPSIM_OTHER */
};

/* Warp scheduling. */

struct warpsim_warps {
    uint64_t parked;       /* absent, or waiting for memory, a barrier or a fetch */
    uint32_t active_warps; /* -scheduler_active_warps */
    uint32_t block_count;
    uint64_t by_age[WARPSIM_MOST_WARPS]; /* the live warps of each block, oldest first */
};

/* One of an SM's schedulers. */
struct warpsim_scheduler {
    uint32_t last; /* the warp that it issued last */
    uint32_t number;
    uint64_t mark; /* the policy's own; 0 when a launch finds the SM empty */
};

/* The first of `warps` after `last`, going round. */
static inline int warpsim_warp_after(uint64_t warps, unsigned last) {
    uint64_t later = warps & ~UINT64_C(1) << last;
    return __builtin_ctzll(later ? later : warps);
}

/* `warps` are live, and at least one. */
static inline int warpsim_oldest_warp(uint64_t warps, const struct warpsim_warps *all) {
    const uint64_t *block = all->by_age;
    while (!(*block & warps)) block++;
    return __builtin_ctzll(*block & warps);
}

/* Block placement. */

struct warpsim_placement {
    struct warpsim_origin block; /* that needs an SM */
    uint32_t sm_count;
    const uint8_t *resident; /* the blocks on each SM, of any launch */
    int freed_sm;            /* that a block has just left; or WARPSIM_NONE as a launch begins */
    int last_sm;             /* that took the block before, on this occasion; or WARPSIM_NONE */
};

/* Caches: the L1 data cache of an SM, and the L2 slices of a partition. */

enum warpsim_level { WARPSIM_L1 = 1, WARPSIM_L2 = 2 };

struct warpsim_access {
    enum warpsim_level level;
    struct warpsim_origin origin;
    uint64_t address; /* of the line, as an offset in the GPU's memory */
    uint32_t line_bytes;
    uint8_t sectors; /* bits, for 32 bytes each */
    bool is_prefetch;
};

enum warpsim_outcome {
    WARPSIM_HIT,      /* the line was there, though perhaps not yet its data */
    WARPSIM_INSERTED, /* it was absent, and now has a way */
    WARPSIM_PASSED    /* it was absent, and still is */
};

/* A set that is full. */
struct warpsim_set {
    uint32_t number, ways;
    /* By way. Lower is less recently used, or with FIFO older. One that awaits a fill is not
     * negative, and must stay. At least one is negative. */
    const int16_t *ranks;
    uint32_t *marks; /* by way: the plug-in's own, and 0 when a line is inserted */
};

static inline bool warpsim_can_evict(const struct warpsim_set *set, unsigned way) {
    return set->ranks[way] < 0;
}

/* DRAM scheduling. Times are in DRAM cycles. */

struct warpsim_dram_request {
    struct warpsim_dram_request *next; /* in its bank, by age */
    uint64_t row, arrival;
    uint64_t sequence; /* rises with each request of the channel */
    uint8_t bank, bursts;
    bool is_write;
};

/* The reads, or while those are drained the writes. It is not empty. */
struct warpsim_dram_queue {
    uint64_t busy_banks; /* bits */
    uint32_t count, capacity;
    struct warpsim_dram_request *first[WARPSIM_MOST_BANKS], *last[WARPSIM_MOST_BANKS];
    /* The oldest for the open row, or NULL. */
    struct warpsim_dram_request *first_hit[WARPSIM_MOST_BANKS];
};

/* What a hook may ask, through `context->services`. */
struct warpsim_services {
    /* On an SM: of the next instruction of a live warp. Its pc and action are 0 at a barrier. */
    struct warpsim_origin (*warp_origin)(const struct warpsim_context *context, unsigned warp);
    /* In place_block: whether the block fits there now. */
    bool (*has_room)(const struct warpsim_context *context, unsigned sm);
    /* In choose_request: who caused it, and the earliest that it could use the bus. */
    struct warpsim_origin (*request_origin)(const struct warpsim_context *context,
                                            const struct warpsim_dram_request *request);
    uint64_t (*request_cycle)(const struct warpsim_context *context,
                              const struct warpsim_dram_request *request);
};

/* A config sets it as -PLUGIN.NAME. */
struct warpsim_option {
    const char *name;
    double initial, least, most;
    const char *help;
};

/* Outputs name it PLUGIN.NAME. */
struct warpsim_counter {
    const char *name, *unit, *meaning;
};

/* Names are string literals of lower-case letters, digits and _. Any hook may be NULL. */
struct warpsim_policy {
    uint32_t version; /* WARPSIM_POLICY_VERSION */
    const char *name;
    const struct warpsim_option *options;   /* NULL, or a list that ends with {0} */
    const struct warpsim_counter *counters; /* likewise */
    size_t sm_state_bytes, partition_state_bytes, dispatcher_state_bytes;

    /* One of `ready`, which has at least one; or WARPSIM_NONE. It may be asked again in the same
     * cycle, if that warp's unit is busy. So that none starves, in one cycle of about 1,000 it is
     * not asked. */
    int (*choose_warp)(struct warpsim_context *context, uint64_t ready,
                       struct warpsim_scheduler *scheduler, const struct warpsim_warps *all);
    /* On the SM. The origin's warp is the first of `warps`. */
    void (*block_started)(struct warpsim_context *context, const struct warpsim_origin *block,
                          uint64_t warps);

    /* An SM that has room; or WARPSIM_NONE, unless no block is resident anywhere. It is asked
     * again about a block that found no SM. */
    int (*place_block)(struct warpsim_context *context, const struct warpsim_placement *placement);

    /* A set below `set_count`, which must always be the same for one line. Lines are numbered
     * within their L1, or their slice of L2. It may not count. */
    int (*choose_set)(const struct warpsim_context *context, enum warpsim_level level,
                      uint64_t line, uint32_t set_count);
    /* Whether a load of a line that is absent goes past the cache. */
    bool (*bypasses)(struct warpsim_context *context, const struct warpsim_access *access);
    /* A way that can be evicted. It may be asked again, if the write-back has to wait. */
    int (*choose_victim)(struct warpsim_context *context, const struct warpsim_access *access,
                         const struct warpsim_set *set);
    /* `inserter` is the access that had brought the line in. It comes before cache_accessed. */
    void (*line_evicted)(struct warpsim_context *context, const struct warpsim_access *inserter);
    /* Once for each access that was served. `mark` is the line's, or NULL if it has passed. */
    void (*cache_accessed)(struct warpsim_context *context, const struct warpsim_access *access,
                           enum warpsim_outcome outcome, uint32_t *mark);
    /* After a load: gives how many addresses it has put in `addresses`, whose lines are then
     * fetched. A line is dropped if it is there, if it would have to wait, or if it is another
     * slice's. */
    unsigned (*prefetch)(struct warpsim_context *context, const struct warpsim_access *access,
                         enum warpsim_outcome outcome, uint64_t addresses[WARPSIM_MOST_PREFETCHES]);

    /* One of the queue's, or NULL for the default. A request that 1,024 younger ones have passed is
     * served without asking. */
    const struct warpsim_dram_request *(*choose_request)(struct warpsim_context *context,
                                                         const struct warpsim_dram_queue *queue);
};

extern __attribute__((visibility("default"))) const struct warpsim_policy warpsim_policy;

#ifdef __cplusplus
}
#endif

#endif
