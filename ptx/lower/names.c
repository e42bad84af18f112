// The names that a function declares, in nested scopes, and the storage behind them.
#include <ctype.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "ptx/lower/lower.h"

enum {
    MAX_SHARED_BYTES = 16 << 20,
    MAX_PARAMETER_BYTES = 32764, // a GPU's limit
    MAX_INDEX_DIGITS = 9,
};

// `%r<9>` is filed under its stem, apart from any plain `%r`.
struct name {
    const char *text;
    size_t length;
    bool is_stem;
    struct binding *innermost;
};

static int compare_names(const void *a, const void *b) {
    const struct name *left = a, *right = b;
    if (left->is_stem != right->is_stem) return left->is_stem - right->is_stem;
    if (left->length != right->length) return left->length < right->length ? -1 : 1;
    return memcmp(left->text, right->text, left->length);
}

static struct binding *bind(struct lowering *l, const char *text, bool is_stem,
                            struct ptx_location location) {
    struct name *fresh = ARENA_NEW(&l->scratch, struct name, 1);
    *fresh = (struct name){text, strlen(text), is_stem, NULL};
    struct name **name = tsearch(fresh, &l->name_tree, compare_names);
    if (!name) longjmp(l->escape, ARENA_EXHAUSTED);
    struct binding *shadowed = (*name)->innermost;
    if (shadowed && shadowed->depth == l->depth)
        lower_fail(l, location, ERROR_BAD_PTX, "%s is declared twice", text);
    struct binding *binding = ARENA_NEW(&l->scratch, struct binding, 1);
    *binding = (struct binding){
        .depth = l->depth, .name = *name, .shadowed = shadowed, .earlier = l->bindings};
    return l->bindings = (*name)->innermost = binding;
}

static struct binding *innermost(struct lowering *l, const char *text, size_t length,
                                 bool is_stem) {
    struct name **name =
        tfind(&(struct name){text, length, is_stem, NULL}, &l->name_tree, compare_names);
    return name ? (*name)->innermost : NULL;
}

struct binding *find_binding(struct lowering *l, const char *name, value_id *first_word) {
    size_t length = strlen(name);
    struct binding *best = innermost(l, name, length, false);
    uint32_t best_index = 0;
    for (size_t stem = length - 1;
         stem > 0 && length - stem <= MAX_INDEX_DIGITS && isdigit((unsigned char)name[stem]);
         stem--) {
        if (name[stem] == '0' && stem + 1 < length) continue;
        uint32_t index = strtoul(name + stem, NULL, 10);
        struct binding *range = innermost(l, name, stem, true);
        while (range && index >= range->variable->name_count) range = range->shadowed;
        if (range && (!best || range->depth > best->depth)) {
            best = range;
            best_index = index;
        }
    }
    if (best && first_word) *first_word = best->first_word + best_index * best->words;
    return best;
}

// Labels may be used before they are defined, so a scope declares all of its own at once.
void open_scope(struct lowering *l, const struct ptx_statement *first) {
    l->depth++;
    int nesting = 0;
    for (const struct ptx_statement *s = first; s && nesting >= 0; s = s->next) {
        nesting += (s->kind == PTX_SCOPE_OPEN) - (s->kind == PTX_SCOPE_CLOSE);
        if (nesting != 0 || !s->label) continue;
        struct binding *binding = bind(l, s->label, false, s->location);
        binding->kind = s->kind == PTX_LABEL ? BOUND_LABEL : BOUND_TARGETS;
        binding->targets = s->targets;
        binding->formals = s->variables;
        if (s->kind == PTX_LABEL) binding->block = new_block(l);
    }
}

void close_scope(struct lowering *l) {
    for (; l->bindings && l->bindings->depth == l->depth; l->bindings = l->bindings->earlier)
        l->bindings->name->innermost = l->bindings->shadowed;
    l->depth--;
}

// From one numbered name to the next. It is capped above every limit.
static uint32_t stride_bytes(const struct ptx_variable *variable) {
    return min_u64(round_up(variable_bytes(variable), variable_alignment_bytes(variable)),
                   INT32_MAX);
}

static uint32_t allocate(struct lowering *l, const struct ptx_variable *variable,
                         uint32_t *used_bytes, uint32_t limit_bytes) {
    uint64_t offset = round_up(*used_bytes, variable_alignment_bytes(variable));
    uint64_t bytes = variable->is_range ? (uint64_t)stride_bytes(variable) * variable->name_count
                                        : variable_bytes(variable);
    if (offset + bytes > limit_bytes)
        lower_fail(l, variable->location, ERROR_LAUNCH_RESOURCES,
                   "%s does not fit: its state space holds at most %u bytes", variable->name,
                   limit_bytes);
    *used_bytes = offset + bytes;
    return offset;
}

static uint32_t note_placed(struct lowering *l, const struct ptx_variable *variable,
                            uint32_t offset_bytes) {
    *ARENA_APPEND(&l->kernel->arena, l->kernel->placed, l->kernel->placed_count) =
        (struct placed_variable){variable, offset_bytes};
    return offset_bytes;
}

uint32_t allocate_shared(struct lowering *l, const struct ptx_variable *variable) {
    return note_placed(l, variable,
                       allocate(l, variable, &l->kernel->needs.shared_bytes, MAX_SHARED_BYTES));
}

uint32_t allocate_in_frame(struct lowering *l, const struct ptx_variable *variable) {
    struct ptx_variable aligned = *variable;
    // A parameter is moved in whole words.
    if (variable->space == PTX_SPACE_PARAM) aligned.alignment = max_u64(variable->alignment, 4);
    l->frame_alignment = max_u64(l->frame_alignment, variable_alignment_bytes(&aligned));
    uint32_t offset = allocate(l, &aligned, &l->function->local_bytes, MAX_LOCAL_BYTES);
    if (variable->space == PTX_SPACE_PARAM)
        l->function->local_bytes = round_up(l->function->local_bytes, 4);
    return note_placed(l, variable, offset);
}

static struct binding *bind_variable(struct lowering *l, const struct ptx_variable *variable) {
    if (!variable_type(variable))
        lower_fail(l, variable->location, ERROR_UNSUPPORTED, "the type .%s is not supported",
                   variable->type);
    struct binding *binding = bind(l, variable->name, variable->is_range, variable->location);
    binding->variable = variable;
    binding->space = variable->space;
    return binding;
}

struct binding *declare_in_memory(struct lowering *l, const struct ptx_variable *variable,
                                  enum ptx_space space) {
    struct binding *binding = bind_variable(l, variable);
    binding->kind = BOUND_ADDRESS;
    binding->space = space;
    binding->words = stride_bytes(variable);
    if (space == PTX_SPACE_SHARED)
        binding->offset_bytes = allocate_shared(l, variable);
    else if (space == PTX_SPACE_LOCAL)
        binding->offset_bytes = allocate_in_frame(l, variable);
    else
        binding->offset_bytes =
            allocate(l, variable, &l->kernel->needs.parameter_bytes, MAX_PARAMETER_BYTES);
    return binding;
}

struct binding *declare_variable(struct lowering *l, const struct ptx_variable *variable) {
    if (variable->linkage == PTX_EXTERN)
        lower_fail(l, variable->location, ERROR_BAD_PTX,
                   "%s is .extern, so it must be declared outside functions", variable->name);
    if (variable->space == PTX_SPACE_SHARED || variable->space == PTX_SPACE_LOCAL)
        return declare_in_memory(l, variable, variable->space);
    if (variable->hoisted_name) {
        struct binding *binding = bind_variable(l, variable);
        binding->kind = BOUND_HOISTED;
        return binding;
    }
    if (variable->space != PTX_SPACE_REG && variable->space != PTX_SPACE_PARAM)
        lower_fail(l, variable->location, ERROR_UNSUPPORTED,
                   "such a variable is supported only outside functions");
    bool is_vector = variable->space == PTX_SPACE_REG && variable->vector > 1;
    if (variable->space == PTX_SPACE_REG && (variable->dimension_count || variable->vector > 4 ||
                                             (is_vector && variable_type(variable) == TYPE_pred)))
        lower_fail(l, variable->location, ERROR_BAD_PTX, "%s cannot be a register", variable->name);
    struct binding *binding = bind_variable(l, variable);
    uint64_t words = max_u64(divide_up(variable_bytes(variable), 4), 1);
    if (is_vector) words = max_u64(words, variable->vector); // elements do not share a word
    uint64_t names = variable->is_range ? variable->name_count : 1;
    binding->kind = BOUND_REGISTER;
    binding->words = min_u64(words, UINT32_MAX);
    binding->first_word =
        new_values(l, binding->words * names, variable_type(variable) == TYPE_pred);
    return binding;
}
