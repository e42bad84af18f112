// Finds deadlocks, and says who waits for what. When nothing has changed anywhere for a whole
// epoch, and each warp has either made idle laps or sat at a barrier, none will ever do anything
// else.
#include <inttypes.h>

#include "ptx/exec/warp.h"

enum { MAX_WARPS_LISTED = 64 };

static void describe_group(const struct warp *warp, const struct lane_group *group,
                           struct error *error) {
    const struct block *block = warp->block;
    error_append(error, "\n  block (%u,%u,%u) warp %u lanes 0x%08x: ", block->index.x,
                 block->index.y, block->index.z, warp->number, group->lanes);
    if (group->state == GROUP_AT_BARRIER) {
        const struct barrier *barrier = &block->barriers[group->barrier];
        if (barrier->waiting_warps >> warp->number & 1)
            error_append(error, "waits at barrier %u, which has %u of its %u warps", group->barrier,
                         barrier->arrived_warps,
                         barrier->threads ? barrier->threads / WARP_LANES : block->live_warps);
        else
            error_append(error, "waits at barrier %u for the rest of its warp", group->barrier);
    } else if (group->state == GROUP_AT_EXCHANGE) {
        error_append(error, "waits for lanes 0x%08x",
                     warp->overflow->members[lowest_bit(group->lanes)] & warp->live &
                         ~group->lanes);
    } else {
        error_append(error, "spins, waiting for a change in memory that no running thread makes");
    }
    describe_op(group->op, error);
}

static void describe_warp(const struct warp *warp, struct error *error) {
    if (warp->state != STEP_BLOCKS)
        describe_group(warp, &(struct lane_group){warp->op, .lanes = warp->active}, error);
    for (uint32_t i = 0; i < warp->group_count; i++) describe_group(warp, &warp->groups[i], error);
}

// Of live warps.
struct census {
    uint64_t stuck, running, spinning;
};

// Describes the first few in `report`, unless that is NULL.
static struct census take_census(const struct ptx_grid *grid, struct error *report) {
    struct census census = {0};
    for (unsigned sm = 0; sm < grid->launch.gpu->sm_count; sm++)
        EACH_BIT (slot, grid->sms[sm].resident) {
            const struct block *block = grid_block(grid, sm, slot);
            for (uint32_t i = 0; i < grid->source.warps_per_block; i++) {
                const struct warp *warp = &block->warps[i];
                if (!warp->live) continue;
                if (report && census.stuck + census.running < MAX_WARPS_LISTED)
                    describe_warp(warp, report);
                *(spin_is_stuck(warp, grid->epoch) ? &census.stuck : &census.running) += 1;
                census.spinning += warp->state != STEP_BLOCKS;
            }
        }
    return census;
}

enum progress_verdict deadlock_check_progress(struct warp_source *source, bool disturbed) {
    struct ptx_grid *grid = (struct ptx_grid *)source;
    bool changed = false;
    for (unsigned sm = 0; sm < grid->launch.gpu->sm_count; sm++) {
        changed |= grid->sms[sm].changed || grid->sms[sm].open_notices;
        grid->sms[sm].changed = false;
    }
    grid->epoch += changed || disturbed;
    if (changed || disturbed) return changed ? PROGRESS_MADE : PROGRESS_UNSURE;
    struct census census = take_census(grid, NULL);
    return census.stuck && !census.running ? PROGRESS_STUCK : PROGRESS_UNSURE;
}

void deadlock_describe_waits(struct warp_source *source, struct error *error) {
    const struct ptx_grid *grid = (struct ptx_grid *)source;
    struct census census = take_census(grid, error);
    uint64_t warps = census.stuck + census.running;
    if (warps > MAX_WARPS_LISTED)
        error_append(error, "\n  and %" PRIu64 " more warps", warps - MAX_WARPS_LISTED);
    if (census.spinning)
        error_append(error,
                     "\nA kernel can wait only for what runs beside it: not for blocks that have "
                     "no room yet (%u fit on each of %u SMs), later work in its stream, or a host "
                     "that waits for it.",
                     grid->launch.blocks_per_sm, grid->launch.gpu->sm_count);
    else
        error_append(error, "\nCheck that every thread that a barrier or a mask names reaches it.");
}
