// Conversions between floating-point formats, exact in every rounding mode and independent of the
// host's. The types are e4m3, e5m2, f16, bf16, tf32, f32 and f64. A tf32 is an f32 whose low 13
// bits are ignored when it is read, and zero when it is made.
#pragma once
#include <string.h>

#include "ptx/mode.h"

enum { F32_INFINITY = 0x7f800000, F32_MAGNITUDE = INT32_MAX, F32_SIGN = INT32_MIN };
enum { F32_NAN = INT32_MAX }; // the canonical one

static inline float f32_from_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline uint32_t bits_from_f32(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline double f64_from_bits(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline uint64_t bits_from_f64(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

// Every value of every format is exactly a double.
double float_decode(enum type type, uint64_t bits);
// A NaN becomes the format's canonical one, except in f64. e4m3 has a NaN in place of infinity.
uint64_t float_encode(enum type type, double value, enum rounding rounding);
uint64_t float_from_integer(enum type type, bool negative, uint64_t magnitude,
                            enum rounding rounding);
// The largest finite value.
double float_largest(enum type type);
// Turns a subnormal into a zero of the same sign.
uint64_t float_flush(enum type type, uint64_t bits);
