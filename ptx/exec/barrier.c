// A block's named barriers. A warp arrives once all its live lanes have (PTX ISA, "bar, barrier").
#include "ptx/exec/warp.h"

static void write_reduction(struct warp *warp, const struct lane_group *group,
                            const struct barrier *barrier) {
    const struct op *op = group->op;
    if (op->mode.variant == VARIANT_popc) {
        EACH_BIT (lane, group->lanes) word_at(warp, op->out[0])[lane] = barrier->true_votes;
    } else if (op->mode.logic) {
        bool result = op->mode.logic == VARIANT_and ? barrier->true_votes == barrier->votes
                                                    : barrier->true_votes != 0;
        write_predicate(warp, op->out[0], -(uint32_t)result, group->lanes);
    }
}

static void let_through(struct warp *warp, const struct barrier *barrier) {
    uint32_t count = warp->group_count;
    warp->group_count = 0;
    warp->released_epoch = warp->sm->grid->epoch;
    for (uint32_t i = 0; i < count; i++) {
        struct lane_group group = warp->groups[i];
        write_reduction(warp, &group, barrier);
        group.op++;
        group.state = GROUP_READY;
        warp_park(warp, group);
    }
}

// Its lanes are nearly always together, and then run on as they were.
static void wake(struct warp *warp, const struct barrier *barrier) {
    const struct lane_group *group = warp->groups;
    if (UNLIKELY(warp->group_count != 1)) {
        let_through(warp, barrier);
        warp_pick(warp);
        return;
    }
    write_reduction(warp, group, barrier);
    warp->released_epoch = warp->sm->grid->epoch;
    warp->group_count = 0;
    warp_switch_to(warp, group, UINT64_MAX);
    warp->op++;
}

// Returns whether `warp` itself was waiting and is now let through.
static bool release_if_complete(struct warp *warp, struct barrier *barrier) {
    struct block *block = warp->block;
    uint32_t expected = barrier->threads ? barrier->threads / WARP_LANES : block->live_warps;
    if (barrier->arrived_warps < expected) return false;
    TELL_INSPECTOR(warp, barrier_opens, block, barrier - block->barriers);
    uint32_t waiting = barrier->waiting_warps, others = waiting & ~(1U << warp->number);
    if (waiting != others) let_through(warp, barrier);
    EACH_BIT (number, others) wake(&block->warps[number], barrier);
    warp->sm->released_warps |= others;
    *barrier = (struct barrier){0};
    return waiting != others;
}

bool barrier_arrive(struct warp *warp) {
    uint32_t name = warp->groups[0].barrier;
    for (uint32_t i = 1; i < warp->group_count; i++)
        if (warp->groups[i].barrier != name) return false; // neither can ever complete
    TELL_INSPECTOR(warp, warp_arrives, warp, name);
    struct barrier *barrier = &warp->block->barriers[name];
    bool waits = warp->groups[0].op->mode.variant != VARIANT_arrive;
    warp->block->used_barriers |= 1U << name;
    barrier->arrived_warps++;
    barrier->threads = warp->barrier_threads;
    barrier->votes += warp->votes;
    barrier->true_votes += warp->true_votes;
    warp->votes = warp->true_votes = 0;
    if (waits)
        barrier->waiting_warps |= 1U << warp->number;
    else
        let_through(warp, barrier);
    return release_if_complete(warp, barrier) || !waits;
}

void barrier_note_exit(struct warp *warp) {
    struct block *block = warp->block;
    warp->sm->changed = true;
    if (--block->live_warps == 0) warp->sm->resident &= ~(UINT64_C(1) << block->slot);
    EACH_BIT (name, block->live_warps ? block->used_barriers : 0)
        if (block->barriers[name].arrived_warps) release_if_complete(warp, &block->barriers[name]);
}
