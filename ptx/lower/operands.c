// Turns operands into values: registers, their elements and numbers.
#include <string.h>

#include "ptx/lower/lower.h"

const struct ptx_operand *take_operand(struct lowering *l, const struct ptx_operand **list) {
    const struct ptx_operand *operand = *list;
    if (!operand)
        lower_fail(l, l->statement->location, ERROR_BAD_PTX, "%s needs more operands",
                   current_opcode(l));
    *list = operand->next;
    return operand;
}

void expect_no_more(struct lowering *l, const struct ptx_operand *list) {
    if (list) lower_fail(l, list->location, ERROR_BAD_PTX, "one operand too many");
}

void expect_only_hint(struct lowering *l, const struct ptx_operand *list) {
    expect_no_more(l, list && modified_by(l, "L2::cache_hint") ? list->next : list);
}

const struct ptx_operand *spell_out_vector(struct lowering *l, const struct ptx_operand *operand) {
    static const char *const SELECTORS[] = {"x", "y", "z", "w"};
    if (operand->kind != PTX_NAME || operand->selector) return operand;
    const struct binding *binding = find_register(l, operand, NULL);
    unsigned count = binding ? binding->variable->vector : special_elements(operand->name);
    if (count == 1) return operand;
    struct ptx_operand *vector = ARENA_NEW(&l->scratch, struct ptx_operand, 1 + count);
    *vector = (struct ptx_operand){PTX_VECTOR, .items = vector + 1, .location = operand->location};
    for (unsigned i = 0; i < count; i++) {
        vector->items[i] = *operand;
        vector->items[i].selector = SELECTORS[i];
        vector->items[i].next = i + 1 < count ? &vector->items[i + 1] : NULL;
    }
    return vector;
}

unsigned selected_element(struct lowering *l, const struct ptx_operand *operand, unsigned count) {
    static const char LETTERS[] = "xyzwrgba";
    const char *selector = operand->selector;
    const char *letter = selector && !selector[1] ? strchr(LETTERS, *selector) : NULL;
    if (!letter || (letter - LETTERS) % 4 >= count)
        lower_fail(l, operand->location, ERROR_BAD_PTX,
                   "%s is a vector of %u: select an element, as .x does", operand->name, count);
    return (letter - LETTERS) % 4;
}

unsigned count_items(const struct ptx_operand *operand) {
    unsigned count = 0;
    if (operand->kind == PTX_VECTOR)
        for (const struct ptx_operand *item = operand->items; item; item = item->next) count++;
    return count;
}

const struct ptx_operand *vector_items(struct lowering *l, const struct ptx_operand *operand,
                                       unsigned count) {
    if (count == 1 && operand->kind != PTX_VECTOR) {
        struct ptx_operand *alone = ARENA_NEW(&l->scratch, struct ptx_operand, 1);
        *alone = *operand;
        alone->next = NULL;
        return alone;
    }
    operand = spell_out_vector(l, operand);
    if (count_items(operand) != count)
        lower_fail(l, operand->location, ERROR_BAD_PTX, "expected a vector of %u", count);
    return operand->items;
}

struct binding *find_register(struct lowering *l, const struct ptx_operand *operand,
                              value_id *first_word) {
    struct binding *binding =
        operand->kind == PTX_NAME ? find_binding(l, operand->name, first_word) : NULL;
    return binding && binding->space == PTX_SPACE_REG ? binding : NULL;
}

value_id register_words(struct lowering *l, const struct ptx_operand *operand, unsigned bits,
                        unsigned *register_bits) {
    value_id first;
    const struct binding *binding = find_register(l, operand, &first);
    if (!binding && operand->kind == PTX_NAME)
        lower_fail(l, operand->location, ERROR_BAD_PTX, "%s is not a declared register",
                   operand->name);
    unsigned elements = binding ? binding->variable->vector : 1;
    if (!binding || (operand->selector && elements == 1) || operand->minus || operand->indexed ||
        (operand->inverted && bits > 1))
        lower_fail(l, operand->location, ERROR_BAD_PTX, "expected a plain register");
    if (elements > 1) first += selected_element(l, operand, elements) * (binding->words / elements);
    unsigned has = type_bits(variable_type(binding->variable));
    if (has < bits || (has == 1) != (bits == 1))
        lower_fail(l, operand->location, ERROR_BAD_PTX, "%s is .%s, where %u bits are needed",
                   operand->name, binding->variable->type, bits);
    if (register_bits) *register_bits = has;
    return first;
}

struct wide result_operand(struct lowering *l, const struct ptx_operand *operand, unsigned bits) {
    if (operand->kind == PTX_SINK) return (struct wide){0};
    if (operand->kind == PTX_NAME && operand->value)
        lower_fail(l, operand->location, ERROR_BAD_PTX, "expected a plain register");
    value_id first = register_words(l, operand, bits, NULL);
    return (struct wide){first, bits > 32 ? first + 1 : 0};
}

struct wide add_offset(struct lowering *l, struct wide value, uint64_t offset) {
    struct wide sum = new_wide_temporary(l, value.high);
    struct node *node = add_node(l, HANDLER(l, add64), value.high ? CODE_ADD64 : CODE_IADD3);
    node_set_in(node, 0, value);
    node_set_in(node, 1, wide_number(l, offset));
    node_set_out(node, 0, sum);
    return sum;
}

struct wide read_operand(struct lowering *l, const struct ptx_operand *operand, enum type type) {
    unsigned bits = type_bits(type);
    struct wide value;
    uint64_t number;
    if (literal_bits(operand, type, &number)) {
        value = wide_number(l, number);
    } else if (operand->kind != PTX_NAME) {
        lower_fail(l, operand->location, ERROR_BAD_PTX,
                   "this operand does not suit the instruction");
    } else if (find_register(l, operand, NULL) ||
               (bits == 1 && strcmp(operand->name, "%is_explicit_cluster") != 0)) {
        value_id first = register_words(l, operand, bits, NULL);
        value = (struct wide){first, bits > 32 ? first + 1 : 0};
        if (operand->value && bits > 1) value = add_offset(l, value, operand->value); // %r1+4
    } else if (!read_special(l, operand, &value)) {
        value = named_address(l, operand).base;
    }
    if (bits <= 32) value.high = 0;
    return value;
}

void read_predicate(struct lowering *l, struct node *node, unsigned position,
                    const struct ptx_operand *operand) {
    node_set_in(node, position, read_operand(l, operand, TYPE_pred));
    node->op.inverted |= operand->inverted << position;
}

const struct ptx_operand *take_items(struct lowering *l, const struct ptx_operand **list,
                                     unsigned count) {
    return vector_items(l, take_operand(l, list), count);
}

struct wide take_value(struct lowering *l, const struct ptx_operand **list, enum type type) {
    return read_operand(l, take_operand(l, list), type);
}

struct wide take_result(struct lowering *l, const struct ptx_operand **list, unsigned bits) {
    return result_operand(l, take_operand(l, list), bits);
}
