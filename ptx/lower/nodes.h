// What lowering works on: functions, which are blocks of nodes over virtual words.
//
// A node has two sides, and may lack either. One is the op that the emulator runs, and the other
// the machine op that the timing model sees. They share values and one order, but each has its own
// operands, so the passes in machine/ can change what is timed and never what is computed.
#pragma once
#include "base/util.h"
#include "ptx/code.h"

// A value is a virtual word or predicate of the function, or with this bit a constant of the
// kernel. Value 0 is none: it reads as zero, and writing it discards.
typedef uint32_t value_id;
#define VALUE_CONSTANT (UINT32_C(1) << 31)

static inline bool is_register(value_id value) { return value && !(value & VALUE_CONSTANT); }

// Word 0 takes the results that nobody wants.
enum { FIRST_WORD = 1 };

// An operand of one word, or of two. With one, `high` is none.
struct wide {
    value_id low, high;
};

// Where a GPU keeps an operand. Only the first takes up a thread's registers.
enum home { HOME_REGISTER, HOME_UNIFORM, HOME_BANK, HOME_NUMBER, HOME_ZERO };

struct value {
    bool is_predicate;
    bool temporary; // set once, before it is read, so even a guarded write ends its old life
    bool live_on_entry;
    bool is_scratch;                        // see steps.c
    bool varies;                            // among the lanes of a warp, perhaps; see uniformity.c
    bool guards;                            // a machine op or a branch
    uint8_t home;                           // enum home
    uint32_t first_position, last_position; // around all of its life; see liveness.c
    uint32_t slot;             // among the function's words, scratch words or predicates
    uint32_t machine_register; // likewise among those of its kind
};

// False for one that nothing reads or writes.
static inline bool has_life(const struct value *value) {
    return value->first_position <= value->last_position;
}

// What ptxas makes of an op: one opcode, or a sequence.
enum code {
    CODE_NONE,
#define SASS(identifier, name, op_class) CODE_##identifier,
#include "base/sass.def"
#undef SASS
    CODE_PART, // nothing, since it is part of an access: its results come with its first operand
#define SEQUENCE(name, ...) CODE_##name,
#define DIVISION SEQUENCE
#include "ptx/lower/machine/sequences.def"
#undef SEQUENCE
#undef DIVISION
    CODE_COUNT
};

enum effect {
    EFFECT_NONE,  // may be dropped if its results are unused
    EFFECT_WARP,  // may not
    EFFECT_WORLD, // and must run at its own issue
    EFFECT_FRAME, // and may touch any register
};

// Operand n is at `ins` 2n and 2n + 1. A guard or a branch's condition comes last.
struct machine_side {
    enum sass_opcode opcode; // SASS_NONE if the node has no such side
    value_id *ins, *outs;
    uint32_t in_count, out_count;
    uint8_t step;     // its place in a sequence, from 1; 0 if it stands alone
    bool is_modifier; // its users can do it for nothing, as they can negate an operand
};

struct node {
    struct op op; // all but its operands, edges and machine ops; it has no handler if nothing runs
    value_id *ins, *outs, guard;
    uint32_t in_count, out_count;
    enum effect effect;
    enum code code;
    uint32_t repeats;       // of its machine op
    uint32_t tile_products; // of each, with OP_TENSOR
    struct machine_side machine;
    bool is_copy, is_call, needs_lists, starts_step;
    bool crosses_lanes; // its result depends on other lanes, or on which of them run
    bool may_contract;  // into a fused multiply-add, having named no rounding
    bool is_read_only;  // of a load: no store of the kernel may change what it reads
    bool overwrites;    // though guarded: another node writes the other lanes
    uint32_t position;
    struct basic_block *block;
    struct node *next;
};

struct basic_block {
    struct node *first, *last;
    struct basic_block **successors; // in the order of the last node's edges
    uint32_t successor_count;
    bool stays_rolled;        // by a pragma
    struct basic_block *next; // in the order of the text

    // rank.c finds these.
    struct basic_block **predecessors; // by rank
    uint32_t predecessor_count;
    uint32_t rank, loop_end_rank;   // 0 for a block that nothing reaches
    struct basic_block *loop;       // the head of the innermost that holds the block
    struct basic_block *outer_loop; // of a head: the next around it that ends later
    uint32_t bypassed_rank; // the first later one that is entered from before this block; 0 if none

    // uniformity.c finds these.
    bool converged;                // all live lanes run it together
    bool others_may_wait;          // at an exchange elsewhere, on their way to an exit
    struct basic_block *parted_in; // where the lanes that meet again here last were together

    uint32_t visit; // scratch for a pass
    uint32_t first_position, last_position;
    struct op *first_op;
};

struct function {
    const struct symbol *symbol;
    struct basic_block *entry;
    struct basic_block **ranked; // the reachable blocks, by rank
    uint32_t ranked_count, highest_rank;
    struct value *values;
    uint32_t value_count;
    value_id *parameters;
    uint32_t parameter_words;
    value_id *results;
    uint32_t result_words;
    uint32_t word_slots, scratch_slots, predicate_slots, local_bytes;
    uint32_t machine_words, machine_others; // a thread's registers, and the uniform and predicate
    uint32_t most_live_registers;
    const struct binding *bindings; // that are in scope at its end
    struct function *next;
};

static inline uint32_t last_position_of(const struct function *function) {
    return function->ranked[function->ranked_count - 1]->last_position;
}

// Over the reachable blocks of a function, by rank. `break` does not leave it.
#define EACH_BLOCK(block, function)                                                             \
    for (struct basic_block **block##_at = (function)->ranked, *(block);                        \
         block##_at < (function)->ranked + (function)->ranked_count && ((block) = *block##_at); \
         block##_at++)
#define EACH_NODE(item, block) \
    for (struct node * (item) = (block)->first; (item); (item) = (item)->next)

enum side { SIDE_EMULATED, SIDE_MACHINE, SIDE_COUNT };

// A node's values on one side, to go through with read_at.
struct operands {
    value_id *ins, *outs, *guard;
    uint32_t read_count, out_count;
};

static inline struct operands operands_of(struct node *node, enum side side) {
    struct machine_side *machine = &node->machine;
    return side == SIDE_MACHINE
               ? (struct operands){machine->ins, machine->outs, NULL, machine->in_count,
                                   machine->out_count}
               : (struct operands){node->ins, node->outs, &node->guard,
                                   node->op.handler ? node->in_count + 1 : 0, node->out_count};
}

static inline value_id *read_at(struct operands operands, uint32_t index) {
    return operands.guard && index + 1 == operands.read_count ? operands.guard
                                                              : &operands.ins[index];
}

static inline struct wide operand_in(const value_id *ins, size_t operand) {
    return (struct wide){ins[2 * operand], ins[2 * operand + 1]};
}

static inline void put_operand(value_id *ins, size_t operand, struct wide value) {
    ins[2 * operand] = value.low;
    ins[2 * operand + 1] = value.high;
}

static inline void node_set_in(struct node *node, size_t operand, struct wide value) {
    put_operand(node->ins, operand, value);
}

static inline void node_set_out(struct node *node, size_t result, struct wide value) {
    put_operand(node->outs, result, value);
}

static inline uint32_t machine_op_count(const struct node *node) {
    return node->machine.opcode ? node->repeats : 0;
}

static inline bool node_writes(const struct node *node, value_id id) {
    for (uint32_t i = 0; i < node->out_count; i++)
        if (id && node->outs[i] == id) return true;
    return false;
}

// It still counts as the PTX that it was.
static inline void drop_emulated_side(struct node *node) {
    node->op.handler = NULL;
    node->in_count = node->out_count = 0;
    node->is_copy = false;
}

static inline void drop_machine_side(struct node *node) {
    node->machine = (struct machine_side){SASS_NONE};
}

// It only computes on registers, lane by lane.
static inline bool is_pure(const struct node *node) {
    return node->effect == EFFECT_NONE && !node->crosses_lanes;
}

// It waits for the lanes that it names, as shfl.sync does.
static inline bool is_exchange(const struct node *node) {
    return node->crosses_lanes && node->effect != EFFECT_NONE && !node->needs_lists;
}

// Whether every way to `later` leads through `block`. It may miss some for which that holds.
static inline bool dominates(const struct basic_block *block, const struct basic_block *later) {
    return block->rank <= later->rank &&
           (!block->bypassed_rank || later->rank < block->bypassed_rank);
}

static inline bool loop_holds(const struct basic_block *head, const struct basic_block *block) {
    return head->rank <= block->rank && block->rank <= head->loop_end_rank;
}
