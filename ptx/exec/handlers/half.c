// Half precision and bfloat16, alone and in pairs (PTX ISA 9.7.4), and min and max in any format.
#include "ptx/exec/handlers/formats.h"

typedef double element_function(const struct mode *mode, double a, double b, double c);

static inline uint64_t for_each_element(const struct lane *x, element_function *function) {
    enum type type = type_element(x->mode.type);
    bool flushes = x->mode.flags & FLAG_ftz;
    uint64_t result = 0;
    for (unsigned at = 0; at < type_bits(x->mode.type); at += type_bits(type)) {
        double value = function(&x->mode, float_operand(type, x->a >> at, flushes),
                                float_operand(type, x->b >> at, flushes),
                                float_operand(type, x->c >> at, flushes));
        result |= float_result(&x->mode, type, value, flushes) << at;
    }
    return result;
}

#define HANDLER_BY_ELEMENT(name, expression)                                                       \
    static double name##_of(MAYBE_UNUSED const struct mode *mode, double a, MAYBE_UNUSED double b, \
                            MAYBE_UNUSED double c) {                                               \
        return (expression);                                                                       \
    }                                                                                              \
    HANDLER_BY_LANE(name) { return for_each_element(x, name##_of); }

static double extreme(const struct mode *mode, double a, double b, bool greatest) {
    bool opposite = !signbit(a) != !signbit(b);
    if (mode->flags & FLAG_abs) {
        a = fabs(a);
        b = fabs(b);
    }
    if (mode->flags & FLAG_NaN && (isnan(a) || isnan(b))) return NAN;
    bool a_is_less = a < b || (a == b && signbit(a));
    double result = isnan(a) ? b : isnan(b) || a_is_less != greatest ? a : b;
    return mode->flags & FLAG_xorsign ? copysign(result, opposite ? -1 : 1) : result;
}

HANDLER_BY_ELEMENT(add_half, float_fma_to_odd(a, 1, b))
HANDLER_BY_ELEMENT(sub_half, float_fma_to_odd(a, 1, -b))
HANDLER_BY_ELEMENT(mul_half, (a * b))
HANDLER_BY_ELEMENT(fma_half, float_fma_to_odd(a, b, c))
HANDLER_BY_ELEMENT(abs_half, fabs(a))
HANDLER_BY_ELEMENT(neg_half, -a)
HANDLER_BY_ELEMENT(ex2_half, exp2(a))
HANDLER_BY_ELEMENT(tanh_half, tanh(a))
HANDLER_BY_ELEMENT(min_float, extreme(mode, a, b, false))
HANDLER_BY_ELEMENT(max_float, extreme(mode, a, b, true))
