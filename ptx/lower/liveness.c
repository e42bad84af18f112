// Finds the stretch of the function, in order of rank, outside which each value is dead. A node at
// position p reads at p and writes at p + 1, so a result may take the slot of an operand.
#include "ptx/lower/passes.h"

// A walk for each value costs the blocks that it is live in. A function gets this many steps in
// all. After them, a value that needs more than a few gets an estimate that is safely too long.
enum { SPARE_STEPS = 1 << 22, STEPS_PER_POSITION = 16, STEPS_PER_VALUE = 64 };

struct walk {
    struct basic_block **pending;
    uint64_t steps_left;
    uint32_t *last_positions; // by rank; made when first needed
};

// The blocks that overwrite a value, and those that read it before doing so.
struct mentions {
    struct mention {
        struct basic_block *block;
        struct mention *next;
    } * writes, *reads;
};

static void cover(struct value *value, uint32_t position) {
    value->first_position = min_u64(value->first_position, position);
    value->last_position = max_u64(value->last_position, position);
}

static bool latest_is(const struct mention *list, const struct basic_block *block) {
    return list && list->block == block;
}

static void mention(struct lowering *l, struct mention **list, struct basic_block *block) {
    if (latest_is(*list, block)) return;
    struct mention *added = PASS_NEW(l, struct mention, 1);
    *added = (struct mention){block, *list};
    *list = added;
}

static void scan_node(struct lowering *l, struct mentions *mentions, struct node *node,
                      enum side side) {
    struct value *values = l->function->values;
    struct operands operands = operands_of(node, side);
    for (uint32_t i = 0; i < operands.read_count; i++) {
        value_id id = *read_at(operands, i);
        if (!is_register(id) || (side == SIDE_MACHINE && values[id].home == HOME_BANK)) continue;
        cover(&values[id], node->position);
        if (!latest_is(mentions[id].writes, node->block))
            mention(l, &mentions[id].reads, node->block);
    }
    for (uint32_t i = 0; i < operands.out_count; i++) {
        value_id id = operands.outs[i];
        if (!id) continue;
        cover(&values[id], node->position + 1);
        if (!node->guard || node->overwrites || values[id].temporary)
            mention(l, &mentions[id].writes, node->block);
    }
}

// Walks back from the reads until writes stop it. A block's `visit` says what is known of `id`.
// False if it runs out of steps.
static bool spread(struct function *function, value_id id, const struct mentions *mentions,
                   struct walk *walk) {
    struct basic_block **pending = walk->pending;
    walk->steps_left = max_u64(walk->steps_left, STEPS_PER_VALUE);
    uint32_t overwrites = 2 * id, live_in = 2 * id + 1, count = 0;
    struct value *value = &function->values[id];
    for (const struct mention *m = mentions->writes; m; m = m->next) m->block->visit = overwrites;
    for (const struct mention *m = mentions->reads; m; m = m->next) {
        m->block->visit = live_in;
        pending[count++] = m->block;
    }
    while (count) {
        const struct basic_block *block = pending[--count];
        if (block->predecessor_count > walk->steps_left) return false;
        walk->steps_left -= block->predecessor_count;
        cover(value, block->first_position);
        if (block == function->entry) value->live_on_entry = true;
        for (uint32_t i = 0; i < block->predecessor_count; i++) {
            struct basic_block *before = block->predecessors[i];
            cover(value, before->last_position);
            if (before->visit == overwrites || before->visit == live_in) continue;
            before->visit = live_in;
            pending[count++] = before;
        }
    }
    return true;
}

// Each rank gets the last position that comes no later, so that the ends of loops have one.
static uint32_t *find_last_positions(struct lowering *l) {
    const struct function *function = l->function;
    uint32_t *last = PASS_NEW(l, uint32_t, function->highest_rank + 1);
    EACH_BLOCK (block, function) last[block->rank] = block->last_position;
    for (uint32_t rank = 1; rank <= function->highest_rank; rank++)
        last[rank] = max_u64(last[rank], last[rank - 1]);
    return last;
}

// The rank at which the loops end that hold `block` and start after `first_rank`, or else its own.
static uint32_t end_of_loops(const struct basic_block *block, uint32_t first_rank) {
    uint32_t end_rank = block->rank;
    for (const struct basic_block *loop = block->loop; loop && loop->rank > first_rank;
         loop = loop->outer_loop)
        end_rank = loop->loop_end_rank;
    return end_rank;
}

static const struct basic_block *earliest(const struct mention *list) {
    while (list && list->next) list = list->next;
    return list ? list->block : NULL;
}

// If no way to the reads passes the first write by, the value lives from there to the end of the
// loops that read it. Otherwise it may live from the start.
static void estimate(struct value *value, const struct mentions *mentions,
                     const uint32_t *last_positions) {
    const struct basic_block *last_read = mentions->reads->block,
                             *write = earliest(mentions->writes);
    uint32_t end_rank = write ? end_of_loops(last_read, write->rank) : 0;
    if (!write || write->rank >= earliest(mentions->reads)->rank ||
        (write->bypassed_rank && write->bypassed_rank <= end_rank)) {
        value->live_on_entry = true;
        cover(value, 0);
        end_rank = end_of_loops(last_read, 0);
    }
    cover(value, last_positions[end_rank]);
}

void find_lifetimes(struct lowering *l, enum side side) {
    struct function *function = l->function;
    struct mentions *mentions = PASS_NEW(l, struct mentions, function->value_count);
    for (value_id id = 0; id < function->value_count; id++) {
        struct value *value = &function->values[id];
        value->first_position = UINT32_MAX;
        value->last_position = 0;
        value->live_on_entry = false;
    }
    for (uint32_t i = 0; i < function->parameter_words; i++) {
        cover(&function->values[function->parameters[i]], 0);
        mention(l, &mentions[function->parameters[i]].writes, function->entry);
    }
    uint32_t position = 0;
    EACH_BLOCK (block, function) {
        block->visit = 0;
        block->first_position = position;
        EACH_NODE (node, block) {
            node->position = position += 2;
            node->block = block;
            scan_node(l, mentions, node, side);
        }
        block->last_position = position + 1;
        position += 2;
    }
    struct walk walk = {PASS_NEW(l, struct basic_block *, function->ranked_count),
                        SPARE_STEPS + (uint64_t)position * STEPS_PER_POSITION, NULL};
    for (value_id id = 1; id < function->value_count; id++) {
        if (spread(function, id, &mentions[id], &walk)) continue;
        if (!walk.last_positions) walk.last_positions = find_last_positions(l);
        estimate(&function->values[id], &mentions[id], walk.last_positions);
    }
}
