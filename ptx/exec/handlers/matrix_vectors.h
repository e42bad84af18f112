// The host's widest vectors, as whole quads of a tile. Matrix products need their sums to stay in
// registers and their operands to be shuffled, which the compiler does not find in loops over
// lanes.
#pragma once
#include "ptx/exec/handlers/lanes.h"
#include "ptx/matrix.h"

// Starts the definition of a handler that needs all 32 lanes. Its builder has them wait for each
// other first.
#define WARP_HANDLER(name)                                                                 \
    ALWAYS_INLINE void name##_of_warp(struct warp *warp, const struct op *op);             \
    HANDLER(name) {                                                                        \
        if (UNLIKELY(lanes != ALL_LANES))                                                  \
            return warp_fault(warp, op, lowest_bit(lanes), ERROR_ILLEGAL_INSTRUCTION,      \
                              "%s needs the whole warp, but only lanes 0x%08x reached it", \
                              op->statement->instruction.opcode, lanes);                   \
        name##_of_warp(warp, op);                                                          \
        return true;                                                                       \
    }                                                                                      \
    ALWAYS_INLINE void name##_of_warp(struct warp *warp, const struct op *op)

enum { VECTOR_QUADS = VECTOR_LANES / QUAD_LANES };

ALWAYS_INLINE uints *vectors_at(const struct warp *warp, uint32_t place) {
    return (uints *)word_at(warp, place);
}

ALWAYS_INLINE ints ints_all(int32_t value) { return (ints){0} + value; }
ALWAYS_INLINE ints ints_select(ints mask, ints yes, ints no) { return (yes & mask) | (no & ~mask); }
ALWAYS_INLINE ints ints_truncate(floats value) { return __builtin_convertvector(value, ints); }
ALWAYS_INLINE floats floats_convert(ints value) { return __builtin_convertvector(value, floats); }
ALWAYS_INLINE floats floats_power_of_two(ints exponent) {
    return (floats)((uints)(exponent + 127) << 23);
}

// ints_any: whether a lane is negative.
// ints_spread: gives all lanes of each quad the value of its lane `place`.
// ints_pick: gives the lanes of each quad the values of lanes `first`, `first` + 8, + 16 and + 24.
#if defined(__AVX512F__)
ALWAYS_INLINE ints ints_max(ints a, ints b) {
    return (ints)_mm512_max_epi32((__m512i)a, (__m512i)b);
}
ALWAYS_INLINE bool ints_any(ints a) { return _mm512_movepi32_mask((__m512i)a); }

ALWAYS_INLINE ints ints_spread(ints a, int place) {
    return (ints)_mm512_permutevar_ps((__m512)a, _mm512_set1_epi32(place));
}

ALWAYS_INLINE ints ints_pick(const ints word[WORD_VECTORS], int first) {
    ints lanes = (ints)_mm512_set4_epi32(24, 16, 8, 0) + first;
    return (ints)_mm512_permutex2var_epi32((__m512i)word[0], (__m512i)lanes, (__m512i)word[1]);
}
#elif defined(__AVX2__)
ALWAYS_INLINE ints ints_max(ints a, ints b) {
    return (ints)_mm256_max_epi32((__m256i)a, (__m256i)b);
}
ALWAYS_INLINE bool ints_any(ints a) { return _mm256_movemask_ps((__m256)a); }

ALWAYS_INLINE ints ints_spread(ints a, int place) {
    return (ints)_mm256_permutevar_ps((__m256)a, _mm256_set1_epi32(place));
}

ALWAYS_INLINE ints ints_pick(const ints word[WORD_VECTORS], int first) {
    return (ints)_mm256_broadcastsi128_si256(
        _mm_setr_epi32(word[0][first], word[1][first], word[2][first], word[3][first]));
}
#else
ALWAYS_INLINE ints ints_max(ints a, ints b) { return ints_select(a > b, a, b); }
ALWAYS_INLINE bool ints_any(ints a) { return _mm_movemask_ps((__m128)a); }
ALWAYS_INLINE ints ints_spread(ints a, int place) { return ints_all(a[place]); }

ALWAYS_INLINE ints ints_pick(const ints word[WORD_VECTORS], int first) {
    const int32_t *lanes = (const int32_t *)word + first;
    return (ints){lanes[0], lanes[8], lanes[16], lanes[24]};
}
#endif
