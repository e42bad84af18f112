// Moves, logic, shifts and bit fields (PTX ISA 9.7.1, 9.7.8 and 9.7.9).
#include "ptx/exec/handlers/lanes.h"

#define HANDLER_PREDICATE(name, expression)                            \
    HANDLER(name) {                                                    \
        MAYBE_UNUSED uint32_t a = read_predicate_operand(warp, op, 0), \
                              b = read_predicate_operand(warp, op, 1); \
        write_predicate(warp, op->out[0], (expression), lanes);        \
        return true;                                                   \
    }

HANDLER_PREDICATE(move_predicate, a)
HANDLER_PREDICATE(not_predicate, ~a)
HANDLER_PREDICATE(and_predicate, (a & b))
HANDLER_PREDICATE(or_predicate, a | b)
HANDLER_PREDICATE(xor_predicate, a ^ b)

HANDLER_32(move, a)
HANDLER_32(not32, ~a)
HANDLER_32(and32, (a & b))
HANDLER_32(or32, a | b)
HANDLER_32(xor32, a ^ b)
HANDLER_64(not64, ~a)
HANDLER_64(and64, (a & b))
HANDLER_64(or64, a | b)
HANDLER_64(xor64, a ^ b)

// A shift past the width acts as one by the width.
HANDLER_32(shl32, b < 32 ? a << (b & 31) : 0)
HANDLER_32(shr_u32, b < 32 ? a >> (b & 31) : 0)
HANDLER_32(shr_s32, (int32_t)a >> (b < 31 ? b : 31))
HANDLER_64(shl64, b < 64 ? a << (b & 63) : 0)

HANDLER(shr_any) {
    uint64_t spare = 64 - type_bits(op->mode.type);
    if (type_is_signed(op->mode.type)) {
        COMPUTE_64((int64_t)(a << spare) >> (b + spare < 63 ? b + spare : 63));
    } else {
        COMPUTE_64(b + spare < 64 ? a << spare >> ((b + spare) & 63) : 0);
    }
    return true;
}

// The field of the mode's type at the bit that `immediate` gives, extended to a word.
HANDLER(extend) {
    uint32_t spare = 32 - type_bits(op->mode.type), above = spare - op->immediate;
    uint32_t kept = type_is_signed(op->mode.type) ? UINT32_MAX : UINT32_MAX >> spare;
    LANES(result);
    EACH_LANE (lane) result[lane] = (int32_t)(in_word(warp, op, 0)[lane] << above) >> spare & kept;
    out_word(warp, op, 0, result, lanes);
    return true;
}

ALWAYS_INLINE uint32_t funnel(struct mode mode, uint32_t low, uint32_t high, uint32_t count) {
    uint64_t both = (uint64_t)high << 32 | low,
             by = mode.flags & FLAG_clamp ? (count < 32 ? count : 32) : count & 31;
    return both >> (mode.variant == VARIANT_l ? 32 - by : by);
}

HANDLER_32(shf, funnel(mode, a, b, c))

// Bit n of the table is the result where a, b and c spell n.
ALWAYS_INLINE uint32_t look_up_bits(uint32_t a, uint32_t b, uint32_t c, uint32_t table) {
    uint32_t result = 0;
    for (unsigned n = 0; n < 8; n++)
        result |= -(table >> n & 1) & (n & 4 ? a : ~a) & (n & 2 ? b : ~b) & (n & 1 ? c : ~c);
    return result;
}

HANDLER_32(lop3, look_up_bits(a, b, c, d))

HANDLER_BY_LANE(cnot) { return !type_extend(x->mode.type, x->a); }
HANDLER_BY_LANE(popc) { return count_bits(x->a); }
HANDLER_BY_LANE(clz) { return type_bits(x->mode.type) - (x->a ? highest_bit(x->a) + 1 : 0); }

HANDLER_BY_LANE(bfind) {
    uint64_t value = type_extend(x->mode.type, x->a);
    if (type_is_signed(x->mode.type) && (int64_t)value < 0) value = ~value;
    if (!value) return UINT32_MAX;
    return x->mode.flags & FLAG_shiftamt ? type_bits(x->mode.type) - 1 - highest_bit(value)
                                         : highest_bit(value);
}

HANDLER_BY_LANE(brev) {
    uint64_t reversed = 0;
    EACH_BIT (bit, x->a) reversed |= UINT64_C(1) << (type_bits(x->mode.type) - 1 - bit);
    return reversed;
}

HANDLER_BY_LANE(fns) {
    int64_t offset = (int32_t)x->c, step = offset < 0 ? -1 : 1;
    if (offset == 0) return x->b < 32 && x->a >> x->b & 1 ? x->b : UINT32_MAX;
    for (int64_t at = (int64_t)x->b; at >= 0 && at < 32; at += step)
        if (x->a >> at & 1 && (offset -= step) == 0) return at;
    return UINT32_MAX;
}

static uint64_t extend_from(bool is_signed, uint64_t value, unsigned bits) {
    return bits ? extend_bits(value, bits, is_signed) : 0;
}

HANDLER_BY_LANE(bfe) {
    bool is_signed = type_is_signed(x->mode.type);
    unsigned position = x->b & 0xff;
    uint64_t value = type_extend(x->mode.type, x->a);
    uint64_t shifted = is_signed       ? (uint64_t)((int64_t)value >> min_u64(position, 63))
                       : position < 64 ? value >> position
                                       : 0;
    return extend_from(is_signed, shifted, min_u64(x->c & 0xff, 64));
}

HANDLER_BY_LANE(bfi) {
    unsigned position = x->c & 0xff;
    if (position >= 64) return x->b;
    uint64_t field = low_bits(x->d & 0xff) << position;
    return (x->b & ~field) | (x->a << position & field);
}

static unsigned clamp_or_wrap(const struct lane *x, uint64_t count) {
    return x->mode.flags & FLAG_clamp ? min_u64(count, 32) : count & 31;
}

HANDLER_BY_LANE(bmsk) { return low_bits(clamp_or_wrap(x, x->b)) << clamp_or_wrap(x, x->a); }
HANDLER_BY_LANE(szext) {
    return extend_from(type_is_signed(x->mode.type), x->a, clamp_or_wrap(x, x->b));
}

HANDLER_BY_LANE(prmt) {
    // Each named mode is four of the general form's selectors.
    static const uint16_t SELECTORS[][4] = {
        {0x3210, 0x4321, 0x5432, 0x6543}, {0x5670, 0x6701, 0x7012, 0x0123}, // f4e, b4e
        {0x0000, 0x1111, 0x2222, 0x3333}, {0x3210, 0x3211, 0x3222, 0x3333}, // rc8, ecl
        {0x0000, 0x1110, 0x2210, 0x3210}, {0x1010, 0x3232, 0x1010, 0x3232}, // ecr, rc16
    };
    uint64_t bytes = x->b << 32 | x->a, result = 0;
    uint32_t selector = x->mode.variant ? SELECTORS[x->mode.variant - VARIANT_f4e][x->c & 3] : x->c;
    for (unsigned i = 0; i < 4; i++, selector >>= 4) {
        uint64_t byte = bytes >> 8 * (selector & 7) & 0xff;
        result |= (selector & 8 ? (byte >> 7) * 0xff : byte) << 8 * i;
    }
    return result;
}
