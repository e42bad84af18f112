// References for floating-point results.
#pragma once
#include <cfenv>

#include "isa_forms.h"

static const int rn = FE_TONEAREST, rz = FE_TOWARDZERO, rm = FE_DOWNWARD, rp = FE_UPWARD;

static inline Real to_whole(Real x, int mode) {
    return mode == rn ? nearbyintl(x) : mode == rz ? truncl(x) : mode == rm ? floorl(x) : ceill(x);
}

// Rounds an exact value.
static inline Real rounded(const FloatType &type, Real x, int mode = rn) {
    if (!std::isfinite(x)) return x;
    Real result = to_whole(x / type.ulp(x), mode) * type.ulp(x);
    if (fabsl(result) <= type.max()) return result;
    bool towards_zero = mode == rz || mode == (x > 0 ? rm : rp);
    return copysignl(towards_zero ? type.max() : INFINITY, x);
}

static inline Real flushed(const FloatType &type, Real x) {
    return fabsl(x) < type.min_normal() ? copysignl(0, x) : x;
}

// The manual does not say whether a result that rounds up to the least normal number is flushed.
static inline Want flushed_result(const FloatType &type, Real x) {
    return only_if(fabsl(x) != type.min_normal(), Want(flushed(type, x)));
}

// The manual gives no sign to a saturated zero, which a tiny tolerance allows for.
static inline Want saturated(Real x) {
    if (std::isnan(x)) return 0;
    return x > 0 ? Want(fminl(x, 1)) : Want(0, 1e-4000L);
}

enum Operation { ADD, SUB, MUL, FMA, DIV, RCP, SQRT };

// The host's own arithmetic, in a rounding mode. `volatile` keeps it between the two switches.
template <class T> static Real host_result(Operation operation, int mode, Real x, Real y, Real z) {
    volatile T a = x, b = y, c = z, result = 0;
    fesetround(mode);
    switch (operation) {
    case ADD: result = a + b; break;
    case SUB: result = a - b; break;
    case MUL: result = a * b; break;
    case FMA: result = std::fma(a, b, c); break;
    case DIV: result = a / b; break;
    case RCP: result = 1 / a; break;
    case SQRT: result = std::sqrt(a); break;
    }
    fesetround(FE_TONEAREST);
    return result;
}
