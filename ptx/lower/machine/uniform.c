// From Turing on, integer work that is the same for a whole warp runs once, on a pipe and in
// registers of its own.
#include "ptx/lower/machine/machine.h"

// Each pass carries news once round the loops.
enum { MAX_PASSES = 16 };

static enum sass_opcode uniform_twin(const struct lowering *l, const struct node *node) {
    switch (node->machine.opcode) {
    case SASS_MOV: return SASS_UMOV;
    case SASS_IADD3:
    case SASS_IADD3_X: return SASS_UIADD3;
    case SASS_IMAD:
    case SASS_IMAD_WIDE:
        return node->op.handler == HANDLER(l, matrix_address) ? SASS_NONE : SASS_UIMAD;
    case SASS_LOP3: return SASS_ULOP3;
    case SASS_SHF_L:
    case SASS_SHF_L_HI:
    case SASS_SHF_R_HI: return SASS_USHF;
    case SASS_LEA:
    case SASS_LEA_HI:
    case SASS_LEA_HI_X: return SASS_ULEA;
    case SASS_S2R:
        return l->capability >= HOPPER && !l->function->values[node->machine.outs[0]].varies
                   ? SASS_S2UR
                   : SASS_NONE;
    default: return SASS_NONE;
    }
}

static bool can_be_uniform(const struct lowering *l, const struct node *node) {
    const struct value *values = l->function->values;
    if (!uniform_twin(l, node) || node->guard || !node->block->converged || !is_pure(node))
        return false;
    for (uint32_t i = 0; i < node->machine.in_count; i++)
        if (is_register(node->machine.ins[i]) && values[node->machine.ins[i]].home == HOME_REGISTER)
            return false;
    for (uint32_t i = 0; i < node->machine.out_count; i++)
        if (node->machine.outs[i] && values[node->machine.outs[i]].home == HOME_REGISTER)
            return false;
    return true;
}

// Gives the results of ops that cannot be uniform back to the threads. False if it changed nothing.
static bool demote(const struct lowering *l) {
    bool changed = false;
    EACH_BLOCK (block, l->function)
        EACH_NODE (node, block)
            for (uint32_t i = can_be_uniform(l, node) ? 0 : node->machine.out_count; i--;) {
                struct value *value = &l->function->values[node->machine.outs[i]];
                changed |= value->home == HOME_UNIFORM;
                value->home = HOME_REGISTER;
            }
    return changed;
}

void choose_uniform_ops(struct lowering *l) {
    struct function *function = l->function;
    if (l->capability < TURING || !in_kernel(l)) return;
    for (value_id id = 1; id < function->value_count; id++)
        if (function->values[id].home == HOME_REGISTER) function->values[id].home = HOME_UNIFORM;
    for (unsigned pass = 0; pass < MAX_PASSES && demote(l); pass++) {
    }
    EACH_BLOCK (block, function)
        EACH_NODE (node, block)
            if (can_be_uniform(l, node)) node->machine.opcode = uniform_twin(l, node);
}
