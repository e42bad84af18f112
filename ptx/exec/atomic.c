// What atomics do to memory. Their addresses have been checked.
#include <math.h>

#include "ptx/exec/warp.h"
#include "ptx/soft_float.h"

static uint64_t combine_floats(enum variant variant, enum type type, uint64_t a, uint64_t b) {
    if (type_is_pair(type)) {
        enum type half = type_element(type);
        return combine_floats(variant, half, a >> 16 & 0xffff, b >> 16 & 0xffff) << 16 |
               combine_floats(variant, half, a & 0xffff, b & 0xffff);
    }
    double x = float_decode(type, a), y = float_decode(type, b);
    // A double holds over twice the digits of the narrower types, so rounding twice is harmless.
    if (variant == VARIANT_add) return float_encode(type, x + y, ROUND_NEAREST);
    bool less = x < y || (x == y && signbit(x));
    return float_encode(type, isnan(y) || (!isnan(x) && less == (variant == VARIANT_min)) ? x : y,
                        ROUND_NEAREST);
}

static inline uint64_t combine(const struct mode *mode, uint64_t old, uint64_t b, uint64_t c,
                               bool is_global) {
    enum type type = mode->type;
    if (type == TYPE_f32 && is_global)
        return float_flush(
            type, combine_floats(VARIANT_add, type, float_flush(type, old), float_flush(type, b)));
    if (type_is_float(type)) return combine_floats(mode->variant, type, old, b);
    if (mode->variant == VARIANT_add) return old + b;
    old = type_extend(type, old);
    b = type_extend(type, b);
    bool less = type_is_signed(type) ? (int64_t)old < (int64_t)b : old < b;
    switch (mode->variant) {
    case VARIANT_and: return old & b;
    case VARIANT_or: return old | b;
    case VARIANT_xor: return old ^ b;
    case VARIANT_cas: return old == b ? c : old;
    case VARIANT_inc: return less ? old + 1 : 0;
    case VARIANT_dec: return old == 0 || old > b ? b : old - 1;
    case VARIANT_min: return less ? old : b;
    case VARIANT_max: return less ? b : old;
    default: return b;
    }
}

// Other threads may be at the same address in functional mode, and the program's own at any time.
static bool may_race(const struct mode *mode, bool is_global, const struct sm_state *sm) {
    return is_global && (sm->grid->concurrent || mode->flags & FLAG_system);
}

#define DEFINE_UPDATE(name, word)                                                          \
    static inline uint64_t name(void *at, const struct mode *mode, uint64_t b, uint64_t c, \
                                bool is_global, struct sm_state *sm) {                     \
        word *target = at;                                                                 \
        word old = __atomic_load_n(target, __ATOMIC_ACQUIRE), fresh;                       \
        for (;;) {                                                                         \
            fresh = combine(mode, old, b, c, is_global);                                   \
            if (!may_race(mode, is_global, sm)) {                                          \
                *target = fresh;                                                           \
                break;                                                                     \
            }                                                                              \
            if (__atomic_compare_exchange_n(target, &old, fresh, true, __ATOMIC_SEQ_CST,   \
                                            __ATOMIC_SEQ_CST))                             \
                break;                                                                     \
        }                                                                                  \
        sm->changed |= fresh != old;                                                       \
        return old;                                                                        \
    }

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type
DEFINE_UPDATE(update16, uint16_t)
DEFINE_UPDATE(update32, uint32_t)
DEFINE_UPDATE(update64, uint64_t)
// NOLINTEND(bugprone-macro-parentheses)

// An exchange, or a compare-and-swap whose replacement is too long for the op's own operands.
static __attribute__((target("cx16"))) void update128(struct warp *warp, const struct op *op,
                                                      unsigned lane, const uint32_t *const data[4],
                                                      void *at) {
    unsigned __int128 operand = 0, replacement = 0, old;
    for (unsigned i = 4; i--;) {
        operand = operand << 32 | data[i][lane];
        replacement = replacement << 32 | word_at(warp, op->lists->ins[6 + i])[lane];
    }
    bool exchanges = op->mode.variant == VARIANT_exch;
    if (exchanges) replacement = operand;
    while ((old = __sync_val_compare_and_swap((unsigned __int128 *)at, operand, replacement)) !=
               operand &&
           exchanges)
        operand = old;
    warp->sm->changed |= old == operand && old != replacement;
    for (unsigned i = 0; i < 4; i++) word_at(warp, op->out[i])[lane] = old >> 32 * i;
}

// Counters are the usual atomic, and need none of the general case's decoding.
ALWAYS_INLINE void add_words(struct warp *warp, const struct op *op,
                             const struct memory_access *access, const uint32_t *addends,
                             char *memory, bool races) {
    uint32_t *results = word_at(warp, op->out[0]), added = 0;
    bool has_results = op->out[0];
    EACH_BIT (lane, access->lanes) {
        uint32_t *target = (uint32_t *)(memory + access_address(access, lane)),
                 addend = addends[lane];
        uint32_t old = races ? __atomic_fetch_add(target, addend, __ATOMIC_SEQ_CST) : *target;
        if (!races) *target = old + addend;
        added |= addend;
        if (has_results) results[lane] = old;
    }
    warp->sm->changed |= added != 0;
}

void access_atomic(struct warp *warp, const struct op *op, const struct memory_access *access,
                   const uint32_t *const data[4], char *memory) {
    struct sm_state *sm = warp->sm;
    uint32_t *low = word_at(warp, op->out[0]), *high = word_at(warp, op->out[1]);
    const struct mode mode = op->mode;
    bool is_global = memory == sm->grid->memory.base;
    if (op->bytes == 4 && mode.variant == VARIANT_add && !type_is_float(mode.type)) {
        if (may_race(&mode, is_global, sm))
            add_words(warp, op, access, data[0], memory, true);
        else
            add_words(warp, op, access, data[0], memory, false);
        return;
    }
    EACH_BIT (lane, access->lanes) {
        void *at = memory + access_address(access, lane);
        if (UNLIKELY(op->bytes == 16)) {
            update128(warp, op, lane, data, at);
            continue;
        }
        uint64_t b = (uint64_t)data[1][lane] << 32 | data[0][lane];
        uint64_t c = (uint64_t)data[3][lane] << 32 | data[2][lane];
        uint64_t old = op->bytes == 4   ? update32(at, &mode, b, c, is_global, sm)
                       : op->bytes == 8 ? update64(at, &mode, b, c, is_global, sm)
                                        : update16(at, &mode, b, c, is_global, sm);
        // The warp may be gone by the commit, unless it waits for a result.
        if (op->out[0]) low[lane] = old;
        if (op->out[1]) high[lane] = old >> 32;
    }
}
