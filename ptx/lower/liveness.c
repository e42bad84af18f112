// Finds the stretch of the function, in order of rank, outside which each value is dead. A node at
// position p reads at p and writes at p + 1, so a result may take the slot of an operand.
#include "ptx/lower/lower.h"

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
    struct mention *added = ARENA_NEW(&l->scratch, struct mention, 1);
    *added = (struct mention){block, *list};
    *list = added;
}

static void scan_node(struct lowering *l, struct mentions *mentions, struct basic_block *block,
                      const struct node *node) {
    struct value *values = l->function->values;
    for (uint32_t i = 0; i <= node->in_count; i++) {
        value_id id = i < node->in_count ? node->ins[i] : node->guard;
        if (!is_register(id)) continue;
        cover(&values[id], node->position);
        if (!latest_is(mentions[id].writes, block)) mention(l, &mentions[id].reads, block);
    }
    for (uint32_t i = 0; i < node->out_count; i++) {
        value_id id = node->outs[i];
        if (!id) continue;
        cover(&values[id], node->position + 1);
        if (!node->guard || values[id].temporary) mention(l, &mentions[id].writes, block);
    }
}

// Walks back from the reads until writes stop it. A block's `visit` says what is known of `id`.
static void spread(struct function *function, value_id id, const struct mentions *mentions,
                   struct basic_block **pending) {
    uint32_t overwrites = 2 * id, live_in = 2 * id + 1, count = 0;
    struct value *value = &function->values[id];
    for (const struct mention *m = mentions->writes; m; m = m->next) m->block->visit = overwrites;
    for (const struct mention *m = mentions->reads; m; m = m->next) {
        m->block->visit = live_in;
        pending[count++] = m->block;
    }
    while (count) {
        const struct basic_block *block = pending[--count];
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
}

void find_lifetimes(struct lowering *l) {
    struct function *function = l->function;
    struct mentions *mentions = ARENA_NEW(&l->scratch, struct mentions, function->value_count);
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
    for (uint32_t i = 0; i < function->ranked_count; i++) {
        struct basic_block *block = function->ranked[i];
        block->visit = 0;
        block->first_position = position;
        for (struct node *node = block->first; node; node = node->next) {
            node->position = position += 2;
            if (!node->removed) scan_node(l, mentions, block, node);
        }
        block->last_position = position + 1;
        position += 2;
    }
    struct basic_block **pending =
        ARENA_NEW(&l->scratch, struct basic_block *, function->ranked_count);
    for (value_id id = 1; id < function->value_count; id++)
        spread(function, id, &mentions[id], pending);
}
