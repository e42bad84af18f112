// Keeps what a debugger needs of a function's bindings, which go with the rest of lowering.
#include "ptx/debug_map.h"
#include "ptx/lower/passes.h"

static struct mapped_name map_binding(const struct binding *binding,
                                      const struct mapped_word *words) {
    struct mapped_name name = {binding->variable, .space = binding->space,
                               .offset_bytes = binding->offset_bytes};
    if (binding->kind == BOUND_REGISTER) {
        name.words = words + binding->first_word;
        name.word_count = binding->words;
    }
    return name;
}

void map_function(struct lowering *l) {
    const struct function *function = l->function;
    struct arena *arena = &l->kernel->arena;
    struct mapped_word *words = ARENA_NEW(arena, struct mapped_word, function->value_count);
    for (value_id id = 0; id < function->value_count; id++) {
        const struct value *value = &function->values[id];
        words[id] = (struct mapped_word){place_of(l, id, SINK_PLACE), value->first_position,
                                         value->last_position};
    }
    struct mapped_name *names = NULL;
    uint32_t count = 0;
    for (const struct binding *binding = function->bindings; binding; binding = binding->earlier)
        if (binding->variable && !binding->base_word)
            *ARENA_APPEND(arena, names, count) = map_binding(binding, words);
    struct function_map *map = ARENA_NEW(arena, struct function_map, 1);
    *map = (struct function_map){function->symbol->function, names, count, l->kernel->maps};
    l->kernel->maps = map;
}
