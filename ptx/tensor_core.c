// Tensor cores add a group of exact products and the accumulator in one step. All are aligned to
// the largest exponent and truncated, and the sum is rounded once. The figures are those measured
// by Faizan A. Khattak and Mantas Mikaitis, "Accurate Models of NVIDIA Tensor Cores" (2025).
#include "ptx/tensor_core.h"

#include <math.h>

#include "base/util.h"
#include "ptx/soft_float.h"

enum { F32_FRACTION_BITS = 23, ADA_FP8_FRACTION_BITS = 13 };

// Ampere and Ada work as Turing does. A GPU that lacks a type works as the first that has it.
static const struct generation {
    unsigned capability; // the least, in tenths
    unsigned f16_group_products;
    int extra_bits;
} HOPPER = {90, 16, 2}, TURING = {75, 8, 1}, VOLTA = {70, 4, 0};

static struct generation generation_of(unsigned capability, enum element input) {
    if (capability >= HOPPER.capability) return HOPPER;
    return capability >= TURING.capability || input != ELEMENT_f16 ? TURING : VOLTA;
}

struct tensor_arithmetic tensor_arithmetic_of(unsigned capability, enum element input,
                                              unsigned depth, bool rounds_to_f16) {
    struct generation generation = generation_of(capability, input);
    unsigned bits = element_bits(input), products = generation.f16_group_products * 16 / bits;
    // From Hopper on, mma widens FP8 to f16.
    bool is_ada_fp8 = bits == 8 && generation.capability < HOPPER.capability;
    return (struct tensor_arithmetic){
        .group_products = min_u64(min_u64(products, MAX_GROUP_PRODUCTS), depth),
        .fraction_bits =
            is_ada_fp8 ? ADA_FP8_FRACTION_BITS : F32_FRACTION_BITS + generation.extra_bits,
        .least_exponent = (rounds_to_f16 ? -19 : -131) - generation.extra_bits,
        .rounds_to_f16 = rounds_to_f16,
    };
}

static float round_sum(const struct tensor_arithmetic *arithmetic, double sum) {
    if (isnan(sum)) return f32_from_bits(F32_NAN);
    if (arithmetic->rounds_to_f16)
        return (float)float_decode(TYPE_f16, float_encode(TYPE_f16, sum, ROUND_NEAREST));
    if (fabs(sum) >= 0x1p128) return sum < 0 ? -INFINITY : INFINITY;
    return f32_from_bits(float_encode(TYPE_f32, sum, ROUND_ZERO) & tensor_result_mask(arithmetic));
}

float tensor_add_group(const struct tensor_arithmetic *arithmetic,
                       const struct tensor_product *products, float c) {
    const struct tensor_product *end = products + arithmetic->group_products;
    double plain_sum = c;
    for (const struct tensor_product *product = products; product < end; product++)
        plain_sum += product->value;
    if (!isfinite(plain_sum)) return round_sum(arithmetic, plain_sum);

    int top = arithmetic->least_exponent, c_exponent = isnormal(c) ? ilogbf(c) : -126;
    if (c != 0 && c_exponent > top) top = c_exponent;
    for (const struct tensor_product *product = products; product < end; product++)
        if (product->value != 0 && product->exponent > top) top = product->exponent;
    double unit = ldexp(1, top - arithmetic->fraction_bits);
    int64_t units = (int64_t)(c / unit);
    for (const struct tensor_product *product = products; product < end; product++)
        units += (int64_t)(product->value / unit);
    return round_sum(arithmetic, (double)units * unit);
}
