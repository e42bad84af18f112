// Searches a set's ways, many at a time. They have no branch that depends on the values, which the
// host would often mispredict.
#pragma once
#include <immintrin.h>

#include "base/simd.h"
#include "base/util.h"

enum {
    WAYS_IN_VECTOR = 8,
    WAYS_AT_ONCE = 32, // a search may read this many, whatever its count
};

static inline __m128i ways_load(const int16_t *ways) {
    return _mm_loadu_si128((const __m128i *)ways);
}

// Of WAYS_AT_ONCE: bits for those that hold `value`, and for those below it.
#if defined(__AVX512BW__)
static inline uint32_t ways_equal(const int16_t *ways, int value) {
    return MASK_BITS(
        _mm512_cmpeq_epi16_mask(_mm512_loadu_si512(ways), _mm512_set1_epi16((int16_t)value)));
}

static inline uint32_t ways_below(const int16_t *ways, int value) {
    return MASK_BITS(
        _mm512_cmplt_epi16_mask(_mm512_loadu_si512(ways), _mm512_set1_epi16((int16_t)value)));
}
#else
// From 16 bits, GCC may pass the value through the stack in a way that stalls the host.
static inline __m128i ways_all(int value) {
    return _mm_shuffle_epi32(_mm_shufflelo_epi16(_mm_cvtsi32_si128(value), 0), 0);
}

#define WAYS_OF_16(compare, ways, value)                           \
    (uint32_t) _mm_movemask_epi8(                                  \
        _mm_packs_epi16(compare(ways_load(ways), ways_all(value)), \
                        compare(ways_load((ways) + WAYS_IN_VECTOR), ways_all(value))))

static inline uint32_t ways_equal(const int16_t *ways, int value) {
    return WAYS_OF_16(_mm_cmpeq_epi16, ways, value) | WAYS_OF_16(_mm_cmpeq_epi16, ways + 16, value)
                                                          << 16;
}

static inline uint32_t ways_below(const int16_t *ways, int value) {
    return WAYS_OF_16(_mm_cmplt_epi16, ways, value) | WAYS_OF_16(_mm_cmplt_epi16, ways + 16, value)
                                                          << 16;
}
#endif

// Bits for those of the first WAYS_AT_ONCE that hold `value`. Any beyond `count` may be among them.
static inline uint32_t ways_matching(const int16_t *ways, uint32_t count, int value) {
    if (count > 16) return ways_equal(ways, value);
#if defined(__AVX512BW__)
    return MASK_BITS(
        _mm256_cmpeq_epi16_mask(_mm256_loadu_epi16(ways), _mm256_set1_epi16((int16_t)value)));
#else
    return WAYS_OF_16(_mm_cmpeq_epi16, ways, value);
#endif
}

static inline int16_t ways_least(const int16_t *ways, uint32_t count) {
    if (count < WAYS_IN_VECTOR) {
        int least = ways[0];
        for (uint32_t way = 1; way < count; way++) least = ways[way] < least ? ways[way] : least;
        return (int16_t)least;
    }
    const int16_t *last = ways + count - WAYS_IN_VECTOR;
    __m128i least = ways_load(last);
    for (; ways < last; ways += WAYS_IN_VECTOR) least = _mm_min_epi16(least, ways_load(ways));
#if defined(__AVX2__)
    __m128i unsigned_least = _mm_minpos_epu16(_mm_xor_si128(least, _mm_set1_epi16(INT16_MIN)));
    return (int16_t)(_mm_cvtsi128_si32(unsigned_least) ^ INT16_MIN);
#else
    least = _mm_min_epi16(least, _mm_shuffle_epi32(least, _MM_SHUFFLE(1, 0, 3, 2)));
    least = _mm_min_epi16(least, _mm_shuffle_epi32(least, _MM_SHUFFLE(2, 3, 0, 1)));
    least = _mm_min_epi16(least, _mm_shufflelo_epi16(least, _MM_SHUFFLE(2, 3, 0, 1)));
    return (int16_t)_mm_cvtsi128_si32(least);
#endif
}

// One of the `count` must hold `value`.
static inline uint32_t ways_first_with(const int16_t *ways, uint32_t count, int16_t value) {
    for (uint32_t way = 0;; way += WAYS_AT_ONCE) {
        uint32_t found = ways_matching(ways + way, count - way, value);
        if (found) return way + lowest_bit(found);
    }
}
