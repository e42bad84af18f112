// Conversions between types.
#include "ptx/lower/lower.h"

// cvt may write a register that is wider than its type, and then extends the value to fill it.
static struct wide converted_operand(struct lowering *l, const struct ptx_operand *operand,
                                     unsigned *register_bits) {
    value_id first = register_words(l, operand, type_bits(l->mode.type), register_bits);
    return (struct wide){first, *register_bits > 32 ? first + 1 : 0};
}

static bool is_half(enum type type) { return type == TYPE_f16 || type == TYPE_bf16; }

// Later GPUs do the commonest conversions without the special function unit.
static enum code conversion_code(const struct lowering *l) {
    enum type to = l->mode.type, from = l->mode.source_type;
    bool is_wide = type_bits(to) == 64 || type_bits(from) == 64;
    if (!type_is_float(from) && !type_is_float(to))
        return l->mode.flags & FLAG_sat ? CODE_I2I : CODE_PRMT;
    if (!type_is_float(to)) return is_wide ? CODE_F2I_64 : CODE_F2I;
    if (!type_is_float(from)) {
        bool is_plain = to == TYPE_f32 && type_bits(from) == 32 && l->mode.rounding <= ROUND_ZERO;
        return is_wide ? CODE_I2F_64 : is_plain && l->capability >= 86 ? CODE_I2FP : CODE_I2F;
    }
    if (l->mode.flags & FLAG_integral) return is_wide ? CODE_FRND_64 : CODE_FRND;
    if (is_wide) return CODE_F2F_64;
    if (to == from) return to == TYPE_f32 ? CODE_FADD : CODE_HADD2;
    if (to == TYPE_f32) return from == TYPE_f16 ? CODE_HADD2 : CODE_PRMT;
    return l->capability >= AMPERE ? CODE_F2FP : CODE_F2F;
}

static struct node *add_conversion(struct lowering *l, handler_function *handler,
                                   struct wide result, struct wide value) {
    struct node *node = add_node(l, handler, conversion_code(l));
    node_set_in(node, 0, value);
    node_set_out(node, 0, result);
    return node;
}

void build_cvt_integer(struct lowering *l, const struct ptx_operand *operands) {
    enum type to = l->mode.type, from = l->mode.source_type;
    unsigned register_bits;
    struct wide result = converted_operand(l, take_operand(l, &operands), &register_bits);
    struct wide value = take_value(l, &operands, from);
    expect_no_more(l, operands);
    bool widens = type_bits(from) < type_bits(to);
    bool fills = register_bits > type_bits(to);
    if (l->mode.flags & FLAG_sat || (widens && fills)) {
        add_conversion(l, HANDLER(l, cvt_any), result, value);
        return;
    }
    enum type narrower = widens ? from : to;
    if (type_bits(narrower) == 64) {
        add_wide_copy(l, result, value);
        return;
    }
    if (type_bits(narrower) < 32 && (widens || fills))
        add_extract(l, narrower, result.low, value.low, 0);
    else
        add_copy(l, result.low, value.low);
    add_upper_word(l, narrower, result);
}

// The handlers in vector code do not extend their result to fill a register.
static handler_function *float_conversion(struct lowering *l, bool fills) {
    enum type to = l->mode.type, from = l->mode.source_type;
    if (type_is_pair(to)) return HANDLER(l, cvt_pair);
    if (fills) return HANDLER(l, cvt_any);
    if (to == TYPE_s32 && from == TYPE_f32) return HANDLER(l, cvt_s32_f32);
    if (to == TYPE_f32 && from == TYPE_f32) return HANDLER(l, cvt_f32_f32);
    if (l->mode.rounding == ROUND_NEAREST_AWAY && !l->mode.flags) return HANDLER(l, cvt_tf32_away);
    if (l->mode.flags || l->mode.rounding != ROUND_NEAREST) return HANDLER(l, cvt_any);
    if (to == TYPE_f32 && from == TYPE_s32) return HANDLER(l, cvt_f32_s32);
    if (to == TYPE_f32 && from == TYPE_u32) return HANDLER(l, cvt_f32_u32);
    if (to == TYPE_f32 && from == TYPE_f64) return HANDLER(l, cvt_f32_f64);
    if (to == TYPE_f64 && from == TYPE_f32) return HANDLER(l, cvt_f64_f32);
    if (to == TYPE_f32 && is_half(from)) return HANDLER(l, cvt_f32_half);
    if (is_half(to) && from == TYPE_f32) return HANDLER(l, cvt_half_f32);
    return HANDLER(l, cvt_any);
}

void build_cvt_float(struct lowering *l, const struct ptx_operand *operands) {
    enum type to = l->mode.type, from = l->mode.source_type;
    unsigned register_bits;
    struct wide result = converted_operand(l, take_operand(l, &operands), &register_bits);
    struct wide value = take_value(l, &operands, from), second = {0};
    if (type_is_pair(to) && !type_is_pair(from)) second = take_value(l, &operands, from);
    expect_no_more(l, operands);
    bool fills = register_bits > type_bits(to);
    if (to == from && !l->mode.flags && !fills)
        add_wide_copy(l, result, value);
    else
        node_set_in(add_conversion(l, float_conversion(l, fills), result, value), 1, second);
}
