// Where the multipliers are a pipe apart from the ALU, ptxas gives them moves, adds and shifts
// until the two are as busy as each other.
#include "ptx/lower/machine/machine.h"

static unsigned word_operands(const struct lowering *l, const struct node *node) {
    unsigned count = 0;
    for (uint32_t i = 0; i < node->machine.in_count; i += 2)
        count += !is_register(node->machine.ins[i]) ||
                 !l->function->values[node->machine.ins[i]].is_predicate;
    return count;
}

// The multipliers give no carry.
static enum sass_opcode multiplier_twin(const struct lowering *l, const struct node *node) {
    if (node->machine.out_count > 1 && node->machine.outs[1]) return SASS_NONE;
    switch (node->machine.opcode) {
    case SASS_MOV: return SASS_IMAD_MOV;
    case SASS_IADD3: return word_operands(l, node) <= 2 ? SASS_IMAD_IADD : SASS_NONE;
    case SASS_IADD3_X: return SASS_IMAD_X;
    case SASS_LEA: return SASS_IMAD;
    case SASS_SHF_L:
        return home_of(l, operand_in(node->machine.ins, 1)) == HOME_NUMBER ? SASS_IMAD_SHL
                                                                           : SASS_NONE;
    default: return SASS_NONE;
    }
}

static struct machine_op priced(const struct lowering *l, enum sass_opcode opcode) {
    struct machine_op op = {.op_class = sass_class(opcode)};
    machine_op_price(&op, l->gpu, 0, 0);
    return op;
}

static void balance_block(const struct lowering *l, const struct basic_block *block) {
    struct machine_op alu = priced(l, SASS_MOV), multiplier = priced(l, SASS_IMAD);
    uint64_t busy_cycles[UNIT_COUNT] = {0};
    EACH_NODE (node, block) {
        struct machine_op op = priced(l, node->machine.opcode);
        if (node->machine.opcode && !multiplier_twin(l, node))
            busy_cycles[op.unit] += op.interval_cycles;
    }
    EACH_NODE (node, block) {
        enum sass_opcode twin = multiplier_twin(l, node);
        if (!twin) continue;
        bool moves = busy_cycles[multiplier.unit] < busy_cycles[alu.unit];
        if (moves) node->machine.opcode = twin;
        busy_cycles[moves ? multiplier.unit : alu.unit] +=
            moves ? multiplier.interval_cycles : alu.interval_cycles;
    }
}

void balance_pipes(struct lowering *l) {
    if (l->capability >= VOLTA)
        EACH_BLOCK (block, l->function) balance_block(l, block);
}
