// Arithmetic that is a short sequence of plainer ops.
#include "ptx/lower/lower.h"

// An operation on singles, in the current instruction's mode.
struct single {
    handler_function *handler;
    enum code code;
    unsigned operand_count;
};

static struct single single_operation(const struct lowering *l) {
    if (has_opcode(l, "add")) return (struct single){HANDLER(l, add_f32), CODE_FADD, 2};
    if (has_opcode(l, "sub")) return (struct single){HANDLER(l, sub_f32), CODE_FADD, 2};
    if (has_opcode(l, "mul")) return (struct single){HANDLER(l, mul_f32), CODE_FMUL, 2};
    if (has_opcode(l, "fma")) return (struct single){HANDLER(l, fma_f32), CODE_FFMA, 3};
    bool plain = !(l->mode.flags & ~FLAG_ftz);
    if (has_opcode(l, "min"))
        return (struct single){plain ? HANDLER(l, min_f32) : HANDLER(l, min_float), CODE_FMNMX, 2};
    return (struct single){plain ? HANDLER(l, max_f32) : HANDLER(l, max_float), CODE_FMNMX, 2};
}

static void add_single(struct lowering *l, value_id result, const value_id operands[4]) {
    struct single single = single_operation(l);
    struct node *node = add_word_op(l, single.handler, single.code, TYPE_f32, result, operands);
    node->op.mode = l->mode;
}

void build_min_max_f32(struct lowering *l, const struct ptx_operand *operands) {
    value_id result = take_result(l, &operands, 32).low, words[4] = {0};
    for (unsigned i = 0; i < 2; i++) words[i] = take_value(l, &operands, TYPE_f32).low;
    if (operands) {
        value_id so_far = new_temporary(l);
        add_single(l, so_far, words);
        words[0] = so_far;
        words[1] = take_value(l, &operands, TYPE_f32).low;
    }
    expect_no_more(l, operands);
    add_single(l, result, words);
}

void build_f32_pair(struct lowering *l, const struct ptx_operand *operands) {
    struct wide result = take_result(l, &operands, 64);
    value_id lower[4] = {0}, upper[4] = {0};
    for (unsigned i = 0; i < single_operation(l).operand_count; i++) {
        struct wide pair = take_value(l, &operands, TYPE_b64);
        lower[i] = pair.low;
        upper[i] = pair.high;
    }
    expect_no_more(l, operands);
    add_single(l, result.low, lower);
    add_single(l, result.high, upper);
}

// Every operand but the last is a half.
void build_mixed_precision(struct lowering *l, const struct ptx_operand *operands) {
    value_id result = take_result(l, &operands, 32).low, words[4] = {0};
    unsigned last = single_operation(l).operand_count - 1;
    for (unsigned i = 0; i < last; i++) {
        value_id half[4] = {take_value(l, &operands, l->mode.source_type).low};
        words[i] = new_temporary(l);
        add_word_op(l, HANDLER(l, cvt_f32_half), CODE_HADD2, l->mode.source_type, words[i], half);
    }
    words[last] = take_value(l, &operands, TYPE_f32).low;
    expect_no_more(l, operands);
    add_single(l, result, words);
}

// A plain lop3, and then a setp.ne of its result with zero.
void build_lop3_with_predicate(struct lowering *l, const struct ptx_operand *operands) {
    const struct ptx_operand *results = take_operand(l, &operands);
    if (results->kind != PTX_PAIR)
        lower_fail(l, results->location, ERROR_BAD_PTX,
                   "expected a result and a predicate, as d|p");
    value_id result = result_operand(l, results->items, 32).low, words[4];
    if (!result) result = new_temporary(l);
    for (unsigned i = 0; i < 4; i++) words[i] = take_value(l, &operands, TYPE_b32).low;
    add_word_op(l, HANDLER(l, lop3), CODE_LOGIC3, TYPE_b32, result, words);
    value_id predicate = result_operand(l, results->items->next, 1).low;
    struct node *test =
        add_word_op(l, HANDLER(l, setp32), CODE_ISETP, TYPE_b32, predicate, (value_id[4]){result});
    test->op.mode.variant = VARIANT_ne;
    test->op.mode.logic = l->mode.logic;
    read_predicate(l, test, 2, take_operand(l, &operands));
    expect_no_more(l, operands);
}
