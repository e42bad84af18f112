// Offers a grid to the timing model, as a warp source.
#include "base/preload.h"
#include "ptx/exec/run.h"

static void start_block(struct warp_source *source, unsigned sm, unsigned slot, uint64_t number,
                        void **warps) {
    struct block *block = grid_start_block((struct ptx_grid *)source, sm, slot, number);
    for (uint32_t i = 0; i < source->warps_per_block; i++) warps[i] = &block->warps[i];
}

// The model never asks for an op that has no machine op, so those run ahead. If one must wait for
// the commit, the answer is a guess, which the next step corrects.
static const struct machine_op *next_op(void *handle) {
    struct warp *warp = handle;
    while (!(warp->op->touches & (TOUCHES_MACHINE | warp->awaited)))
        warp_run(warp, TOUCHES_MACHINE);
    return warp->op->machine_ops;
}

static void preload(void *handle) {
    const struct warp *warp = handle;
    EACH_BIT (word, warp->op->step_touches) {
        preload_line(warp->bases[PLACE_OWN] + word * WORD_BYTES);
        preload_line(warp->bases[PLACE_OWN] + word * WORD_BYTES + HOST_LINE_BYTES);
    }
    uint32_t last_predicate = warp->sm->grid->launch.kernel->register_bytes - 1;
    preload_line(warp->bases[PLACE_OWN] + last_predicate);
    preload_line(&warp->frame);
    preload_line(warp->few_groups);
}

// The address is known a step early, which hides the host's wait for the data. It is not
// checked yet, so it is a number and no pointer.
static void preload_data(const struct warp *warp, const struct op *op) {
    const uint32_t *low = word_at(warp, op->in[0]);
    uint32_t first = lowest_bit(warp->active), last = highest_bit(warp->active);
    uintptr_t base = ((uint64_t)word_at(warp, op->in[1])[first] << 32) + op->immediate;
    if (low[last] - low[first] < WORD_BYTES) {
        preload_line((void *)(base + low[first]));
        preload_line((void *)(base + low[first] + HOST_LINE_BYTES));
        preload_line((void *)(base + low[last]));
    } else {
        EACH_BIT (lane, warp->active) preload_line((void *)(base + low[lane]));
    }
}

static void step(void *handle, uint64_t cycle, struct warp_step *result) {
    struct warp *warp = handle;
    struct sm_state *sm = warp->sm;
    sm->cycle = cycle;
    sm->step = result;
    sm->tells_lanes = result->note_lanes;
    sm->released_warps = 0;
    result->memory.lanes = 0;
    result->parting = LANES_STAY;
    result->active_lanes = warp->active;
    bool must_wait = warp->op->touches & warp->awaited;
    warp->state = must_wait ? STEP_AWAITS_COMMIT : STEP_CONTINUES;
    result->op_count = must_wait || !warp->op->machine_op_count ? 0 : warp_run(warp, TOUCHES_WORLD);
    result->end = warp->state;
    result->released_warps = sm->released_warps;
    if (warp->state != STEP_CONTINUES && warp->state != STEP_AWAITS_COMMIT) return;
    result->next = next_op(warp);
    if (warp->op->loads_globally) preload_data(warp, warp->op);
}

static struct op_origin origin_of(const struct warp_source *source, uint32_t index) {
    return ptx_kernel_origin(((const struct ptx_grid *)source)->launch.kernel, index);
}

void source_init(struct ptx_grid *grid) {
    const struct ptx_launch *launch = &grid->launch;
    grid->source = (struct warp_source){
        .block_count = dim3_volume(launch->grid),
        .warps_per_block = divide_up(grid->threads_per_block, WARP_LANES),
        .register_count = launch->kernel->machine_registers,
        .code_offset = launch->code_offset,
        .code_ops = launch->kernel->needs.machine_ops,
        .op_limit = launch->kernel->needs.machine_ops,
        .first_other_register = launch->kernel->first_other_register,
        .origin_of = origin_of,
        .start_block = start_block,
        .next_op = next_op,
        .preload = preload,
        .step = step,
        .copies_landed = warp_copies_landed,
        .commit = pending_commit,
        .thread_insts = grid_thread_insts,
        .check_progress = deadlock_check_progress,
        .describe_waits = deadlock_describe_waits,
    };
}

struct warp_source *ptx_grid_source(struct ptx_grid *grid, bool timed) {
    grid->is_timed = timed;
    return &grid->source;
}
