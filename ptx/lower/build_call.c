// Calls and returns. Arguments and results are passed as lists of words.
#include "ptx/lower/lower.h"

void build_return(struct lowering *l, const struct ptx_operand *operands) {
    const struct function *function = l->function;
    if (in_kernel(l)) {
        build_exit(l, operands);
        return;
    }
    expect_no_more(l, operands);
    frame_leave(l);
    struct node *node = add_control(l, HANDLER(l, return ), CODE_RET, EFFECT_FRAME);
    node_widen(l, node, function->result_words, 0);
    node->needs_lists = true;
    for (uint32_t i = 0; i < function->result_words; i++) node->ins[i] = function->results[i];
    end_after_leaving(l);
}

struct word_list {
    value_id *words;
    uint32_t count;
};

static void append_word(struct lowering *l, struct word_list *list, value_id word) {
    *ARENA_APPEND(&l->scratch, list->words, list->count) = word;
}

// `formals` gives the types of numbers, where the callee is known.
static void append_words(struct lowering *l, struct word_list *list,
                         const struct ptx_operand *items, const struct ptx_variable *formals,
                         bool written) {
    for (const struct ptx_operand *item = items; item; item = item->next) {
        value_id first;
        const struct binding *binding =
            item->kind == PTX_NAME ? find_binding(l, item->name, &first) : NULL;
        bool in_words = binding && binding->kind == BOUND_REGISTER && !item->selector &&
                        !l->function->values[first].is_predicate;
        if (in_words && is_unsized(formals)) {
            append_word(l, list, frame_spill(l, binding, first));
        } else if (in_words) {
            for (uint32_t i = 0; i < binding->words; i++) append_word(l, list, first + i);
        } else if (formals && !written && type_bits(variable_type(formals)) >= 8) {
            struct wide value = read_operand(l, item, variable_type(formals));
            append_word(l, list, value.low);
            if (variable_bytes(formals) > 4) append_word(l, list, value.high);
        } else {
            lower_fail(l, item->location, ERROR_BAD_PTX,
                       "expected a register or a .param variable");
        }
        if (formals) formals = formals->next;
    }
    if (is_unsized(formals)) append_word(l, list, 0);
}

// An indirect call names a prototype, or a list or a table of targets that all have the same one.
static const struct ptx_variable *indirect_formals(struct lowering *l,
                                                   const struct ptx_operand *name) {
    if (!name || name->kind != PTX_NAME) return NULL;
    const struct binding *binding = find_binding(l, name->name, NULL);
    if (binding && !binding->targets) return binding->formals;
    const struct ptx_operand *target = binding ? binding->targets : NULL;
    const struct symbol *table = binding ? NULL : lower_find_symbol(l, name);
    if (table && table->variable && table->variable->initializer)
        target = table->variable->initializer->items;
    const struct symbol *first =
        target && target->kind == PTX_NAME ? lower_find_symbol(l, target) : NULL;
    return first && first->function ? first->function->parameters : NULL;
}

// printf and assert take their arguments as plain operands.
static struct node *add_system_call(struct lowering *l, const struct ptx_operand *callee,
                                    uint32_t argument_words, uint32_t result_words) {
    if (!strcmp(callee->name, "vprintf") && argument_words == 4)
        return add_control(l, HANDLER(l, vprintf), CODE_CALL, EFFECT_FRAME);
    if (!strcmp(callee->name, "__assertfail") && argument_words == 9)
        return add_control(l, HANDLER(l, assert_fail), CODE_CALL, EFFECT_FRAME);
    const struct system_calls *calls = l->kernel->system_calls;
    uint32_t number;
    if (!calls || result_words > 2 || !calls->find(callee->name, argument_words, &number))
        lower_fail(l, callee->location, ERROR_UNSUPPORTED,
                   "%s is not defined in this module, and warpsim does not provide it",
                   callee->name);
    struct node *node = add_control(l, system_call_make, CODE_CALL, EFFECT_FRAME);
    node->op.immediate = number;
    node->needs_lists = l->kernel->needs.makes_system_calls = true;
    return node;
}

// A call's first two words are the callee's address.
void build_call(struct lowering *l, const struct ptx_operand *operands) {
    const struct ptx_operand *results = NULL, *callee = take_operand(l, &operands);
    if (callee->kind == PTX_LIST) {
        results = callee->items;
        callee = take_operand(l, &operands);
    }
    const struct symbol *symbol = NULL;
    if (callee->kind == PTX_NAME && !find_binding(l, callee->name, NULL))
        symbol = lower_find_symbol(l, callee);
    const struct ptx_function *known = symbol ? symbol->function : NULL;
    bool is_system = known && !known->has_body;
    struct word_list ins = {0}, outs = {0};
    if (!is_system) {
        struct wide address = read_operand(l, callee, TYPE_u64);
        append_word(l, &ins, address.low);
        append_word(l, &ins, address.high);
    }
    const struct ptx_operand *arguments =
        operands && operands->kind == PTX_LIST ? take_operand(l, &operands)->items : NULL;
    append_words(l, &ins, arguments, known ? known->parameters : indirect_formals(l, operands),
                 false);
    append_words(l, &outs, results, NULL, true);
    if (known && known->is_kernel)
        lower_fail(l, callee->location, ERROR_BAD_PTX, "a kernel cannot be called");
    if (known && known->has_body) lower_require_function(l, symbol);
    l->calls_indirectly |= !known;

    struct node *node = is_system ? add_system_call(l, callee, ins.count, outs.count)
                                  : add_control(l, HANDLER(l, call), CODE_CALL, EFFECT_FRAME);
    node_widen(l, node, ins.count, outs.count);
    node->is_call = !is_system;
    node->needs_lists |= !is_system;
    for (uint32_t i = 0; i < ins.count; i++) node->ins[i] = ins.words[i];
    for (uint32_t i = 0; i < outs.count; i++) node->outs[i] = outs.words[i];
}
