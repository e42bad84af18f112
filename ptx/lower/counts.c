// What the emulator counts for each op, in a form that costs it nothing until a run of ops ends.
#include <string.h>

#include "ptx/lower/passes.h"

// Matrix products have theirs from their builder.
static void find_flops(const struct lowering *l, struct op *op) {
#define ROW(name, kind, flops) \
    { HANDLER(l, name), FLOPS_##kind, flops }
    const struct {
        handler_function *handler;
        uint8_t kind, flops;
    } arithmetic[] = {
        ROW(add_f32, fp32, 1),  ROW(sub_f32, fp32, 1),  ROW(mul_f32, fp32, 1),
        ROW(fma_f32, fp32, 2),  ROW(div_f32, fp32, 1),  ROW(div_approx_f32, fp32, 1),
        ROW(add_f64, fp64, 1),  ROW(sub_f64, fp64, 1),  ROW(mul_f64, fp64, 1),
        ROW(fma_f64, fp64, 2),  ROW(div_f64, fp64, 1),  ROW(add_half, fp16, 1),
        ROW(sub_half, fp16, 1), ROW(mul_half, fp16, 1), ROW(fma_half, fp16, 2),
    };
#undef ROW
    for (size_t i = 0; i < COUNT_OF(arithmetic); i++) {
        if (op->handler != arithmetic[i].handler) continue;
        op->flop_kind = arithmetic[i].kind;
        op->flops = arithmetic[i].flops
                    << (op->flop_kind == FLOPS_fp16 && type_is_pair(op->mode.type));
    }
}

void total_counts(const struct lowering *l, struct op *first, const struct op *end) {
    uint32_t insts = 0, flops[FLOP_KIND_COUNT] = {0};
    for (struct op *op = first; op < end; op++) {
        if (type_is_float(op->mode.type)) find_flops(l, op);
        op->ptx_before = insts;
        memcpy(op->flops_before, flops, sizeof flops);
        insts += op->ptx_count;
        flops[op->flop_kind] += op->flops;
    }
}
