// Single and double precision (PTX ISA 9.7.3). The host's IEEE arithmetic does the rounding.
#include "ptx/exec/handlers/formats.h"

typedef void compute_f32(uint32_t *result, const uint32_t *a, const uint32_t *b, const uint32_t *c);

// The call through a pointer keeps the compiler from moving arithmetic across a change of mode.
static bool with_modifiers(struct warp *warp, const struct op *op, uint32_t lanes,
                           compute_f32 *volatile compute) {
    bool flushes = op->mode.flags & FLAG_ftz;
    _Alignas(64) uint32_t in[3][WARP_LANES];
    LANES(result);
    for (unsigned i = 0; i < 3; i++)
        EACH_LANE (lane)
            in[i][lane] = flushes ? flush_f32(in_word(warp, op, 2 * i)[lane])
                                  : in_word(warp, op, 2 * i)[lane];
    if (op->mode.rounding) set_rounding(op->mode.rounding);
    compute(result, in[0], in[1], in[2]);
    if (op->mode.rounding) set_rounding(ROUND_NEAREST);
    if (flushes)
        EACH_LANE (lane) result[lane] = flush_f32(result[lane]);
    if (op->mode.flags & FLAG_sat) saturate_lanes(result);
    out_word(warp, op, 0, result, lanes);
    return true;
}

#define COMPUTE_F32(result, words_a, words_b, words_c, expression)                                 \
    EACH_LANE (lane) {                                                                             \
        MAYBE_UNUSED float a = f32_from_bits((words_a)[lane]), b = f32_from_bits((words_b)[lane]), \
                           c = f32_from_bits((words_c)[lane]);                                     \
        (result)[lane] = canonical_f32(expression);                                                \
    }

#define HANDLER_F32(name, expression)                                                            \
    static void name##_of_lanes(uint32_t *restrict result, const uint32_t *x, const uint32_t *y, \
                                const uint32_t *z){                                              \
        COMPUTE_F32(result, x, y, z, expression)} HANDLER(name) {                                \
        if (UNLIKELY(op->mode.rounding | (op->mode.flags & (FLAG_ftz | FLAG_sat))))              \
            return with_modifiers(warp, op, lanes, name##_of_lanes);                             \
        LANES(result);                                                                           \
        COMPUTE_F32(result, in_word(warp, op, 0), in_word(warp, op, 2), in_word(warp, op, 4),    \
                    expression)                                                                  \
        out_word(warp, op, 0, result, lanes);                                                    \
        return true;                                                                             \
    }

HANDLER_F32(add_f32, a + b)
HANDLER_F32(sub_f32, a - b)
HANDLER_F32(mul_f32, (a * b))
HANDLER_F32(fma_f32, fmaf(a, b, c))
HANDLER_F32(div_f32, a / b)
HANDLER_F32(div_approx_f32, fabsf(b) > 0x1p126F ? a * copysignf(0, b) : a / b)
HANDLER_F32(rcp_f32, 1 / a)
HANDLER_F32(sqrt_f32, sqrtf(a))
HANDLER_F32(rsqrt_f32, 1 / sqrtf(a))
HANDLER_F32(sin_f32, sinf(a))
HANDLER_F32(cos_f32, cosf(a))
HANDLER_F32(lg2_f32, log2f(a))
HANDLER_F32(ex2_f32, exp2f(a))
HANDLER_F32(tanh_f32, tanhf(a))
HANDLER_F32(abs_f32, fabsf(a))
HANDLER_F32(neg_f32, -a)
HANDLER_F32(min_f32, least_f32(a, b))
HANDLER_F32(max_f32, -least_f32(-a, -b))

static bool with_rounding(struct warp *warp, const struct op *op, uint32_t lanes,
                          handler_function *volatile compute) {
    set_rounding(op->mode.rounding);
    compute(warp, op, lanes);
    set_rounding(ROUND_NEAREST);
    return true;
}

#define HANDLER_F64(name, expression)                                                        \
    ALWAYS_INLINE double name##_of(MAYBE_UNUSED double a, MAYBE_UNUSED double b,             \
                                   MAYBE_UNUSED double c) {                                  \
        return (expression);                                                                 \
    }                                                                                        \
    static bool name##_of_lanes(struct warp *warp, const struct op *op, uint32_t lanes) {    \
        COMPUTE_64(                                                                          \
            bits_from_f64(name##_of(f64_from_bits(a), f64_from_bits(b), f64_from_bits(c)))); \
        return true;                                                                         \
    }                                                                                        \
    HANDLER(name) {                                                                          \
        return op->mode.rounding ? with_rounding(warp, op, lanes, name##_of_lanes)           \
                                 : name##_of_lanes(warp, op, lanes);                         \
    }

// As least_f32.
ALWAYS_INLINE double least_f64(double a, double b) {
    double both = f64_from_bits(bits_from_f64(a) | bits_from_f64(b));
    return isnan(a) || b < a ? b : a == b ? both : a;
}

HANDLER_F64(add_f64, a + b)
HANDLER_F64(sub_f64, a - b)
HANDLER_F64(mul_f64, (a * b))
HANDLER_F64(fma_f64, fma(a, b, c))
HANDLER_F64(div_f64, a / b)
HANDLER_F64(rcp_f64, 1 / a)
HANDLER_F64(sqrt_f64, sqrt(a))
HANDLER_F64(rsqrt_f64, 1 / sqrt(a))
HANDLER_F64(abs_f64, isnan(a) ? a : fabs(a))
HANDLER_F64(neg_f64, -a)
HANDLER_F64(min_f64, least_f64(a, b))
HANDLER_F64(max_f64, -least_f64(-a, -b))

// The gross approximations see and give only a double's upper word.
static uint64_t upper_word(uint64_t bits) { return float_flush(TYPE_f64, bits & ~low_bits(32)); }

static uint64_t gross(double value) {
    return upper_word(isnan(value) ? INT64_MAX : bits_from_f64(value));
}

HANDLER_BY_LANE(rcp_gross_f64) { return gross(1 / f64_from_bits(upper_word(x->a))); }
HANDLER_BY_LANE(rsqrt_gross_f64) { return gross(1 / sqrt(f64_from_bits(upper_word(x->a)))); }

HANDLER_BY_LANE(copy_sign) {
    uint64_t sign = UINT64_C(1) << (type_bits(x->mode.type) - 1);
    return (x->a & sign) | (x->b & ~sign);
}

HANDLER(testp) {
    uint32_t result = 0;
    EACH_BIT (lane, lanes) {
        uint64_t bits = in_wide(warp, op, 0, lane);
        double value = float_decode(op->mode.type, bits);
        bool holds = float_flush(op->mode.type, bits) != bits;
        switch (op->mode.variant) {
        case VARIANT_finite: holds = isfinite(value); break;
        case VARIANT_infinite: holds = isinf(value); break;
        case VARIANT_number: holds = !isnan(value); break;
        case VARIANT_notanumber: holds = isnan(value); break;
        case VARIANT_normal: holds = isfinite(value) && !holds; break; // zero counts as normal
        default: break;
        }
        result |= (uint32_t)holds << lane;
    }
    write_predicate(warp, op->out[0], result, lanes);
    return true;
}
