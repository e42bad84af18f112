// Dot products, one in each lane of a vector, exactly as ptx/tensor_core.c defines them.
#pragma once
#include <float.h>

#include "ptx/exec/handlers/matrix_vectors.h"
#include "ptx/tensor_core.h"

// An element of A or B, which is exactly a float.
struct factor {
    floats value;
    ints exponent;
};

// A product with a zero is far below any other, unless its other factor is not finite.
enum { ZERO_EXPONENT = -1024, NOT_FINITE_EXPONENT = 4096 };

// Between these, a step neither overflows a float nor needs the bits that underflow would lose.
enum { LEAST_PLAIN_EXPONENT = -100, MOST_PLAIN_EXPONENT = 120 };

struct float_format {
    int exponent_bits, fraction_bits;
    bool has_infinity; // otherwise only the largest magnitude is not finite
};

static const struct float_format FLOAT_FORMATS[ELEMENT_COUNT] = {
    [ELEMENT_e4m3] = {4, 3, false}, [ELEMENT_e5m2] = {5, 2, true},  [ELEMENT_f16] = {5, 10, true},
    [ELEMENT_bf16] = {8, 7, true},  [ELEMENT_tf32] = {8, 10, true},
};

// Element number `part` of each word.
ALWAYS_INLINE struct factor float_factor(uints packed, enum element element, unsigned part) {
    struct float_format format = FLOAT_FORMATS[element];
    int bias = (1 << (format.exponent_bits - 1)) - 1;
    int32_t fields = (int32_t)low_bits(format.exponent_bits + format.fraction_bits)
                     << (23 - format.fraction_bits);
    ints top = (ints)(packed << (32 - element_bits(element) * (part + 1)));
    // In a float's fields, the magnitude is off only by the difference in bias.
    ints moved = top >> (8 - format.exponent_bits) & fields;
    ints finite = moved < (format.has_infinity ? fields & F32_INFINITY : fields);
    floats scaled = (floats)moved * f32_from_bits((uint32_t)(254 - bias) << 23);
    ints exponent = ints_max(moved >> 23, ints_all(1)) - bias;
    exponent = ints_select(moved == 0, ints_all(ZERO_EXPONENT), exponent);
    return (struct factor){
        (floats)(ints_select(finite, (ints)scaled, moved | F32_INFINITY) | (top & F32_SIGN)),
        ints_select(finite, exponent, ints_all(NOT_FINITE_EXPONENT)),
    };
}

ALWAYS_INLINE struct factor integer_factor(uints packed, enum element element, unsigned part) {
    unsigned spare = 32 - element_bits(element);
    uints top = packed << (spare - element_bits(element) * part);
    ints value = element_kind(element) == KIND_SIGNED ? (ints)top >> spare : (ints)(top >> spare);
    return (struct factor){.value = floats_convert(value)};
}

// To nearest. The result is still a float.
ALWAYS_INLINE floats round_to_f16(floats value) {
    ints magnitude = (ints)value & F32_MAGNITUDE;
    floats shifter = floats_power_of_two(ints_max((magnitude >> 23) - 127, ints_all(-14)) + 13);
    ints rounded = (ints)((floats)magnitude + shifter - shifter);
    rounded = ints_select((floats)magnitude >= 65520.0F, ints_all(F32_INFINITY), rounded);
    rounded |= (ints)value & F32_SIGN;
    return (floats)ints_select(magnitude > F32_INFINITY, ints_all(F32_NAN), rounded);
}

ALWAYS_INLINE uints f16_bits(floats value) {
    ints rounded = (ints)round_to_f16(value), magnitude = rounded & F32_MAGNITUDE;
    uints bits = (uints)((floats)magnitude * 0x1p-112F) >> 13 & 0x7fff;
    return bits | (uints)(rounded & F32_SIGN) >> 16;
}

static __attribute__((noinline, cold)) floats
add_group_by_lane(const struct tensor_arithmetic *arithmetic, const struct factor *a,
                  const struct factor *b, floats c) {
    for (unsigned lane = 0; lane < VECTOR_LANES; lane++) {
        struct tensor_product products[MAX_GROUP_PRODUCTS];
        for (unsigned k = 0; k < arithmetic->group_products; k++)
            products[k] = (struct tensor_product){(double)a[k].value[lane] * b[k].value[lane],
                                                  a[k].exponent[lane] + b[k].exponent[lane]};
        c[lane] = tensor_add_group(arithmetic, products, c[lane]);
    }
    return c;
}

ALWAYS_INLINE floats round_units(const struct tensor_arithmetic *arithmetic, ints units,
                                 floats unit) {
    ints negative = units >> 31, magnitude = (units ^ negative) - negative;
    // With the first bit that does not fit cleared, rounding to nearest truncates.
    floats kept = floats_convert(magnitude & ~(magnitude >> 24));
    ints sum = (ints)(kept * unit) | (units & F32_SIGN);
    if (!arithmetic->rounds_to_f16) return (floats)((uints)sum & tensor_result_mask(arithmetic));
    return round_to_f16((floats)(sum | ((ints_truncate(kept) != magnitude) & 1)));
}

// `count` is the arithmetic's group_products, as a constant.
ALWAYS_INLINE floats add_group(const struct tensor_arithmetic *arithmetic, unsigned count,
                               const struct factor *a, const struct factor *b, floats c) {
    ints top = ints_select(c == 0, ints_all(ZERO_EXPONENT), ((ints)c >> 23 & 0xff) - 127);
    for (unsigned k = 0; k < count; k++) top = ints_max(top, a[k].exponent + b[k].exponent);
    ints too_small = (top - LEAST_PLAIN_EXPONENT) & (ZERO_EXPONENT / 2 - top);
    if (UNLIKELY(ints_any((MOST_PLAIN_EXPONENT - top) | too_small)))
        return add_group_by_lane(arithmetic, a, b, c);

    int least = arithmetic->rounds_to_f16 ? arithmetic->least_exponent : LEAST_PLAIN_EXPONENT;
    ints unit_exponent = ints_max(top, ints_all(least)) - arithmetic->fraction_bits;
    floats scale = floats_power_of_two(-unit_exponent);
    ints units = {0};
    for (unsigned k = 0; k < count; k++) units += ints_truncate(a[k].value * b[k].value * scale);
    // Only the largest group can leave no room for c, which is below 2^26 units.
    if (count == MAX_GROUP_PRODUCTS &&
        UNLIKELY(ints_any(ints_max(units, -units) > INT32_MAX - (1 << 26))))
        return add_group_by_lane(arithmetic, a, b, c);
    units += ints_truncate(c * scale);
    return round_units(arithmetic, units, floats_power_of_two(unit_exponent));
}

// Sums of such small integers are exact in a float.
ALWAYS_INLINE ints add_integer_products(unsigned count, const struct factor *a,
                                        const struct factor *b, ints c, bool saturates) {
    floats parts[2] = {{0}};
    for (unsigned k = 0; k < count; k += 2) {
        parts[0] += a[k].value * b[k].value;
        parts[1] += a[k + 1].value * b[k + 1].value;
    }
    ints products = ints_truncate(parts[0] + parts[1]), sum = (ints)((uints)c + (uints)products);
    if (!saturates) return sum;
    return ints_select(((sum ^ c) & (sum ^ products)) >> 31, c >> 31 ^ INT32_MAX, sum);
}

// Old PTX allows .satfinite on floating-point results, where a NaN becomes 0.
ALWAYS_INLINE floats make_finite(floats value, enum element element) {
    floats magnitude = (floats)((ints)value & F32_MAGNITUDE);
    float largest = element == ELEMENT_f16 ? 65504 : FLT_MAX;
    ints limit = ((ints)value & F32_SIGN) | (int32_t)bits_from_f32(largest);
    return (floats)(((magnitude <= largest) & (ints)value) | ((magnitude > largest) & limit));
}

// Reads `count` elements of each lane of C. Integers keep their bits.
ALWAYS_INLINE void read_accumulator(floats (*sums)[WORD_VECTORS], unsigned count,
                                    const struct warp *warp, const uint32_t *places,
                                    enum element element) {
    for (unsigned i = 0; i < count; i++)
        for (unsigned v = 0; v < WORD_VECTORS; v++)
            sums[i][v] =
                element == ELEMENT_f16
                    ? float_factor(vectors_at(warp, places[i / 2])[v], ELEMENT_f16, i % 2).value
                    : (floats)vectors_at(warp, places[i])[v];
}

ALWAYS_INLINE void write_accumulator(struct warp *warp, const struct op *op,
                                     floats (*sums)[WORD_VECTORS], enum element element) {
    const struct op_lists *lists = op->lists;
    size_t count = (size_t)lists->out_count * (element == ELEMENT_f16 ? 2 : 1);
    for (size_t i = 0; op->mode.flags & FLAG_satfinite && element != ELEMENT_s32 && i < count; i++)
        for (unsigned v = 0; v < WORD_VECTORS; v++) sums[i][v] = make_finite(sums[i][v], element);
    for (size_t i = 0; i < lists->out_count; i++)
        for (unsigned v = 0; v < WORD_VECTORS; v++) {
            uints *result = &vectors_at(warp, lists->outs[i])[v];
            if (element == ELEMENT_f16)
                *result = f16_bits(sums[2 * i][v]) | f16_bits(sums[2 * i + 1][v]) << 16;
            else
                *result = (uints)sums[i][v];
        }
}
