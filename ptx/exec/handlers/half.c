// Half precision and bfloat16, alone and in pairs (PTX ISA 9.7.4), and a single's min and max with
// modifiers. All are computed in singles, which have over twice a half's digits, so a sum or a
// product comes to no harm from being rounded twice.
#include "ptx/exec/handlers/formats.h"

enum { F16_INFINITY = 0x7c00, HALF_NAN = 0x7fff, HALF_SIGN = 0x8000 };
// What lies between an f16's fields and a single's.
enum { F16_SHIFT = 23 - 10, F16_REBIAS = (127 - 15) << 23 };

ALWAYS_INLINE float widen_f16(uint32_t bits) {
    uint32_t size = bits & (HALF_SIGN - 1);
    uint32_t wide = size < 0x400          ? bits_from_f32((float)(int32_t)size * 0x1p-24F)
                    : size < F16_INFINITY ? (size << F16_SHIFT) + F16_REBIAS
                                          : size << F16_SHIFT | F32_INFINITY;
    return f32_from_bits(wide | (bits & HALF_SIGN) << 16);
}

ALWAYS_INLINE uint32_t shift_to_nearest(uint32_t bits, unsigned by) {
    return (bits + (1U << (by - 1)) - 1 + (bits >> by & 1)) >> by;
}

// A subnormal f16 has the same last place as a single just above one half.
ALWAYS_INLINE uint32_t narrow_to_f16(float value) {
    float size = fabsf(value);
    uint32_t bits = size < 0x1p-14F  ? bits_from_f32(size + 0.5F) - bits_from_f32(0.5F)
                    : size < 0x1p16F ? shift_to_nearest(bits_from_f32(size) - F16_REBIAS, F16_SHIFT)
                                     : F16_INFINITY;
    return isnan(value) ? HALF_NAN : bits | (bits_from_f32(value) >> 16 & HALF_SIGN);
}

ALWAYS_INLINE uint32_t narrow_to_bf16(float value) {
    return isnan(value) ? HALF_NAN : shift_to_nearest(bits_from_f32(value), 16);
}

HANDLER_32(cvt_f32_half, mode.source_type == TYPE_f16 ? canonical_f32(widen_f16(a)) : a << 16)
HANDLER_32(cvt_half_f32, mode.type == TYPE_f16 ? narrow_to_f16(f32_from_bits(a))
                                               : narrow_to_bf16(f32_from_bits(a)))

// Reads the element of each word that starts at bit `at`.
static void read_elements(float *restrict to, const uint32_t *words, struct mode mode,
                          unsigned at) {
    enum type type = type_element(mode.type);
    unsigned spare = 32 - type_bits(type);
    if (type == TYPE_f16)
        EACH_LANE (lane) to[lane] = widen_f16(words[lane] >> at);
    else
        EACH_LANE (lane) to[lane] = f32_from_bits(words[lane] >> at << spare);
    if (!(mode.flags & FLAG_ftz)) return;
    float least_normal = type == TYPE_f16 ? 0x1p-14F : 0x1p-126F;
    EACH_LANE (lane) to[lane] = fabsf(to[lane]) < least_normal ? copysignf(0, to[lane]) : to[lane];
}

static void encode_elements(uint32_t *restrict to, float *values, struct mode mode) {
    enum type type = type_element(mode.type);
    if (mode.flags & FLAG_sat)
        EACH_LANE (lane) values[lane] = saturate_f32(values[lane]);
    if (mode.flags & FLAG_relu)
        EACH_LANE (lane) values[lane] = values[lane] <= 0 ? 0 : values[lane];
    if (type == TYPE_f16)
        EACH_LANE (lane) to[lane] = narrow_to_f16(values[lane]);
    else if (type == TYPE_bf16)
        EACH_LANE (lane) to[lane] = narrow_to_bf16(values[lane]);
    else
        EACH_LANE (lane) to[lane] = canonical_f32(values[lane]);
    if (mode.flags & FLAG_ftz)
        EACH_LANE (lane) to[lane] = float_flush(type, to[lane]);
}

// Leaves its results in place of the first operand's values.
typedef void compute_elements(float values[3][WARP_LANES], unsigned flags);

static bool for_each_element(struct warp *warp, const struct op *op, uint32_t lanes,
                             unsigned operand_count, compute_elements *compute) {
    _Alignas(64) float values[3][WARP_LANES];
    _Alignas(64) uint32_t results[2][WARP_LANES];
    unsigned count = 1 + type_is_pair(op->mode.type);
    for (unsigned element = 0; element < count; element++) {
        for (unsigned i = 0; i < operand_count; i++)
            read_elements(values[i], in_word(warp, op, 2 * i), op->mode, 16 * element);
        compute(values, op->mode.flags);
        encode_elements(results[element], values[0], op->mode);
    }
    if (count == 2)
        EACH_LANE (lane) results[0][lane] |= results[1][lane] << 16;
    out_word(warp, op, 0, results[0], lanes);
    return true;
}

#define HANDLER_BY_ELEMENT(name, operand_count, expression)                                 \
    static void name##_of_lanes(float values[3][WARP_LANES], MAYBE_UNUSED unsigned flags) { \
        EACH_LANE (lane) {                                                                  \
            MAYBE_UNUSED float a = values[0][lane], b = values[(operand_count) > 1][lane],  \
                               c = values[(operand_count)-1][lane];                         \
            values[0][lane] = (expression);                                                 \
        }                                                                                   \
    }                                                                                       \
    HANDLER(name) { return for_each_element(warp, op, lanes, operand_count, name##_of_lanes); }

// An inexact result is given an odd last bit, so that narrowing it is the only rounding.
ALWAYS_INLINE float fma_to_odd(double a, double b, double c) {
    double product = a * b, sum = product + c, c_taken = sum - product; // the product is exact
    float rounded = (float)sum;
    double lost = (product - (sum - c_taken)) + (c - c_taken); // Knuth's two-sum
    double outward = ((sum - rounded) + lost) * copysign(1, sum);
    uint32_t bits = bits_from_f32(rounded);
    return f32_from_bits((bits - (outward < 0)) | (outward < 0) | (outward > 0));
}

// `direction` is 1 for the least and -1 for the greatest.
ALWAYS_INLINE float extreme(unsigned flags, float a, float b, float direction) {
    float sign = f32_from_bits(bits_from_f32(a) ^ bits_from_f32(b));
    if (flags & FLAG_abs) a = fabsf(a), b = fabsf(b);
    float result = direction * least_f32(direction * a, direction * b);
    if (flags & FLAG_NaN && isunordered(a, b)) return NAN;
    return flags & FLAG_xorsign ? copysignf(result, sign) : result;
}

HANDLER_BY_ELEMENT(add_half, 2, a + b)
HANDLER_BY_ELEMENT(sub_half, 2, a - b)
HANDLER_BY_ELEMENT(mul_half, 2, (a * b))
HANDLER_BY_ELEMENT(fma_half, 3, fma_to_odd(a, b, c))
HANDLER_BY_ELEMENT(abs_half, 1, fabsf(a))
HANDLER_BY_ELEMENT(neg_half, 1, -a)
HANDLER_BY_ELEMENT(ex2_half, 1, exp2f(a))
HANDLER_BY_ELEMENT(tanh_half, 1, tanhf(a))
HANDLER_BY_ELEMENT(min_float, 2, extreme(flags, a, b, 1))
HANDLER_BY_ELEMENT(max_float, 2, extreme(flags, a, b, -1))
