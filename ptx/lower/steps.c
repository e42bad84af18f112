// Finds where the emulator may leave a warp for another. A word that lives wholly between two such
// places is scratch: all the warps of an SM use one copy of it, which stays in the host's cache.
#include "ptx/lower/passes.h"

// The model keeps the shared accesses of only so many ops, so a long run of them is cut.
static void mark_step_starts(const struct basic_block *block) {
    uint32_t machine_ops = 0;
    EACH_NODE (node, block) {
        bool is_shared =
            node->machine.opcode && sass_class(node->machine.opcode) == OP_SHARED_ACCESS;
        node->starts_step = node->op.handler && (node->effect >= EFFECT_WORLD ||
                                                 (is_shared && machine_ops >= STEP_SHARED_OPS));
        if (node->starts_step) machine_ops = 0;
        machine_ops += machine_op_count(node);
    }
}

// It writes its results at once, and the warp goes on to the next op.
static bool runs_through(const struct lowering *l, const struct node *node) {
    enum access_role role = role_of(l, node);
    return !node->op.handler || role == ROLE_NONE || role == ROLE_PRODUCT ||
           (is_addressed_access(l, node) && role <= ROLE_STORE);
}

// Gives the positions of each stretch without a stop one number, from 1. The others keep 0.
static void number_stretches(const struct lowering *l, const struct basic_block *block,
                             uint32_t *stretches, uint32_t *count) {
    // Ops with no machine op run ahead of the step that they begin: see exec/source.c.
    bool may_stop_before = true;
    EACH_NODE (node, block) {
        may_stop_before |= node->starts_step;
        *count += may_stop_before;
        if (runs_through(l, node)) {
            stretches[node->position] = stretches[node->position + 1] = *count;
            may_stop_before &= !node->op.handler || !node->machine.opcode;
        } else {
            may_stop_before = true;
        }
    }
    stretches[block->last_position] = 0;
}

void find_steps(struct lowering *l) {
    const struct function *function = l->function;
    uint32_t positions = last_position_of(function) + 1, count = 0;
    uint32_t *stretches = PASS_NEW(l, uint32_t, positions);
    EACH_BLOCK (block, function) {
        mark_step_starts(block);
        if (!lower_module(l)->debug) number_stretches(l, block, stretches, &count);
    }
    for (struct value *value = function->values + 1;
         value < function->values + function->value_count; value++)
        value->is_scratch = !value->is_predicate && has_life(value) &&
                            stretches[value->first_position] &&
                            stretches[value->first_position] == stretches[value->last_position];
    end_pass(l);
}
