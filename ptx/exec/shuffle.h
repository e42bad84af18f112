// Which lane a shuffle reads (PTX ISA, "shfl.sync").
#pragma once
#include "ptx/exec/warp.h"

// False if that is out of range, and then the lane reads its own value.
ALWAYS_INLINE bool shuffle_source(const struct warp *warp, const struct op *op,
                                  enum variant variant, unsigned lane, uint32_t *source) {
    int32_t own = (int32_t)lane, b = (int32_t)word_at(warp, op->in[2])[lane] & 31,
            c = (int32_t)word_at(warp, op->in[4])[lane];
    int32_t segment = c >> 8 & 31, bound = (own & segment) | (c & 31 & ~segment);
    int32_t from = variant == VARIANT_up     ? own - b
                   : variant == VARIANT_down ? own + b
                   : variant == VARIANT_bfly ? own ^ b
                                             : (own & segment) | (b & ~segment);
    bool valid = variant == VARIANT_up ? from >= bound : from <= bound;
    *source = valid ? from : own;
    return valid;
}
