// Makes values, nodes and blocks.
#include <search.h>

#include "ptx/lower/lower.h"

// Far above what a compiler emits, and small enough to refuse quickly.
enum { MAX_VALUES = 1 << 24 };

value_id new_values(struct lowering *l, uint64_t count, bool predicates) {
    struct function *function = l->function;
    if (count > MAX_VALUES - function->value_count)
        lower_fail(l, l->statement->location, ERROR_UNSUPPORTED,
                   "a function may declare at most %d registers", MAX_VALUES);
    value_id first = function->value_count;
    while (count--)
        ARENA_APPEND(&l->scratch, function->values, function->value_count)->is_predicate =
            predicates;
    return first;
}

value_id new_temporary(struct lowering *l) {
    value_id value = new_values(l, 1, false);
    l->function->values[value].temporary = true;
    return value;
}

struct wide new_wide_temporary(struct lowering *l, bool has_high) {
    value_id low = new_temporary(l);
    return (struct wide){low, has_high ? new_temporary(l) : 0};
}

struct known_constant {
    uint64_t key;
    value_id value;
};

static int compare_constants(const void *a, const void *b) {
    const struct known_constant *left = a, *right = b;
    return COMPARE(left->key, right->key);
}

value_id constant_value(struct lowering *l, enum constant_kind kind, uint32_t number) {
    struct known_constant *fresh = ARENA_NEW(&l->scratch, struct known_constant, 1);
    *fresh = (struct known_constant){(uint64_t)kind << 32 | number,
                                     VALUE_CONSTANT | l->kernel->constant_count};
    struct known_constant **found = tsearch(fresh, &l->constant_tree, compare_constants);
    if (!found) longjmp(l->escape, ARENA_EXHAUSTED);
    if (*found == fresh)
        *ARENA_APPEND(&l->kernel->arena, l->constants, l->kernel->constant_count) =
            (struct constant){kind, number};
    return (*found)->value;
}

value_id number_value(struct lowering *l, uint32_t number) {
    return constant_value(l, CONSTANT_NUMBER, number);
}

struct wide wide_number(struct lowering *l, uint64_t number) {
    value_id low = number_value(l, number);
    return (struct wide){low, number_value(l, number >> 32)};
}

bool is_number(const struct lowering *l, value_id id, uint32_t *number) {
    if (is_register(id)) return false;
    *number = constant_of(l, id).number;
    return constant_of(l, id).kind == CONSTANT_NUMBER;
}

bool is_wide_number(const struct lowering *l, struct wide value, uint64_t *number) {
    uint32_t low, high;
    if (!is_number(l, value.low, &low) || !is_number(l, value.high, &high)) return false;
    *number = (uint64_t)high << 32 | low;
    return true;
}

struct basic_block *new_block(struct lowering *l) {
    return ARENA_NEW(&l->scratch, struct basic_block, 1);
}

void node_widen(struct lowering *l, struct node *node, uint32_t in_count, uint32_t out_count) {
    node->ins = ARENA_NEW(&l->scratch, value_id, max_u64(in_count, OP_INS));
    node->outs = ARENA_NEW(&l->scratch, value_id, max_u64(out_count, OP_OUTS));
    node->in_count = in_count;
    node->out_count = out_count;
}

struct node *add_node(struct lowering *l, handler_function *handler, enum code code) {
    struct node *node = ARENA_NEW(&l->scratch, struct node, 1);
    node->op = (struct op){
        .handler = handler,
        .ptx_count = !l->counted,
        .guard_inverted = l->guard_inverted,
        .counts_guard = !l->counted,
        .mode = l->mode,
        .statement = l->statement,
    };
    l->counted = true;
    node->guard = l->guard;
    node->code = code;
    node->repeats = 1;
    node->crosses_lanes = code == CODE_VOTE || code == CODE_WARPSYNC || code == CODE_HMMA ||
                          code == CODE_PART ||
                          (code < CODE_PART && sass_class((enum sass_opcode)code) == OP_SHUFFLE);
    node_widen(l, node, OP_INS, OP_OUTS);
    *(l->block->last ? &l->block->last->next : &l->block->first) = node;
    l->block->last = node;
    return node;
}

void add_wide_copy(struct lowering *l, struct wide to, struct wide from) {
    add_copy(l, to.low, from.low);
    if (to.high) add_copy(l, to.high, from.high);
}

struct wide keep_value(struct lowering *l, struct wide value) {
    struct wide kept = new_wide_temporary(l, value.high);
    add_wide_copy(l, kept, value);
    return kept;
}

struct node *add_word_op(struct lowering *l, handler_function *handler, enum code code,
                         enum type type, value_id result, const value_id operands[4]) {
    struct node *node = add_node(l, handler, code);
    node->op.mode = (struct mode){.type = type, .source_type = type};
    node->outs[0] = result;
    for (unsigned i = 0; i < 4; i++) node_set_in(node, i, (struct wide){.low = operands[i]});
    return node;
}

void add_copy(struct lowering *l, value_id to, value_id from) {
    if (!from) from = number_value(l, 0);
    add_word_op(l, HANDLER(l, move), CODE_COPY, TYPE_b32, to, (value_id[4]){from})->is_copy = true;
}

void end_block(struct lowering *l, struct basic_block **successors, uint32_t count,
               struct basic_block *next) {
    l->block->successors = ARENA_NEW(&l->scratch, struct basic_block *, count);
    l->block->successor_count = count;
    for (uint32_t i = 0; i < count; i++) l->block->successors[i] = successors[i];
    l->block = l->block->next = next;
}

// The jump costs nothing. It is where lanes that wait for each other meet.
void fall_into(struct lowering *l, struct basic_block *next) {
    l->counted = true;
    l->guard = 0;
    struct node *jump = add_node(l, HANDLER(l, jump), CODE_NONE);
    jump->effect = EFFECT_WARP;
    end_block(l, &next, 1, next);
}
