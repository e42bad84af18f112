// The floating-point arithmetic of each generation of tensor cores, which the manual leaves open.
#pragma once
#include "ptx/matrix.h"

// For an instruction that adds `depth` products of `input` elements. `capability` is 75 for 7.5.
struct tensor_arithmetic tensor_arithmetic_of(unsigned capability, enum element input,
                                              unsigned depth, bool rounds_to_f16);

// A product's exponent is the sum of its factors', where a subnormal has that of the least normal.
struct tensor_product {
    double value;
    int exponent;
};

// One step: c plus a group of products.
float tensor_add_group(const struct tensor_arithmetic *arithmetic,
                       const struct tensor_product *products, float c);

// The bits of an f32 that a step keeps.
static inline uint32_t tensor_result_mask(const struct tensor_arithmetic *arithmetic) {
    return arithmetic->fraction_bits < 23 ? UINT32_MAX << (23 - arithmetic->fraction_bits)
                                          : UINT32_MAX;
}
