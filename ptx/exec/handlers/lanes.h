// What handlers are written with. The files here are compiled once for each vector path, and the
// compiler turns their loops over lanes into vector code; only masks need the path's intrinsics.
//
// A handler reads all its operands before it writes a result, since the two may share a word.
#pragma once
#include "base/vectors.h"
#include "ptx/exec/warp.h"
#include "ptx/soft_float.h"

#define HANDLER_NAME(name) SIMD_NAME(op_##name)

#define MAYBE_UNUSED __attribute__((unused))
#define HANDLER(name)                                                             \
    bool HANDLER_NAME(name)(struct warp * warp, MAYBE_UNUSED const struct op *op, \
                            MAYBE_UNUSED uint32_t lanes)

// Declares an array with one word for each lane.
#define LANES(name) _Alignas(64) uint32_t name[WARP_LANES]

typedef uint32_t aliased_word __attribute__((may_alias));

// Copies the lanes of `mask`.
ALWAYS_INLINE void lanes_store(uint32_t *to, const uint32_t *from, uint32_t mask) {
    // A whole store can be forwarded to the next load, and a masked one cannot.
    if (LIKELY(mask == ALL_LANES)) {
        EACH_LANE (lane) to[lane] = from[lane];
        return;
    }
#if defined(__AVX512F__)
    for (unsigned at = 0; at < WARP_LANES; at += 16)
        _mm512_storeu_si512(
            to + at, _mm512_mask_loadu_epi32(_mm512_loadu_si512(to + at), mask >> at, from + at));
#else
#define BITS_FROM(n) \
    1U << (n), 2U << (n), 4U << (n), 8U << (n), 16U << (n), 32U << (n), 64U << (n), 128U << (n)
    static const uint32_t LANE_BITS[] = {BITS_FROM(0), BITS_FROM(8), BITS_FROM(16), BITS_FROM(24)};
    EACH_LANE (lane) {
        uint32_t taken = -(uint32_t)((mask & LANE_BITS[lane]) != 0);
        to[lane] = (from[lane] & taken) | (to[lane] & ~taken);
    }
#endif
}

// The lanes whose word has its top bit set.
ALWAYS_INLINE uint32_t lanes_mask(const uint32_t *words) {
    uint32_t mask = 0;
#if defined(__AVX512F__)
    for (unsigned at = 0; at < WARP_LANES; at += 16)
        mask |= (uint32_t)_mm512_movepi32_mask(_mm512_loadu_si512(words + at)) << at;
#elif defined(__AVX2__)
    for (unsigned at = 0; at < WARP_LANES; at += 8)
        mask |= (uint32_t)_mm256_movemask_ps(_mm256_loadu_ps((const float *)words + at)) << at;
#else
    EACH_LANE (lane) mask |= words[lane] >> 31 << lane;
#endif
    return mask;
}

// The words at these places, modulo 32, in a table of 32.
ALWAYS_INLINE uints uints_look_up(const void *table, uints places) {
    const unaligned_uints *parts = table;
#if defined(__AVX512F__)
    return (uints)_mm512_permutex2var_epi32((__m512i)parts[0], (__m512i)places, (__m512i)parts[1]);
#elif defined(__AVX2__)
    __m256 found[WORD_VECTORS], is_odd = (__m256)(places << 28);
    EACH_VECTOR(v) found[v] = _mm256_permutevar8x32_ps((__m256)parts[v], (__m256i)places);
    return (uints)_mm256_blendv_ps(_mm256_blendv_ps(found[0], found[1], is_odd),
                                   _mm256_blendv_ps(found[2], found[3], is_odd),
                                   (__m256)(places << 27));
#else
    uints found;
    for (unsigned i = 0; i < VECTOR_LANES; i++)
        found[i] = parts[places[i] / VECTOR_LANES % WORD_VECTORS][places[i] % VECTOR_LANES];
    return found;
#endif
}

// to[lane] = table[index[lane]], for a table of 32 words.
ALWAYS_INLINE void lanes_look_up(uint32_t *to, const void *table, const uint32_t *index) {
    EACH_VECTOR(v)
    ((unaligned_uints *)to)[v] = uints_look_up(table, ((const unaligned_uints *)index)[v]);
}

// The mask of the lanes for which an expression in `lane` holds.
#define LANES_WHERE(condition)                                  \
    ({                                                          \
        LANES(holds_);                                          \
        EACH_LANE (lane) holds_[lane] = -(uint32_t)(condition); \
        lanes_mask(holds_);                                     \
    })

ALWAYS_INLINE const uint32_t *in_word(const struct warp *warp, const struct op *op,
                                      unsigned index) {
    return __builtin_assume_aligned(word_at(warp, op->in[index]), 64);
}

ALWAYS_INLINE void out_word(struct warp *warp, const struct op *op, unsigned index,
                            const uint32_t *value, uint32_t lanes) {
    lanes_store(__builtin_assume_aligned(word_at(warp, op->out[index]), 64), value, lanes);
}

ALWAYS_INLINE const uints *in_vectors(const struct warp *warp, const struct op *op,
                                      unsigned index) {
    return (const uints *)word_at(warp, op->in[index]);
}

ALWAYS_INLINE void out_vectors(struct warp *warp, const struct op *op, unsigned index,
                               const uints value[WORD_VECTORS], uint32_t lanes) {
    uints *to = (uints *)word_at(warp, op->out[index]);
    if (LIKELY(lanes == ALL_LANES))
        EACH_VECTOR(v) to[v] = value[v];
    else
        EACH_VECTOR(v) to[v] = uints_select(lanes >> v * VECTOR_LANES, value[v], to[v]);
}

ALWAYS_INLINE uint64_t in_wide(const struct warp *warp, const struct op *op, unsigned operand,
                               unsigned lane) {
    return (uint64_t)in_word(warp, op, 2 * operand + 1)[lane] << 32 |
           in_word(warp, op, 2 * operand)[lane];
}

// These give `expression` the operands of one lane as a, b, c and d, and the modifiers as `mode`.

// Runs in vector code, on 32-bit operands.
#define HANDLER_32(name, expression)                                                              \
    HANDLER(name) {                                                                               \
        MAYBE_UNUSED const struct mode mode = op->mode;                                           \
        LANES(result);                                                                            \
        EACH_LANE (lane) {                                                                        \
            MAYBE_UNUSED uint32_t a = in_word(warp, op, 0)[lane], b = in_word(warp, op, 2)[lane], \
                                  c = in_word(warp, op, 4)[lane], d = in_word(warp, op, 6)[lane]; \
            result[lane] = (expression);                                                          \
        }                                                                                         \
        out_word(warp, op, 0, result, lanes);                                                     \
        return true;                                                                              \
    }

// GCC makes vector code of these only as loops of their own.
#define WIDE_LANES(name) _Alignas(64) uint64_t name[WARP_LANES]

ALWAYS_INLINE void join_words(uint64_t *restrict to, const struct warp *warp, const struct op *op,
                              unsigned operand) {
    const uint32_t *low = in_word(warp, op, 2 * operand),
                   *high = in_word(warp, op, 2 * operand + 1);
    aliased_word *halves = (aliased_word *)to;
    for (size_t lane = 0; lane < WARP_LANES; lane++) {
        halves[2 * lane] = low[lane];
        halves[2 * lane + 1] = high[lane];
    }
}

// Writes the op's first `count` results, from lanes that each have that many words in a row.
ALWAYS_INLINE void out_interleaved(struct warp *warp, const struct op *op, const void *from,
                                   unsigned count, uint32_t lanes) {
    _Alignas(64) uint32_t results[OP_OUTS][WARP_LANES];
    for (size_t lane = 0; lane < WARP_LANES; lane++)
        for (size_t i = 0; i < count; i++)
            results[i][lane] = ((const aliased_word *)from)[count * lane + i];
    for (unsigned i = 0; i < count; i++) out_word(warp, op, i, results[i], lanes);
}

#define COMPUTE_64(expression)                                          \
    WIDE_LANES(as);                                                     \
    WIDE_LANES(bs);                                                     \
    WIDE_LANES(cs);                                                     \
    WIDE_LANES(results);                                                \
    join_words(as, warp, op, 0);                                        \
    join_words(bs, warp, op, 1);                                        \
    join_words(cs, warp, op, 2);                                        \
    EACH_LANE (lane) {                                                  \
        MAYBE_UNUSED uint64_t a = as[lane], b = bs[lane], c = cs[lane]; \
        results[lane] = (expression);                                   \
    }                                                                   \
    out_interleaved(warp, op, results, 2, lanes)

// Runs in vector code, on 64-bit operands.
#define HANDLER_64(name, expression) \
    HANDLER(name) {                  \
        COMPUTE_64(expression);      \
        return true;                 \
    }

// One lane's operands, for an instruction that is too rare or too irregular for vector code. They
// are zero-extended from their words, and a carry is the second result.
struct lane {
    uint64_t a, b, c, d;
    uint32_t second_result;
    struct mode mode;
    uint64_t immediate;
};

static inline bool for_each_lane(struct warp *warp, const struct op *op, uint32_t lanes,
                                 uint64_t (*function)(struct lane *)) {
    EACH_BIT (lane, lanes) {
        struct lane x = {in_wide(warp, op, 0, lane),
                         in_wide(warp, op, 1, lane),
                         in_wide(warp, op, 2, lane),
                         in_wide(warp, op, 3, lane),
                         0,
                         op->mode,
                         op->immediate};
        uint64_t result = function(&x);
        word_at(warp, op->out[0])[lane] = result;
        word_at(warp, op->out[1])[lane] = result >> 32;
        word_at(warp, op->out[2])[lane] = x.second_result;
    }
    return true;
}

typedef __int128 int128;

// The nearest integer of that width.
static inline int128 saturate(int128 value, unsigned bits, bool is_signed) {
    int128 most = low_bits(bits - is_signed), least = is_signed ? -most - 1 : 0;
    return value < least ? least : value > most ? most : value;
}

// Starts the definition of a function of one lane, `x`.
#define HANDLER_BY_LANE(name)                                                \
    static uint64_t name##_of_lane(struct lane *x);                          \
    HANDLER(name) { return for_each_lane(warp, op, lanes, name##_of_lane); } \
    static uint64_t name##_of_lane(struct lane *x)
