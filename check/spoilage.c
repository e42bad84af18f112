// A warp's spoilt registers, and how calls save and pass them.
#include "check/spoilage.h"

static struct spoilt_word *append(struct spoilt_words *words) {
    return CHECK_APPEND(words->items, words->count, words->capacity);
}

// Place 0 takes the results that nobody wants.
void spoilt_add(struct checked_warp *warp, uint32_t place, unsigned lane,
                struct spoilage spoilage) {
    if (!place || !(spoilage.bytes & ALL_BYTES)) return;
    struct spoilt_word *word = spoilt_find(warp, place);
    if (!word) {
        warp->block->launch->spoilt_warps += !warp->spoilt.count;
        word = append(&warp->spoilt);
        word->place = place;
        word->lanes = 0;
    }
    word->lanes |= 1U << lane;
    word->of[lane] = spoilage;
}

void spoilt_clean(struct checked_warp *warp, struct spoilt_word *word, uint32_t lanes) {
    if (!word || (word->lanes &= ~lanes)) return;
    const struct spoilt_word *last = &warp->spoilt.items[--warp->spoilt.count];
    if (word != last) *word = *last;
    warp->block->launch->spoilt_warps -= !warp->spoilt.count;
}

static void clean_all(struct checked_warp *warp, uint32_t lanes) {
    for (uint32_t i = warp->spoilt.count; i--;) spoilt_clean(warp, &warp->spoilt.items[i], lanes);
}

void spoilt_assign(struct checked_warp *warp, uint32_t place, const struct spoilt_word *value,
                   uint32_t lanes) {
    spoilt_clean(warp, spoilt_find(warp, place), lanes);
    EACH_BIT (lane, value->lanes & lanes) spoilt_add(warp, place, lane, value->of[lane]);
}

void spoilt_free(struct checked_warp *warp) {
    clean_all(warp, ALL_LANES);
    free(warp->spoilt.items);
    free(warp->saved.items);
}

static void save(struct checked_warp *warp, uint32_t place, uint32_t lanes, uint32_t depth,
                 struct spoilt_words *to, uint32_t new_place) {
    const struct spoilt_word *word = spoilt_find(warp, place);
    if (!word || !(word->lanes & lanes)) return;
    struct spoilt_word *copy = append(to);
    *copy = *word;
    copy->place = new_place;
    copy->lanes &= lanes;
    copy->depth = depth;
}

// All functions share the registers, so those that are not handed over are cleaned.
static void hand_over(struct checked_warp *warp, const uint32_t *from, const uint32_t *to,
                      uint32_t count, uint32_t lanes, uint32_t restored_depth) {
    struct spoilt_words passing = {0}, *saved = &warp->saved;
    for (uint32_t i = 0; i < count; i++) save(warp, from[i], lanes, 0, &passing, to[i]);
    clean_all(warp, lanes);
    for (uint32_t i = saved->count; i--;) {
        struct spoilt_word *word = &saved->items[i];
        if (word->depth != restored_depth) continue;
        spoilt_assign(warp, word->place, word, lanes & word->lanes);
        if (!(word->lanes &= ~lanes)) *word = saved->items[--saved->count];
    }
    for (uint32_t i = 0; restored_depth && i < count; i++)
        spoilt_clean(warp, spoilt_find(warp, to[i]), lanes);
    for (uint32_t i = 0; i < passing.count; i++)
        spoilt_assign(warp, passing.items[i].place, &passing.items[i], lanes);
    free(passing.items);
}

// The callee's frame holds nothing yet.
void spoilt_call(struct checked_warp *warp, const struct op *op, uint32_t lanes) {
    const struct op_lists *lists = op->lists;
    const struct call_frame *frame = warp->warp->frame;
    const struct ptx_grid *grid = warp->warp->sm->grid;
    for (uint32_t i = 0;
         warp->spoilt.count && i < lists->saved_word_count + lists->saved_predicate_count; i++) {
        uint32_t place = i < lists->saved_word_count
                             ? lists->saved_words[i]
                             : lists->saved_predicates[i - lists->saved_word_count];
        save(warp, place, lanes, frame->depth + 1, &warp->saved, place);
    }
    uint64_t base = frame->local_base_bytes + lists->caller_local_bytes;
    for (uint32_t same; lanes; lanes &= ~same) {
        uint64_t address = read_wide(warp->warp, op->in, lowest_bit(lanes));
        const struct function_code *callee =
            function_at(warp->warp->sm->grid->launch.kernel, address);
        same = 0;
        EACH_BIT (lane, lanes)
            same |= (uint32_t)(read_wide(warp->warp, op->in, lane) == address) << lane;
        if (!callee || callee->parameter_words != lists->in_count - 2 ||
            base + callee->local_bytes > grid->local_bytes)
            return; // the call faults
        if (warp->spoilt.count)
            hand_over(warp, lists->ins + 2, callee->parameters, callee->parameter_words, same, 0);
        EACH_BIT (lane, callee->local_bytes ? same : 0)
            shadow_mark(local_shadow(warp), lane * grid->local_bytes + base, callee->local_bytes,
                        MARK_UNWRITTEN);
    }
}

void spoilt_return(struct checked_warp *warp, const struct op *op, uint32_t lanes) {
    const struct call_frame *frame = warp->warp->frame;
    const struct op_lists *call = frame->call->lists;
    if (warp->spoilt.count || warp->saved.count)
        hand_over(warp, op->lists->ins, call->outs, call->out_count, lanes, frame->depth);
}
