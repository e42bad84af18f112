#include "ptx/soft_float.h"

#include <math.h>

#include "base/util.h"

struct format {
    int fraction_bits, exponent_bits;
};

static struct format format_of(enum type type) {
    switch (type) {
    case TYPE_f16: return (struct format){10, 5};
    case TYPE_bf16: return (struct format){7, 8};
    case TYPE_f32: return (struct format){23, 8};
    default: return (struct format){52, 11};
    }
}

static int bias(struct format format) { return (1 << (format.exponent_bits - 1)) - 1; }

static uint64_t sign_bit(struct format format) {
    return UINT64_C(1) << (format.fraction_bits + format.exponent_bits);
}

static uint64_t infinity(struct format format) {
    return low_bits(format.exponent_bits) << format.fraction_bits;
}

// Rounds significand * 2^exponent, and leaves the sign bit to the caller.
static uint64_t round_magnitude(struct format format, bool negative, uint64_t significand,
                                int exponent, enum rounding rounding) {
    if (!significand) return 0;
    bool away = rounding == (negative ? ROUND_DOWN : ROUND_UP);
    int leading = exponent + (int)highest_bit(significand), least_normal = 1 - bias(format);
    if (leading > bias(format)) return infinity(format) - !(away || rounding == ROUND_NEAREST);
    if (leading < least_normal) leading = least_normal;
    int dropped = leading - format.fraction_bits - exponent;
    uint64_t kept;
    if (dropped <= 0) {
        kept = significand << -dropped;
    } else if (dropped >= 64) {
        kept = away; // only a double gets here, and its 53 bits are then below half a unit
    } else {
        uint64_t rest = significand & low_bits(dropped), half = UINT64_C(1) << (dropped - 1);
        kept = significand >> dropped;
        if (rounding == ROUND_NEAREST)
            kept += rest > half || (rest == half && (kept & 1));
        else
            kept += away && rest;
    }
    // The leading one adds to the exponent field, and so does a carry out of the fraction.
    return ((uint64_t)(leading - least_normal) << format.fraction_bits) + kept;
}

double float_decode(enum type type, uint64_t bits) {
    if (type == TYPE_f64) return f64_from_bits(bits);
    if (type == TYPE_f32) return f32_from_bits(bits);
    if (type == TYPE_bf16) return f32_from_bits((uint32_t)bits << 16);
    // An f16's fields, moved into a double's, are off only by the difference in bias.
    uint64_t moved = (bits & 0x8000) << 48 | (bits & 0x7fff) << 42;
    if ((bits & 0x7c00) == 0x7c00) return f64_from_bits(moved | infinity(format_of(TYPE_f64)));
    return f64_from_bits(moved) * 0x1p1008;
}

uint64_t float_encode(enum type type, double value, enum rounding rounding) {
    uint64_t bits = bits_from_f64(value);
    if (type == TYPE_f64) return bits;
    struct format format = format_of(type);
    if (isnan(value)) return sign_bit(format) - 1;
    bool negative = bits >> 63;
    uint64_t sign = negative ? sign_bit(format) : 0;
    if (isinf(value)) return sign | infinity(format);
    int field = (int)(bits >> 52 & 0x7ff);
    uint64_t significand = (bits & low_bits(52)) | (uint64_t)(field != 0) << 52;
    return sign | round_magnitude(format, negative, significand, field + !field - 1075, rounding);
}

uint64_t float_from_integer(enum type type, bool negative, uint64_t magnitude,
                            enum rounding rounding) {
    struct format format = format_of(type);
    return (negative ? sign_bit(format) : 0) |
           round_magnitude(format, negative, magnitude, 0, rounding);
}

uint64_t float_flush(enum type type, uint64_t bits) {
    struct format format = format_of(type);
    return bits & infinity(format) ? bits : bits & sign_bit(format);
}

double float_fma_to_odd(double a, double b, double c) {
    double product = a * b, sum = product + c; // the product is exact
    if (!isfinite(sum)) return sum;
    double c_taken = sum - product;
    double lost = (product - (sum - c_taken)) + (c - c_taken); // Knuth's two-sum
    uint64_t bits = bits_from_f64(sum);
    if (lost != 0 && !(bits & 1)) bits += (lost > 0) == (sum > 0) ? 1 : -1;
    return f64_from_bits(bits);
}
