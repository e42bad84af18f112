// Arithmetic that every folder needs.
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { HOST_LINE_BYTES = 64 }; // of the host's cache

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define NEVER_INLINE static __attribute__((noinline))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

// Runs its body with `bit` at each set bit of `mask`, lowest first.
#define EACH_BIT(bit, mask)                                                   \
    for (uint64_t bit##_rest = (mask), bit;                                   \
         bit##_rest && ((bit) = (unsigned)__builtin_ctzll(bit##_rest), true); \
         bit##_rest &= bit##_rest - 1)

static inline uint64_t min_u64(uint64_t a, uint64_t b) { return a < b ? a : b; }
static inline uint64_t max_u64(uint64_t a, uint64_t b) { return a > b ? a : b; }
static inline uint64_t divide_up(uint64_t value, uint64_t by) { return (value + by - 1) / by; }
static inline uint64_t round_up(uint64_t value, uint64_t to) { return divide_up(value, to) * to; }
static inline bool is_power_of_two(uint64_t value) { return value && !(value & (value - 1)); }
static inline unsigned count_bits(uint64_t mask) { return (unsigned)__builtin_popcountll(mask); }
static inline unsigned lowest_bit(uint64_t mask) { return (unsigned)__builtin_ctzll(mask); }
static inline unsigned highest_bit(uint64_t mask) { return 63 - (unsigned)__builtin_clzll(mask); }

// The lowest `count` bits, for a count from 0 to 64.
static inline uint64_t low_bits(unsigned count) {
    return count >= 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

// For tdestroy, on a tree that does not own its items.
static inline void keep_tree_item(void *item) { (void)item; }

// For qsort and tsearch: -1, 0 or 1.
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
