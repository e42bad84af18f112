// Keeps the latest value of each register that a source variable lies in. Lowering gives a
// register's slot away after its last use, and to do otherwise would change the timing.
#include <stdlib.h>

#include "debug/debugger.h"

struct kept_value {
    uint32_t lanes[WARP_LANES];
    uint32_t known; // bits
};

enum { MOST_LATE_VALUES = 16 };

struct warp_values {
    // By depth of call. Lanes in different functions share one, each in its own way.
    struct level {
        struct kept_value *values;
        uint32_t count;
    } * levels;
    uint32_t level_count;
    bool is_whole; // it began under the debugger, so a value that is not known was never set
    // Those that the next commit will write.
    struct late_value {
        uint32_t depth, kept, place, lanes;
    } late[MOST_LATE_VALUES];
    uint32_t late_count;
};

static size_t warps_per_sm(const struct ptx_grid *grid) {
    return (size_t)grid->launch.blocks_per_sm * grid->source.warps_per_block;
}

static size_t warp_count(const struct debugged *launch) {
    return launch->launch->grid->launch.gpu->sm_count * warps_per_sm(launch->launch->grid);
}

static struct warp_values *values_of(const struct debugged *launch, const struct warp *warp) {
    return &launch->values[warp->sm->number * warps_per_sm(warp->sm->grid) + warp_id(warp)];
}

bool values_begin(struct debugged *launch) {
    launch->values = calloc(warp_count(launch), sizeof *launch->values);
    return launch->values;
}

void values_end(struct debugged *launch) {
    for (struct warp_values *warp = launch->values; warp < launch->values + warp_count(launch);
         warp++) {
        for (uint32_t depth = 0; depth < warp->level_count; depth++)
            free(warp->levels[depth].values);
        free(warp->levels);
    }
    free(launch->values);
}

void values_start_block(struct debugged *launch, const struct block *block) {
    for (uint32_t i = 0; i < block->live_warps; i++) {
        struct warp_values *values = values_of(launch, &block->warps[i]);
        values->is_whole = true;
        values->late_count = 0;
    }
}

// Gives NULL when out of memory, and then leaves the array as it was.
static void *grow(void *items, uint32_t *count, uint32_t least, size_t item_bytes) {
    if (least <= *count) return items;
    char *larger = reallocarray(items, least, item_bytes);
    if (!larger) return NULL;
    memset(larger + *count * item_bytes, 0, (least - *count) * item_bytes);
    *count = least;
    return larger;
}

// NULL when out of memory, or if there is nothing to keep.
static struct kept_value *level_of(struct warp_values *warp, uint32_t depth, uint32_t count) {
    struct level *levels = grow(warp->levels, &warp->level_count, depth + 1, sizeof *levels);
    if (!levels) return NULL;
    warp->levels = levels;
    struct kept_value *values =
        grow(levels[depth].values, &levels[depth].count, count, sizeof *values);
    if (values) levels[depth].values = values;
    return values;
}

static void copy_lanes(struct kept_value *to, const uint32_t *word, bool is_predicate,
                       uint32_t lanes) {
    if (lanes == ALL_LANES && !is_predicate)
        memcpy(to->lanes, word, sizeof to->lanes);
    else
        EACH_BIT (lane, lanes) to->lanes[lane] = lane_value(word, is_predicate, lane);
    to->known |= lanes;
}

void values_keep(struct thread thread, const struct op *op, const struct call_frame *frame,
                 uint32_t lanes) {
    const struct op_note *note = note_of(thread.launch, op);
    const struct function_notes *function = note->function;
    const struct warp *warp = thread.warp;
    struct warp_values *values = values_of(thread.launch, warp);
    while (values->late_count && !warp->awaited) {
        const struct late_value *late = &values->late[--values->late_count];
        copy_lanes(&values->levels[late->depth].values[late->kept], word_at(warp, late->place),
                   false, late->lanes);
    }
    if (!note->written_count && !note->is_entry) return;
    struct kept_value *level = level_of(values, frame->depth, function->kept_count);
    if (!level) return;
    for (uint32_t i = 0; note->is_entry && i < function->kept_count; i++) level[i].known &= ~lanes;
    for (const uint32_t *i = note->written; i < note->written + note->written_count; i++) {
        const struct kept_word *kept = &function->kept[*i];
        uint32_t place = kept->word.place;
        if (kept->is_predicate || !(warp->awaited & touches_of(place))) {
            copy_lanes(&level[*i], word_at(warp, place), kept->is_predicate, lanes);
            continue;
        }
        level[*i].known &= ~lanes;
        if (values->late_count < MOST_LATE_VALUES)
            values->late[values->late_count++] =
                (struct late_value){frame->depth, *i, place, lanes};
    }
}

uint32_t *values_live_word(struct thread thread, struct activation call, struct mapped_word word) {
    uint32_t position = call.op->position;
    if (position < word.first_position || position + (call.callee != NULL) > word.last_position)
        return NULL;
    if (!call.callee)
        return thread.warp->awaited & touches_of(word.place) ? NULL
                                                             : word_at(thread.warp, word.place);
    const struct op_lists *lists = call.op->lists;
    for (uint32_t i = 0; i < lists->saved_word_count; i++)
        if (lists->saved_words[i] == word.place) return call.callee->words[i];
    for (uint32_t i = 0; i < lists->saved_predicate_count; i++)
        if (lists->saved_predicates[i] == word.place)
            return &call.callee->words[lists->saved_word_count + i / WARP_LANES][i % WARP_LANES];
    return NULL;
}

static struct kept_value *kept_value(struct thread thread, struct activation call, uint32_t kept) {
    struct kept_value *level = level_of(values_of(thread.launch, thread.warp), call.frame->depth,
                                        note_of(thread.launch, call.op)->function->kept_count);
    return level ? &level[kept] : NULL;
}

bool values_read(struct thread thread, struct activation call, uint32_t kept, uint32_t *value) {
    const struct kept_word *word = &note_of(thread.launch, call.op)->function->kept[kept];
    const struct kept_value *copy = kept_value(thread, call, kept);
    if (copy && copy->known >> thread.lane & 1) {
        *value = copy->lanes[thread.lane];
        return true;
    }
    const uint32_t *live = values_live_word(thread, call, word->word);
    if (!live || values_of(thread.launch, thread.warp)->is_whole) return false;
    *value = lane_value(live, word->is_predicate, thread.lane);
    return true;
}

void values_write(struct thread thread, struct activation call, uint32_t kept, uint32_t value) {
    const struct kept_word *word = &note_of(thread.launch, call.op)->function->kept[kept];
    struct kept_value *copy = kept_value(thread, call, kept);
    uint32_t *live = values_live_word(thread, call, word->word);
    if (copy) copy->lanes[thread.lane] = value;
    if (live) set_lane_value(live, word->is_predicate, thread.lane, value);
}

void values_foretell(struct thread thread, struct activation call, uint32_t kept, uint32_t value) {
    struct kept_value *copy = kept_value(thread, call, kept);
    if (!copy) return;
    copy->lanes[thread.lane] = value;
    copy->known |= 1U << thread.lane;
}
