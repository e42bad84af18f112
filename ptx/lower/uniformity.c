// Finds which values may differ among the lanes of a warp, where lanes may therefore part, and
// where they meet again. Lanes on their way out of the kernel do not count as having parted.
#include "ptx/lower/passes.h"

// Each pass carries news once round the loops. After these, all that is left is taken to vary.
enum { MAX_PASSES = 16 };

// A stretch of ranks in which lanes may be apart.
struct span {
    struct basic_block *start;
    uint32_t end_rank;
};

struct sweep {
    struct lowering *l;
    struct usage usage;
    struct span *spans; // that are open, the innermost last
    uint32_t span_count;
    bool *loop_parts; // by the rank of its head
    bool changed;
    bool exchanges_apart; // within the open spans
    bool leaves_waiting;  // some lanes may wait at an exchange, and then exit
};

bool only_exits(const struct lowering *l, const struct basic_block *block) {
    return block->first == block->last && block->first->op.handler == HANDLER(l, exit);
}

static bool always_varies(const struct lowering *l, const struct node *node) {
    if (node->op.handler == HANDLER(l, special))
        return node->op.immediate < SPECIAL_CTAID_X || node->op.immediate >= SPECIAL_LANEID;
    if (node->op.handler == HANDLER(l, load_constant)) return false;
    if (role_of(l, node) == ROLE_LOAD)
        return !node->op.mode.space || node->op.mode.space == PTX_SPACE_LOCAL;
    return !is_pure(node) || node->op.handler == HANDLER(l, matrix_address);
}

static bool reads_varying(const struct function *function, struct node *node) {
    struct operands operands = operands_of(node, SIDE_EMULATED);
    for (uint32_t i = 0; i < operands.read_count; i++) {
        value_id id = *read_at(operands, i);
        if (is_register(id) && function->values[id].varies) return true;
    }
    return false;
}

static void mark_results(struct sweep *s, struct node *node) {
    struct function *function = s->l->function;
    bool varies = always_varies(s->l, node) || reads_varying(function, node);
    for (uint32_t i = 0; i < node->out_count; i++) {
        value_id id = node->outs[i];
        if (!id || function->values[id].varies) continue;
        if (varies || (!node->block->converged && !is_steady(&s->usage, id)))
            function->values[id].varies = s->changed = true;
    }
}

// Inner spans end no later than those around them.
static void extend_spans(struct sweep *s, uint32_t end_rank) {
    while (s->span_count > 1 && s->spans[s->span_count - 2].end_rank <= end_rank) s->span_count--;
    struct span *inner = &s->spans[s->span_count - 1];
    inner->end_rank = max_u64(inner->end_rank, end_rank);
}

static struct basic_block *way_into(const struct basic_block *head) {
    return head->predecessors[0]->rank < head->rank ? head->predecessors[0] : NULL;
}

static void enter_block(struct sweep *s, struct basic_block *block) {
    block->parted_in = NULL;
    while (s->span_count && s->spans[s->span_count - 1].end_rank <= block->rank)
        block->parted_in = s->spans[--s->span_count].start;
    if (s->loop_parts[block->rank]) {
        s->spans[s->span_count++] = (struct span){way_into(block), 0};
        extend_spans(s, block->loop_end_rank);
    }
    block->converged = !s->span_count && in_kernel(s->l);
    block->others_may_wait = s->leaves_waiting;
    s->exchanges_apart &= !block->converged;
}

// Lanes at a shuffle or a vote may wait for others to reach a different one.
static void note_waiting(struct sweep *s, const struct node *node) {
    const struct basic_block *block = node->block;
    if (block->converged) return;
    s->exchanges_apart |= node->is_call || (is_exchange(node) && node->code != CODE_WARPSYNC);
    bool exits = node->code == CODE_EXIT;
    for (uint32_t i = 0; node == block->last && i < block->successor_count; i++)
        exits |= only_exits(s->l, block->successors[i]);
    s->leaves_waiting |= s->exchanges_apart && exits;
}

static bool lanes_may_part(const struct sweep *s, const struct basic_block *block) {
    if (block->successor_count < 2 || block->last->op.handler == HANDLER(s->l, branch_if_all) ||
        !reads_varying(s->l->function, block->last))
        return false;
    return block->successor_count > 2 ||
           !(only_exits(s->l, block->successors[0]) || only_exits(s->l, block->successors[1]));
}

static void leave_block(struct sweep *s, struct basic_block *block) {
    if (lanes_may_part(s, block)) s->spans[s->span_count++] = (struct span){block, 0};
    for (uint32_t i = 0; i < block->successor_count && s->span_count; i++) {
        const struct basic_block *next = block->successors[i];
        const struct basic_block *start = s->spans[s->span_count - 1].start;
        if (next->rank > block->rank) {
            if (!only_exits(s->l, next)) extend_spans(s, next->rank);
        } else if (start && next->rank <= start->rank && !s->loop_parts[next->rank]) {
            s->loop_parts[next->rank] = s->changed = true;
        }
    }
}

static void assume_the_worst(struct function *function) {
    for (value_id id = 1; id < function->value_count; id++) function->values[id].varies = true;
    EACH_BLOCK (block, function) block->converged = false;
}

void find_uniformity(struct lowering *l) {
    struct function *function = l->function;
    struct sweep s = {.l = l,
                      .usage = usage_count(l, SIDE_EMULATED),
                      .spans = PASS_NEW(l, struct span, 2 * (size_t)function->ranked_count),
                      .loop_parts = PASS_NEW(l, bool, function->highest_rank + 1),
                      .changed = true};
    for (uint32_t i = 0; i < function->parameter_words; i++)
        function->values[function->parameters[i]].varies = true;
    for (unsigned pass = 0; pass < MAX_PASSES && s.changed; pass++) {
        s.changed = s.exchanges_apart = s.leaves_waiting = false;
        s.span_count = 0;
        EACH_BLOCK (block, function) {
            enter_block(&s, block);
            EACH_NODE (node, block) {
                mark_results(&s, node);
                note_waiting(&s, node);
            }
            leave_block(&s, block);
        }
    }
    if (s.changed) assume_the_worst(function);
    end_pass(l);
}
