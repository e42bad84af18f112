// What the handlers of floating-point instructions share.
#pragma once
#include <fenv.h>
#include <math.h>

#include "ptx/exec/handlers/lanes.h"

static inline double float_operand(enum type type, uint64_t bits, bool flushes) {
    bits = type_extend(type, bits);
    return float_decode(type, flushes ? float_flush(type, bits) : bits);
}

static inline void set_rounding(enum rounding rounding) {
    static const int HOST_MODES[] = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
    fesetround(HOST_MODES[rounding]);
}

// These suit vector code.

ALWAYS_INLINE uint32_t canonical_f32(float value) {
    return isnan(value) ? F32_NAN : bits_from_f32(value);
}

ALWAYS_INLINE uint32_t flush_f32(uint32_t bits) {
    return bits & F32_INFINITY ? bits : bits & F32_SIGN;
}
ALWAYS_INLINE float saturate_f32(float value) { return value > 1 ? 1 : value > 0 ? value : 0; }

ALWAYS_INLINE void saturate_lanes(uint32_t *words) {
    EACH_LANE (lane) words[lane] = bits_from_f32(saturate_f32(f32_from_bits(words[lane])));
}

// A number beats a NaN, and -0 is below +0.
ALWAYS_INLINE float least_f32(float a, float b) {
    float both = f32_from_bits(bits_from_f32(a) | bits_from_f32(b));
    return isnan(b) || a < b ? a : a == b ? both : b;
}
