// cvt (PTX ISA 9.7.9). The commonest conversions have vector code, and cvt_any does them all.
#include "ptx/exec/handlers/formats.h"

typedef __int128 int128;

HANDLER_32(cvt_f32_s32, bits_from_f32((float)(int32_t)a))
HANDLER_64(cvt_f64_f32, bits_from_f64(f32_from_bits(a)))

INLINE uint32_t narrow(double value) {
    return isnan(value) ? INT32_MAX : bits_from_f32((float)value);
}

HANDLER_64(cvt_f32_f64, narrow(f64_from_bits(a)))

INLINE uint32_t truncate_to_s32(float value) {
    bool fits = fabsf(value) < 0x1p31F;
    int32_t beyond = value > 0 ? INT32_MAX : value < 0 ? INT32_MIN : 0;
    int32_t within = (int32_t)(fits ? value : 0);
    return fits ? within : beyond;
}

HANDLER_32(cvt_s32_f32, truncate_to_s32(f32_from_bits(a)))

static uint64_t clamp_to(enum type type, int128 value) {
    int128 most = low_bits(type_bits(type) - type_is_signed(type)),
           least = type_is_signed(type) ? -most - 1 : 0;
    return value < least ? least : value > most ? most : value;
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

HANDLER_BY_LANE(cvt_any) {
    enum type to = x->mode.type, from = x->mode.source_type;
    if (!type_is_float(from)) return from_integer(x);
    bool flushes = x->mode.flags & FLAG_ftz;
    double value = float_operand(from, x->a, flushes && from == TYPE_f32);
    if (x->mode.flags & FLAG_integral) value = round_to_integral(value, x->mode.rounding);
    if (type_is_float(to)) return float_result(&x->mode, to, value, flushes && to == TYPE_f32);
    if (isnan(value))
        return from == TYPE_f64 || type_bits(to) == 64
                   ? type_extend(to, UINT64_C(1) << (type_bits(to) - 1))
                   : 0;
    if (fabs(value) < 0x1p63) return clamp_to(to, (int64_t)value);
    return clamp_to(to, (int128)fmax(fmin(value, 0x1p65), -0x1p65));
}

HANDLER_BY_LANE(cvt_pair) {
    enum type half = type_element(x->mode.type);
    return float_result(&x->mode, half, f32_from_bits(x->a), false) << 16 |
           float_result(&x->mode, half, f32_from_bits(x->b), false);
}
