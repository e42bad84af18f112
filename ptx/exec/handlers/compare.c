// Comparison and selection (PTX ISA 9.7.6 and 9.7.7).
#include "ptx/exec/handlers/formats.h"

// How two values stand, as masks of lanes. In the other lanes they are unordered.
struct order {
    uint32_t less, equal, greater;
};

ALWAYS_INLINE uint32_t holds(const struct mode *mode, struct order order) {
    enum { LESS = 1, EQUAL = 2, GREATER = 4, UNORDERED = 8 };
    static const uint8_t ACCEPTS[] = {
        [VARIANT_eq] = EQUAL,
        [VARIANT_ne] = LESS | GREATER,
        [VARIANT_lt] = LESS,
        [VARIANT_le] = LESS | EQUAL,
        [VARIANT_gt] = GREATER,
        [VARIANT_ge] = GREATER | EQUAL,
        [VARIANT_lo] = LESS,
        [VARIANT_ls] = LESS | EQUAL,
        [VARIANT_hi] = GREATER,
        [VARIANT_hs] = GREATER | EQUAL,
        [VARIANT_equ] = UNORDERED | EQUAL,
        [VARIANT_neu] = UNORDERED | LESS | GREATER,
        [VARIANT_ltu] = UNORDERED | LESS,
        [VARIANT_leu] = UNORDERED | LESS | EQUAL,
        [VARIANT_gtu] = UNORDERED | GREATER,
        [VARIANT_geu] = UNORDERED | GREATER | EQUAL,
        [VARIANT_num] = LESS | EQUAL | GREATER,
        [VARIANT_nan] = UNORDERED,
    };
    uint32_t accepts = ACCEPTS[mode->variant],
             unordered = ~(order.less | order.equal | order.greater);
    return (order.less & -(accepts & 1)) | (order.equal & -(accepts >> 1 & 1)) |
           (order.greater & -(accepts >> 2 & 1)) | (unordered & -(accepts >> 3));
}

ALWAYS_INLINE uint32_t combine(const struct warp *warp, const struct op *op, uint32_t result) {
    if (LIKELY(!op->mode.logic)) return result;
    uint32_t other = read_predicate_operand(warp, op, 2);
    return op->mode.logic == VARIANT_and  ? result & other
           : op->mode.logic == VARIANT_or ? result | other
                                          : result ^ other;
}

ALWAYS_INLINE bool set_predicates(struct warp *warp, const struct op *op, uint32_t lanes,
                                  uint32_t first, uint32_t second) {
    second = combine(warp, op, second);
    write_predicate(warp, op->out[0], combine(warp, op, first), lanes);
    if (op->out[2]) write_predicate(warp, op->out[2], second, lanes);
    return true;
}

// `value` turns an operand's number into one lane's value, in a type that C compares rightly.
#define ORDER_OF(value)                                                                  \
    ((struct order){LANES_WHERE(value(0) < value(1)), LANES_WHERE(value(0) == value(1)), \
                    LANES_WHERE(value(0) > value(1))})

#define RETURN_SETP(value)                               \
    uint32_t result = holds(&op->mode, ORDER_OF(value)); \
    return set_predicates(warp, op, lanes, result, ~result)

// Integers are moved to the top of a signed word, with the top bit flipped if they are unsigned.
HANDLER(setp32) {
    uint32_t spare = 32 - type_bits(op->mode.type),
             flip = type_is_signed(op->mode.type) ? 0 : 1U << 31;
    ints a[WORD_VECTORS], b[WORD_VECTORS];
    EACH_VECTOR(v) {
        a[v] = (ints)(in_vectors(warp, op, 0)[v] << spare ^ flip);
        b[v] = (ints)(in_vectors(warp, op, 2)[v] << spare ^ flip);
    }
    uint32_t less = LANES_OF_VECTORS(where_less(a[v], b[v])),
             greater = LANES_OF_VECTORS(where_less(b[v], a[v]));
    uint32_t result = holds(&op->mode, (struct order){less, ~(less | greater), greater});
    return set_predicates(warp, op, lanes, result, ~result);
}

static struct order integer_order(const struct warp *warp, const struct op *op, enum type type) {
    uint64_t spare = 64 - type_bits(type), flip = type_is_signed(type) ? 0 : UINT64_C(1) << 63;
    _Alignas(64) uint64_t values[2][WARP_LANES];
    for (unsigned operand = 0; operand < 2; operand++)
        join_words(values[operand], warp, op, operand);
#define AS_S64(operand) ((int64_t)(values[operand][lane] << spare ^ flip))
    return ORDER_OF(AS_S64);
}

HANDLER(setp64) {
    uint32_t result = holds(&op->mode, integer_order(warp, op, op->mode.type));
    return set_predicates(warp, op, lanes, result, ~result);
}

HANDLER(setp_f32) {
#define AS_F32(operand) f32_from_bits(in_word(warp, op, 2 * (operand))[lane])
    RETURN_SETP(AS_F32);
}

HANDLER(setp_f64) {
#define AS_F64(operand) f64_from_bits(in_wide(warp, op, operand, lane))
    RETURN_SETP(AS_F64);
}

// Compares operands of any type, or with `at` 16 the upper halves of pairs.
static uint32_t compare(const struct warp *warp, const struct op *op, unsigned at) {
    enum type type = type_element(op->mode.source_type);
    if (!type_is_float(type)) return holds(&op->mode, integer_order(warp, op, type));
    double values[2][WARP_LANES];
    for (unsigned operand = 0; operand < 2; operand++)
        EACH_LANE (lane)
            values[operand][lane] = float_operand(type, in_wide(warp, op, operand, lane) >> at,
                                                  op->mode.flags & FLAG_ftz && type != TYPE_f64);
#define AS_DECODED(operand) values[operand][lane]
    return holds(&op->mode, ORDER_OF(AS_DECODED));
}

HANDLER(setp_any) {
    uint32_t result = compare(warp, op, 0);
    return set_predicates(warp, op, lanes, result,
                          type_is_pair(op->mode.type) ? compare(warp, op, 16) : ~result);
}

HANDLER(set) {
    bool paired = type_is_pair(op->mode.source_type);
    enum type type = type_element(op->mode.type);
    uint32_t truth =
        type_is_float(type) ? float_encode(type, 1, ROUND_NEAREST) : low_bits(paired ? 16 : 32);
    uint32_t low = combine(warp, op, compare(warp, op, 0)),
             high = paired ? combine(warp, op, compare(warp, op, 16)) : 0;
    LANES(result);
    EACH_LANE (lane) result[lane] = (low >> lane & 1) * truth | (high >> lane & 1) * truth << 16;
    out_word(warp, op, 0, result, lanes);
    return true;
}

ALWAYS_INLINE void select_word(uint32_t *result, const struct warp *warp, const struct op *op,
                               unsigned word) {
    EACH_LANE (lane) result[lane] = in_word(warp, op, 2 + word)[lane];
    lanes_store(result, in_word(warp, op, word), read_predicate_operand(warp, op, 2));
}

HANDLER(selp32) {
    LANES(result);
    select_word(result, warp, op, 0);
    out_word(warp, op, 0, result, lanes);
    return true;
}

HANDLER(selp64) {
    LANES(low);
    LANES(high);
    select_word(low, warp, op, 0);
    select_word(high, warp, op, 1);
    out_word(warp, op, 0, low, lanes);
    out_word(warp, op, 1, high, lanes);
    return true;
}

HANDLER_BY_LANE(slct) {
    bool first = x->mode.source_type == TYPE_s32
                     ? (int32_t)x->c >= 0
                     : float_operand(TYPE_f32, x->c, x->mode.flags & FLAG_ftz) >= 0;
    return first ? x->a : x->b;
}
