// Lists the operands of the ops that have many, and what each call saves. Every function's slots
// start at the same place, so a callee may overwrite any that its caller still needs.
#include "ptx/lower/passes.h"

// Where its calls times its slots are more, a function saves them all, with one list for all calls.
enum { MOST_SAVES_TO_LIST = 1 << 20 };

struct saves {
    uint32_t *words, *predicates;
    uint32_t word_count, predicate_count;
};

// By position.
struct calls {
    struct call {
        const struct node *node;
        struct op_lists *lists;
        struct saves saves;
    } * all;
    uint32_t count;
};

static void save(struct lowering *l, struct saves *saves, const struct value *value) {
    struct arena *arena = &l->kernel->arena;
    if (value->is_predicate)
        *ARENA_APPEND(arena, saves->predicates, saves->predicate_count) = slot_place(l, value);
    else
        *ARENA_APPEND(arena, saves->words, saves->word_count) = slot_place(l, value);
}

static void save_every_slot(struct lowering *l, struct calls calls) {
    struct saves all = {0};
    for (uint32_t slot = 0; slot < l->function->word_slots; slot++)
        save(l, &all, &(struct value){.slot = slot});
    for (uint32_t slot = 0; slot < l->function->predicate_slots; slot++)
        save(l, &all, &(struct value){.is_predicate = true, .slot = slot});
    for (uint32_t i = 0; i < calls.count; i++) calls.all[i].saves = all;
}

static uint32_t calls_before(struct calls calls, uint32_t position) {
    uint32_t low = 0, high = calls.count;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (calls.all[middle].node->position < position)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void save_live_values(struct lowering *l, struct calls calls) {
    for (value_id id = 1; id < l->function->value_count; id++) {
        const struct value *value = &l->function->values[id];
        for (uint32_t i = calls_before(calls, value->first_position);
             i < calls.count && calls.all[i].node->position < value->last_position; i++)
            save(l, &calls.all[i].saves, value);
    }
}

static void list_saves(const struct function *function, const struct call *call) {
    struct op_lists *lists = call->lists;
    lists->saved_words = call->saves.words;
    lists->saved_word_count = call->saves.word_count;
    lists->saved_predicates = call->saves.predicates;
    lists->saved_predicate_count = call->saves.predicate_count;
    lists->caller_local_bytes = function->local_bytes;
    // Arguments and results pass through the frame too, since they may swap places.
    uint32_t frame_words = saved_frame_words(lists) + max_u64(lists->in_count, lists->out_count);
    lists->frame_size_class = highest_bit(2 * (uint64_t)frame_words - 1);
}

static struct op_lists *list_operands(struct lowering *l, struct node *node) {
    struct op_lists *lists = ARENA_NEW(&l->kernel->arena, struct op_lists, 1);
    lists->ins = places_of(l, node->ins, node->in_count, ABSENT_PLACE);
    lists->outs = places_of(l, node->outs, node->out_count, SINK_PLACE);
    lists->in_count = node->in_count;
    lists->out_count = node->out_count;
    node->op.lists = lists;
    return lists;
}

void make_op_lists(struct lowering *l) {
    const struct function *function = l->function;
    struct calls calls = {0};
    EACH_BLOCK (block, function)
        EACH_NODE (node, block) {
            struct op_lists *lists = node->needs_lists ? list_operands(l, node) : NULL;
            if (lists && node->is_call)
                *ARENA_APPEND(&l->scratch, calls.all, calls.count) =
                    (struct call){node, .lists = lists};
        }
    if ((uint64_t)calls.count * (function->word_slots + function->predicate_slots) >
        MOST_SAVES_TO_LIST)
        save_every_slot(l, calls);
    else
        save_live_values(l, calls);
    for (uint32_t i = 0; i < calls.count; i++) list_saves(function, &calls.all[i]);
}
