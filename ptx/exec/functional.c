// Runs a grid with no timing. A thread finishes one block before it takes the next, which keeps
// its work in the host's cache, and makes more blocks resident only while those that it has spin.
// Threads work in rounds, between which the device may turn to other launches.
#include <stdatomic.h>

#include "ptx/exec/run.h"

enum {
    ROUND_WARP_INSTS = 1 << 21,
    SPIN_WARP_INSTS = 256,         // what a lap of waiting counts as
    WAITING_PASSES_PER_ROUND = 16, // a wait may be for another launch, and may give up
    LEAST_BLOCKS_TO_SHARE = 4,
    FIRST_SKIP_CYCLES = 32,
    LONGEST_SKIP_CYCLES = 1024,
};

struct run {
    struct ptx_grid *grid;
    uint64_t block_limit, round_insts;
    _Alignas(HOST_LINE_BYTES) atomic_uint_fast64_t next_block; // may run past the limit
    _Alignas(HOST_LINE_BYTES) atomic_bool round_over;
};

// What happened in one pass over a thread's resident blocks.
struct pass {
    uint64_t insts;
    bool worked, faulted;
};

static uint64_t clock_of(const struct sm_state *sm) {
    return sm->cycle + sm->counts.ptx_warp_insts;
}

// A loop that polls memory may be timing out, and must leave others their time.
static bool may_time_out(const struct warp *warp) { return warp->polled || warp->polled_laps; }

static void lengthen_kernel(struct warp *warp, uint64_t cycles) {
    warp->skipped_cycles += cycles;
    warp->sm->most_skipped_cycles = max_u64(warp->sm->most_skipped_cycles, warp->skipped_cycles);
}

// The clock counts instructions, and skips ahead at each look, so that a delay loop is soon over.
uint64_t functional_read_clock(struct warp *warp) {
    uint64_t cycles = may_time_out(warp) ? 1
                                         : min_u64(FIRST_SKIP_CYCLES + warp->skipped_cycles / 2,
                                                   LONGEST_SKIP_CYCLES);
    lengthen_kernel(warp, cycles);
    warp->sm->cycle += cycles;
    return clock_of(warp->sm);
}

void functional_sleep(struct warp *warp, uint64_t cycles) {
    lengthen_kernel(warp, cycles);
    if (!may_time_out(warp)) warp->sm->cycle += cycles;
}

static void run_warp(struct warp *warp, struct pass *pass) {
    struct sm_state *sm = warp->sm;
    uint64_t before = sm->counts.ptx_warp_insts;
    warp->pauses = warp->spins = false;
    do warp_run(warp, 0);
    while (warp->state == STEP_CONTINUES && !warp->pauses);
    pass->insts += sm->counts.ptx_warp_insts - before + (warp->spins ? SPIN_WARP_INSTS : 0);
    sm->waits += warp->spins;
    pass->worked |= !warp->spins;
    pass->faulted |= warp->state == STEP_FAULTS;
}

// Returns whether any of its warps spun.
static bool run_block(const struct ptx_grid *grid, struct block *block, struct pass *pass) {
    bool spun = false;
    for (uint32_t i = 0; i < grid->source.warps_per_block && !pass->faulted; i++) {
        struct warp *warp = &block->warps[i];
        if (warp->state != STEP_CONTINUES) continue;
        run_warp(warp, pass);
        spun |= warp->spins;
    }
    return spun;
}

// A thread uses the slots of every `stride`th SM.
static struct block *admit_block(struct run *run, unsigned first_sm, unsigned stride) {
    struct ptx_grid *grid = run->grid;
    for (unsigned sm = first_sm; sm < grid->launch.gpu->sm_count; sm += stride) {
        uint64_t free_slots = low_bits(grid->launch.blocks_per_sm) & ~grid->sms[sm].resident;
        if (!free_slots) continue;
        if (atomic_load(&run->next_block) >= run->block_limit) return NULL;
        uint64_t number = atomic_fetch_add(&run->next_block, 1);
        return number < run->block_limit
                   ? grid_start_block(grid, sm, lowest_bit(free_slots), number)
                   : NULL;
    }
    return NULL;
}

static void run_share(void *context, unsigned share, unsigned share_count) {
    struct run *run = context;
    struct ptx_grid *grid = run->grid;
    struct warp_step scratch = {0};
    unsigned sm_end = grid->launch.gpu->sm_count;
    for (unsigned sm = share; sm < sm_end; sm += share_count) grid->sms[sm].step = &scratch;
    bool any_admitted = false;
    unsigned waiting_passes = 0;
    for (uint64_t insts = 0; insts < run->round_insts;) {
        struct pass pass = {0};
        unsigned spinners = 0, last_used = share;
        for (unsigned sm = share; sm < sm_end; sm += share_count)
            EACH_BIT (slot, grid->sms[sm].resident) {
                spinners += run_block(grid, grid_block(grid, sm, slot), &pass);
                last_used = sm;
            }
        sm_end = min_u64(last_used + 1, sm_end);
        if (pass.faulted) break;
        // Doubling what is resident keeps the cost of a grid-wide wait linear.
        bool admitted = false;
        for (unsigned i = 0; i < max_u64(spinners, !pass.worked); i++) {
            const struct block *block = admit_block(run, share, share_count);
            if (!block) break;
            sm_end = max_u64(sm_end, block->warps[0].sm->number + 1);
            any_admitted = admitted = true;
        }
        if (!pass.insts && !admitted) return;
        waiting_passes = pass.worked || admitted ? 0 : waiting_passes + 1;
        if (waiting_passes == WAITING_PASSES_PER_ROUND) return;
        insts += pass.insts;
        if (pass.worked && atomic_load_explicit(&run->round_over, memory_order_relaxed)) return;
    }
    // A wait that looks like work may be for a block that has not started.
    if (!any_admitted) admit_block(run, share, share_count);
    atomic_store(&run->round_over, true);
}

struct totals {
    uint64_t started, resident, warp_insts, waits;
    uint64_t clock, skipped_cycles; // the greatest
};

static struct totals add_up(const struct ptx_grid *grid) {
    struct totals totals = {0};
    for (const struct sm_state *sm = grid->sms; sm < grid->sms + grid->launch.gpu->sm_count; sm++) {
        totals.started += sm->counts.blocks;
        totals.clock = max_u64(totals.clock, clock_of(sm));
        totals.skipped_cycles = max_u64(totals.skipped_cycles, sm->most_skipped_cycles);
        totals.waits += sm->waits;
        totals.resident += count_bits(sm->resident);
        totals.warp_insts += sm->counts.ptx_warp_insts;
    }
    return totals;
}

// Every scheduler that the grid has a warp for is taken to issue in every cycle.
static uint64_t nominal_cycles(const struct ptx_grid *grid, const struct totals *totals) {
    const struct gpu_config *gpu = grid->launch.gpu;
    uint64_t width =
        min_u64(min_u64(grid->source.block_count, UINT32_MAX) * grid->source.warps_per_block,
                (uint64_t)gpu->sm_count * gpu->schedulers_per_sm);
    return totals->skipped_cycles +
           divide_up(totals->warp_insts + totals->waits * SPIN_WARP_INSTS, max_u64(width, 1));
}

bool ptx_grid_run_round(struct ptx_grid *grid, struct thread_pool *pool, uint64_t block_count,
                        uint64_t thread_inst_limit, struct ptx_round *round, struct error *error) {
    struct totals before = add_up(grid);
    uint64_t insts_left = thread_inst_limit - grid_thread_insts(&grid->source);
    struct run run = {grid, block_count, min_u64(ROUND_WARP_INSTS, insts_left / WARP_LANES + 1),
                      before.started, false};
    // Where a run stops at a limit must not depend on the threads.
    grid->concurrent = thread_pool_size(pool) > 1 && block_count >= LEAST_BLOCKS_TO_SHARE &&
                       thread_inst_limit == UINT64_MAX;
    if (grid->concurrent)
        thread_pool_run(pool, run_share, &run);
    else
        run_share(&run, 0, 1);
    struct totals after = add_up(grid);
    *round = (struct ptx_round){.finished_blocks = after.started - after.resident,
                                .nominal_cycles = nominal_cycles(grid, &after),
                                .clock = after.clock,
                                .idle = after.warp_insts == before.warp_insts &&
                                        after.started == before.started};
    return grid_check_faults(grid, error) && stack_check_total(grid, error);
}
