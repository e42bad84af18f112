// Fuses machine ops. One takes over the operands of another, which goes if nothing else reads it.
// Only the timing changes: a product that is fused into a sum is still rounded, as PTX allows.
#include "ptx/lower/machine/machine.h"

enum { MOST_OPERANDS = 3 };

enum condition {
    SOLE_USER = 1,   // or else the first op stays, and nothing is gained
    FIXED_SHIFT = 2, // the amount is a number, which takes no operand
    CONTRACTS = 4,   // neither op names its rounding
    TESTS_FOR_ZERO = 8,
    TAKES_CARRY = 16, // which takes no operand either
};

static const struct fusion {
    uint8_t user, source, fused; // enum sass_opcode
    uint8_t conditions;
} FUSIONS[] = {
    {SASS_FADD, SASS_FMUL, SASS_FFMA, CONTRACTS},
    {SASS_DADD, SASS_DMUL, SASS_DFMA, CONTRACTS},
    {SASS_HADD2, SASS_HMUL2, SASS_HFMA2, CONTRACTS},
    {SASS_IADD3, SASS_SHF_L, SASS_LEA, FIXED_SHIFT},
    {SASS_IADD3, SASS_SHF_R_HI, SASS_LEA_HI, FIXED_SHIFT | SOLE_USER},
    {SASS_IADD3_X, SASS_SHF_L_HI, SASS_LEA_HI_X, FIXED_SHIFT | TAKES_CARRY},
    {SASS_IADD3_X, SASS_SHF_R_HI, SASS_LEA_HI_X, FIXED_SHIFT | TAKES_CARRY},
    {SASS_IADD3, SASS_IADD3, SASS_IADD3, SOLE_USER},
    {SASS_IADD3, SASS_IMAD, SASS_IMAD, SOLE_USER},
    {SASS_LOP3, SASS_LOP3, SASS_LOP3, SOLE_USER},
    {SASS_PLOP3, SASS_PLOP3, SASS_PLOP3, SOLE_USER},
    {SASS_PLOP3, SASS_ISETP, SASS_ISETP, SOLE_USER},
    {SASS_PLOP3, SASS_FSETP, SASS_FSETP, SOLE_USER},
    {SASS_PLOP3, SASS_DSETP, SASS_DSETP, SOLE_USER},
    {SASS_ISETP, SASS_LOP3, SASS_LOP3, SOLE_USER | TESTS_FOR_ZERO},
};

// Whether the user can apply a modifier, which would otherwise be the op `source`, for nothing.
static bool takes_modifier(const struct node *user, enum sass_opcode source) {
    enum sass_opcode opcode = user->machine.opcode;
    enum op_class op_class = sass_class(opcode);
    switch (source) {
    case SASS_IADD3: return opcode == SASS_IADD3 || opcode == SASS_LEA;
    case SASS_LOP3: return opcode == SASS_LOP3 || opcode == SASS_IADD3_X;
    case SASS_PLOP3: return true;
    case SASS_FADD:
    case SASS_DADD:
        return (op_class >= OP_FP32_ADD && op_class <= OP_CONVERT_64) || opcode == SASS_FSETP ||
               opcode == SASS_FSEL || opcode == SASS_F2FP;
    default: return false;
    }
}

// The node that gave all of an operand and nothing else, if its own operands have not changed.
static const struct node *source_of(const struct usage *usage, struct wide operand,
                                    const struct node *user) {
    const struct node *source = writer_for(usage, operand.low, user);
    if (!source || !is_pure(source) || source->repeats > 1 ||
        source->machine.out_count != 1U + is_register(operand.high))
        return NULL;
    for (uint32_t i = 0; i < source->machine.in_count; i++)
        if (!is_unchanged(usage, source->machine.ins[i], source, user)) return NULL;
    return source;
}

static void count_reads(struct usage *usage, struct wide operand, int change) {
    if (is_register(operand.low)) usage->of[operand.low].reads += change;
    if (is_register(operand.high)) usage->of[operand.high].reads += change;
}

// Replaces an operand by the first `count` of its source's.
static void take_operands(struct usage *usage, struct node *user, unsigned operand,
                          const struct node *source, unsigned count) {
    struct wide old = operand_in(user->machine.ins, operand);
    count_reads(usage, old, -1);
    bool source_goes = is_steady(usage, old.low) && !usage->of[old.low].reads;
    put_operand(user->machine.ins, operand, operand_in(source->machine.ins, 0));
    for (unsigned i = 0; i < count; i++) {
        if (i) machine_read(user, operand_in(source->machine.ins, i));
        if (!source_goes) count_reads(usage, operand_in(source->machine.ins, i), 1);
    }
}

static bool holds(const struct lowering *l, const struct usage *usage, const struct fusion *fusion,
                  const struct node *user, unsigned operand, const struct node *source) {
    unsigned conditions = fusion->conditions;
    value_id result = source->machine.outs[0];
    if (conditions & SOLE_USER && (usage->of[result].reads != 1 || !is_steady(usage, result) ||
                                   source->block->loop != user->block->loop))
        return false;
    if (conditions & CONTRACTS && !(user->may_contract && source->may_contract)) return false;
    if (conditions & FIXED_SHIFT &&
        (operand_count(source) < 2 || home_of(l, operand_in(source->machine.ins, 1)) < HOME_NUMBER))
        return false;
    if (conditions & TESTS_FOR_ZERO)
        return operand_count(user) == 2 && user->op.mode.variant <= VARIANT_ne &&
               home_of(l, operand_in(user->machine.ins, !operand)) == HOME_ZERO;
    if (conditions & TAKES_CARRY) return true;
    return operand_count(user) - (user->guard != 0) + operand_count(source) - 1 <= MOST_OPERANDS;
}

static void fuse_operand(const struct lowering *l, struct usage *usage, struct node *user,
                         unsigned operand) {
    const struct node *source = source_of(usage, operand_in(user->machine.ins, operand), user);
    if (!source || !operand_count(source) || user->machine.is_modifier) return;
    for (const struct fusion *fusion = FUSIONS; fusion < FUSIONS + COUNT_OF(FUSIONS); fusion++) {
        if (fusion->user != user->machine.opcode || fusion->source != source->machine.opcode ||
            !holds(l, usage, fusion, user, operand, source))
            continue;
        take_operands(usage, user, operand, source, operand_count(source));
        user->machine.opcode = fusion->fused;
        return;
    }
}

static void absorb_modifier(const struct lowering *l, struct usage *usage, struct node *user,
                            unsigned operand) {
    const struct node *source = source_of(usage, operand_in(user->machine.ins, operand), user);
    if (!source || !source->machine.is_modifier || !operand_count(source) ||
        !takes_modifier(user, source->machine.opcode))
        return;
    struct value *values = l->function->values;
    if (is_register(source->machine.ins[0]))
        values[source->machine.ins[0]].guards |= values[source->machine.outs[0]].guards;
    take_operands(usage, user, operand, source, 1);
}

void fuse_ops(struct lowering *l) {
    struct usage usage = usage_count(l, SIDE_MACHINE);
    EACH_BLOCK (block, l->function)
        EACH_NODE (node, block) {
            for (unsigned i = operand_count(node); i--;) absorb_modifier(l, &usage, node, i);
            for (unsigned i = operand_count(node); i--;) fuse_operand(l, &usage, node, i);
            usage_pass(&usage, node);
        }
    end_pass(l);
}
