// The scalar and SIMD video instructions (PTX ISA 9.7.18).
#include "ptx/video.h"

#include "ptx/exec/handlers/lanes.h"

static int64_t source(const struct lane *x, struct video_elements from, unsigned element) {
    unsigned index = from.selection >> VIDEO_INDEX_BITS * element & low_bits(VIDEO_INDEX_BITS),
             bits = 8 * from.bytes;
    return extend_bits((x->b << 32 | x->a) >> bits * index, bits, from.is_signed);
}

static int128 operate(const struct lane *x, enum video_operation operation, int128 a, int128 b) {
    unsigned shift = x->mode.flags & FLAG_clamp ? min_u64(b, 32) : b & 31;
    switch (operation) {
    case VIDEO_ADD: return a + b;
    case VIDEO_SUB: return a - b;
    case VIDEO_MIN: return a < b ? a : b;
    case VIDEO_MAX: return a > b ? a : b;
    case VIDEO_AVERAGE: return (a + b + (a + b >= 0)) >> 1;
    case VIDEO_DISTANCE: return a < b ? b - a : a - b;
    case VIDEO_LEFT: return a * (INT64_C(1) << shift);
    case VIDEO_RIGHT: return a >> shift;
    case VIDEO_EQ: return a == b;
    case VIDEO_NE: return a != b;
    case VIDEO_LT: return a < b;
    case VIDEO_LE: return a <= b;
    case VIDEO_GT: return a > b;
    default: return a >= b;
    }
}

HANDLER_BY_LANE(video) {
    enum { SATURATED_BITS = 34 }; // a left shift's higher bits are lost before it is clamped
    union video_form form = {.immediate = x->immediate};
    int128 result = extend_bits(x->c, 32, form.d.is_signed);
    EACH_BIT (element, form.d.selection) {
        int128 value =
            operate(x, form.operation, source(x, form.a, element), source(x, form.b, element));
        if (x->mode.flags & FLAG_sat)
            value = saturate(extend_bits(value, SATURATED_BITS, true), 8 * form.d.bytes,
                             form.d.is_signed);
        unsigned bits = 8 * form.d.bytes, at = bits * element;
        result = form.second_step
                     ? operate(x, form.second_step, value, result)
                     : (result & ~(low_bits(bits) << at)) | (value & low_bits(bits)) << at;
    }
    return result;
}

HANDLER_BY_LANE(vmad) {
    union video_form form = {.immediate = x->immediate};
    int128 product = (int128)source(x, form.a, 0) * source(x, form.b, 0);
    int64_t addend = extend_bits(x->c, 32, form.d.is_signed);
    int128 result = ((form.negates_product ? -product : product) +
                     (form.negates_c ? -addend : addend) + form.adds_one) >>
                    form.scale_bits;
    return x->mode.flags & FLAG_sat ? saturate(result, 8 * form.d.bytes, form.d.is_signed) : result;
}
