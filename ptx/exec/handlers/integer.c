// Integer arithmetic (PTX ISA 9.7.1 and 9.7.2). An operand that a row does not give is zero, so
// each multiply-add serves as its multiply too.
#include "ptx/exec/handlers/lanes.h"

// Holds every value of every integer type.
static int128 value_of(enum type type, uint64_t bits) {
    return type_is_signed(type) ? (int128)(int64_t)type_extend(type, bits)
                                : type_extend(type, bits);
}

static uint32_t saturate_s32(int128 value) { return saturate(value, 32, true); }

HANDLER_32(add32, a + b)
HANDLER_32(sub32, a - b)
HANDLER_32(neg32, -a)
HANDLER_32(abs32, (int32_t)a < 0 ? -a : a)
HANDLER_32(mad32, (a * b) + c)
HANDLER_64(sub64, a - b)
HANDLER_64(neg64, -a)
HANDLER_64(mad64, (a * b) + c)

// A signed product's upper word is the unsigned one's, less each factor whose partner is negative.
ALWAYS_INLINE uint32_t upper_product(struct mode mode, uint32_t a, uint32_t b) {
    uint32_t is_signed = mode.type == TYPE_s32 ? UINT32_MAX : 0;
    return ((uint64_t)a * b >> 32) - (((-(a >> 31) & b) + (-(b >> 31) & a)) & is_signed);
}

// The whole products of the even lanes, in pairs of words.
ALWAYS_INLINE uints multiply_even_lanes(uints a, uints b, bool is_signed) {
#if defined(__AVX512F__)
    return (uints)(is_signed ? _mm512_mul_epi32((__m512i)a, (__m512i)b)
                             : _mm512_mul_epu32((__m512i)a, (__m512i)b));
#elif defined(__AVX2__)
    return (uints)(is_signed ? _mm256_mul_epi32((__m256i)a, (__m256i)b)
                             : _mm256_mul_epu32((__m256i)a, (__m256i)b));
#else
    uints correction = ((uints)((ints)a >> 31) & b) + ((uints)((ints)b >> 31) & a);
    return (uints)_mm_mul_epu32((__m128i)a, (__m128i)b) -
           (is_signed ? (uints)_mm_slli_epi64((__m128i)correction, 32) : uints_all(0));
#endif
}

// Nearly every address comes from this.
ALWAYS_INLINE bool mad_wide(struct warp *warp, const struct op *op, uint32_t lanes,
                            bool is_signed) {
    enum { EVEN_LANES = 0x5555 };
    uints low[WORD_VECTORS], high[WORD_VECTORS];
    EACH_VECTOR(v) {
        uints a = in_vectors(warp, op, 0)[v], b = in_vectors(warp, op, 2)[v];
        uints even = multiply_even_lanes(a, b, is_signed),
              odd = multiply_even_lanes(UINTS_SWAPPED(a, 1), UINTS_SWAPPED(b, 1), is_signed);
        uints addend = in_vectors(warp, op, 4)[v];
        low[v] = uints_select(EVEN_LANES, even, UINTS_SWAPPED(odd, 1)) + addend;
        high[v] = uints_select(EVEN_LANES, UINTS_SWAPPED(even, 1), odd) +
                  in_vectors(warp, op, 5)[v] - (uints)(low[v] < addend);
    }
    out_vectors(warp, op, 0, low, lanes);
    out_vectors(warp, op, 1, high, lanes);
    return true;
}

HANDLER(mad_wide_u32) { return mad_wide(warp, op, lanes, false); }
HANDLER(mad_wide_s32) { return mad_wide(warp, op, lanes, true); }
HANDLER_32(mad_high32, upper_product(mode, a, b) + c)

// Addresses make this common enough to be worth adding word by word.
HANDLER(add64) {
    LANES(low);
    LANES(high);
    EACH_LANE (lane) {
        low[lane] = in_word(warp, op, 0)[lane] + in_word(warp, op, 2)[lane];
        high[lane] = in_word(warp, op, 1)[lane] + in_word(warp, op, 3)[lane] +
                     (low[lane] < in_word(warp, op, 0)[lane]);
    }
    out_word(warp, op, 0, low, lanes);
    out_word(warp, op, 1, high, lanes);
    return true;
}

// Flipping the top bit makes unsigned order out of signed order.
ALWAYS_INLINE bool less32(struct mode mode, uint32_t a, uint32_t b) {
    uint32_t flip = mode.type == TYPE_s32 ? 1U << 31 : 0;
    return (a ^ flip) < (b ^ flip);
}

HANDLER_32(min32, less32(mode, a, b) ? a : b)
HANDLER_32(max32, less32(mode, a, b) ? b : a)

// A double's quotient of 32-bit numbers truncates to the exact one. The manual leaves division by
// zero open; all ones is what GPUs give.
ALWAYS_INLINE uint32_t divide32(struct mode mode, uint32_t a, uint32_t b) {
    uint32_t is_signed = mode.type == TYPE_s32 ? UINT32_MAX : 0;
    uint32_t a_negative = is_signed & -(a >> 31), b_negative = is_signed & -(b >> 31);
    uint32_t divisor = (b ^ b_negative) - b_negative, negative = a_negative ^ b_negative;
    uint32_t quotient = (double)((a ^ a_negative) - a_negative) / (divisor | !divisor);
    return b ? (quotient ^ negative) - negative : UINT32_MAX;
}

HANDLER_32(div32, divide32(mode, a, b))
HANDLER_32(rem32, b ? a - divide32(mode, a, b) * b : UINT32_MAX)

HANDLER_BY_LANE(div_any) {
    int128 divisor = value_of(x->mode.type, x->b);
    return divisor ? (uint64_t)(value_of(x->mode.type, x->a) / divisor) : UINT64_MAX;
}

HANDLER_BY_LANE(rem_any) {
    int128 divisor = value_of(x->mode.type, x->b);
    return divisor ? (uint64_t)(value_of(x->mode.type, x->a) % divisor) : UINT64_MAX;
}

HANDLER_BY_LANE(add_saturated) {
    return saturate_s32(value_of(TYPE_s32, x->a) + value_of(TYPE_s32, x->b));
}
HANDLER_BY_LANE(sub_saturated) {
    return saturate_s32(value_of(TYPE_s32, x->a) - value_of(TYPE_s32, x->b));
}

HANDLER_BY_LANE(abs_any) { return value_of(x->mode.type, x->a) < 0 ? -x->a : x->a; }

static bool is_less(const struct lane *x) {
    return value_of(x->mode.type, x->a) < value_of(x->mode.type, x->b);
}

HANDLER_BY_LANE(min_any) { return is_less(x) ? x->a : x->b; }
HANDLER_BY_LANE(max_any) { return is_less(x) ? x->b : x->a; }
HANDLER_BY_LANE(sad) { return x->c + (is_less(x) ? x->b - x->a : x->a - x->b); }

// Runs `expression` on each element of a and b, which may be pairs.
#define HANDLER_PACKED(name, expression)                                                  \
    HANDLER_BY_LANE(name) {                                                               \
        enum type type = type_element(x->mode.type);                                      \
        uint64_t result = 0;                                                              \
        for (unsigned at = 0; at < 32; at += type_bits(type)) {                           \
            int64_t a = type_extend(type, x->a >> at), b = type_extend(type, x->b >> at), \
                    value = (expression);                                                 \
            if (x->mode.flags & FLAG_relu && value < 0) value = 0;                        \
            result |= (value & low_bits(type_bits(type))) << at;                          \
        }                                                                                 \
        return result;                                                                    \
    }

HANDLER_PACKED(add_packed, a + b)
HANDLER_PACKED(min_packed, a < b ? a : b)
HANDLER_PACKED(max_packed, a > b ? a : b)

// The part of a * b that the modifier names.
static uint64_t product_part(const struct lane *x) {
    enum type type = x->mode.type;
    unsigned __int128 product =
        (unsigned __int128)value_of(type, x->a) * (unsigned __int128)value_of(type, x->b);
    return x->mode.variant == VARIANT_hi ? product >> type_bits(type) : product;
}

static uint64_t add_to_product(const struct lane *x, uint64_t part) {
    return x->mode.flags & FLAG_sat
               ? saturate_s32(value_of(TYPE_s32, part) + value_of(TYPE_s32, x->c))
               : part + x->c;
}

HANDLER_BY_LANE(mad_any) { return add_to_product(x, product_part(x)); }

HANDLER_BY_LANE(mad24) {
    int64_t a = value_of(x->mode.type, x->a << 8) >> 8, b = value_of(x->mode.type, x->b << 8) >> 8;
    return add_to_product(x, x->mode.variant == VARIANT_hi ? a * b >> 16 : a * b);
}

static uint64_t add_with_carry(struct lane *x, uint64_t a, uint64_t b, uint64_t carry) {
    if (x->mode.flags & FLAG_sat)
        return saturate_s32(value_of(TYPE_s32, a) + value_of(TYPE_s32, b) + (carry & 1));
    unsigned bits = type_bits(x->mode.type);
    unsigned __int128 sum =
        (unsigned __int128)(a & low_bits(bits)) + (b & low_bits(bits)) + (carry & 1);
    x->second_result = sum >> bits;
    return sum;
}

HANDLER_BY_LANE(add_carry) { return add_with_carry(x, x->a, x->b, x->c); }
HANDLER_BY_LANE(mad_carry) { return add_with_carry(x, product_part(x), x->c, x->d); }

// The flag is the carry out of a + ~b + 1, so it is set when there is no borrow. The manual does
// not say so, but nvcc's 128-bit division reads it with addc.
HANDLER_BY_LANE(sub_first) { return add_with_carry(x, x->a, ~x->b, 1); }
HANDLER_BY_LANE(sub_carry) { return add_with_carry(x, x->a, ~x->b, x->c); }

static int64_t element(enum type type, uint64_t word, unsigned bits, unsigned index) {
    return value_of(type, word << (32 - bits * (index + 1))) >> (32 - bits);
}

HANDLER_BY_LANE(dp4a) {
    uint64_t sum = x->c;
    for (unsigned i = 0; i < 4; i++)
        sum += element(x->mode.type, x->a, 8, i) * element(x->mode.source_type, x->b, 8, i);
    return sum;
}

HANDLER_BY_LANE(dp2a) {
    uint64_t sum = x->c;
    unsigned first = x->mode.variant == VARIANT_hi ? 2 : 0;
    for (unsigned i = 0; i < 2; i++)
        sum +=
            element(x->mode.type, x->a, 16, i) * element(x->mode.source_type, x->b, 8, first + i);
    return sum;
}
