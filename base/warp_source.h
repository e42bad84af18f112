// Where the timing model gets its machine ops. The PTX emulator is one such source.
//
// The model asks for a step when a warp issues the first op that no earlier step covered. A step
// runs that op and as many of the next as no other warp may watch: those on registers, and plain
// accesses to shared memory. The model then walks an array, and the source finds the warp's data
// in the host's cache.
#pragma once
#include "base/launch.h"
#include "base/machine_op.h"

enum access_kind { ACCESS_LOAD, ACCESS_STORE, ACCESS_ATOMIC };
enum access_space { SPACE_GLOBAL, SPACE_LOCAL, SPACE_CONSTANT, SPACE_TEXTURE };
enum access_shape {
    SHAPE_SCATTERED,
    SHAPE_UNIFORM,     // every lane has the same address
    SHAPE_CONSECUTIVE, // all 32 lanes take part, each just above the one before
};

// Where the timing model finds what is not in the address space.
#define LOCAL_MEMORY_BASE (UINT64_C(1) << 41)
#define PARAMETER_MEMORY_BASE (UINT64_C(1) << 45)
#define CODE_MEMORY_BASE (UINT64_C(1) << 46)

// Lanes' local memory is interleaved by words, so the next word of a lane is this far on.
enum { LOCAL_WORD_STRIDE_BYTES = 4 * WARP_LANES };

// That of launches that run at once lies this far apart.
#define SEAT_LOCAL_BYTES (UINT64_C(1) << 37)

static inline uint64_t local_timing_address_of(uint64_t warp_base, unsigned lane, uint64_t offset) {
    return warp_base + offset / 4 * LOCAL_WORD_STRIDE_BYTES + 4 * (uint64_t)lane + offset % 4;
}

// Addresses are aligned to `bytes`, and the same in every run. A lane that takes no part repeats
// the address of one that does.
struct memory_access {
    _Alignas(64) uint32_t low[WARP_LANES];
    uint32_t high[WARP_LANES];
    uint64_t lowest, highest;
    uint32_t lanes;      // 0 when there is no access, and then nothing else is set
    uint8_t bytes;       // for each lane: 1 to 16
    uint8_t local_words; // the access repeats this often, LOCAL_WORD_STRIDE_BYTES apart
    uint8_t kind, space, shape;
    bool bypass_l1;
};

static inline uint64_t access_address(const struct memory_access *access, unsigned lane) {
    return (uint64_t)access->high[lane] << 32 | access->low[lane];
}

// What the warp does after the last op of a step.
enum step_end {
    STEP_CONTINUES,
    STEP_BLOCKS,        // at a barrier, until a step of another warp releases it; or for good
    STEP_AWAITS_COMMIT, // until the window ends
    STEP_EXITS,
    STEP_FAULTS,
};

// What the first op of a step asks of the model. The source makes an asynchronous copy at its
// issue, and the model says when it would have landed.
enum step_request {
    REQUEST_NONE,
    REQUEST_COPY,         // the op's load is an asynchronous copy
    REQUEST_COPY_NOTICE,  // call copies_landed once the warp's copies so far have
    REQUEST_CLOSE_GROUP,  // the copies since the last group are the next
    REQUEST_AWAIT_GROUPS, // wait until at most `amount` groups have yet to land
    REQUEST_SLEEP,        // for `amount` cycles
};

// Lanes that part by exiting cost a warp no time.
enum parting { LANES_STAY, LANES_DIVERGE, LANES_EXIT };

// The shared accesses of one step lie within this many ops of its first.
enum { STEP_SHARED_OPS = 64 };

struct warp_step {
    // The model sets these. The source reports each shared access as it makes it. Of such an access
    // the model reads only `lanes`, their `low`, `bytes`, `kind`, and the bounds, which may be
    // loose.
    void (*note_shared)(struct warp_step *step, const struct machine_op *op,
                        const struct memory_access *access);
    // Usually NULL. It hears which lanes a guard lets run these ops, or which take a branch.
    void (*note_lanes)(struct warp_step *step, const struct machine_op *first, unsigned count,
                       uint32_t lanes);
    // A counter of the launch on this SM, by its index. It is one that the model counts.
    uint64_t (*read_counter)(const struct warp_step *step, size_t index);
    void *sm, *warp;

    struct memory_access memory;   // of the first op
    const struct machine_op *next; // with STEP_CONTINUES or STEP_AWAITS_COMMIT
    uint32_t op_count;             // consecutive machine ops covered; with none, `next` is set
    uint32_t active_lanes;         // bits
    uint32_t released_warps;       // bits by number in the block; never the warp's own
    enum step_end end;
    uint8_t parting; // at its last op

    // With SPACE_TEXTURE each lane of `memory` is a sector that the fetch reads, and these hold
    // more.
    uint32_t more_texel_count;
    struct memory_access more_texels[3];
    enum step_request request; // the model takes it away
    uint32_t amount;
};

// What a grid has done since it was last asked.
enum progress_verdict {
    PROGRESS_MADE,
    PROGRESS_UNSURE,
    PROGRESS_STUCK, // no resident warp can finish, unless something else changes memory
};

// Calls for different SMs may come on different threads; those from `commit` on come alone.
struct warp_source {
    uint64_t block_count;
    uint32_t warps_per_block;
    uint32_t register_count;       // machine ops name registers below this
    uint64_t code_offset;          // keeps the code of different kernels apart
    uint32_t code_ops;             // as far as the source knows
    uint32_t op_limit;             // no op's index reaches this
    uint32_t first_other_register; // predicates and uniform registers start here
    uint32_t local_bytes;          // of a thread
    struct observer *observer;     // usually NULL; whoever runs the source may set it

    // Fills `warps` with the handles that the calls below take.
    void (*start_block)(struct warp_source *source, unsigned sm, unsigned slot, uint64_t block,
                        void **warps);
    // The next op of a warp that has just started or been released.
    const struct machine_op *(*next_op)(void *warp);
    // A hint that the warp will step soon. It changes nothing.
    void (*preload)(void *warp);
    void (*step)(void *warp, uint64_t cycle, struct warp_step *step);
    // Answers the warp's oldest REQUEST_COPY_NOTICE. The warp may have exited.
    void (*copies_landed)(void *warp);
    // Makes a window's stores and atomics visible, in order of cycle, SM and issue. Fails with the
    // window's first fault.
    bool (*commit)(struct warp_source *source, struct error *error);
    // Of an op that has been in a step; or of any, where `op_limit` is `code_ops`.
    struct op_origin (*origin_of)(const struct warp_source *source, uint32_t index);
    uint64_t (*thread_insts)(struct warp_source *source);
    // `disturbed` says that something else may have changed memory since the last call.
    enum progress_verdict (*check_progress)(struct warp_source *source, bool disturbed);
    // Adds what each resident warp waits for to the message.
    void (*describe_waits)(struct warp_source *source, struct error *error);
};
