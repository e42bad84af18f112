// What the files of the checker share.
#pragma once
#include <jansson.h>

#include "check/checker.h"
#include "check/kinds.h"
#include "check/memory.h"
#include "check/shadow.h"
#include "device/state.h"
#include "ptx/exec/warp.h"

#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

// Addresses here are generic: shared and local ones are in their windows.
static inline uint64_t window_address(enum window window, uint32_t offset) {
    return (uint64_t)window << 32 | offset;
}

static inline bool is_in_window(uint64_t address) {
    return (address >> 32) - WINDOW_SHARED <= WINDOW_PARAM - WINDOW_SHARED;
}

enum buffer_kind {
    BUFFER_DEVICE,
    BUFFER_MANAGED,
    BUFFER_PINNED,
    BUFFER_REGISTERED,
    BUFFER_POOLED,
    BUFFER_GRAPH,
    BUFFER_IMPORTED,
    BUFFER_HEAP, // from malloc in a kernel
    BUFFER_VARIABLE,
    BUFFER_RUNTIME, // the runtime's own
};

// An allocation or a module's variable. One that is freed stays until its addresses are used again.
struct buffer {
    uint64_t start, bytes;
    uint64_t origin; // the address of the shadow's first byte
    uint64_t number; // among the program's allocations, from 1
    enum buffer_kind kind;
    bool is_freed;
    char *name; // of a variable
    struct shadow shadow;
    struct copy *copies; // see transfers.c
    uint32_t copy_count, copy_capacity;
    uint64_t settled_task; // a launch that is known to follow all those
};

enum role {
    ROLE_UNKNOWN, // until the op first runs
    ROLE_OTHER,
    ROLE_READ,
    ROLE_WRITE,
    ROLE_UPDATE,
    ROLE_COPY,
    ROLE_CLOSE_COPIES,
    ROLE_AWAIT_COPIES,
    ROLE_MBARRIER_INIT,
    ROLE_MBARRIER_ARRIVE,
    ROLE_MBARRIER_TEST,
    ROLE_MBARRIER_TRACK,
    ROLE_ORDER, // a fence
    ROLE_EXCHANGE,
    ROLE_CALL,
    ROLE_RETURN,
    ROLE_TEXTURE,
};

// How an op's results depend on operands that hold unwritten bytes: see unwritten.c.
enum flow {
    FLOW_ARITHMETIC,
    FLOW_UPWARDS, // integer sums and products
    FLOW_BITS,
    FLOW_SHIFT, // to the left: a product, unless by whole bytes
    FLOW_MOVE,
    FLOW_EXTRACT,
    FLOW_SELECT,
    FLOW_LOGIC, // of predicates
    FLOW_SHUFFLE,
    FLOW_ACROSS_LANES,
    FLOW_DECIDES, // where the lanes go
    FLOW_NONE,
};

// The variable that the PTX shows an address to be in.
struct bounds {
    enum ptx_space space; // PTX_SPACE_GENERIC if it shows none
    bool is_dynamic;      // shared memory that the launch gives
    const char *name;
    uint64_t start, bytes; // of a local one, from its function's frame
};

// An op, as the checker sees it.
struct site {
    uint8_t role, flow;
    uint8_t mask_word; // of an exchange, among its operands
    uint8_t scope;     // SCOPE_NONE for a weak access
    bool acquires, releases;
    bool is_collective; // orders the memory accesses of the lanes that take part
    uint16_t number;    // for stamps; 0 if they have run out
    bool is_in_library; // a toolkit's function that is not inlined, as with -G
    const struct op *op;
    // Findings name the line of this op: its own, or that of the program's call to the library.
    const struct op *blamed;
    struct site *next_blame; // the same op, under another such call
    struct checked_kernel *kernel;
    struct bounds bounds;
    struct buffer *buffer; // that it last touched
    uint64_t buffer_generation;
    uint64_t line_hash; // 0 until a finding needs it
};

struct checked_kernel {
    const struct kernel *kernel;
    struct site *sites; // by op
    struct site **numbered;
    uint32_t numbered_count, numbered_capacity;
    struct function_pointers *functions; // see provenance.c
    struct checked_kernel *next;
};

// A stamp says who made an access, and when. An epoch is a stretch of one block between two of its
// synchronisations. Blocks take their epochs from one count, a chunk at a time.
enum { STAMP_THREAD = 16, STAMP_EPOCH = 27, EPOCH_BITS = 36, CHUNK_EPOCHS = 64 };
#define STAMP_TOGETHER (UINT64_C(1) << 26)  // other lanes wrote the same value in the same op
#define STAMP_IN_FLIGHT (UINT64_C(1) << 63) // an asynchronous copy that has not been waited for

static inline uint64_t stamp_epoch(uint64_t stamp) {
    return (stamp & ~STAMP_IN_FLIGHT) >> STAMP_EPOCH;
}

static inline unsigned stamp_thread(uint64_t stamp) {
    return (stamp >> STAMP_THREAD) % MAX_THREADS_PER_BLOCK;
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
};

// Where an unwritten value was read.
struct origin {
    uint64_t address;
    struct site *site;
    uint32_t thread;
    bool may_be_padding;
};

// One lane's order with other threads, where it differs from its warp's: see ordering.c.
struct lane_order {
    struct knowledge *known;
    struct knowledge *observed[SCOPE_COUNT]; // which its next fence of that scope acquires
    struct fence {
        struct knowledge *known;
        uint64_t epoch;
    } fences[SCOPE_COUNT];
    uint64_t converged_epoch;  // of its last shuffle or vote with only some lanes
    const struct signal *told; // of its last fences
    uint8_t fresh_fence_scope; // of one that no strong access has followed yet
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
    struct spoilt_words {      // see unwritten.c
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

    void *findings; // a search tree
    struct finding *last_finding, *repeated;
    uint64_t finding_count, uncounted_findings;
    uint32_t told_gaps;
};

// An access by some lanes of a warp, to one shadow.
struct access {
    struct checked_warp *warp;
    struct site *site;
    enum role role; // ROLE_READ, ROLE_WRITE, ROLE_UPDATE or ROLE_COPY
    uint32_t lanes, bytes;
    struct shadow *shadow;
    struct buffer *buffer; // NULL for shared and local memory
    uint64_t origin;       // the address of the shadow's first byte
    uint64_t offsets[WARP_LANES];
};

static inline bool is_shared(const struct access *access) {
    return access->origin >> 32 == WINDOW_SHARED;
}

// sites.c
struct checked_kernel *kernel_for(struct checker *checker, const struct kernel *launched);
void kernels_forget(struct checker *checker, const struct module *module); // NULL for all
void site_decode(struct checked_kernel *kernel, struct site *site, const struct op *op);

struct site *site_in_library(struct site *site, const struct call_frame *frame);
struct code_place site_place(const struct site *site);
// Whether the op itself is known to come from a header of the toolkit's.
bool site_is_toolkits(const struct site *site);

static inline struct site *site_of(const struct checked_launch *launch, const struct op *op,
                                   const struct call_frame *frame) {
    struct site *site = &launch->sites[op->number];
    if (UNLIKELY(!site->role)) site_decode(launch->task.kernel, site, op);
    return UNLIKELY(site->is_in_library) ? site_in_library(site, frame) : site;
}

// provenance.c
struct bounds provenance_of(struct checked_kernel *kernel, const struct ptx_statement *access);
void provenance_free(struct checked_kernel *kernel);

// buffers.c
void buffers_start(struct checker *checker);
void buffers_free(struct checker *checker);
// That holds any of the bytes, or NULL.
struct buffer *buffer_at(const struct checker *checker, uint64_t address, uint64_t bytes);
// That holds the address, or else the nearest. NULL if none is near.
struct buffer *buffer_near(const struct checker *checker, uint64_t address);
void buffers_add_variables(struct checker *checker, const struct module *module);
void buffers_note_work_end(struct checker *checker, struct work *work);

static inline bool buffer_holds(const struct buffer *buffer, uint64_t address, uint64_t bytes) {
    return address - buffer->start < buffer->bytes &&
           bytes <= buffer->bytes - (address - buffer->start);
}

// accesses.c
void access_check(struct checked_warp *warp, struct site *site, uint32_t lanes);
void access_note_call_write(struct checked_warp *warp, unsigned lane, uint64_t address,
                            uint64_t bytes);
struct shadow *local_shadow(struct checked_warp *warp);

// unwritten.c
// Before any op of a warp that holds unwritten values.
void unwritten_follow(struct checked_warp *warp, struct site *site, uint32_t lanes);
void unwritten_access(const struct access *access);
void unwritten_call(struct checked_warp *warp, const struct op *op, uint32_t lanes);
void unwritten_return(struct checked_warp *warp, const struct op *op, uint32_t lanes);
void unwritten_free(struct checked_warp *warp);

// races.c
void races_access(const struct access *access);
// Whether a plain read of shared memory can wait, since no write can race with it yet.
static inline bool races_may_put_off(const struct checked_block *block) {
    return block->shared_write_epoch < block->met_epoch && !block->copies_in_flight;
}
// `bases` is the op's first operand.
void races_put_off(struct checked_warp *warp, struct site *site, uint32_t lanes,
                   const uint32_t *bases);
// A lane's asynchronous copy, of this stamp, is now a write like any other.
void races_land(struct checked_warp *warp, uint64_t stamp, uint32_t offset, unsigned bytes);
// Who made the access. False if that is no longer known.
struct party;
bool races_party(const struct checker *checker, uint64_t stamp, enum plane plane,
                 struct party *party);

static inline uint64_t stamp_now(const struct checked_warp *warp, const struct site *site,
                                 unsigned lane) {
    return warp->block->epoch << STAMP_EPOCH |
           (uint64_t)(warp->first_thread + lane) << STAMP_THREAD | site->number;
}

// ordering.c
void order_start_block(struct checked_block *block);
void order_free_block(struct checked_block *block);
// Whether the access with this stamp comes before what the lane does now.
bool order_follows(struct checked_warp *warp, unsigned lane, uint64_t stamp);
// Likewise for a stamp of its own block, leaving out what single threads have released.
bool order_plainly_follows(struct checked_warp *warp, unsigned lane, uint64_t stamp);
void order_meet(struct checked_warp *warp, uint32_t lanes);
// A shuffle or a vote orders none of its lanes' writes. But their reads before it are over, and it
// passes on what they have acquired. Cooperative groups count on both.
void order_converge(struct checked_warp *warp, uint32_t lanes);
bool order_has_converged(const struct checked_warp *warp, unsigned lane, uint64_t read_stamp);
void order_arrive(struct checked_warp *warp, uint32_t name);
void order_open_barrier(struct checked_block *block, uint32_t name);
void order_fence(struct checked_warp *warp, const struct site *site, uint32_t lanes);
// Of a strong access: the first before it is stamped, and the second after.
void order_observe(const struct access *access);
void order_publish(const struct access *access);
void order_mbarrier(const struct access *access);
// Lanes follow their own copies that an mbarrier tracks.
void order_own_copies(struct checked_warp *warp, uint32_t lanes);

static inline const struct chunk_owner *owner_of(const struct checker *checker, uint64_t stamp) {
    return &checker->owners[stamp_epoch(stamp) / CHUNK_EPOCHS - checker->first_chunk];
}

// flights.c
void flights_add(const struct access *access);
void flights_close_group(struct checked_warp *warp, uint32_t lanes);
void flights_await(struct checked_warp *warp, uint32_t lanes, uint64_t open_groups);
void flights_hand_to_mbarrier(struct checked_warp *warp, uint32_t lanes);
void flights_free(struct checked_warp *warp);

// streams.c
void streams_start(struct checker *checker);
struct work_notes *notes_of(struct work *work);
// Gives the work a task, and the first that it may not follow.
struct task *task_begin(struct checker *checker, struct work *work, const struct task **floor);
// NULL if it is forgotten, and then everything follows it.
const struct task *task_at(const struct checker *checker, uint64_t number);
bool task_is_known(const struct checker *checker, const struct knowledge *tasks, uint64_t number);
void tasks_forget(struct checker *checker);

// transfers.c
void transfer_check(struct checker *checker, struct work *work, const struct transfer *transfer);
// Against the copies and fills that have touched its buffer.
void transfers_check_access(const struct access *access);

// barriers.c
void barriers_note_access(struct checked_warp *warp, struct site *site, uint32_t lanes);
void barriers_arrive(struct checked_warp *warp, uint32_t name);
void barriers_open(struct checked_block *block, uint32_t name);
void barriers_exchange(struct checked_warp *warp, struct site *site, uint32_t lanes);
void barriers_meet(struct checked_warp *warp, uint32_t lanes);
void barriers_report_deadlock(struct checked_block *block);

// findings.c
// A thread at an op, or with no site a copy or a fill.
struct party {
    const char *action;
    struct site *site;
    uint64_t launch_number;
    struct dim3 block;
    struct dim3 thread;
};

struct party party_of(const struct checked_warp *warp, unsigned lane, struct site *site,
                      const char *action);
struct dim3 thread_in(struct dim3 block_size, unsigned thread);
// "read", "write" and so on.
const char *action_of(enum role role);

// Counts a finding at these sites, which may be NULL. `detail` tells others apart that have the
// same. True if it is the first of them, which the caller must then send.
bool finding_is_new(struct checker *checker, enum finding_kind kind, struct site *first,
                    struct site *second, uint64_t detail);
// Takes over `memory`. That and the parties may be NULL.
void finding_send(struct checker *checker, json_t *memory, const struct party *first,
                  const struct party *second, const char *format, ...)
    __attribute__((format(printf, 5, 6)));
// Sends the counts of repeats.
void findings_flush(struct checker *checker);

// What a run has done that cannot be checked.
enum gap { GAP_LAUNCH, GAP_TEXTURE, GAP_SITES, GAP_EPOCHS, GAP_IMPORTED, GAP_COUNT };
void findings_note_gap(struct checker *checker, enum gap gap);

// places.c. These say what memory an address is in or beside, or give NULL.
json_t *place_in_buffer(const struct buffer *buffer, const struct checked_launch *launch,
                        uint64_t address);
json_t *place_in_bounds(const struct bounds *bounds, uint64_t offset);
json_t *place_of_address(const struct checked_launch *launch, uint64_t address);
