// Turns operands into addresses: of variables, of their elements, and in registers.
#include "ptx/lower/lower.h"

uint32_t window_of(enum ptx_space space) {
    switch (space) {
    case PTX_SPACE_SHARED: return WINDOW_SHARED;
    case PTX_SPACE_LOCAL: return WINDOW_LOCAL;
    case PTX_SPACE_PARAM: return WINDOW_PARAM;
    default: return 0;
    }
}

// A kernel's frame starts at 0, and a function's wherever its caller's ends.
struct address frame_address(struct lowering *l, uint64_t offset_bytes) {
    struct address address = {wide_number(l, (uint32_t)offset_bytes), 0, PTX_SPACE_LOCAL};
    if (in_kernel(l)) return address;
    address.base.low = new_temporary(l);
    struct node *node = add_node(l, HANDLER(l, local_address), CODE_IADD3);
    node->op.immediate = offset_bytes;
    node->outs[0] = address.base.low;
    return address;
}

static struct address bound_address(struct lowering *l, const struct binding *binding,
                                    uint64_t offset) {
    offset += binding->offset_bytes;
    if (binding->base_word)
        return (struct address){add_offset(l, (struct wide){.low = binding->base_word}, offset), 0,
                                binding->space};
    if (binding->space == PTX_SPACE_LOCAL) return frame_address(l, offset);
    return (struct address){wide_number(l, (uint32_t)offset), 0, binding->space};
}

static struct address module_shared_address(struct lowering *l, const struct symbol *symbol,
                                            uint64_t offset) {
    const struct ptx_variable *variable = symbol->variable;
    struct address address = {.space = PTX_SPACE_SHARED};
    if (variable->linkage == PTX_EXTERN) {
        l->dynamic_shared_alignment = max_u64(l->dynamic_shared_alignment, variable->alignment);
        address.base.low = constant_value(l, CONSTANT_DYNAMIC_SHARED, offset);
        return address;
    }
    struct symbol_use *use = lower_use_of(l, symbol);
    if (!use->is_known) use->shared_offset_bytes = allocate_shared(l, variable);
    use->is_known = true;
    address.base.low = number_value(l, use->shared_offset_bytes + offset);
    return address;
}

// Leaves out any register in the subscript. `variable` is left alone for a function.
static struct address fixed_address(struct lowering *l, const struct ptx_operand *name,
                                    const struct ptx_variable **variable) {
    value_id number_bytes; // of a numbered name, from the first
    const struct binding *binding = find_binding(l, name->name, &number_bytes);
    if (binding && binding->kind == BOUND_ADDRESS) {
        *variable = binding->variable;
        return bound_address(l, binding, number_bytes + name_offset_bytes(name, *variable));
    }
    if (binding && binding->kind != BOUND_HOISTED)
        lower_fail(l, name->location, ERROR_BAD_PTX, "%s has no address", name->name);
    const struct symbol *symbol =
        binding ? program_symbol(l->program, lower_module(l), binding->variable->hoisted_name)
                : lower_find_symbol(l, name);
    if (!symbol) lower_fail(l, name->location, ERROR_BAD_PTX, "%s is not declared", name->name);
    *variable = symbol->variable;
    uint64_t offset = name_offset_bytes(name, symbol->variable);
    if (symbol->variable && symbol->variable->space == PTX_SPACE_SHARED)
        return module_shared_address(l, symbol, offset);
    if (symbol->variable && !symbol_in_device_memory(symbol))
        lower_fail(l, name->location, ERROR_UNSUPPORTED,
                   "%s is not supported: outside functions, a variable must be .global, .const or "
                   ".shared, and no .texref, .surfref or .samplerref",
                   name->name);
    return (struct address){wide_number(l, symbol_address(l->program, symbol) + offset), 0,
                            symbol->variable ? symbol->variable->space : PTX_SPACE_GLOBAL};
}

struct wide read_address_register(struct lowering *l, const struct ptx_operand *operand) {
    unsigned bits;
    value_id first = register_words(l, operand, 8, &bits);
    if (bits >= 32) return (struct wide){first, bits > 32 ? first + 1 : 0};
    value_id extended = new_temporary(l);
    add_extract(l, bits == 8 ? TYPE_u8 : TYPE_u16, extended, first, 0);
    return (struct wide){.low = extended};
}

struct address named_address(struct lowering *l, const struct ptx_operand *name) {
    const struct ptx_variable *variable = NULL;
    struct address address = fixed_address(l, name, &variable);
    if (!name->items) return address;
    if (!variable) lower_fail(l, name->location, ERROR_BAD_PTX, "%s is no array", name->name);
    struct wide index = read_address_register(l, name->items);
    struct node *node =
        add_node(l, index.high ? HANDLER(l, mad64) : HANDLER(l, mad_wide_s32), CODE_IMAD_WIDE);
    node_set_in(node, 0, index);
    node_set_in(node, 1, wide_number(l, variable_element_bytes(variable)));
    node_set_in(node, 2, address.base);
    address.base = new_wide_temporary(l, true);
    node_set_out(node, 0, address.base);
    return address;
}

struct address read_address(struct lowering *l, const struct ptx_operand *operand) {
    const struct ptx_operand *inside = operand->kind == PTX_ADDRESS ? operand->items : operand;
    bool bracketed = operand->kind == PTX_ADDRESS && inside && !inside->next;
    if (bracketed && inside->kind == PTX_INTEGER) return (struct address){.offset = inside->value};
    if (!(bracketed || (operand->kind == PTX_NAME && operand->indexed)) || inside->kind != PTX_NAME)
        lower_fail(l, operand->location, ERROR_BAD_PTX, "expected an address in brackets");
    if (!find_register(l, inside, NULL)) return named_address(l, inside);
    return (struct address){.base = read_address_register(l, inside), .offset = inside->value};
}

struct address take_address(struct lowering *l, const struct ptx_operand **list) {
    return read_address(l, take_operand(l, list));
}
