// What loads, stores and atomics do to memory, for any shape of addresses. They have been checked.
#include "ptx/exec/warp.h"
#include "ptx/soft_float.h"

static inline void deliver(uint32_t *const results[4], enum type type, unsigned lane,
                           const char *from, unsigned bytes) {
    uint32_t words[4] = {0};
    memcpy(words, from, bytes);
    if (bytes < 4) words[0] = type_extend(type, words[0]);
    for (unsigned i = 0; i < divide_up(bytes, 4); i++) results[i][lane] = words[i];
}

#define RESULTS_OF(warp, op)                                                                   \
    {                                                                                          \
        word_at(warp, (op)->out[0]), word_at(warp, (op)->out[1]), word_at(warp, (op)->out[2]), \
            word_at(warp, (op)->out[3])                                                        \
    }

// Gives each size a loop of its own, in which the size is a constant.
#define FOR_EACH_SIZE(bytes, loop) \
    switch (bytes) {               \
    case 1: loop(1); break;        \
    case 2: loop(2); break;        \
    case 4: loop(4); break;        \
    case 8: loop(8); break;        \
    default: loop(16); break;      \
    }

void access_deliver(struct warp *warp, const struct op *op, unsigned lane, const void *bytes) {
    deliver((uint32_t *const[4])RESULTS_OF(warp, op), op->mode.type, lane, bytes, op->bytes);
}

void access_load(struct warp *warp, const struct op *op, const struct memory_access *access,
                 const char *memory) {
    uint32_t *const results[4] = RESULTS_OF(warp, op);
    enum type type = op->mode.type;
#define LOAD(bytes)                \
    EACH_BIT (lane, access->lanes) \
    deliver(results, type, lane, memory + access_address(access, lane), bytes)
    FOR_EACH_SIZE(access->bytes, LOAD)
}

static inline void store_lane(const uint32_t *const data[4], unsigned lane, char *to,
                              unsigned bytes) {
    uint32_t words[4];
    for (unsigned i = 0; i < divide_up(bytes, 4); i++) words[i] = data[i][lane];
    memcpy(to, words, bytes);
}

void access_store(const struct memory_access *access, const uint32_t *const data[4], char *memory) {
    if (access->shape == SHAPE_CONSECUTIVE && access->bytes == 4) {
        memcpy(memory + access->lowest, data[0], WORD_BYTES);
        return;
    }
#define STORE(bytes)               \
    EACH_BIT (lane, access->lanes) \
    store_lane(data, lane, memory + access_address(access, lane), bytes)
    FOR_EACH_SIZE(access->bytes, STORE)
}

bool access_would_change(const struct memory_access *access, const uint32_t *const data[4],
                         const char *memory) {
    EACH_BIT (lane, access->lanes) {
        char value[16];
        store_lane(data, lane, value, access->bytes);
        if (memcmp(value, memory + access_address(access, lane), access->bytes) != 0) return true;
    }
    return false;
}

static uint64_t add_floats(enum type type, uint64_t a, uint64_t b, bool flushes) {
    if (type_is_pair(type)) {
        enum type half = type_element(type);
        return add_floats(half, a >> 16, b >> 16, false) << 16 |
               add_floats(half, a & 0xffff, b & 0xffff, false);
    }
    if (flushes)
        return float_flush(type,
                           add_floats(type, float_flush(type, a), float_flush(type, b), false));
    // A double holds over twice the digits of the narrower types, so rounding twice is harmless.
    return float_encode(type, float_decode(type, a) + float_decode(type, b), ROUND_NEAREST);
}

static inline uint64_t combine(const struct mode *mode, uint64_t old, uint64_t b, uint64_t c,
                               bool is_global) {
    enum type type = mode->type;
    if (mode->variant == VARIANT_add)
        return type_is_float(type) ? add_floats(type, old, b, is_global && type == TYPE_f32)
                                   : old + b;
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

// Other threads of the host may be at the same address only in functional mode.
#define DEFINE_UPDATE(name, word)                                                          \
    static inline uint64_t name(void *at, const struct mode *mode, uint64_t b, uint64_t c, \
                                bool is_global, struct sm_state *sm) {                     \
        word *target = at;                                                                 \
        word old = __atomic_load_n(target, __ATOMIC_ACQUIRE), fresh;                       \
        for (;;) {                                                                         \
            fresh = combine(mode, old, b, c, is_global);                                   \
            if (!(is_global && sm->grid->concurrent)) {                                    \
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

void access_atomic(struct warp *warp, const struct op *op, const struct memory_access *access,
                   const uint32_t *const data[4], char *memory) {
    struct sm_state *sm = warp->sm;
    uint32_t *low = word_at(warp, op->out[0]), *high = word_at(warp, op->out[1]);
    const struct mode mode = op->mode;
    bool is_global = memory == sm->grid->memory.base;
    EACH_BIT (lane, access->lanes) {
        void *at = memory + access_address(access, lane);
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
