// Tells a loop that waits from one that works, and finds deadlocks.
//
// A lap that leaves the warp's registers as they were, going by a hash, will repeat until memory
// changes. When nothing has changed anywhere for a whole epoch, and each warp has either made such
// laps or sat at a barrier, none of them will ever do anything else.
#include <inttypes.h>

#include "ptx/exec/warp.h"

enum {
    // A wait whose laps differ looks like work, unless it sleeps, tests an mbarrier or reads the
    // time. Other warps get a turn soon. The warp's other lanes get one late, since they would not
    // then reconverge, unless the same lanes keep polling the same place, and either the warp tries
    // a lock or that late turn has come before.
    POLLED_LAPS_BEFORE_PAUSE = 64,
    POLLED_LAPS_BEFORE_YIELD = 4096,
    LIKE_LAPS_BEFORE_YIELD = 16,
    WAITING_LAPS_PER_LOOK = 8, // such a wait yields in any case, and most are short
    IDLE_LAPS_FOR_DEADLOCK = 4,
    MAX_WARPS_LISTED = 64,
};

// Mixes `bytes`, a multiple of 32, in four chains that the host can run side by side.
static void mix(uint64_t chains[4], const void *start, size_t bytes) {
    for (size_t at = 0; at < bytes; at += 4 * sizeof *chains)
        for (size_t i = 0; i < 4; i++) {
            uint64_t piece;
            memcpy(&piece, (const char *)start + at + i * sizeof piece, sizeof piece);
            chains[i] = (chains[i] ^ piece) * UINT64_C(0x9e3779b97f4a7c15);
            chains[i] ^= chains[i] >> 32;
        }
}

// A function's callers keep their registers in its frames.
static uint64_t hash_registers(const struct warp *warp) {
    const struct ptx_kernel *kernel = warp->sm->grid->launch.kernel;
    uint64_t chains[4] = {0}, unwatched = warp->frame->depth ? 1 : kernel->tally_words | 1;
    for (uint32_t at = 0; at < kernel->register_bytes; at += WORD_BYTES, unwatched >>= 1)
        if (!(unwatched & 1))
            mix(chains, warp->bases[PLACE_OWN] + at,
                min_u64(WORD_BYTES, kernel->register_bytes - at));
    for (const struct call_frame *frame = warp->frame; frame->depth; frame = frame->parent) {
        const struct op_lists *lists = frame->call->lists;
        chains[0] += frame->call->machine_ops->index;
        mix(chains, frame->words,
            (lists->saved_word_count + divide_up(lists->saved_predicate_count, WARP_LANES)) *
                WORD_BYTES);
    }
    return chains[0] + 3 * chains[1] + 5 * chains[2] + 7 * chains[3];
}

static bool lap_was_idle(struct warp *warp) {
    uint64_t hash = hash_registers(warp), epoch = warp->sm->grid->epoch;
    bool idle = hash == warp->register_hash;
    warp->register_hash = hash;
    warp->sm->changed |= !idle;
    if (warp->idle_epoch != epoch) warp->idle_laps = 0;
    warp->idle_epoch = epoch;
    warp->idle_laps += idle && warp->idle_laps < IDLE_LAPS_FOR_DEADLOCK;
    return idle;
}

static bool keeps_polling_one_place(struct warp *warp) {
    bool is_like_last = warp->poll_hash && warp->poll_hash == warp->last_poll_hash;
    warp->like_laps = is_like_last ? warp->like_laps + 1 : 0;
    warp->last_poll_hash = warp->poll_hash;
    warp->poll_hash = 0;
    bool has_cause = warp->tries_lock || warp->polled_laps > POLLED_LAPS_BEFORE_YIELD;
    return has_cause && is_like_last && warp->like_laps % LIKE_LAPS_BEFORE_YIELD == 0;
}

bool spin_note_lap(struct warp *warp) {
    warp->polled_laps += warp->polled;
    bool looks = !warp->waits || warp->idle_laps || warp->polled_laps % WAITING_LAPS_PER_LOOK == 0;
    bool idle = looks && lap_was_idle(warp);
    warp->spins |= idle || (warp->polled && warp->polled_laps % POLLED_LAPS_BEFORE_PAUSE == 0);
    warp->pauses |= warp->spins || warp->waits || !warp->polled;
    bool yields = keeps_polling_one_place(warp) || idle || warp->waits ||
                  (warp->polled && warp->polled_laps % POLLED_LAPS_BEFORE_YIELD == 0);
    warp->polled = warp->waits = warp->tries_lock = false;
    return yields;
}

static bool is_stuck(const struct warp *warp, uint64_t epoch) {
    return (warp->state == STEP_BLOCKS && warp->released_epoch != epoch) ||
           (warp->idle_epoch == epoch && warp->idle_laps >= IDLE_LAPS_FOR_DEADLOCK);
}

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

// Counts the live warps that are stuck and those that are not, and describes the first if asked.
struct census {
    uint64_t stuck, running, spinning;
};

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
                *(is_stuck(warp, grid->epoch) ? &census.stuck : &census.running) += 1;
                census.spinning += warp->state != STEP_BLOCKS;
            }
        }
    return census;
}

enum progress_verdict spin_check_progress(struct warp_source *source, bool disturbed) {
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

void spin_describe_waits(struct warp_source *source, struct error *error) {
    const struct ptx_grid *grid = (struct ptx_grid *)source;
    struct census census = take_census(grid, error);
    uint64_t warps = census.stuck + census.running;
    if (warps > MAX_WARPS_LISTED)
        error_append(error, "\n  and %" PRIu64 " more warps", warps - MAX_WARPS_LISTED);
    if (census.spinning)
        error_append(
            error,
            "\nA kernel can wait only for what runs beside it: not for blocks that have no room "
            "yet "
            "(%u fit on each of %u SMs), later work in its stream, or a host that waits for it.",
            grid->launch.blocks_per_sm, grid->launch.gpu->sm_count);
    else
        error_append(error, "\nCheck that every thread that a barrier or a mask names reaches it.");
}
