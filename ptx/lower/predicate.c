// Turns a branch round a few ops into guards on those ops, as ptxas does, and joins the blocks that
// then follow each other, so that they are scheduled as one.
#include "ptx/lower/machine/machine.h"

// ptxas's limits, in machine ops, found by compiling branches of growing length.
enum { LONGEST_ARM = 8, LONGEST_UNIFORM_ARM = 6, LONGEST_ARM_THAT_LOADS = 20, SECOND_ARM_COST = 2 };
enum { MAX_ARM_NODES = 128 };

static bool is_arm(const struct lowering *l, const struct basic_block *block) {
    return block->predecessor_count == 1 && block->last->op.handler == HANDLER(l, jump) &&
           block != l->function->entry;
}

static bool can_guard(const struct lowering *l, const struct basic_block *arm, value_id condition,
                      uint32_t longest) {
    uint32_t length = 0, nodes = 0;
    for (const struct node *node = arm->first; node != arm->last; node = node->next) {
        bool is_access = is_addressed_access(l, node);
        if (node->guard || node->crosses_lanes || node_writes(node, condition) ||
            (!is_access && role_of(l, node) != ROLE_NONE) ||
            node->op.handler == HANDLER(l, count_branch) || ++nodes > MAX_ARM_NODES)
            return false;
        length += machine_op_count(node);
        if (is_global_load(node)) longest = LONGEST_ARM_THAT_LOADS;
    }
    return length <= longest;
}

// Whether the first that the arm does with the value is to write it.
static bool sets_afresh(const struct basic_block *arm, value_id id) {
    EACH_NODE (node, arm) {
        for (uint32_t i = 0; i < node->in_count; i++)
            if (node->ins[i] == id) return false;
        if (node_writes(node, id)) return true;
    }
    return false;
}

// Liveness would otherwise follow a guarded write's old value back to the function's start.
static void note_fresh_results(struct lowering *l, const struct usage *usage, struct node *node,
                               struct basic_block *const arms[2], bool is_first_arm) {
    node->overwrites = is_first_arm && arms[0];
    for (uint32_t i = 0; i < node->out_count; i++) {
        value_id id = node->outs[i];
        if (!id) continue;
        l->function->values[id].temporary |= is_steady(usage, id);
        node->overwrites &= arms[0] && sets_afresh(arms[0], id);
    }
}

// Moves an arm's nodes to `link`, and gives the link after them. The branch counts their PTX.
static struct node **guard_arm(struct lowering *l, const struct usage *usage, struct node *branch,
                               struct basic_block *const arms[2], bool is_taken,
                               struct node **link) {
    struct basic_block *arm = arms[!is_taken];
    value_id condition = branch->ins[0];
    for (struct node *node = arm->first, *next; node; node = next) {
        next = node->next;
        branch->op.immediate += (uint64_t)node->op.ptx_count << (is_taken ? 0 : 32);
        if (node == arm->last) break;
        note_fresh_results(l, usage, node, arms, !is_taken);
        node->op.ptx_count = 0;
        node->op.counts_guard = false;
        node->guard = condition;
        node->op.guard_inverted = branch->op.inverted == is_taken;
        if (node->machine.opcode) machine_read(node, operand_in(branch->machine.ins, 0));
        *link = node;
        link = &node->next;
    }
    arm->predecessor_count = 0;
    return link;
}

// `arms` are in the order of the branch's edges, and one may be NULL.
static void convert(struct lowering *l, const struct usage *usage, struct basic_block *block,
                    struct basic_block *const arms[2]) {
    struct node *branch = block->last, **link = &branch->next;
    struct basic_block *some_arm = arms[0] ? arms[0] : arms[1];
    branch->op.handler = HANDLER(l, count_branch);
    branch->code = CODE_NONE;
    if (arms[1]) link = guard_arm(l, usage, branch, arms, false, link);
    if (arms[0]) link = guard_arm(l, usage, branch, arms, true, link);
    drop_machine_side(branch);
    *link = block->last = some_arm->last;
    block->last->op.ptx_count = 0;
    block->successors = some_arm->successors;
    block->successor_count = 1;
    block->successors[0]->predecessor_count--;
}

static bool try_guards(struct lowering *l, const struct usage *usage, struct basic_block *block) {
    const struct node *branch = block->last;
    if (branch->op.handler != HANDLER(l, branch) || !is_register(branch->ins[0])) return false;
    struct basic_block *arms[2], *ends[2];
    for (unsigned i = 0; i < 2; i++) {
        arms[i] = is_arm(l, block->successors[i]) ? block->successors[i] : NULL;
        ends[i] = arms[i] ? arms[i]->successors[0] : block->successors[i];
    }
    if (ends[0] != ends[1] || arms[0] == arms[1] || ends[0]->rank <= block->rank) return false;
    uint32_t longest =
        l->function->values[branch->ins[0]].varies ? LONGEST_ARM : LONGEST_UNIFORM_ARM;
    if (arms[0] && arms[1] && arms[0]->first != arms[0]->last && arms[1]->first != arms[1]->last)
        longest -= SECOND_ARM_COST;
    // Where the other way ends the kernel, the branch is a guarded exit.
    if (!(arms[0] && arms[1]) && only_exits(l, ends[0])) return false;
    for (unsigned i = 0; i < 2; i++)
        if (arms[i] && !can_guard(l, arms[i], branch->ins[0], longest)) return false;
    convert(l, usage, block, arms);
    return true;
}

static bool try_joining(const struct lowering *l, struct basic_block *block) {
    if (block->last->op.handler != HANDLER(l, jump)) return false;
    struct basic_block *next = block->successors[0];
    if (next->predecessor_count != 1 || next->rank <= block->rank) return false;
    drop_emulated_side(block->last);
    drop_machine_side(block->last);
    block->last->next = next->first;
    block->last = next->last;
    block->successors = next->successors;
    block->successor_count = next->successor_count;
    next->predecessor_count = 0;
    return true;
}

// The blocks need ranking again afterwards.
void predicate_branches(struct lowering *l) {
    struct function *function = l->function;
    struct usage usage = usage_count(l, SIDE_EMULATED);
    EACH_BLOCK (block, function) {
        if (!block->predecessor_count && block != function->entry) continue;
        while (try_joining(l, block) || try_guards(l, &usage, block)) {
        }
    }
    end_pass(l);
}
