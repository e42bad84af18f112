// Packs values into as few slots as their lifetimes allow, by linear scan. Few slots keep the
// resident warps in the host's cache.
#include <stdlib.h>

#include "ptx/lower/passes.h"

// With the predicates, these must fit the 16 bits of a machine op's register numbers.
enum { MAX_SLOTS = 30000 };

static int compare_events(const void *a, const void *b) {
    const struct life_event *left = a, *right = b;
    if (left->position != right->position) return left->position < right->position ? -1 : 1;
    if (left->ends != right->ends) return left->ends - right->ends;
    return COMPARE(left->value, right->value);
}

const struct life_event *list_life_events(struct lowering *l, size_t *count) {
    const struct function *function = l->function;
    struct life_event *events = PASS_NEW(l, struct life_event, 2 * (size_t)function->value_count);
    *count = 0;
    for (value_id id = 1; id < function->value_count; id++) {
        const struct value *value = &function->values[id];
        if (!has_life(value)) continue;
        events[(*count)++] = (struct life_event){value->first_position, false, id};
        events[(*count)++] = (struct life_event){value->last_position, true, id};
    }
    qsort(events, *count, sizeof *events, compare_events);
    return events;
}

void check_slot_counts(struct lowering *l, uint32_t words, uint32_t others) {
    if (words > MAX_SLOTS || others > MAX_SLOTS)
        lower_fail(l, l->function->symbol->function->location, ERROR_UNSUPPORTED,
                   "a function may have at most %d registers live at once", MAX_SLOTS);
}

enum pool { OF_WORDS, OF_SCRATCH, OF_PREDICATES, POOL_COUNT };

static enum pool pool_of(const struct value *value) {
    return value->is_predicate ? OF_PREDICATES : value->is_scratch ? OF_SCRATCH : OF_WORDS;
}

static bool share_slot(const struct value *a, const struct value *b) {
    return a->slot == b->slot && pool_of(a) == pool_of(b);
}

// A freed slot is the next taken, so a copy whose source dies there has nothing left to do.
static void remove_idle_copies(const struct function *function) {
    EACH_BLOCK (block, function)
        EACH_NODE (node, block)
            if (node->is_copy && !node->guard && node->outs[0] && is_register(node->ins[0]) &&
                share_slot(&function->values[node->ins[0]], &function->values[node->outs[0]]))
                drop_emulated_side(node);
}

void assign_slots(struct lowering *l) {
    struct function *function = l->function;
    size_t count;
    const struct life_event *events = list_life_events(l, &count);
    struct slot_pool pools[POOL_COUNT];
    for (unsigned i = 0; i < POOL_COUNT; i++) pools[i] = slot_pool_new(l, count);
    for (const struct life_event *event = events; event < events + count; event++) {
        struct value *value = &function->values[event->value];
        if (event->ends)
            slot_give_back(&pools[pool_of(value)], value->slot);
        else
            value->slot = slot_take(&pools[pool_of(value)]);
    }
    function->word_slots = pools[OF_WORDS].slot_count;
    function->scratch_slots = pools[OF_SCRATCH].slot_count;
    function->predicate_slots = pools[OF_PREDICATES].slot_count;
    check_slot_counts(l, max_u64(function->word_slots, function->scratch_slots),
                      function->predicate_slots);
    if (!lower_module(l)->debug) remove_idle_copies(function);
    end_pass(l);
}

uint32_t slot_place(const struct lowering *l, const struct value *value) {
    if (value->is_scratch) return value->slot * WORD_BYTES | PLACE_SCRATCH;
    return value->is_predicate ? l->kernel->first_predicate_word * WORD_BYTES + 4 * value->slot
                               : (FIRST_WORD + value->slot) * WORD_BYTES;
}

uint32_t place_of(const struct lowering *l, value_id id, uint32_t if_none) {
    if (!id) return if_none;
    if (!is_register(id)) return (id & ~VALUE_CONSTANT) * WORD_BYTES | PLACE_CONSTANT;
    return slot_place(l, &l->function->values[id]);
}

const uint32_t *places_of(struct lowering *l, const value_id *ids, uint32_t count,
                          uint32_t if_none) {
    uint32_t *places = ARENA_NEW(&l->kernel->arena, uint32_t, count);
    for (uint32_t i = 0; i < count; i++) places[i] = place_of(l, ids[i], if_none);
    return places;
}
