// The special registers that are not constants of a launch (PTX ISA, chapter 10).
#include "ptx/exec/handlers/lanes.h"

static uint64_t read_clock(struct warp *warp, const struct op *op) {
    enum special special = op->immediate;
    struct sm_state *sm = warp->sm;
    sm->changed |= !op->steers_nothing;
    uint64_t cycles = sm->grid->is_timed ? sm->cycle : functional_read_clock(warp);
    if (special >= SPECIAL_GLOBALTIMER) {
        cycles = (uint64_t)((double)cycles * 1000 / sm->grid->launch.gpu->core_mhz);
        warp->waits |= warp->polled; // libcu++ backs off by the time that it has waited
    }
    return special == SPECIAL_CLOCK_HI || special == SPECIAL_GLOBALTIMER_HI ? cycles >> 32 : cycles;
}

// With no timing, what only the model counts stays 0.
static uint64_t read_counter(struct warp *warp, const struct op *op) {
    struct sm_state *sm = warp->sm;
    size_t index = op->immediate - SPECIAL_COUNTER;
    sm->changed |= !op->steers_nothing;
    if (index < COUNTER_INDEX(cycles)) return ((const uint64_t *)&sm->counts)[index];
    return sm->step->read_counter ? sm->step->read_counter(sm->step, index) : 0;
}

static uint32_t lane_special(enum special special, unsigned lane) {
    uint32_t own = 1U << lane, below = own - 1;
    switch (special) {
    case SPECIAL_LANEMASK_EQ: return own;
    case SPECIAL_LANEMASK_LE: return below | own;
    case SPECIAL_LANEMASK_LT: return below;
    case SPECIAL_LANEMASK_GE: return ~below;
    case SPECIAL_LANEMASK_GT: return ~(below | own);
    default: return lane;
    }
}

static uint64_t warp_special(struct warp *warp, const struct op *op) {
    const struct block *block = warp->block;
    switch (op->immediate) {
    case SPECIAL_CTAID_X: return block->index.x;
    case SPECIAL_CTAID_X + 1: return block->index.y;
    case SPECIAL_CTAID_X + 2: return block->index.z;
    case SPECIAL_WARPID: return block->slot * warp->sm->grid->source.warps_per_block + warp->number;
    case SPECIAL_SMID: return warp->sm->number;
    default: return op->immediate < SPECIAL_COUNTER ? read_clock(warp, op) : read_counter(warp, op);
    }
}

HANDLER(special) {
    enum special special = op->immediate;
    LANES(result);
    if (special < SPECIAL_CTAID_X) {
        out_word(warp, op, 0, warp->sm->grid->thread_indices[warp->number][special], lanes);
    } else if (special >= SPECIAL_LANEID && special < SPECIAL_CLOCK) {
        EACH_LANE (lane) result[lane] = lane_special(special, lane);
        out_word(warp, op, 0, result, lanes);
    } else {
        uint64_t value = warp_special(warp, op);
        for (unsigned word = 0; word <= (op->out[1] != 0); word++) {
            EACH_LANE (lane) result[lane] = value >> 32 * word;
            out_word(warp, op, word, result, lanes);
        }
    }
    return true;
}
