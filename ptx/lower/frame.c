// A function's frame in local memory. Calls pass everything in registers, so a parameter moves to
// the frame if its address is taken. What alloca gives lies apart: see exec/stack.c.
#include <string.h>

#include "ptx/lower/lower.h"

enum { LEAST_ALLOCA_ALIGNMENT = 8, MOST_ALLOCA_ALIGNMENT = 1 << 23 };

struct framed_result {
    const struct binding *in_words;
    uint32_t offset_bytes;
    struct framed_result *next;
};

bool is_unsized(const struct ptx_variable *parameter) {
    return parameter && !parameter->next && parameter->dimension_count && !*parameter->dimensions;
}

static void note_if_parameter(struct lowering *l, const struct ptx_operand *operand) {
    struct binding *binding =
        operand && operand->kind == PTX_NAME ? find_binding(l, operand->name, NULL) : NULL;
    if (binding) binding->is_addressed = binding->space == PTX_SPACE_PARAM;
}

// Call it while the parameters are the only names.
static void find_addressed_parameters(struct lowering *l, const struct ptx_function *source) {
    for (const struct ptx_statement *s = source->body; s; s = s->next) {
        const struct ptx_operand *to = s->instruction.operands;
        note_if_parameter(l, to);
        if (to) note_if_parameter(l, to->next);
    }
}

static bool is_addressed(struct lowering *l, const struct ptx_variable *parameter) {
    return find_binding(l, parameter->name, NULL)->is_addressed;
}

static bool allocates(const struct ptx_function *source) {
    for (const struct ptx_statement *s = source->body; s; s = s->next)
        if (s->kind == PTX_INSTRUCTION && strcmp(s->instruction.opcode, "alloca") == 0) return true;
    return false;
}

// `add` is add_load or add_store. Gives the word that holds the address.
static value_id move_words(struct lowering *l, __typeof__(add_load) *add, uint32_t offset_bytes,
                           value_id first_word, uint32_t words) {
    struct mode mode = l->mode;
    l->mode = (struct mode){.type = TYPE_b32, .space = PTX_SPACE_LOCAL};
    struct address address = frame_address(l, offset_bytes);
    for (value_id word = first_word; word < first_word + words; word++, address.offset += 4)
        add(l, address, 4, &word);
    l->mode = mode;
    return address.base.low;
}

value_id frame_spill(struct lowering *l, const struct binding *binding, value_id first_word) {
    return move_words(l, add_store, allocate_in_frame(l, binding->variable), first_word,
                      binding->words);
}

static void declare_words(struct lowering *l, const struct ptx_variable *variables,
                          value_id **words, uint32_t *count) {
    for (const struct ptx_variable *variable = variables; variable; variable = variable->next) {
        if (variable_type(variable) == TYPE_pred || variable->is_range)
            lower_fail(l, variable->location, ERROR_UNSUPPORTED, "a call cannot pass this");
        const struct binding *binding = declare_variable(l, variable);
        for (uint32_t i = 0; i < binding->words; i++)
            *ARENA_APPEND(&l->scratch, *words, *count) = binding->first_word + i;
    }
}

static void frame_parameter(struct lowering *l, const struct ptx_variable *variable) {
    const struct binding *arrived = find_binding(l, variable->name, NULL);
    struct binding *framed = declare_in_memory(l, variable, PTX_SPACE_LOCAL);
    if (is_unsized(variable)) {
        framed->base_word = arrived->first_word;
        framed->offset_bytes = 0;
    } else {
        move_words(l, add_store, framed->offset_bytes, arrived->first_word, arrived->words);
    }
}

static void frame_result(struct lowering *l, const struct ptx_variable *variable) {
    struct framed_result *result = ARENA_NEW(&l->scratch, struct framed_result, 1);
    result->in_words = find_binding(l, variable->name, NULL);
    result->offset_bytes = declare_in_memory(l, variable, PTX_SPACE_LOCAL)->offset_bytes;
    result->next = l->framed_results;
    l->framed_results = result;
}

static struct node *add_stack_op(struct lowering *l, handler_function *handler, value_id result,
                                 struct wide operand) {
    struct node *node = add_node(l, handler, CODE_IADD3);
    node->effect = EFFECT_WARP;
    node->outs[0] = result;
    node_set_in(node, 0, operand);
    l->kernel->allocates = true;
    return node;
}

void frame_enter(struct lowering *l, const struct ptx_function *source) {
    struct function *function = l->function;
    declare_words(l, source->results, &function->results, &function->result_words);
    declare_words(l, source->parameters, &function->parameters, &function->parameter_words);
    find_addressed_parameters(l, source);
    open_scope(l, NULL);
    l->framed_results = NULL;
    for (const struct ptx_variable *v = source->results; v; v = v->next)
        if (is_addressed(l, v)) frame_result(l, v);
    for (const struct ptx_variable *v = source->parameters; v; v = v->next)
        if (is_unsized(v) || is_addressed(l, v)) frame_parameter(l, v);
    l->stack_on_entry = allocates(source) ? new_temporary(l) : 0;
    if (l->stack_on_entry) add_stack_op(l, stack_save, l->stack_on_entry, (struct wide){0});
}

void frame_leave(struct lowering *l) {
    for (const struct framed_result *result = l->framed_results; result; result = result->next)
        move_words(l, add_load, result->offset_bytes, result->in_words->first_word,
                   result->in_words->words);
    if (l->stack_on_entry)
        add_stack_op(l, stack_restore, 0, (struct wide){.low = l->stack_on_entry});
}

void build_stack_save(struct lowering *l, const struct ptx_operand *operands) {
    struct wide result = take_result(l, &operands, type_bits(l->mode.type));
    expect_no_more(l, operands);
    add_stack_op(l, stack_save, result.low, (struct wide){0});
    add_upper_word(l, TYPE_u32, result);
}

void build_stack_restore(struct lowering *l, const struct ptx_operand *operands) {
    add_stack_op(l, stack_restore, 0, take_value(l, &operands, TYPE_u32));
    expect_no_more(l, operands);
}

void build_alloca(struct lowering *l, const struct ptx_operand *operands) {
    struct wide result = take_result(l, &operands, type_bits(l->mode.type));
    struct wide bytes = take_value(l, &operands, l->mode.type);
    uint64_t alignment = LEAST_ALLOCA_ALIGNMENT;
    if (operands) {
        const struct ptx_operand *given = take_operand(l, &operands);
        if (given->kind != PTX_INTEGER || !is_power_of_two(given->value) ||
            given->value > MOST_ALLOCA_ALIGNMENT)
            lower_fail(l, given->location, ERROR_BAD_PTX, "expected a power of two, up to %d",
                       MOST_ALLOCA_ALIGNMENT);
        alignment = max_u64(alignment, given->value);
    }
    expect_no_more(l, operands);
    add_stack_op(l, stack_allocate, result.low, bytes)->op.immediate = alignment;
    add_upper_word(l, TYPE_u32, result);
}
