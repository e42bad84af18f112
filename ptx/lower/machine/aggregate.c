// Where a whole warp makes an integer atomic on one address, ptxas has the lanes combine their
// operands, one of them make the atomic, and each work out what its own would have given.
#include "ptx/lower/machine/machine.h"

static bool varies(const struct lowering *l, value_id id) {
    return is_register(id) && l->function->values[id].varies;
}

static bool can_aggregate(const struct lowering *l, const struct node *node) {
    if (node->op.handler != HANDLER(l, atomic) || varies(l, node->ins[0]) ||
        varies(l, node->ins[1]))
        return false;
    struct mode mode = node->op.mode;
    bool combines = mode.variant == VARIANT_add || mode.variant == VARIANT_min ||
                    mode.variant == VARIANT_max || mode.logic;
    return combines && !type_is_float(mode.type) && node->code != CODE_SWAP_LOOP &&
           (mode.variant == VARIANT_add || !node->outs[0]);
}

// Adds an op that reads `source`, and gives its result.
static value_id add_step(struct lowering *l, struct node ***link, const struct node *atomic,
                         enum sass_opcode opcode, value_id source) {
    struct node *step = new_machine_node(l, opcode, atomic);
    value_id result = new_temporary(l);
    machine_read(step, (struct wide){.low = source});
    machine_write(step, result);
    *link = insert_node(*link, step);
    return result;
}

static void aggregate(struct lowering *l, struct node **link) {
    struct node *atomic = *link;
    value_id lanes = add_step(l, &link, atomic, SASS_VOTE, 0), operand = atomic->ins[2];
    value_id leads =
        add_step(l, &link, atomic, SASS_ISETP, add_step(l, &link, atomic, SASS_FLO, lanes));
    l->function->values[leads].is_predicate = l->function->values[leads].guards = true;
    atomic->machine.ins[2] = varies(l, operand)
                                 ? add_step(l, &link, atomic, SASS_REDUX, atomic->machine.ins[2])
                                 : add_step(l, &link, atomic, SASS_POPC, lanes);
    machine_read(atomic, (struct wide){.low = leads});
    atomic->op.one_lane_timed = true;
    if (!atomic->machine.out_count || !atomic->machine.outs[0]) return;
    value_id result = atomic->machine.outs[0];
    link = &atomic->next;
    atomic->machine.outs[0] = new_temporary(l);
    value_id total = add_step(l, &link, atomic, SASS_SHFL, atomic->machine.outs[0]);
    struct node *sum = new_machine_node(l, SASS_IADD3, atomic);
    machine_read(sum, (struct wide){.low = total});
    machine_read(sum, (struct wide){.low = add_step(l, &link, atomic, SASS_POPC, lanes)});
    machine_write(sum, result);
    insert_node(link, sum);
}

void aggregate_atomics(struct lowering *l) {
    if (l->capability < VOLTA) return;
    EACH_BLOCK (block, l->function)
        for (struct node **link = &block->first, *node; (node = *link); link = &node->next)
            if (can_aggregate(l, node) && node->machine.in_count >= 4) aggregate(l, link);
}
