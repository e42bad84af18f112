// The widest vectors of the path that is being built, for work on a warp's lanes that the compiler
// does not find in a loop: masks, reductions, and values that should stay in registers.
#pragma once
#include <immintrin.h>

#include "base/gpu_config.h"
#include "base/simd.h"
#include "base/util.h"

#if defined(__AVX512F__)
enum { VECTOR_LANES = 16 };
#elif defined(__AVX2__)
enum { VECTOR_LANES = 8 };
#else
enum { VECTOR_LANES = 4 };
#endif

enum { WORD_VECTORS = WARP_LANES / VECTOR_LANES };

// A cast between these keeps the bits.
typedef float floats __attribute__((vector_size(4 * VECTOR_LANES), may_alias));
typedef int32_t ints __attribute__((vector_size(4 * VECTOR_LANES), may_alias));
typedef uint32_t uints __attribute__((vector_size(4 * VECTOR_LANES), may_alias));
typedef uint32_t unaligned_uints
    __attribute__((vector_size(4 * VECTOR_LANES), may_alias, aligned(4)));

#define EACH_VECTOR(v) _Pragma("GCC unroll 8") for (unsigned v = 0; (v) < WORD_VECTORS; (v)++)

// Joins the bits that an expression in `v` gives for each vector of a warp.
#define LANES_OF_VECTORS(bits)                                \
    ({                                                        \
        uint32_t joined_ = 0;                                 \
        EACH_VECTOR(v) joined_ |= (bits) << v * VECTOR_LANES; \
        joined_;                                              \
    })

ALWAYS_INLINE uints uints_all(uint32_t value) { return (uints){0} + value; }

// The numbers of the lanes in a warp's vector `v`.
ALWAYS_INLINE uints lane_numbers(unsigned v) {
    static _Alignas(64) const uint32_t NUMBERS[WARP_LANES] = {
        0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
        16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31};
    return ((const uints *)NUMBERS)[v];
}

// Those that begin with `where_` give a bit for each lane. uints_select takes the lowest of such.
#if defined(__AVX512F__)
ALWAYS_INLINE uint32_t where_equal(uints a, uints b) {
    return MASK_BITS(_mm512_cmpeq_epi32_mask((__m512i)a, (__m512i)b));
}
ALWAYS_INLINE uint32_t where_less(ints a, ints b) {
    return MASK_BITS(_mm512_cmplt_epi32_mask((__m512i)a, (__m512i)b));
}
ALWAYS_INLINE uint32_t where_disjoint(uints a, uints b) {
    return MASK_BITS(_mm512_testn_epi32_mask((__m512i)a, (__m512i)b));
}
ALWAYS_INLINE uints uints_select(uint32_t bits, uints yes, uints no) {
    return (uints)_mm512_mask_blend_epi32(bits, (__m512i)no, (__m512i)yes);
}
ALWAYS_INLINE uints uints_min(uints a, uints b) {
    return (uints)_mm512_min_epu32((__m512i)a, (__m512i)b);
}
ALWAYS_INLINE uints uints_max(uints a, uints b) {
    return (uints)_mm512_max_epu32((__m512i)a, (__m512i)b);
}
#else
#if defined(__AVX2__)
ALWAYS_INLINE uint32_t where_negative(ints a) { return _mm256_movemask_ps((__m256)a); }
ALWAYS_INLINE uints uints_min(uints a, uints b) {
    return (uints)_mm256_min_epu32((__m256i)a, (__m256i)b);
}
ALWAYS_INLINE uints uints_max(uints a, uints b) {
    return (uints)_mm256_max_epu32((__m256i)a, (__m256i)b);
}
#else
ALWAYS_INLINE uint32_t where_negative(ints a) { return _mm_movemask_ps((__m128)a); }
ALWAYS_INLINE uints uints_min(uints a, uints b) { return b ^ ((a ^ b) & (uints)(a < b)); }
ALWAYS_INLINE uints uints_max(uints a, uints b) { return a ^ ((a ^ b) & (uints)(a < b)); }
#endif
ALWAYS_INLINE uint32_t where_equal(uints a, uints b) { return where_negative(a == b); }
ALWAYS_INLINE uint32_t where_less(ints a, ints b) { return where_negative(a < b); }
ALWAYS_INLINE uint32_t where_disjoint(uints a, uints b) { return where_negative((a & b) == 0); }
ALWAYS_INLINE uints uints_select(uint32_t bits, uints yes, uints no) {
    uints takes_no = (uints)((uints_all(bits) & uints_all(1) << lane_numbers(0)) == 0);
    return (no & takes_no) | (yes & ~takes_no);
}
#endif

// Each lane gets the value of the one whose number differs by these bits, which are a constant.
#if defined(__AVX512F__)
#define UINTS_SWAPPED(a, by)                                                                  \
    __builtin_shufflevector(a, a, 0 ^ (by), 1 ^ (by), 2 ^ (by), 3 ^ (by), 4 ^ (by), 5 ^ (by), \
                            6 ^ (by), 7 ^ (by), 8 ^ (by), 9 ^ (by), 10 ^ (by), 11 ^ (by),     \
                            12 ^ (by), 13 ^ (by), 14 ^ (by), 15 ^ (by))
#elif defined(__AVX2__)
#define UINTS_SWAPPED(a, by)                                                                  \
    __builtin_shufflevector(a, a, 0 ^ (by), 1 ^ (by), 2 ^ (by), 3 ^ (by), 4 ^ (by), 5 ^ (by), \
                            6 ^ (by), 7 ^ (by))
#else
#define UINTS_SWAPPED(a, by) __builtin_shufflevector(a, a, 0 ^ (by), 1 ^ (by), 2 ^ (by), 3 ^ (by))
#endif

ALWAYS_INLINE uints uints_or(uints a, uints b) { return a | b; }

// Combines all of a warp's lanes by uints_min, uints_max or uints_or.
ALWAYS_INLINE uint32_t uints_reduce(const uints vectors[WORD_VECTORS],
                                    uints combine(uints, uints)) {
    uints all = vectors[0];
    EACH_VECTOR(v) all = v ? combine(all, vectors[v]) : all;
    if (VECTOR_LANES > 8) all = combine(all, UINTS_SWAPPED(all, 8 % VECTOR_LANES));
    if (VECTOR_LANES > 4) all = combine(all, UINTS_SWAPPED(all, 4 % VECTOR_LANES));
    all = combine(all, UINTS_SWAPPED(all, 2));
    return combine(all, UINTS_SWAPPED(all, 1))[0];
}
