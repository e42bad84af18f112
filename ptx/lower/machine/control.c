// The machine ops of control flow, and the others that stand for no PTX instruction.
#include "ptx/lower/machine/machine.h"

static const struct basic_block *next_in_text(const struct basic_block *block) {
    do block = block->next;
    while (block && !block->rank);
    return block;
}

// `@p bra NEXT; bra FAR; NEXT:` is one branch with the opposite condition.
static bool is_other_way(const struct basic_block *block) {
    const struct basic_block *before =
        block->predecessor_count == 1 ? block->predecessors[0] : NULL;
    return before && block->first == block->last && before->last->machine.opcode == SASS_BRA &&
           before->successor_count == 2 && before->successors[1] == block &&
           before->successors[0] == next_in_text(block);
}

// Every loop keeps a machine op, since some edge of it leads back in the text.
void price_jumps(struct lowering *l) {
    EACH_BLOCK (block, l->function) {
        struct node *last = block->last;
        if (last->op.handler == HANDLER(l, branch) && only_exits(l, block->successors[0])) {
            last->op.handler = HANDLER(l, branch_to_exit);
            last->effect = EFFECT_WORLD;
            last->machine.opcode = SASS_EXIT;
        }
        if (last->op.handler != HANDLER(l, jump)) continue;
        if (block->successors[0] == next_in_text(block) || is_other_way(block))
            drop_machine_side(last);
        else
            machine_start(l, last, SASS_BRA);
    }
}

static struct node **add_op(struct lowering *l, struct node **link, enum sass_opcode opcode) {
    return insert_node(link, new_machine_node(l, opcode, *link));
}

// A block's `visit` counts the meetings of lanes that were last together in it.
static void mark_meeting(struct lowering *l, struct basic_block *block) {
    block->visit = 0;
    if (!block->parted_in || only_exits(l, block) ||
        (block->predecessor_count == 1 && block->predecessors[0]->loop == block->loop))
        return;
    block->parted_in->visit++;
    add_op(l, &block->first, SASS_BSYNC);
}

// Lanes that may part say first where they will meet.
static void announce_meetings(struct lowering *l, struct basic_block *block) {
    struct node **link = &block->first;
    while (*link != block->last) link = &(*link)->next;
    for (uint32_t i = 0; i < block->visit; i++) {
        if (l->capability >= VOLTA && l->capability < AMPERE) link = add_op(l, link, SASS_BMOV);
        link = add_op(l, link, SASS_BSSY);
    }
}

// A kernel sets its stack pointer. Later GPUs also fetch a descriptor for global accesses, and
// work out where in its cluster the block's shared memory is.
static void add_prologue(struct lowering *l, uint64_t spaces) {
    struct node **link = &l->function->entry->first;
    link = add_op(l, link, l->capability >= HOPPER ? SASS_LDC : SASS_MOV);
    if (is_volta(l)) link = add_op(l, link, SASS_SHFL);
    if (l->capability >= AMPERE && spaces & (1 << PTX_SPACE_GLOBAL | 1 << PTX_SPACE_GENERIC))
        link = add_op(l, link, SASS_ULDC);
    if (l->capability >= HOPPER && spaces & 1 << PTX_SPACE_SHARED)
        add_op(l, add_op(l, add_op(l, link, SASS_S2UR), SASS_UMOV), SASS_ULEA);
}

void add_overheads(struct lowering *l) {
    uint64_t spaces = 0;
    EACH_BLOCK (block, l->function) {
        for (struct node **link = &block->first, *node; (node = *link); link = &node->next) {
            spaces |= (uint64_t)is_addressed_access(l, node) << node->op.mode.space;
            if (node->code == CODE_BAR && is_volta(l)) add_op(l, link, SASS_NOP);
        }
        mark_meeting(l, block);
    }
    EACH_BLOCK (block, l->function) announce_meetings(l, block);
    if (in_kernel(l)) add_prologue(l, spaces);
}
