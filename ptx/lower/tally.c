// Finds the words that a kernel's loops only keep a tally in, such as the count in
// `while (!*flag) count++`. They steer nothing until the loops end, so exec/spin.c can see past
// them and still know a wait from work. What decides only how long to sleep, as the time does when
// libcu++ backs off, is a tally too.
#include "ptx/lower/passes.h"

// Long chains of dependence that run backwards are not worth following.
enum { MAX_PASSES = 16 };

struct loops {
    struct node **nodes;
    uint32_t count;
    struct basic_block **blocks; // by rank
    uint32_t block_count;
    uint32_t *ends_before; // by position: how many blocks that go round a loop end before it
};

static bool goes_round(const struct basic_block *block) {
    for (uint32_t i = 0; i < block->successor_count; i++)
        if (block->successors[i]->rank <= block->rank) return true;
    return false;
}

static struct loops find_loops(struct lowering *l) {
    const struct function *function = l->function;
    uint32_t positions = last_position_of(function) + 2, loop_end_rank = 0;
    struct loops loops = {.ends_before = ARENA_NEW(&l->scratch, uint32_t, positions)};
    EACH_BLOCK (block, function) {
        loop_end_rank = max_u64(loop_end_rank, block->loop_end_rank);
        loops.ends_before[block->last_position + 1] = goes_round(block);
        block->visit = block->rank;
        if (block->rank >= loop_end_rank) continue;
        *ARENA_APPEND(&l->scratch, loops.blocks, loops.block_count) = block;
        EACH_NODE (node, block) *ARENA_APPEND(&l->scratch, loops.nodes, loops.count) = node;
    }
    for (uint32_t i = 1; i < positions; i++) loops.ends_before[i] += loops.ends_before[i - 1];
    return loops;
}

static bool writes_steering(const struct node *node, const bool *steers) {
    for (uint32_t i = 0; i < node->out_count; i++)
        if (steers[node->outs[i]]) return true;
    return false;
}

// A block's `visit` is the rank of the first block from it on in which anything matters.
static uint32_t destination(const struct basic_block *block, uint32_t successor) {
    const struct basic_block *next = block->successors[successor];
    return next->rank <= block->rank ? next->rank : next->visit;
}

static bool matters(const struct lowering *l, const struct basic_block *block,
                    const struct node *node, const bool *steers) {
    handler_function *handler = node->op.handler;
    if (!handler || handler == HANDLER(l, jump) || handler == HANDLER(l, nanosleep) ||
        handler == HANDLER(l, count_branch))
        return false;
    if (handler == HANDLER(l, branch)) return destination(block, 0) != destination(block, 1);
    return (node->effect != EFFECT_NONE && handler != HANDLER(l, special)) ||
           writes_steering(node, steers);
}

static bool mark_operands(const struct node *node, bool *steers) {
    bool added = false;
    for (uint32_t i = 0; i <= node->in_count; i++) {
        value_id id = i < node->in_count ? node->ins[i] : node->guard;
        if (is_register(id) && !steers[id]) added = steers[id] = true;
    }
    return added;
}

// Marks the operands of each node that matters. False if that added none.
static bool mark_steering(const struct lowering *l, const struct loops *loops, bool *steers) {
    bool added = false;
    for (uint32_t b = loops->block_count, n = loops->count; b--;) {
        struct basic_block *block = loops->blocks[b];
        bool is_inert = true;
        for (const struct node *node = NULL; node != block->first;) {
            node = loops->nodes[--n];
            if (!matters(l, block, node, steers)) continue;
            added |= mark_operands(node, steers);
            is_inert = false;
        }
        block->visit = is_inert ? destination(block, 0) : block->rank;
    }
    return added;
}

static uint64_t slot_bit(const struct value *value) {
    return !value->is_predicate && !value->is_scratch && value->slot + FIRST_WORD < 64
               ? UINT64_C(1) << (value->slot + FIRST_WORD)
               : 0;
}

void find_tallies(struct lowering *l) {
    const struct function *function = l->function;
    struct loops loops = find_loops(l);
    bool *steers = ARENA_NEW(&l->scratch, bool, function->value_count);
    for (unsigned passes = 0; mark_steering(l, &loops, steers); passes++)
        if (passes == MAX_PASSES) return;
    for (uint32_t n = 0; n < loops.count; n++)
        loops.nodes[n]->op.steers_nothing = !writes_steering(loops.nodes[n], steers);
    uint64_t words = 0;
    for (uint32_t n = 0; n < loops.count; n++)
        for (uint32_t i = 0; i < loops.nodes[n]->out_count; i++) {
            value_id id = loops.nodes[n]->outs[i];
            if (id && !steers[id]) words |= slot_bit(&function->values[id]);
        }
    // Slots are shared, and one that carries a steering value round any loop must be watched.
    for (value_id id = 1; id < function->value_count; id++) {
        const struct value *value = &function->values[id];
        if (steers[id] && has_life(value) &&
            loops.ends_before[value->last_position + 1] != loops.ends_before[value->first_position])
            words &= ~slot_bit(value);
    }
    l->kernel->tally_words = words;
}
