// Shuffles, votes and the rest that pass values between a warp's lanes (PTX ISA 9.7.9 and 9.7.13).
// Each is split into what the lanes bring and what they take away, since the lanes of one exchange
// may reach it at different instructions: see warp_exchange.
#include <math.h>

#include "ptx/exec/handlers/lanes.h"
#include "ptx/exec/shuffle.h"

// The value is the first operand. That of a vote is a predicate, and so not aligned as a word is.
ALWAYS_INLINE struct exchange brought(const struct warp *warp, const struct op *op, uint32_t lanes,
                                      const uint32_t *members) {
    return (struct exchange){word_at(warp, op->in[0]), in_word(warp, op, 1), members,
                             read_predicate_operand(warp, op, 0), lanes};
}

#define HANDLER_SYNC(name, members_operand, finish)                             \
    HANDLER(name) {                                                             \
        struct exchange exchange =                                              \
            brought(warp, op, lanes, in_word(warp, op, 2 * (members_operand))); \
        return warp_exchange(warp, op, &exchange, finish);                      \
    }

// The forms without .sync involve whichever lanes are running.
#define HANDLER_UNSYNCED(name, finish)                                \
    HANDLER(name) {                                                   \
        LANES(members);                                               \
        EACH_LANE (lane) members[lane] = lanes;                       \
        struct exchange exchange = brought(warp, op, lanes, members); \
        finish(warp, op, lanes, &exchange);                           \
        return true;                                                  \
    }

static void finish_nothing(MAYBE_UNUSED struct warp *warp, MAYBE_UNUSED const struct op *op,
                           MAYBE_UNUSED uint32_t lanes,
                           MAYBE_UNUSED const struct exchange *exchange) {}

static void finish_shuffle(struct warp *warp, const struct op *op, uint32_t lanes,
                           const struct exchange *exchange) {
    enum variant variant = op->mode.variant;
    LANES(source);
    LANES(in_range);
    LANES(result);
    EACH_LANE (lane) {
        bool valid = shuffle_source(warp, op, variant, lane, &source[lane]);
        in_range[lane] = -(uint32_t)valid;
    }
    lanes_look_up(result, exchange->low, source);
    // The manual leaves an absent lane's value open. Programs, NVIDIA's reduction sample among
    // them, count on zero.
    if (UNLIKELY(exchange->lanes != ALL_LANES))
        EACH_LANE (lane) result[lane] &= -(exchange->lanes >> source[lane] & 1);
    out_word(warp, op, 0, result, lanes);
    write_predicate(warp, op->out[2], lanes_mask(in_range), lanes);
}

static void finish_vote(struct warp *warp, const struct op *op, uint32_t lanes,
                        const struct exchange *exchange) {
    LANES(voters);
    LANES(ayes);
    EACH_LANE (lane) {
        voters[lane] = exchange->members[lane] & exchange->lanes;
        ayes[lane] = voters[lane] & exchange->predicate;
    }
    uint32_t all = LANES_WHERE(ayes[lane] == voters[lane]), none = LANES_WHERE(ayes[lane] == 0);
    enum variant variant = op->mode.variant;
    if (variant == VARIANT_ballot)
        out_word(warp, op, 0, ayes, lanes);
    else
        write_predicate(warp, op->out[0],
                        variant == VARIANT_all   ? all
                        : variant == VARIANT_any ? ~none
                                                 : all | none,
                        lanes);
}

static void finish_match(struct warp *warp, const struct op *op, uint32_t lanes,
                         const struct exchange *exchange) {
    LANES(result) = {0};
    uint32_t unanimous = 0;
    EACH_BIT (own, lanes) {
        uint32_t members = exchange->members[own] & exchange->lanes;
        uint32_t same = members & LANES_WHERE((exchange->low[lane] == exchange->low[own]) &
                                              (exchange->high[lane] == exchange->high[own]));
        unanimous |= (uint32_t)(same == members) << own;
        result[own] = op->mode.variant == VARIANT_any || same == members ? same : 0;
    }
    out_word(warp, op, 0, result, lanes);
    write_predicate(warp, op->out[2], unanimous, lanes);
}

static void finish_election(struct warp *warp, const struct op *op, uint32_t lanes,
                            const struct exchange *exchange) {
    LANES(leader) = {0};
    EACH_BIT (lane, lanes)
        leader[lane] = lowest_bit((exchange->members[lane] & exchange->lanes) | 1U << lane);
    out_word(warp, op, 0, leader, lanes);
    write_predicate(warp, op->out[2], LANES_WHERE(leader[lane] == lane), lanes);
}

// +0 counts as greater than -0.
static uint32_t reduce_floats(struct mode mode, uint32_t a, uint32_t b) {
    uint32_t kept = mode.flags & FLAG_abs ? F32_MAGNITUDE : UINT32_MAX;
    float x = f32_from_bits(a & kept), y = f32_from_bits(b & kept);
    if (mode.flags & FLAG_NaN ? isunordered(x, y) : isnan(x) && isnan(y)) return F32_NAN;
    bool less = x < y || (x == y && signbit(x));
    return (isnan(y) || (!isnan(x) && less == (mode.variant == VARIANT_min)) ? a : b) & kept;
}

static uint32_t reduce_pair(struct mode mode, uint32_t a, uint32_t b) {
    if (mode.type == TYPE_f32) return reduce_floats(mode, a, b);
    bool less = mode.type == TYPE_s32 ? (int32_t)a < (int32_t)b : a < b;
    switch (mode.variant) {
    case VARIANT_add: return a + b;
    case VARIANT_min: return less ? a : b;
    case VARIANT_max: return less ? b : a;
    case VARIANT_and: return a & b;
    case VARIANT_or: return a | b;
    default: return a ^ b;
    }
}

static void finish_reduction(struct warp *warp, const struct op *op, uint32_t lanes,
                             const struct exchange *exchange) {
    LANES(result) = {0};
    for (uint32_t left = lanes; left;) {
        unsigned first = lowest_bit(left);
        uint32_t members = exchange->members[first] & exchange->lanes, total = exchange->low[first];
        if (op->mode.type == TYPE_f32) total = reduce_floats(op->mode, total, total);
        EACH_BIT (lane, members & ~(1U << first))
            total = reduce_pair(op->mode, total, exchange->low[lane]);
        members |= 1U << first;
        EACH_BIT (lane, members) result[lane] = total;
        left &= ~members;
    }
    out_word(warp, op, 0, result, lanes);
}

HANDLER_SYNC(warp_sync, 0, finish_nothing)
HANDLER_SYNC(shfl_sync, 3, finish_shuffle)
HANDLER_SYNC(vote_sync, 1, finish_vote)
HANDLER_SYNC(match, 1, finish_match)
HANDLER_SYNC(redux, 1, finish_reduction)
HANDLER_SYNC(elect, 0, finish_election)
HANDLER_UNSYNCED(shfl, finish_shuffle)
HANDLER_UNSYNCED(vote, finish_vote)
HANDLER_32(activemask, lanes)
