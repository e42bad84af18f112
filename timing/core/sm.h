// A streaming multiprocessor. sm.c keeps its blocks, issue.c runs its schedulers and pipelines,
// fetch.c its instruction cache, load_store.c its shared memory, and l1.c its L1 and constant
// cache.
//
// Nothing is polled. A warp is put on the SM's wheel for the cycle at which its next op can
// issue, or is parked until a reply or another warp releases it.
#pragma once
#include "base/warp_source.h"
#include "timing/core/coalesce.h"
#include "timing/ledger.h"
#include "timing/memory/address_map.h"
#include "timing/memory/cache_access.h"
#include "timing/memory/crossbar.h"
#include "timing/plugs.h"
#include "timing/policies/built_in.h"

enum {
    WHEEL_CYCLES = 64,
    KNOWN_LINES = 64,
    // In one cycle of this many, warps issue in turn whatever the policy, so that spinning warps
    // cannot starve the one that they wait for. A prime keeps out of step with their loops.
    EVENTS_PER_FAIR_TURN = 1021,
    MAX_LOADS_IN_FLIGHT = 1023,
    COPY_BATCHES = 16,
};

// A cycle, with the stall that a wait for it counts as. The later of two is the greater.
typedef uint64_t deadline;
enum { STALL_BITS = 5 };
// What a wait for a load counts as until it is known how far that had to go.
#define STALL_OPEN_LOAD STALL_l2_data
#define UNKNOWN_CYCLE (NEVER >> STALL_BITS)

static inline deadline deadline_of(uint64_t cycle, enum stall stall) {
    return cycle << STALL_BITS | stall;
}
static inline uint64_t deadline_cycle(deadline when) { return when >> STALL_BITS; }
static inline enum stall deadline_stall(deadline when) { return when & low_bits(STALL_BITS); }

// One or more pipelines of a kind, of one scheduler or of them all.
struct sm_unit {
    uint64_t free;      // when it can next take an op; NEVER while the queue to L1 is full
    uint64_t wanted_by; // the warps whose next op goes here
    uint64_t *pipes;    // when each is free, where there are several
    uint32_t pipe_count;
    uint8_t stall; // what a wait for it counts as
    bool is_shared;
    // While watched: the op that it took last, and the account of that op's launch.
    uint32_t last_op;
    const struct ledger_entry *last_entry;
};

struct scheduler {
    uint64_t warps;           // warp n belongs to scheduler n % schedulers
    uint64_t next_slot_cycle; // the first issue slot that has not been counted
    uint64_t address_free;    // when its address unit has done the accesses so far
    uint32_t bank_cycles;     // of the op that issued last
    struct warpsim_scheduler history;
    struct sm_unit *units[UNIT_COUNT];
    struct sm_unit own_units[UNIT_SHARED];
};

struct sm_warp {
    _Alignas(HOST_LINE_BYTES) const struct machine_op *op; // the next to issue
    deadline ready;       // of that op; UNKNOWN_CYCLE while the warp is parked
    struct sm_unit *unit; // of that op, while the warp is not parked
    deadline *registers;  // the scoreboard
    struct scheduler *scheduler;
    uint64_t bit;
    uint32_t step_ops; // left of the current step
    uint32_t fetched_line;
    struct ledger_entry *entry; // of its launch

    struct warp_source *source;
    void *handle;
    const struct machine_op *next_step_op;
    deadline not_before; // while parked: what it must wait for besides
    uint64_t start_cycle;
    uint64_t first_line;    // of its kernel's code
    uint32_t loads, stores; // in flight
    uint32_t active_lanes;  // bits
    uint8_t step_end, step_parting;
    uint8_t slot;                                                     // of its block
    _Alignas(HOST_LINE_BYTES) uint8_t shared_passes[STEP_SHARED_OPS]; // by op; 0 for no access
};

struct sm_block {
    uint64_t number;
    uint64_t warps;      // bits
    uint32_t busy_warps; // live, or with loads in flight
    uint8_t seat;
    uint64_t drained_cycle;     // by its stores
    uint64_t shared_done_cycle; // of its last pass so far, which a barrier waits for
};

// A block on its way to a slot. Its source numbers slots among its own blocks.
struct block_arrival {
    uint64_t cycle, block, warps;
    const struct timing_launch *launch;
    uint8_t slot, source_slot;
};

// A slot on its way back to the dispatcher.
struct block_retirement {
    uint64_t cycle;
    uint32_t slot;
    uint32_t drain_cycles; // for which its stores still hold it
};

struct load_in_flight {
    const struct machine_op *op;
    uint64_t ready_cycle;
    struct copy_batch *batch; // of an asynchronous copy
    uint16_t requests, next_free;
    uint16_t further_cycles; // of a texture fetch or an atomic, after its last data
    uint8_t warp;
    uint8_t stall; // by the furthest that it has had to go
};

// A warp's access in the queue to L1.
struct queued_access {
    struct queued_access *next;
    struct ledger_entry *entry;
    uint64_t *outcomes;   // its client's counters
    struct packet packet; // what its requests have in common
    uint8_t taken, count; // of its requests
    uint8_t rounds_left;  // over them, one for each word of a local access
    bool has_begun, bypasses_l1;
    struct line_request requests[WARP_LANES];
};

// A warp's asynchronous copies, in batches that a group or a notice ends. They land in order.
struct warp_copies {
    struct copy_batch {
        uint32_t copies, groups, notices;
    } batches[COPY_BATCHES];
    uint32_t oldest, newest; // these only rise; the newest batch is open
    uint32_t groups, allowed_groups;
    uint64_t landed_cycle;
};

// Lines of code that are wholly in the instruction cache, each at its number modulo KNOWN_LINES. A
// fetch of one is only noted here. The cache hears of those uses, in order, before its next access.
struct known_lines {
    uint64_t present, used; // bits
    uint64_t clock;
    struct known_line {
        uint64_t number, last_use;
    } lines[KNOWN_LINES];
};

struct sm {
    _Alignas(64) uint64_t wake;
    uint64_t last_cycle; // at which anything happened
    uint64_t events;     // a measure of the host's work
    uint32_t retired_count, arrival_count;
    struct port port;

    const struct gpu_config *gpu;
    struct store *store;
    const struct warpsim_policy *policy;
    struct plugs *plugs; // usually NULL
    struct account account;
    uint64_t window_end, arrival_wake, events_before;
    uint64_t warp_start_cycle; // the soonest for the next
    uint64_t barrier_free;     // when the arrivals so far have been counted
    uint64_t newest_launch;    // by number, of the block that arrived last
    uint32_t number, block_count;
    uint32_t share;                      // of the threads' work, in this window
    bool is_watched;                     // its launches have observers: all of them, or none
    uint32_t used_warps, used_registers; // how much is worth preloading
    uint32_t fetch_shift; // from an op's index to its line; 32 or more where every fetch hits
    uint32_t fetch_mask;  // the bits that this drops

    // Sets of warps.
    uint64_t live, ready, queue_waiters, fetch_waiters;
    uint64_t cold;  // whose source has yet to be told to preload in this window
    uint64_t owing; // for slots that passed while they waited for a load of a level not yet known
    uint64_t wheel[WHEEL_CYCLES], wheel_slots; // the second has a bit for each that is not empty
    uint64_t next_fair_event;
    uint32_t last_winner, fair_turns; // the first is the last warp to have won a shared unit
    bool dual_issue;
    bool is_greedy; // the policy is gto, and no plug-in chooses
    struct warpsim_warps view;
    struct scheduler schedulers[MAX_SCHEDULERS_PER_SM];
    struct scheduler *schedulers_of_warps[MAX_WARPS_PER_SM];
    deadline *scoreboards;
    size_t scoreboard_registers; // for each warp

    // Shared memory and L1 are one array, with one data path.
    struct sm_unit shared_unit, memory_unit;
    uint64_t data_free, tags_free;
    uint64_t refused_cycle; // of the first request in the queue, or NEVER
    bool awaits_credit;     // that request, so there is no need to look it up again
    struct queued_access *first_access, *last_access, *spare_accesses;
    uint32_t queued_accesses, load_capacity, loads_touched, free_load;
    uint32_t recent_requests; // that left the queue since the last preload
    struct load_in_flight *loads;
    struct address_map map;
    struct cache l1, constant_cache, instruction_cache;
    uint32_t prefetch_line; // the furthest asked for
    uint32_t prefetch_lines, sectors_per_fetch;

    struct warp_step step; // the latest
    struct known_lines known_lines;
    struct sm_block blocks[MAX_BLOCKS_PER_SM];
    struct sm_warp warps[MAX_WARPS_PER_SM];
    // Each by cycle.
    struct block_arrival arrivals[MAX_BLOCKS_PER_SM];
    struct block_retirement retired[MAX_BLOCKS_PER_SM];
    uint64_t owed_slots[MAX_WARPS_PER_SM]; // of those that are `owing`
    struct warp_copies *copies;            // by warp; made when one first needs them
};

// sm.c
// False when out of memory. The SM's number is its account's.
bool sm_init(struct sm *sm, const struct gpu_config *gpu, struct account account,
             struct store *store);
// Empties its caches. No fill may be on its way.
void sm_flush(struct sm *sm);
void sm_send_block(struct sm *sm, struct block_arrival arrival);
// Counts the lives and the waits that are cut short at `end`.
void sm_abandon(struct sm *sm, uint64_t end);
void sm_move_to_share(struct sm *sm, uint32_t share);
void sm_start_blocks(struct sm *sm, uint64_t cycle);
uint64_t sm_read_counter(const struct warp_step *step, size_t index);
void sm_warp_exits(struct sm *sm, struct sm_warp *warp, uint64_t cycle);
void sm_warp_done(struct sm *sm, const struct sm_warp *warp, uint64_t cycle);

static inline struct sm_warp *sm_warp_of(struct sm *sm, unsigned slot, unsigned number_in_block) {
    uint64_t warps = sm->blocks[slot].warps, row = warps >> lowest_bit(warps);
    // They have gaps only where launches share the SM.
    for (; UNLIKELY(row & (row + 1)) && number_in_block; number_in_block--) warps &= warps - 1;
    return &sm->warps[lowest_bit(warps) + number_in_block];
}

static inline struct ledger_entry *sm_entry_of(const struct sm *sm, const struct packet *packet) {
    return account_entry(sm->account, packet->kernel);
}

// Says in a packet who caused it.
static inline void sm_mark_packet(const struct sm *sm, const struct sm_warp *warp,
                                  const struct machine_op *op, struct packet *packet) {
    packet->block = sm->blocks[warp->slot].number;
    packet->op = op->index;
    packet->kernel = sm->blocks[warp->slot].seat;
    packet->sm = sm->number;
    packet->warp = warp - sm->warps;
}

static inline bool sm_warp_waits_for(const struct sm_warp *warp, enum stall stall) {
    return warp->ready == deadline_of(UNKNOWN_CYCLE, stall);
}

// Only the op that has just been stepped can find one.
static inline enum step_request sm_take_request(struct sm *sm) {
    enum step_request request = sm->step.request;
    sm->step.request = REQUEST_NONE;
    return request;
}

// sm_plugs.c
void sm_plug_in(struct sm *sm, struct plug_board *board);
void sm_plugs_tell_block(struct sm *sm, uint64_t warps, uint64_t cycle);
// Takes the context of any of the SM's plugs.
warp_choice sm_plugs_choose_warp;

// stalls.c
// Counts each scheduler's slots before `cycle` as whatever its oldest warp is waiting for.
void stalls_count_until(struct sm *sm, uint64_t cycle);
void stalls_settle_debt(struct sm *sm, struct sm_warp *warp);

// issue.c
// Runs every cycle before `end`.
void sm_advance(struct sm *sm, uint64_t end);
// Lets a parked warp issue `warp->op`, when its registers allow and no sooner than `not_before`.
// That must not be before `cycle`, and may equal it only before the schedulers have had their turn.
void issue_resume(struct sm *sm, struct sm_warp *warp, deadline not_before, uint64_t cycle);
void issue_reopen_queue(struct sm *sm, uint64_t cycle);

// fetch.c
bool fetch_look_up(struct sm *sm, struct sm_warp *warp, uint32_t line, uint64_t cycle);

// A trace may run past the end of its code, as far as that was known. Then there is no telling.
ALWAYS_INLINE uint32_t last_line_to_prefetch(const struct sm *sm, const struct sm_warp *warp,
                                             uint32_t line) {
    uint32_t last = (warp->source->code_ops - 1) >> sm->fetch_shift;
    return line <= last ? last : UINT32_MAX;
}

// False if the warp must wait, and then fetch_receive resumes it.
ALWAYS_INLINE bool fetch_line(struct sm *sm, struct sm_warp *warp, uint32_t line, uint64_t cycle) {
    struct known_lines *known = &sm->known_lines;
    uint64_t number = warp->first_line + line, bit = UINT64_C(1) << number % KNOWN_LINES;
    struct known_line *entry = &known->lines[number % KNOWN_LINES];
    bool may_prefetch = sm->prefetch_line - line < sm->prefetch_lines &&
                        sm->prefetch_line < last_line_to_prefetch(sm, warp, line);
    if (UNLIKELY(entry->number != number || !(known->present & bit) || may_prefetch))
        return fetch_look_up(sm, warp, line, cycle);
    known->used |= bit;
    entry->last_use = known->clock++;
    warp->entry->counters.l1[CLIENT_instruction_read][OUTCOME_hit] += sm->sectors_per_fetch;
    warp->fetched_line = line;
    return true;
}
// No fill may be on its way.
void fetch_flush(struct sm *sm);
void fetch_receive(struct sm *sm, const struct packet *reply, uint64_t cycle);

// async_copy.c
struct copy_batch *copies_add(struct sm *sm, const struct sm_warp *warp);
void copies_end_batch(struct sm *sm, struct sm_warp *warp, enum step_request request);
// When at most `groups` will be left. If that is UNKNOWN_CYCLE, copies_land resumes the warp.
uint64_t copies_await(struct sm *sm, const struct sm_warp *warp, uint32_t groups);
void copies_land(struct sm *sm, struct sm_warp *warp, const struct load_in_flight *copy,
                 uint64_t cycle);

// load_store.c
// Starts the accesses of `op`, and gives the deadline of its results.
deadline load_store_issue(struct sm *sm, struct sm_warp *warp, const struct machine_op *op,
                          uint64_t cycle);
void load_store_note_shared(struct warp_step *step, const struct machine_op *op,
                            const struct memory_access *access);

// l1.c
// Takes replies and serves the queue. Gives the cycle at which there is more to do.
uint64_t l1_advance(struct sm *sm, uint64_t cycle);
// Starts the host fetching what the next `cycles` will need.
void l1_preload(struct sm *sm, uint64_t cycles);
// Counts the wait that is cut short at `end`.
void l1_abandon(struct sm *sm, uint64_t end);
void sm_send_fetch(struct sm *sm, const struct packet *cause, const struct cache_result *miss,
                   uint64_t cycle);
