// The state of a running grid: its blocks, their warps, and what each SM has yet to commit.
#pragma once
#include <pthread.h>
#include <string.h>

#include "base/util.h"
#include "ptx/code.h"
#include "ptx/inspector.h"

#define ALL_LANES UINT32_MAX
#define EACH_LANE(lane) for (unsigned lane = 0; (lane) < WARP_LANES; (lane)++)

enum { FEW_GROUPS = 3, COPY_NOTICES = 8, FRAME_SIZE_CLASSES = 33 };

// What a call keeps for its return. Lanes are in the same call exactly when they share one.
struct call_frame {
    struct call_frame *parent; // or the next that is free
    const struct op *call;
    uint32_t depth, lanes, local_base_bytes;
    uint32_t words[][WARP_LANES];
};

// What the lanes at a shuffle or a vote bring to it.
struct exchange {
    const uint32_t *low, *high, *members;
    uint32_t predicate, lanes;
};

typedef void exchange_function(struct warp *warp, const struct op *op, uint32_t lanes,
                               const struct exchange *exchange);

enum group_state { GROUP_READY, GROUP_YIELDED, GROUP_AT_BARRIER, GROUP_AT_EXCHANGE };

// Lanes that are at one place and are not running.
struct lane_group {
    const struct op *op;
    struct call_frame *frame;
    exchange_function *finish; // with GROUP_AT_EXCHANGE
    uint32_t lanes, rank;
    enum group_state state;
    uint32_t barrier; // with GROUP_AT_BARRIER
};

// What few warps ever use. It lies apart, in pages that otherwise stay untouched.
struct warp_overflow {
    struct lane_group groups[WARP_LANES];
    uint32_t low[WARP_LANES], high[WARP_LANES], members[WARP_LANES], predicate; // of an exchange
    uint32_t stack_pointers[WARP_LANES];
    // The mbarriers at which lanes arrive once their copies have landed.
    struct copy_notice {
        uint32_t offsets[WARP_LANES], lanes;
    } notices[COPY_NOTICES];
    _Alignas(HOST_LINE_BYTES) char scratch[];
};

// In order of how often they are used, a line of the host's cache at a time.
struct warp {
    // By the kind of a place. Each is low by that number, to cancel it.
    _Alignas(HOST_LINE_BYTES) char *bases[PLACE_KINDS];
    const struct op *op;
    struct sm_state *sm;
    uint64_t awaited; // as in op.touches: words that the next commit will write
    char *shared;
    uint32_t active;
    uint8_t state; // enum step_end
    bool polled;   // has looked at something that other threads change, in this lap of a loop
    uint16_t laps;

    uint64_t waiting_order; // of the first ready group, or UINT64_MAX
    struct call_frame *frame;
    struct block *block;
    struct lane_group *groups; // `few_groups`, until there are more
    uint32_t live, number;     // the number is within the block
    uint32_t group_count;
    uint32_t barrier_threads, votes, true_votes;
    bool pauses, spins; // asks functional mode to run something else
    bool waits;         // has shown, in this lap of a loop, that it is waiting
    bool tries_lock;    // likewise, by swapping
    bool has_stack_pointers;

    uint64_t released_epoch; // see spin.c
    struct lane_group few_groups[FEW_GROUPS];

    struct warp_overflow *overflow;
    char *local; // lane after lane
    uint64_t local_timing_base;
    uint64_t skipped_cycles; // by its looks at the clock, in functional mode
    uint32_t notices_made, notices_served, notices_landed; // see copy_arrival.c
    // See spin.c.
    uint32_t polled_laps, idle_laps, like_laps;
    uint32_t poll_hash, last_poll_hash; // of who polled where, in this lap and the one before
    uint64_t register_hash, idle_epoch;
};

struct barrier {
    uint32_t arrived_warps, waiting_warps; // a count, and bits
    uint32_t threads;                      // 0 for the whole block
    uint32_t votes, true_votes;
};

struct block {
    struct dim3 index;
    uint32_t live_warps, slot;
    uint32_t used_barriers; // bits
    struct barrier barriers[BARRIERS_PER_BLOCK];
    struct warp warps[];
};

// Finishes an op at the commit, while its warp waits.
typedef bool turn_function(struct warp *warp, const struct op *op, uint32_t lanes, uint64_t cycle);

// A global access, a printf or a turn that takes effect when the window ends.
struct pending {
    struct memory_access access;
    uint32_t data[4][WARP_LANES];
    struct warp *warp;
    const struct op *op;
    char *text;
    size_t text_bytes;
    turn_function *turn;
    uint32_t turn_lanes;
    uint64_t cycle;
    struct pending *next; // in the order of the commit
};

// As struct counters begins.
struct program_counts {
    PROGRAM_COUNTERS(COUNTER_MEMBER)
    uint64_t flops[FLOP_KIND_COUNT];
};

// All that one thread may change during a window, besides the SM's own blocks.
struct sm_state {
    _Alignas(HOST_LINE_BYTES) struct program_counts counts;
    uint64_t cycle;
    uint64_t waits;               // functional mode: times that a warp has paused to wait
    uint64_t most_skipped_cycles; // of any warp
    struct warp_step *step;
    struct ptx_grid *grid;
    uint32_t shared_bytes; // of a block
    uint32_t released_warps;
    uint32_t open_notices; // arrivals at mbarriers that copies have yet to make
    bool is_inspected;     // op by op
    bool tells_lanes;      // to the step
    bool changed;          // since the last look for a deadlock

    struct pending *pending;
    uint32_t pending_count, pending_capacity;
    uint64_t pending_lowest, pending_end; // around all of their addresses

    uint32_t number;
    uint32_t fences;   // changing it atomically is a fence on the host
    uint64_t resident; // bits by slot
    struct arena frames;
    uint64_t frame_bytes; // taken from that
    struct error fault;
    uint64_t fault_cycle;
    struct call_frame *free_frames[FRAME_SIZE_CLASSES];
};

struct ptx_grid {
    struct warp_source source;
    struct ptx_launch launch;
    struct address_space memory;
    struct inspector *inspector; // usually NULL
    bool is_timed;               // so global stores wait for the commit
    bool concurrent;             // functional mode on several threads
    uint64_t epoch;              // moves on whenever a look for a deadlock finds a change
    struct sm_state *sms;
    struct block **blocks; // by slot, then SM; those that are resident
    pthread_mutex_t call_lock;
    uint32_t (*constants)[WARP_LANES];
    uint32_t (*thread_indices)[3][WARP_LANES]; // for each warp of a block
    char *parameters;
    uint32_t threads_per_block;
    uint32_t frames_end_bytes, local_bytes; // of a thread: see stack.c
    size_t block_state_bytes, block_data_bytes, shared_area_bytes, warp_overflow_bytes;
    struct call_frame *root_frame;
};

static inline uint32_t *word_at(const struct warp *warp, uint32_t place) {
    return (uint32_t *)(warp->bases[place & PLACE_KIND_BITS] + place);
}

static inline uint32_t read_predicate_operand(const struct warp *warp, const struct op *op,
                                              size_t operand) {
    return *word_at(warp, op->in[2 * operand]) ^ -(uint32_t)(op->inverted >> operand & 1);
}

static inline void write_predicate(struct warp *warp, uint32_t place, uint32_t value,
                                   uint32_t lanes) {
    uint32_t *predicate = word_at(warp, place);
    *predicate = (*predicate & ~lanes) | (value & lanes);
}

static inline uint64_t read_wide(const struct warp *warp, const uint32_t places[2], unsigned lane) {
    return (uint64_t)word_at(warp, places[1])[lane] << 32 | word_at(warp, places[0])[lane];
}

ALWAYS_INLINE void tell_lanes(const struct warp *warp, const struct machine_op *first,
                              unsigned count, uint32_t lanes) {
    if (UNLIKELY(warp->sm->tells_lanes) && count)
        warp->sm->step->note_lanes(warp->sm->step, first, count, lanes);
}

// Calls a function of the warp's inspector, if there is one.
#define TELL_INSPECTOR(warp, function, ...)                                                     \
    do {                                                                                        \
        struct inspector *told = (warp)->sm->is_inspected ? (warp)->sm->grid->inspector : NULL; \
        if (UNLIKELY(told) && told->function) told->function(told, __VA_ARGS__);                \
    } while (0)

// grid.c
struct block *grid_block(const struct ptx_grid *grid, unsigned sm, unsigned slot);
struct block *grid_start_block(struct ptx_grid *grid, unsigned sm, unsigned slot, uint64_t number);
// For a warp that may now stop anywhere, and so cannot share its scratch words.
void grid_give_own_scratch(struct warp *warp);
uint64_t grid_thread_insts(struct warp_source *source);
// Hands over the earliest fault, and returns false, if there is one.
bool grid_check_faults(struct ptx_grid *grid, struct error *error);

// stack.c
void stack_lay_out(struct ptx_grid *grid);
// The frame of a call from the running lanes, whose local memory ends at `local_end_bytes`. NULL
// after a fault.
struct call_frame *stack_new_frame(struct warp *warp, const struct op *op, unsigned lane,
                                   uint64_t local_end_bytes);
// Fails if the calls in progress, all together, have outgrown what a GPU would have set aside.
bool stack_check_total(const struct ptx_grid *grid, struct error *error);

// Where the timing model finds a lane's local memory.
static inline uint64_t local_timing_address(const struct warp *warp, unsigned lane,
                                            uint64_t offset) {
    return local_timing_address_of(warp->local_timing_base, lane, offset);
}

// functional.c
uint64_t functional_read_clock(struct warp *warp);
void functional_sleep(struct warp *warp, uint64_t cycles);

// source.c
void source_init(struct ptx_grid *grid);

// divergence.c. Those that return bool give false, for a handler to return.
// Where `lanes` join a group that can run, or else room for a new one. NULL if they have joined.
struct lane_group *warp_find_room(struct warp *warp, const struct op *op,
                                  const struct call_frame *frame, uint32_t rank, uint32_t lanes,
                                  enum group_state state);

ALWAYS_INLINE void warp_park(struct warp *warp, struct lane_group group) {
    if (!group.lanes) return;
    struct lane_group *room =
        warp->group_count
            ? warp_find_room(warp, group.op, group.frame, group.rank, group.lanes, group.state)
            : &warp->groups[warp->group_count++];
    if (room) *room = group;
}
// Parks the running lanes that are not in `lanes` at the op after this one.
void warp_park_others(struct warp *warp, const struct op *op, uint32_t lanes);
// With no lanes running, picks those to run next; or the warp blocks or ends.
bool warp_pick(struct warp *warp);
bool warp_exchange(struct warp *warp, const struct op *op, const struct exchange *exchange,
                   exchange_function *finish);

static inline void warp_switch_to(struct warp *warp, const struct lane_group *group,
                                  uint64_t waiting_order) {
    warp->op = group->op;
    warp->frame = group->frame;
    warp->active = group->lanes;
    warp->waiting_order = waiting_order;
    warp->state = STEP_CONTINUES;
}

static inline uint64_t group_order(const struct call_frame *frame, uint32_t rank) {
    return (uint64_t)(MAX_CALL_DEPTH - frame->depth) << 32 | rank;
}

// barrier.c
// All live lanes are at barriers. Returns whether the warp can run on at once.
bool barrier_arrive(struct warp *warp);
void barrier_note_exit(struct warp *warp);

// copy_arrival.c
void warp_copies_landed(void *handle);

// spin.c
static inline void spin_note_wait(struct warp *warp) { warp->polled = warp->waits = true; }
static inline void spin_note_poll(struct warp *warp, uint32_t address) {
    warp->polled = true;
    warp->poll_hash = (warp->poll_hash + address) * 0x9e3779b1 + warp->active;
}
// Called now and then as lanes go round a loop. Returns whether they should let others run.
bool spin_note_lap(struct warp *warp);
// Whether it has only made idle laps, or waited at a barrier, throughout this epoch.
bool spin_is_stuck(const struct warp *warp, uint64_t epoch);

// deadlock.c
enum progress_verdict deadlock_check_progress(struct warp_source *source, bool disturbed);
void deadlock_describe_waits(struct warp_source *source, struct error *error);

// access_check.c: the slow way to check an access. These fault at the first lane that is wrong.
bool access_check_window(struct warp *warp, const struct op *op, struct memory_access *access,
                         const char *space, uint64_t limit_bytes);
// `sizes`, unless NULL, gives the bytes that each lane touches.
bool access_check_global(struct warp *warp, const struct op *op, struct memory_access *access,
                         const uint32_t *sizes);
// The host's address for a lane's generic one, or NULL where an access would fault.
char *warp_locate(const struct warp *warp, unsigned lane, uint64_t address, size_t bytes,
                  bool writes);
// Once the data has moved: gives lanes in registered host memory their offsets for the timing
// model.
void access_hide_host_addresses(const struct warp *warp, struct memory_access *access);
// Finds the bounds of addresses of no known shape, and fills in the lanes that take no part.
void access_describe_scattered(struct memory_access *access);

static inline void access_set_address(struct memory_access *access, unsigned lane,
                                      uint64_t address) {
    access->low[lane] = address;
    access->high[lane] = address >> 32;
}

// Another thread of the host may be at the same address, so an access must never come in parts.
typedef uint64_t whole_8 __attribute__((may_alias));
typedef uint32_t whole_16 __attribute__((vector_size(16), may_alias));

static inline void read_whole(uint32_t words[4], const char *from, unsigned bytes) {
    if (bytes == 16)
        memcpy(words, (whole_16[]){*(const volatile whole_16 *)from}, 16);
    else if (bytes == 8)
        memcpy(words, &(uint64_t){*(const volatile whole_8 *)from}, 8);
    else if (bytes == 4)
        memcpy(words, from, 4);
    else
        memcpy(words, from, bytes == 2 ? 2 : 1);
}

// access.c and atomic.c: what any access does, lane by lane. `memory` is where its addresses count
// from.
void access_load(struct warp *warp, const struct op *op, const struct memory_access *access,
                 const char *memory);
void access_store(const struct memory_access *access, const uint32_t *const data[4], char *memory);
bool access_would_change(const struct memory_access *access, const uint32_t *const data[4],
                         const char *memory);
void access_atomic(struct warp *warp, const struct op *op, const struct memory_access *access,
                   const uint32_t *const data[4], char *memory);
// Puts the bytes that one lane loaded in its registers.
void access_deliver(struct warp *warp, const struct op *op, unsigned lane, const void *bytes);

// pending.c
// These return false if the warp must stop.
bool pending_add(struct warp *warp, const struct op *op, const struct memory_access *access,
                 const uint32_t *const data[4]);
bool pending_add_text(struct warp *warp, const struct op *op, char *text, size_t bytes);
// Stops the warp after `op`, until the commit has called `turn`.
bool pending_add_turn(struct warp *warp, const struct op *op, uint32_t lanes, turn_function *turn);
bool pending_load(struct warp *warp, const struct op *op, const struct memory_access *access);
// Global memory as the SM sees it. False if an atomic has yet to decide the value.
bool pending_read(const struct sm_state *sm, uint64_t offset, size_t bytes, void *value);
// Whether the SM may have written to any of the access's addresses in this window.
bool pending_overlaps(const struct sm_state *sm, const struct memory_access *access);
bool pending_commit(struct warp_source *source, struct error *error);

// fault.c
bool warp_fault(struct warp *warp, const struct op *op, unsigned lane, enum error_kind kind,
                const char *format, ...) __attribute__((format(printf, 5, 6)));
// Stops the warp, with a message that is complete.
bool warp_fail(struct warp *warp, const struct op *op, unsigned lane, struct error *fault);
struct dim3 warp_thread_index(const struct warp *warp, unsigned lane);
void describe_kernel(const struct ptx_grid *grid, struct error *error);
void describe_op(const struct op *op, struct error *error);

// device_printf.c
bool device_printf(struct warp *warp, const struct op *op, uint32_t lanes);
bool device_assert(struct warp *warp, const struct op *op, uint32_t lanes);
