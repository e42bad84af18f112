// A streaming multiprocessor. sm.c keeps its blocks, issue.c runs its schedulers and pipelines,
// fetch.c its instruction cache, and load_store.c its shared memory, L1 and constant cache.
//
// Nothing is polled. A warp is put on its scheduler's wheel for the cycle at which its next op can
// issue, or is parked until a reply or another warp releases it.
#pragma once
#include "base/warp_source.h"
#include "timing/core/warp_policy.h"
#include "timing/memory/address_map.h"
#include "timing/memory/cache.h"
#include "timing/memory/crossbar.h"

enum {
    WHEEL_CYCLES = 64,
    FETCH_HINTS = 32,
    MAX_LOADS_IN_FLIGHT = 1023,
    MAX_WARPS_PER_BLOCK = MAX_THREADS_PER_BLOCK / WARP_LANES
};

// A cycle, with the stall that a wait for it counts as. The later of two is the greater.
typedef uint64_t deadline;
enum { STALL_BITS = 4 };
#define UNKNOWN_CYCLE (NEVER >> STALL_BITS)

static inline deadline deadline_of(uint64_t cycle, enum stall stall) {
    return cycle << STALL_BITS | stall;
}
static inline uint64_t deadline_cycle(deadline when) { return when >> STALL_BITS; }
static inline enum stall deadline_stall(deadline when) { return when & low_bits(STALL_BITS); }

struct sm_warp {
    _Alignas(64) const struct machine_op *op; // the next to issue
    deadline ready;                           // of that op; UNKNOWN_CYCLE while the warp is parked
    deadline *registers;                      // the scoreboard
    void *handle;
    const struct machine_op *next_step_op;
    deadline not_before; // what it must wait for besides registers, kept while parked
    uint32_t step_ops;   // left of the current step
    uint32_t fetched_line;
    uint8_t active_lanes, step_end;
    uint8_t scheduler, number; // within that scheduler
    uint8_t slot;              // of its block
    uint8_t unit;              // of `op`, while the warp is not parked
    bool live;
    uint8_t shared_passes[STEP_SHARED_OPS]; // of the step's ops, by index; 0 for no access
};

// What is needed of a warp less often.
struct sm_warp_rest {
    uint64_t start_cycle;
    uint32_t loads, stores; // in flight
};

struct scheduler {
    uint32_t number;
    uint64_t wheel_slots;         // bits: which hold warps
    uint64_t next_slot_cycle;     // the first issue slot that has not been counted
    uint64_t queue_waiters;       // for room in the queue to L1
    uint32_t issues, bank_cycles; // the second is of the op that issued last
    struct sm_warp *warps;
    uint64_t *unit_free[UNIT_COUNT]; // when each can take an op: its own, or the SM's pool's
    uint64_t own_free[UNIT_COUNT];
    uint64_t wants[UNIT_COUNT]; // the warps whose next op goes to each
    uint64_t wheel[WHEEL_CYCLES];
    uint64_t fetch_waiters; // that the instruction cache refused
    struct warp_choice choice;
};

// Pipelines that several schedulers share, or several that one scheduler has.
struct pipe_pool {
    uint64_t first_free;
    uint32_t count;
    uint64_t free[MAX_PIPES_PER_UNIT];
};

struct sm_block {
    uint64_t number;
    uint32_t busy_warps; // live, or with loads in flight
};

// A block on its way to a slot, or a slot on its way back to the dispatcher.
struct block_message {
    uint64_t cycle, block;
    uint32_t slot;
};

struct load_in_flight {
    const struct machine_op *op;
    uint64_t ready_cycle;
    uint16_t warp, next_free;
    uint32_t requests;
};

struct sm {
    _Alignas(64) uint64_t wake;
    uint64_t last_cycle; // at which anything happened
    uint64_t events;     // a measure of the host's work
    uint32_t retired_count, arrival_count;
    struct port port;

    const struct gpu_config *gpu;
    struct store *store;
    const struct warp_policy *policy;
    struct warp_source *source;
    uint64_t window_end, memory_wake, events_before;
    uint32_t number, kernel, scheduler_count, first_scheduler, warps_per_scheduler;
    uint32_t fetch_shift; // from an op's index to its line; 32 or more where every fetch hits
    bool dual_issue;
    struct pipe_pool *pools[MAX_SCHEDULERS_PER_SM][UNIT_BRANCH]; // NULL for one pipe of its own
    uint64_t scheduler_wakes[MAX_SCHEDULERS_PER_SM];
    struct scheduler *schedulers;
    struct sm_warp *warps; // by scheduler, then by number
    struct sm_warp_rest *warp_rests;
    struct pipe_pool *pool_storage;
    deadline *scoreboards;
    size_t scoreboard_capacity;

    // Shared memory and L1 are one array, with one data path.
    uint64_t data_free, shared_free, memory_free, tags_free;
    uint64_t refused_cycle; // of the first request in the queue, or NEVER
    struct packet_queue queue;
    uint32_t queued_instructions, loads_touched, free_load;
    struct load_in_flight *loads;
    struct address_map map;
    struct cache l1, constant_cache, instruction_cache;
    struct cache_hint fetch_hints[FETCH_HINTS];
    uint32_t prefetch_line; // the furthest asked for

    uint32_t live_warps;
    uint64_t active_since, second_ops; // those that shared an issue slot
    struct warp_step step;             // the latest
    struct counters counters;
    struct sm_block blocks[MAX_BLOCKS_PER_SM];
    struct block_message arrivals[MAX_BLOCKS_PER_SM], retired[MAX_BLOCKS_PER_SM]; // each by cycle
};

// sm.c
// False when out of memory.
bool sm_init(struct sm *sm, const struct gpu_config *gpu, unsigned number, struct store *store);
bool sm_begin_launch(struct sm *sm, struct warp_source *source, const struct launch_record *record,
                     uint64_t cycle);
void sm_send_block(struct sm *sm, struct block_message message);
// Adds its counters to the launch's, and starts them afresh.
void sm_end_launch(struct sm *sm, uint64_t end, struct counters *total);
void sm_start_blocks(struct sm *sm, uint64_t cycle);
void sm_warp_exits(struct sm *sm, struct sm_warp *warp, uint64_t cycle);
void sm_warp_done(struct sm *sm, const struct sm_warp *warp, uint64_t cycle);

// Warp n of the SM belongs to scheduler n % schedulers.
static inline struct sm_warp *sm_warp_of(const struct sm *sm, unsigned slot,
                                         unsigned number_in_block) {
    unsigned number = slot * sm->source->warps_per_block + number_in_block;
    return &sm->schedulers[number % sm->scheduler_count].warps[number / sm->scheduler_count];
}

static inline struct sm_warp_rest *sm_rest_of(const struct sm *sm, const struct sm_warp *warp) {
    return &sm->warp_rests[warp - sm->warps];
}

static inline bool sm_warp_waits_for(const struct sm_warp *warp, enum stall stall) {
    return warp->ready == deadline_of(UNKNOWN_CYCLE, stall);
}

// issue.c
// Runs every cycle before `end`.
void sm_advance(struct sm *sm, uint64_t end);
// Lets a parked warp issue `warp->op`, when its registers allow and no sooner than `not_before`.
// That must not be before `cycle`, and may equal it only before the schedulers have had their turn.
void issue_resume(struct sm *sm, struct sm_warp *warp, deadline not_before, uint64_t cycle);
void issue_reopen_queue(struct sm *sm, uint64_t cycle);

// fetch.c
// False if the warp must wait, and then fetch_receive resumes it.
bool fetch_line(struct sm *sm, struct sm_warp *warp, uint32_t line, uint64_t cycle);
void fetch_receive(struct sm *sm, const struct packet *reply, uint64_t cycle);

// load_store.c
// Takes the shared pipeline for `passes`, and gives the cycle of the first.
uint64_t load_store_reserve_shared(struct sm *sm, uint32_t passes, uint64_t cycle);
// Starts the accesses of `op`, and gives the deadline of its results.
deadline load_store_issue(struct sm *sm, struct sm_warp *warp, const struct machine_op *op,
                          uint64_t cycle);
void load_store_note_shared(struct warp_step *step, const struct machine_op *op,
                            const struct memory_access *access);
// Takes replies and serves the queue. Gives the cycle at which there is more to do.
uint64_t load_store_advance(struct sm *sm, uint64_t cycle);
// Starts the host fetching what the next `cycles` will need.
void load_store_expect(struct sm *sm, uint64_t cycles);
struct packet sm_packet_from(const struct sm *sm, const struct sm_warp *warp,
                             const struct machine_op *op);
void sm_send_fetch(struct sm *sm, const struct packet *cause, const struct cache_result *miss,
                   uint64_t cycle);
