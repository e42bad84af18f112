// Combines integer ops as ptxas does, where the emulator gains by it too: numbers move into
// addresses and join each other, and a product or a shift joins the sum that takes it.
#include "ptx/lower/passes.h"

// An access holds a signed offset of 24 bits.
enum { OFFSET_LIMIT_BYTES = 1 << 23 };

struct combiner {
    struct lowering *l;
    struct usage usage;
};

// The node that gave both words of an operand, if its own operands are still what they were.
static const struct node *source_of(const struct combiner *c, struct wide operand, bool is_wide,
                                    const struct node *reader) {
    const struct node *source = writer_for(&c->usage, operand.low, reader);
    if (!source || source->outs[0] != operand.low || !is_pure(source) ||
        (is_wide && (source->outs[1] != operand.high ||
                     writer_for(&c->usage, operand.high, reader) != source)))
        return NULL;
    for (uint32_t i = 0; i < source->in_count; i++)
        if (!is_unchanged(&c->usage, source->ins[i], source, reader)) return NULL;
    return source;
}

static bool is_sum(const struct lowering *l, const struct node *node, bool must_be_wide) {
    return node->op.handler == HANDLER(l, add64) ||
           (!must_be_wide && node->op.handler == HANDLER(l, add32));
}

// Takes apart a sum of something and a number.
static bool split_sum(const struct lowering *l, const struct node *sum, struct wide *rest,
                      uint64_t *number) {
    for (unsigned i = 0; i < 2; i++)
        if (is_wide_number(l, operand_in(sum->ins, !i), number)) {
            *rest = operand_in(sum->ins, i);
            return true;
        }
    return false;
}

// Likewise for the sum that gave an operand.
static bool split_operand(const struct combiner *c, struct wide operand, bool is_wide,
                          const struct node *reader, struct wide *rest, uint64_t *number) {
    const struct node *sum = source_of(c, operand, is_wide, reader);
    return sum && is_sum(c->l, sum, is_wide) && split_sum(c->l, sum, rest, number);
}

static void join_numbers(const struct combiner *c, struct node *sum) {
    bool is_wide = is_sum(c->l, sum, true);
    struct wide operand, rest;
    uint64_t first, second;
    if (!split_sum(c->l, sum, &operand, &first) ||
        !split_operand(c, operand, is_wide, sum, &rest, &second))
        return;
    struct wide total = wide_number(c->l, first + second);
    node_set_in(sum, 0, is_wide ? rest : (struct wide){.low = rest.low});
    node_set_in(sum, 1, is_wide ? total : (struct wide){.low = total.low});
}

// Accesses to a variable by name then share their base, so their offsets can be compared.
static void fold_fixed_base(struct lowering *l, struct node *access) {
    if (is_register(access->ins[0]) || !window_of(access->op.mode.space)) return;
    struct constant base = constant_of(l, access->ins[0]);
    if (base.kind != CONSTANT_NUMBER && base.kind != CONSTANT_DYNAMIC_SHARED) return;
    access->op.immediate += (uint64_t)(int32_t)base.number;
    access->ins[0] = constant_value(l, base.kind, 0);
}

static void fold_offset(const struct combiner *c, struct node *access) {
    bool is_wide = !window_of(access->op.mode.space);
    struct wide rest;
    uint64_t number;
    if (!split_operand(c, operand_in(access->ins, 0), is_wide, access, &rest, &number)) return;
    uint64_t offset = access->op.immediate + (is_wide ? number : (uint64_t)(int32_t)number);
    if (offset + OFFSET_LIMIT_BYTES >= 2 * (uint64_t)OFFSET_LIMIT_BYTES) return;
    access->op.immediate = offset;
    node_set_in(access, 0, is_wide ? rest : (struct wide){.low = rest.low});
}

// A constant at a fixed place is an operand of the ops that use it, and no access.
static void fold_constant_load(const struct combiner *c, struct node *load) {
    const struct ptx_program *program = c->l->program;
    uint64_t address;
    if (load->guard || load->op.bytes < 4 ||
        !is_wide_number(c->l, operand_in(load->ins, 0), &address))
        return;
    address += load->op.immediate;
    uint64_t offset = address - (uintptr_t)program->memory;
    if (offset >= program->constant_bytes || load->op.bytes > program->constant_bytes - offset ||
        address % load->op.bytes)
        return;
    for (unsigned i = 0; i < OP_OUTS; i++)
        if (load->outs[i] && !is_steady(&c->usage, load->outs[i])) return;
    for (unsigned i = 0; i < OP_OUTS; i++)
        if (load->outs[i]) c->l->function->values[load->outs[i]].home = HOME_BANK;
    load->op.handler = HANDLER(c->l, load_constant);
    load->op.immediate = address;
    load->code = CODE_NONE;
    load->effect = EFFECT_WARP;
}

static void fold_numbers(const struct combiner *c, struct node *node) {
    if (is_sum(c->l, node, false)) join_numbers(c, node);
    if (is_addressed_access(c->l, node)) {
        fold_offset(c, node);
        fold_fixed_base(c->l, node);
    }
    if (node->op.handler == HANDLER(c->l, load) && node->op.mode.space == PTX_SPACE_CONST)
        fold_constant_load(c, node);
}

// A wide product is worked out again in each sum, since that takes one op where the sum took two.
static bool absorb(const struct combiner *c, struct node *sum, unsigned operand) {
    struct lowering *l = c->l;
    bool is_wide = is_sum(l, sum, true);
    const struct node *term = source_of(c, operand_in(sum->ins, operand), is_wide, sum);
    if (!term || term->ins[4] || term->ins[5]) return false;
    handler_function *handler = term->op.handler;
    struct wide factor = operand_in(term->ins, 1);
    enum code code = term->code;
    uint32_t shift;
    if (is_wide) {
        if (handler != HANDLER(l, mad_wide_s32) && handler != HANDLER(l, mad_wide_u32))
            return false;
    } else if (handler == HANDLER(l, shl32) && is_number(l, factor.low, &shift) && shift < 32) {
        handler = HANDLER(l, mad32);
        factor.low = number_value(l, 1U << shift);
        code = CODE_LEA;
    } else if (handler != HANDLER(l, mad32) || c->usage.of[term->outs[0]].reads != 1) {
        return false;
    }
    node_set_in(sum, 2, operand_in(sum->ins, !operand));
    node_set_in(sum, 0, operand_in(term->ins, 0));
    node_set_in(sum, 1, factor);
    sum->op.handler = handler;
    sum->code = code;
    return true;
}

static void fold_products(const struct combiner *c, struct node *node) {
    if (is_sum(c->l, node, false) && node->code && !absorb(c, node, 1)) absorb(c, node, 0);
}

static void sweep(struct lowering *l, void (*rule)(const struct combiner *, struct node *)) {
    struct combiner c = {l, usage_count(l, SIDE_EMULATED)};
    EACH_BLOCK (block, l->function)
        EACH_NODE (node, block) {
            rule(&c, node);
            usage_pass(&c.usage, node);
        }
    end_pass(l);
}

void combine_ops(struct lowering *l) {
    sweep(l, fold_numbers);
    sweep(l, fold_products);
}
