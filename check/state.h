// What the checker holds for the process, and for each launch, block and warp that runs.
#pragma once
#include <pthread.h>

#include "check/checker.h"
#include "check/memory.h"
#include "check/shadow.h"
#include "check/sites.h"
#include "device/state.h"
#include "ptx/exec/warp.h"

#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

// Addresses here are generic: shared and local ones are in their windows.
static inline uint64_t window_address(enum window window, uint32_t offset) {
    return WINDOW_ADDRESS(window) | offset;
}

static inline bool is_in_window(uint64_t address) {
    return (address >> 32) - WINDOW_SHARED <= WINDOW_PARAM - WINDOW_SHARED;
}

struct chunk_owner {
    uint64_t task, block_key;
    struct dim3 block;
};

// A launch or a transfer. Those of one chain each come after the one before: see streams.c.
struct task {
    uint64_t number, first_epoch; // the first from 1
    uint32_t chain;
    struct checked_kernel *kernel; // NULL for a transfer
    uint64_t launch_number;
    struct dim3 block_size;
};

enum { REMEMBERED_TASKS = 1024, MOST_CHAINS = 256 };

// What `work.notes` holds.
struct work_notes {
    struct knowledge *tasks;  // that it follows, by chain
    struct allocation change; // of a pool, if it has a start
    bool frees;
    const struct call_site *call; // that made it
};

// Where an unwritten value was read.
struct origin {
    uint64_t address;
    struct site *site;
    uint32_t thread;
    bool may_be_padding;
};

struct checked_warp {
    struct checked_block *block;
    struct warp *warp;
    uint32_t first_thread;

    // Its lanes follow all that they did before this epoch. `met[a][b]` is likewise for what lane a
    // knows of lane b.
    uint64_t met_epoch;
    uint64_t (*met)[WARP_LANES];
    uint64_t converged_epoch; // of the last shuffle or vote of all its lanes
    bool has_accessed;        // since then
    struct knowledge *known;
    struct warp_memo *memo;
    struct lane_order *lanes; // NULL until it needs them

    struct copy_queue *copies; // see flights.c
    struct shadow local;       // lane after lane
    struct spoilt_words {      // see spoilage.h
        struct spoilt_word *items;
        uint32_t count, capacity;
    } spoilt, saved;

    // See barriers.c.
    const struct op *last_access;
    uint32_t last_access_lanes;
};

struct checked_block {
    struct checked_launch *launch;
    struct block *block;
    uint32_t warp_count;
    uint64_t key; // its first chunk
    // Its threads follow all that they did before `met_epoch`.
    uint64_t epoch, met_epoch;
    struct knowledge *known, *arrivals[BARRIERS_PER_BLOCK];

    struct shadow shared;
    uint64_t shared_write_epoch; // the last
    uint64_t copies_in_flight;
    struct put_off_read *put_off; // see races.c
    uint32_t put_off_count, put_off_capacity;
    struct origin *origins; // by mark, less one
    uint32_t origin_count, origin_capacity;

    // See barriers.c.
    struct site *barriers[BARRIERS_PER_BLOCK];
    uint32_t barrier_threads[BARRIERS_PER_BLOCK];
    struct bypass_suspicion {
        const struct op *access;
        struct site *skipped;
        uint32_t absent_thread, present_thread;
    } suspicion;

    struct checked_warp warps[];
};

struct checked_launch {
    struct inspector inspector;
    struct checker *checker;
    struct launch *launch;
    struct work_notes *notes;
    struct task task;
    struct site *sites;
    bool is_chosen;
    uint64_t floor_epoch;  // it follows all accesses before this
    uint64_t floor_task;   // and all tasks before this
    uint32_t shared_bytes; // of a block, to the byte
    uint32_t spoilt_warps;
    const struct op *reported_op;  // its address is wrong, so a fault there is no news
    struct checked_block **blocks; // by slot, then SM
    struct checked_warp *current;
    struct checked_launch *next; // that runs
};

struct checker {
    struct inspection inspection;
    struct memory_watcher memory_watcher;
    struct work_watcher work_watcher;
    struct checker_setup setup;
    struct system *system;

    void *buffers;              // a search tree
    uint64_t buffer_generation; // counts those that have left it
    uint64_t allocation_count;
    struct work **awaited; // that allocate from a pool, and have not ended
    uint32_t awaited_count, awaited_capacity;

    struct checked_kernel *kernels;
    struct checked_launch *running;

    struct knowledge *host_tasks;
    struct task tasks[REMEMBERED_TASKS]; // by number, modulo that
    uint64_t first_task, task_end;
    uint64_t chain_ends[MOST_CHAINS];
    uint32_t chain_count;
    struct chunk_owner *owners; // from `first_chunk` on
    uint64_t first_chunk, owner_count, owner_capacity;
    bool has_block_scopes; // in global memory: only then can two strong accesses race

    void *call_sites;             // a search tree
    const struct call_site *call; // of `caller`, if it has been needed since a call began
    pthread_t caller;

    void *findings; // a search tree
    struct finding *last_finding, *repeated;
    uint64_t finding_count, uncounted_findings;
    uint32_t told_gaps;
};

static inline struct site *site_of(const struct checked_launch *launch, const struct op *op,
                                   const struct call_frame *frame) {
    struct site *site = &launch->sites[op->number];
    if (UNLIKELY(!site->role)) site_decode(launch->task.kernel, site, op);
    return UNLIKELY(site->is_in_library) ? site_in_library(site, frame) : site;
}
