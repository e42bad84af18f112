// The sizes of variables, and their first values.
#include "ptx/program.h"
#include "ptx/soft_float.h"

enum type variable_type(const struct ptx_variable *variable) {
    return type_named(variable->type, strlen(variable->type));
}

static uint64_t scalar_bytes(const struct ptx_variable *variable) {
    return type_bits(variable_type(variable)) / 8;
}

uint32_t variable_element_bytes(const struct ptx_variable *variable) {
    return scalar_bytes(variable) * variable->vector;
}

uint64_t name_offset_bytes(const struct ptx_operand *name, const struct ptx_variable *variable) {
    return name->indexed && variable ? name->value * variable_element_bytes(variable) : name->value;
}

// Of what is left once `depth` subscripts are applied.
static uint64_t part_bytes(const struct ptx_variable *variable, uint32_t depth) {
    if (depth > variable->dimension_count) return scalar_bytes(variable);
    uint64_t bytes = variable_element_bytes(variable);
    for (uint32_t i = depth; i < variable->dimension_count; i++)
        if (__builtin_mul_overflow(bytes, variable->dimensions[i], &bytes)) return VARIABLE_HUGE;
    return min_u64(bytes, VARIABLE_HUGE);
}

uint64_t variable_bytes(const struct ptx_variable *variable) { return part_bytes(variable, 0); }

uint32_t variable_alignment_bytes(const struct ptx_variable *variable) {
    return max_u64(max_u64(variable->alignment, 1), variable_element_bytes(variable));
}

bool literal_bits(const struct ptx_operand *operand, enum type type, uint64_t *bits) {
    *bits = operand->value;
    if (operand->kind == PTX_INTEGER) {
        bool negative = (int64_t)*bits < 0;
        if (type == TYPE_pred) *bits = *bits ? UINT32_MAX : 0;
        if (type == TYPE_f32 || type == TYPE_f64)
            *bits = float_from_integer(type, negative, negative ? -*bits : *bits, ROUND_NEAREST);
        return true;
    }
    if (operand->kind != PTX_FLOAT32 && operand->kind != PTX_FLOAT64) return false;
    enum type written = operand->kind == PTX_FLOAT32 ? TYPE_f32 : TYPE_f64;
    if (type == TYPE_b32) type = TYPE_f32;
    if (type == TYPE_b64) type = TYPE_f64;
    if (!type_is_float(type) || type_is_pair(type)) return false;
    if (type != written) *bits = float_encode(type, float_decode(written, *bits), ROUND_NEAREST);
    return true;
}

static bool bad_initializer(const struct ptx_operand *at, const char *message,
                            struct error *error) {
    return ptx_error_at(at->location.module, at->location, error, ERROR_BAD_PTX, message);
}

static bool initial_value(struct ptx_program *program, const struct ptx_operand *operand,
                          enum type type, uint64_t *bits, struct error *error) {
    if (operand->kind == PTX_BYTE_MASK && operand->value) {
        if (!initial_value(program, operand->items, TYPE_u64, bits, error)) return false;
        *bits = (*bits & operand->value) >> lowest_bit(operand->value);
        return true;
    }
    if (operand->kind != PTX_NAME)
        return literal_bits(operand, type, bits) ||
               bad_initializer(operand, "this value does not suit the variable", error);
    struct symbol *symbol = program_symbol(program, operand->location.module, operand->name);
    if (symbol && !symbol_check(symbol, operand->location, error)) return false;
    if (!symbol || !(symbol->function || symbol_in_device_memory(symbol)))
        return bad_initializer(operand, "this module does not define this name", error);
    program_note_address(program, symbol);
    *bits = symbol_address(program, symbol) + name_offset_bytes(operand, symbol->variable);
    return true;
}

static bool initialize(struct ptx_program *program, const struct ptx_variable *variable,
                       const struct ptx_operand *operand, uint32_t depth, char *at,
                       struct error *error) {
    bool is_list = depth < variable->dimension_count + (variable->vector > 1);
    if (is_list != (operand->kind == PTX_VECTOR))
        return bad_initializer(operand, "the braces do not match the dimensions", error);
    if (!is_list) {
        uint64_t bits = 0;
        if (!initial_value(program, operand, variable_type(variable), &bits, error)) return false;
        memcpy(at, &bits, min_u64(scalar_bytes(variable), sizeof bits));
        return true;
    }
    const char *end = at + part_bytes(variable, depth);
    uint64_t item_bytes = part_bytes(variable, depth + 1);
    for (const struct ptx_operand *item = operand->items; item; item = item->next) {
        if (at >= end) return bad_initializer(item, "too many values", error);
        if (!initialize(program, variable, item, depth + 1, at, error)) return false;
        at += item_bytes;
    }
    return true;
}

bool variable_initialize(struct ptx_program *program, const struct ptx_variable *variable,
                         char *start, struct error *error) {
    return initialize(program, variable, variable->initializer, 0, start, error);
}
