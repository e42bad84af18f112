// Branches, exits and barriers that reduce.
#include "ptx/lower/lower.h"

static struct basic_block *label_block(struct lowering *l, const struct ptx_operand *label) {
    const struct binding *binding =
        label->kind == PTX_NAME ? find_binding(l, label->name, NULL) : NULL;
    if (!binding || binding->kind != BOUND_LABEL)
        lower_fail(l, label->location, ERROR_BAD_PTX, "this is not a label");
    return binding->block;
}

struct node *add_control(struct lowering *l, handler_function *handler, enum code code,
                         enum effect effect) {
    struct node *node = add_node(l, handler, code);
    node->effect = effect;
    l->synced_block = NULL;
    return node;
}

void end_after_leaving(struct lowering *l) {
    if (!l->guard) end_block(l, NULL, 0, new_block(l));
}

// A branch must run even when no lane takes it, so its guard becomes its first operand.
static struct node *add_branch(struct lowering *l, handler_function *handler) {
    struct node *node = add_control(l, handler, CODE_BRA, EFFECT_WARP);
    node->ins[0] = l->guard ? l->guard : number_value(l, UINT32_MAX);
    node->op.inverted = l->guard && l->guard_inverted;
    node->guard = 0;
    return node;
}

void build_branch(struct lowering *l, const struct ptx_operand *operands) {
    struct basic_block *successors[] = {label_block(l, take_operand(l, &operands)), new_block(l)};
    expect_no_more(l, operands);
    add_branch(l, l->guard ? HANDLER(l, branch) : HANDLER(l, jump));
    end_block(l, successors, l->guard ? 2 : 1, successors[1]);
}

static void find_target_blocks(struct lowering *l, struct binding *list) {
    for (const struct ptx_operand *target = list->targets; target; target = target->next)
        *ARENA_APPEND(&l->scratch, list->target_blocks, list->target_count) =
            label_block(l, target);
    list->target_blocks = arena_grow(&l->scratch, list->target_blocks, list->target_count,
                                     sizeof(struct basic_block *));
}

void build_indexed_branch(struct lowering *l, const struct ptx_operand *operands) {
    struct wide index = take_value(l, &operands, TYPE_u32);
    const struct ptx_operand *list = take_operand(l, &operands);
    expect_no_more(l, operands);
    struct binding *binding = list->kind == PTX_NAME ? find_binding(l, list->name, NULL) : NULL;
    if (!binding || !binding->targets)
        lower_fail(l, list->location, ERROR_BAD_PTX, "expected the label of a .branchtargets");
    if (!binding->target_blocks) find_target_blocks(l, binding);
    struct node *node = add_branch(l, HANDLER(l, indexed_branch));
    node->code = CODE_BRX;
    node_set_in(node, 1, index);
    node->op.immediate = binding->target_count;
    struct basic_block *next = binding->target_blocks[binding->target_count] = new_block(l);
    end_block(l, binding->target_blocks, binding->target_count + (l->guard != 0), next);
}

void build_exit(struct lowering *l, const struct ptx_operand *operands) {
    expect_no_more(l, operands);
    add_control(l, HANDLER(l, exit), CODE_EXIT, EFFECT_WORLD);
    end_after_leaving(l);
}

// For a hint that nothing here takes, and for a wait that is never needed.
void build_nothing(struct lowering *l, const struct ptx_operand *operands) {
    (void)l, (void)operands;
}

void build_trap(struct lowering *l, const struct ptx_operand *operands) {
    expect_no_more(l, operands);
    add_control(l, HANDLER(l, trap), CODE_BPT, EFFECT_WORLD);
    end_after_leaving(l);
}

void build_barrier_reduction(struct lowering *l, const struct ptx_operand *operands) {
    struct wide result = take_result(l, &operands, type_bits(l->mode.type));
    struct wide name = take_value(l, &operands, TYPE_u32), threads = {0};
    if (operands && operands->next) threads = take_value(l, &operands, TYPE_u32);
    struct node *node = add_node(l, HANDLER(l, barrier), CODE_BAR);
    node->effect = EFFECT_WORLD;
    node->outs[0] = result.low;
    node_set_in(node, 0, name);
    node_set_in(node, 1, threads);
    read_predicate(l, node, 2, take_operand(l, &operands));
    expect_no_more(l, operands);
}

// A cluster is one block. Its threads meet where they wait, so an arrival has nothing to do.
void build_cluster_wait(struct lowering *l, const struct ptx_operand *operands) {
    expect_no_more(l, operands);
    struct node *node = add_node(l, HANDLER(l, barrier), CODE_BAR);
    node->effect = EFFECT_WORLD;
    node->op.immediate = CLUSTER_BARRIER;
}
