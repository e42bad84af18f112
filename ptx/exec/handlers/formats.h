// Reads and writes values of any floating-point type, with the modifiers that they share.
#pragma once
#include <math.h>

#include "ptx/exec/handlers/lanes.h"

static inline double float_operand(enum type type, uint64_t bits, bool flushes) {
    bits = type_extend(type, bits);
    return float_decode(type, flushes ? float_flush(type, bits) : bits);
}

static inline uint64_t float_result(const struct mode *mode, enum type type, double value,
                                    bool flushes) {
    if (mode->flags & FLAG_sat) value = value > 1 ? 1 : value > 0 ? value : 0;
    if (mode->flags & FLAG_relu && value <= 0) value = 0;
    uint64_t bits = float_encode(type, value, mode->rounding);
    return flushes ? float_flush(type, bits) : bits;
}
