// cvt (PTX ISA 9.7.9). The commonest conversions have vector code, and cvt_any does them all.
#include "ptx/exec/handlers/formats.h"

HANDLER_32(cvt_f32_s32, bits_from_f32((float)(int32_t)a))
HANDLER_32(cvt_f32_u32, bits_from_f32((float)a))
HANDLER_32(cvt_tf32_away, (isnan(f32_from_bits(a)) ? F32_NAN : a + 0x1000) & ~0x1fffU)
HANDLER_64(cvt_f64_f32, bits_from_f64(f32_from_bits(a)))
HANDLER_64(cvt_f32_f64, canonical_f32((float)f64_from_bits(a)))

// A single after .ftz and any rounding to an integer.
ALWAYS_INLINE float whole_f32(struct mode mode, uint32_t bits) {
    float value = f32_from_bits(mode.flags & FLAG_ftz ? flush_f32(bits) : bits);
    if (!(mode.flags & FLAG_integral)) return value;
    // Adding 2^23 leaves no room for a fraction.
    float size = fabsf(value), nearest = size < 0x1p23F ? size + 0x1p23F - 0x1p23F : size;
    bool away = mode.rounding == (value < 0 ? ROUND_DOWN : ROUND_UP);
    float directed = away ? nearest + (nearest < size) : nearest - (nearest > size);
    return copysignf(mode.rounding == ROUND_NEAREST ? nearest : directed, value);
}

HANDLER(cvt_f32_f32) {
    const struct mode mode = op->mode;
    LANES(result);
    EACH_LANE (lane) result[lane] = canonical_f32(whole_f32(mode, in_word(warp, op, 0)[lane]));
    if (mode.flags & FLAG_sat) saturate_lanes(result);
    out_word(warp, op, 0, result, lanes);
    return true;
}

ALWAYS_INLINE uint32_t truncate_to_s32(float value) {
    bool fits = fabsf(value) < 0x1p31F;
    int32_t beyond = value > 0 ? INT32_MAX : value < 0 ? INT32_MIN : 0;
    int32_t within = (int32_t)(fits ? value : 0);
    return fits ? within : beyond;
}

HANDLER_32(cvt_s32_f32,
           truncate_to_s32(mode.rounding == ROUND_ZERO ? f32_from_bits(a) : whole_f32(mode, a)))

static uint64_t clamp_to(enum type type, int128 value) {
    return saturate(value, type_bits(type), type_is_signed(type));
}

static double round_to_integral(double value, enum rounding rounding) {
    switch (rounding) {
    case ROUND_ZERO: return trunc(value);
    case ROUND_DOWN: return floor(value);
    case ROUND_UP: return ceil(value);
    default: return nearbyint(value);
    }
}

static uint64_t from_integer(const struct lane *x) {
    enum type to = x->mode.type;
    uint64_t bits = type_extend(x->mode.source_type, x->a);
    bool negative = type_is_signed(x->mode.source_type) && (int64_t)bits < 0,
         saturates = x->mode.flags & FLAG_sat;
    if (!type_is_float(to))
        return saturates ? clamp_to(to, negative ? (int128)(int64_t)bits : bits)
                         : type_extend(to, bits);
    uint64_t magnitude = saturates ? !negative && bits : negative ? -bits : bits;
    return float_from_integer(to, negative && !saturates, magnitude, x->mode.rounding);
}

static uint64_t float_result(const struct mode *mode, enum type type, double value) {
    if (mode->flags & FLAG_sat) value = value > 1 ? 1 : value > 0 ? value : 0;
    if (mode->flags & FLAG_relu && value <= 0) value = 0;
    if (mode->flags & FLAG_satfinite && fabs(value) > float_largest(type))
        value = copysign(float_largest(type), value);
    uint64_t bits = float_encode(type, value, mode->rounding);
    return mode->flags & FLAG_ftz && type == TYPE_f32 ? float_flush(type, bits) : bits;
}

HANDLER_BY_LANE(cvt_any) {
    enum type to = x->mode.type, from = x->mode.source_type;
    if (!type_is_float(from)) return from_integer(x);
    double value = float_operand(from, x->a, x->mode.flags & FLAG_ftz && from == TYPE_f32);
    if (x->mode.flags & FLAG_integral) value = round_to_integral(value, x->mode.rounding);
    if (type_is_float(to)) return float_result(&x->mode, to, value);
    if (isnan(value))
        return from == TYPE_f64 || type_bits(to) == 64
                   ? type_extend(to, UINT64_C(1) << (type_bits(to) - 1))
                   : 0;
    if (fabs(value) < 0x1p63) return clamp_to(to, (int64_t)value);
    return clamp_to(to, (int128)fmax(fmin(value, 0x1p65), -0x1p65));
}

// The source is one pair, or the upper element and then the lower.
HANDLER_BY_LANE(cvt_pair) {
    enum type to = type_element(x->mode.type), from = type_element(x->mode.source_type);
    bool paired = type_is_pair(x->mode.source_type);
    double upper = float_operand(from, paired ? x->a >> type_bits(from) : x->a, false),
           lower = float_operand(from, paired ? x->a : x->b, false);
    return float_result(&x->mode, to, upper) << type_bits(to) | float_result(&x->mode, to, lower);
}

HANDLER_BY_LANE(cvt_pack) {
    unsigned bits = type_bits(x->mode.type);
    uint64_t upper = clamp_to(x->mode.type, (int32_t)x->a) & low_bits(bits),
             lower = clamp_to(x->mode.type, (int32_t)x->b) & low_bits(bits);
    return (x->c << bits | upper) << bits | lower;
}
