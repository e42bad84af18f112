// A lowered kernel: what lower/ makes and exec/ runs.
//
// Every register is one or more words, and a word is an aligned array of 32 lanes. A 64-bit value
// is two words, as on a GPU, so no lane's data ever overlaps another's. A type narrower than a word
// leaves the upper bits undefined. A predicate is one bit for each lane.
#pragma once
#include "base/util.h"
#include "ptx/mode.h"
#include "ptx/parse/syntax.h"
#include "ptx/ptx.h"

enum { WORD_BYTES = 4 * WARP_LANES, OP_INS = 8, OP_OUTS = 4, MAX_CALL_DEPTH = 1 << 16 };

// A block's own barriers come before that of its cluster.
enum { NAMED_BARRIERS = 16, CLUSTER_BARRIER = NAMED_BARRIERS, BARRIERS_PER_BLOCK };

// What the system keeps of a block's shared memory, for cooperative groups among others.
enum { RESERVED_SHARED_BYTES = 1024 };

// The upper words of generic addresses that are not global. Linux puts nothing of a process there,
// so the debugger can show one thread's memory at these very addresses.
enum window { WINDOW_SHARED = 0x170, WINDOW_LOCAL, WINDOW_PARAM };
#define WINDOW_ADDRESS(window) ((uint64_t)(window) << 32)

// A function's address is this plus 16 times its number in the module.
enum { FUNCTION_ADDRESS_BASE = 0x1000, FUNCTION_ADDRESS_STEP = 16 };

// A place is a byte offset, and in its lowest bits what that is into: the warp's registers, the
// launch's constants, or the scratch words of lower/steps.c.
enum { PLACE_OWN, PLACE_CONSTANT, PLACE_SCRATCH, PLACE_KINDS, PLACE_KIND_BITS = 3 };

static inline uint32_t most_registers_per_thread(const struct gpu_config *gpu) {
    return gpu->compute_major < 3 ? 63 : 255;
}

struct warp;
struct op;

// Runs an op for `lanes`, which are never none. Returns true to go on to the next op; otherwise it
// has said itself where the warp goes.
typedef bool handler_function(struct warp *warp, const struct op *op, uint32_t lanes);

// Divergent lanes run in order of rank, which brings them together again: see lower/rank.c.
struct edge {
    const struct op *op;
    uint32_t rank;
    bool loops;
};

struct function_code {
    uint64_t address;
    const struct op *entry;
    const uint32_t *parameters;
    uint32_t parameter_words, result_words, local_bytes;
};

// The operands of an op that has too many for its own arrays, or that needs their counts.
struct op_lists {
    const uint32_t *ins, *outs;
    uint32_t in_count, out_count;
    // For a call: the caller's live registers, which the callee may overwrite.
    const uint32_t *saved_words, *saved_predicates;
    uint32_t saved_word_count, saved_predicate_count;
    uint32_t caller_local_bytes;
    uint32_t frame_size_class; // the call's frame has two to this power of words
};

// How many words of a call's frame hold what it saves. Predicates are packed.
static inline uint32_t saved_frame_words(const struct op_lists *lists) {
    return lists->saved_word_count + divide_up(lists->saved_predicate_count, WARP_LANES);
}

// In `touches`: the op reads or changes something outside its warp, so it runs at its own issue.
#define TOUCHES_WORLD (UINT64_C(1) << 63)

// Likewise: the op has machine ops.
#define TOUCHES_MACHINE (UINT64_C(1) << 62)
#define TOUCHES_WORDS (TOUCHES_MACHINE - 1)

// Scratch words take bits from the top, so that they meet the others only in a large kernel.
static inline uint64_t touches_of(uint32_t place) {
    unsigned bit = place / WORD_BYTES % 62;
    return UINT64_C(1) << (place & PLACE_SCRATCH ? 61 - bit : bit);
}

struct op {
    handler_function *handler;
    uint64_t touches; // a filter over the words that it reads or writes
    // Most ops give operand n the places 2n and 2n + 1, for its low and high words.
    uint32_t in[OP_INS], out[OP_OUTS];
    uint32_t ptx_count; // PTX instructions that it stands for, those folded away included
    uint8_t machine_op_count;
    uint8_t inverted; // bit n: predicate operand n is negated
    bool guarded, guard_inverted;
    uint32_t guard;
    bool counts_guard;   // lanes that the guard turns off did not run one of the PTX instructions
    bool steers_nothing; // its results do not affect any loop: see lower/tally.c
    uint8_t bytes;       // of a memory access, for each lane
    bool loads_globally; // or perhaps does, from the address in its first operand
    bool one_lane_timed; // of an atomic, whose lanes a GPU combines first
    uint8_t merged_accesses; // PTX accesses that it stands for, besides one
    struct mode mode;
    uint64_t immediate;
    const struct machine_op *machine_ops;
    const struct edge *edges; // of a branch: its targets, then the way on
    const struct op_lists *lists;
    uint64_t step_touches; // the warp's own words that it will soon use, to fetch them ahead
    uint32_t rank;
    uint32_t number; // among its kernel's `ops`
    const struct ptx_statement *statement;
    // Totals over the ops before it, modulo 2^32, so that a run of ops is counted at its end.
    uint32_t ptx_before, flops_before[FLOP_KIND_COUNT];
    uint16_t flops; // of each lane
    uint8_t flop_kind;
    uint32_t position; // in its function: see debug_map.h
};

// The words that an asynchronous copy reads, after the address of its source.
enum { COPY_TARGET = 2, COPY_TARGET_OFFSET, COPY_SOURCE_BYTES, COPY_IGNORES_SOURCE = 6 };

// place.c. It has no opcode.
struct code_place ptx_place_of(const struct ptx_statement *statement);
// Likewise for an op's statement, which may be a label. It indexes the module's lines.
struct code_place ptx_place_of_op(const struct ptx_statement *statement);
// Whether it has a line, and that is not in a header of CUDA's or the system's.
bool ptx_place_is_users(struct code_place place);

// What lowering cannot know. Each constant is a word that the launch fills with one value.
enum constant_kind {
    CONSTANT_NUMBER,
    CONSTANT_PARAMETER,      // the word at this byte offset
    CONSTANT_BLOCK_SIZE,     // in this dimension
    CONSTANT_GRID_SIZE,      // likewise
    CONSTANT_DYNAMIC_SHARED, // where it starts, plus this
    CONSTANT_DYNAMIC_SHARED_BYTES,
    CONSTANT_TOTAL_SHARED_BYTES, // plus this
    CONSTANT_RESERVED_SHARED,    // where it starts, plus this
    CONSTANT_GRID_NUMBER,        // this word of it
    CONSTANT_GRID_BARRIER,       // this word of its address
    CONSTANT_GRAPH,              // likewise
};

struct constant {
    enum constant_kind kind;
    uint32_t number;
};

// The special registers that are not constants, in `immediate`.
enum special {
    SPECIAL_TID_X,
    SPECIAL_CTAID_X = SPECIAL_TID_X + 3,
    SPECIAL_WARPID = SPECIAL_CTAID_X + 3,
    SPECIAL_SMID,
    SPECIAL_LANEID,
    SPECIAL_LANEMASK_EQ,
    SPECIAL_LANEMASK_LE,
    SPECIAL_LANEMASK_LT,
    SPECIAL_LANEMASK_GE,
    SPECIAL_LANEMASK_GT,
    SPECIAL_CLOCK,
    SPECIAL_CLOCK_HI,
    SPECIAL_GLOBALTIMER,
    SPECIAL_GLOBALTIMER_HI,
    SPECIAL_COUNTER, // plus the counter's index
};

struct ptx_kernel {
    struct arena arena;
    struct ptx_kernel_needs needs;
    const struct op *entry;
    const struct op *ops; // of all its functions, in the order of the text
    uint32_t op_count;
    struct placed_variable { // in shared memory, or in its function's frame
        const struct ptx_variable *variable;
        uint32_t offset_bytes;
    } * placed;
    uint32_t placed_count;
    struct machine_op *machine_ops;
    struct machine_op_source { // of each of those
        const struct ptx_statement *statement;
        uint16_t tile_products;
        bool is_in_sequence;
    } * sources;
    uint32_t first_other_register;
    const struct function_code *functions; // that it can call, in order of address
    uint32_t function_count;
    const struct constant *constants;
    uint32_t constant_count;
    const struct system_calls *system_calls;
    uint32_t register_bytes; // of a warp: words, then predicates
    uint32_t first_predicate_word, scratch_bytes;
    uint32_t machine_registers; // words and predicates, as the timing model numbers them
    uint32_t dynamic_shared_offset_bytes;
    bool callees_have_frames, allocates, uses_reserved_shared;
    uint64_t tally_words; // bits: see lower/tally.c

    const struct function_map *maps;     // of the functions that were built with -G
    struct kernel_notes *debugger_notes; // in the arena, once a debugger has seen it
};

static inline const struct function_code *function_at(const struct ptx_kernel *kernel,
                                                      uint64_t address) {
    const struct function_code *code = kernel->functions;
    if (!kernel->function_count) return NULL;
    for (uint32_t left = kernel->function_count; left > 1; left -= left / 2)
        if (code[left / 2].address <= address) code += left / 2;
    return code->address == address ? code : NULL;
}
