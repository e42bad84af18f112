// Barriers and _sync masks that not all their threads reach.
//
// A thread that has exited is not waited for, and returning early is allowed. So a thread counts as
// having skipped a barrier only if it ran code that lies beyond it, which those that waited then
// run too.
#include <string.h>

#include "check/ordering.h"

// Ranks can be compared only within a function, so an op in a call counts as the kernel's call.
static const struct op *op_in_kernel(const struct op *op, const struct call_frame *frame) {
    for (; frame->depth; frame = frame->parent) op = frame->call;
    return op;
}

static bool lies_beyond(const struct op *op, const struct op *earlier) {
    return op->rank != earlier->rank ? op->rank > earlier->rank : op->number > earlier->number;
}

void barriers_note_access(struct checked_warp *warp, struct site *site, uint32_t lanes) {
    struct checked_block *block = warp->block;
    struct bypass_suspicion *suspicion = &block->suspicion;
    warp->last_access = op_in_kernel(site->op, warp->warp->frame);
    warp->last_access_lanes = lanes;
    warp->has_accessed = true;
    if (LIKELY(warp->last_access != suspicion->access)) return;
    suspicion->access = NULL;
    bool is_barrier = suspicion->skipped->role != ROLE_EXCHANGE;
    if (!finding_is_new(block->launch->checker, is_barrier ? FINDING_BARRIER : FINDING_MASK,
                        suspicion->skipped, NULL, 0))
        return;
    struct party present = party_in(block, suspicion->present_thread, suspicion->skipped, "wait"),
                 absent = party_in(block, suspicion->absent_thread, site, "later access");
    finding_send(block->launch->checker, NULL, &present, &absent, "%s",
                 is_barrier ? "a thread of the block went past this barrier without reaching it"
                            : "a lane that the mask names went past this call without reaching it");
}

static void suspect(struct checked_warp *absent, uint32_t lanes, struct site *skipped,
                    const struct call_frame *frame, uint32_t present_thread) {
    lanes &= absent->last_access_lanes & ~absent->warp->live;
    if (lanes && lies_beyond(absent->last_access, op_in_kernel(skipped->op, frame)))
        absent->block->suspicion = (struct bypass_suspicion){
            absent->last_access, skipped, absent->first_thread + lowest_bit(lanes), present_thread};
}

// __syncthreads is such a one. That of cooperative groups is not.
static bool is_aligned(const struct site *site) {
    const struct ptx_instruction *instruction = &site->op->statement->instruction;
    return strcmp(instruction->opcode, "bar") == 0 ||
           has_modifier(instruction->modifiers, "aligned");
}

// The compiler may copy a barrier, and then both have one line.
static bool are_different(const struct site *a, const struct site *b) {
    if (a->blamed->statement == b->blamed->statement) return false;
    struct code_place first = site_place(a), second = site_place(b);
    return !first.file || first.file != second.file || first.line != second.line;
}

static void report_pair(struct checked_block *block, enum finding_kind kind, struct site *first,
                        uint32_t first_thread, struct site *second, uint32_t second_thread,
                        const char *message) {
    if (!finding_is_new(block->launch->checker, kind, first, second, 0)) return;
    struct party a = party_in(block, first_thread, first, "wait"),
                 b = party_in(block, second_thread, second, "wait");
    finding_send(block->launch->checker, NULL, &a, &b, "%s", message);
}

// Warps may come to a barrier that names a count at different instructions.
void barriers_arrive(struct checked_warp *warp, uint32_t name) {
    struct checked_block *block = warp->block;
    const struct lane_group *groups = warp->warp->groups;
    for (const struct lane_group *group = groups; group < groups + warp->warp->group_count;
         group++) {
        struct site *site = site_of(block->launch, group->op, group->frame),
                    *earlier = block->barriers[name];
        uint32_t thread = warp->first_thread + lowest_bit(group->lanes);
        if (!earlier || (group == groups && warp->warp->barrier_threads)) {
            block->barriers[name] = site;
            block->barrier_threads[name] = thread;
        } else if (site != earlier && is_aligned(site) && is_aligned(earlier) &&
                   are_different(site, earlier)) {
            report_pair(block, FINDING_BARRIER, earlier, block->barrier_threads[name], site, thread,
                        "threads of one block wait at different barriers");
        }
    }
}

void barriers_open(struct checked_block *block, uint32_t name) {
    const struct barrier *barrier = &block->block->barriers[name];
    const struct checked_warp *present =
        barrier->waiting_warps ? &block->warps[lowest_bit(barrier->waiting_warps)] : NULL;
    block->barriers[name] = NULL;
    if (!present || barrier->threads) return;
    const struct lane_group *group = present->warp->groups;
    for (uint32_t i = 0; i < block->warp_count; i++) {
        struct checked_warp *warp = &block->warps[i];
        if (warp->last_access_lanes & ~warp->warp->live)
            suspect(warp, ALL_LANES, site_of(block->launch, group->op, group->frame), group->frame,
                    present->first_thread + lowest_bit(group->lanes));
        warp->last_access_lanes = 0;
    }
}

static uint32_t lanes_with_mask(const uint32_t *masks, uint32_t lanes, uint32_t mask,
                                uint32_t live) {
    uint32_t same = 0, differences = 0;
    for (unsigned lane = 0; lane < WARP_LANES; lane++) differences |= masks[lane] ^ mask;
    if (!differences) return lanes;
    EACH_BIT (lane, lanes) same |= (uint32_t) !((masks[lane] ^ mask) & live) << lane;
    return same;
}

static void report_mask(struct checked_warp *warp, struct site *site, unsigned lane, uint32_t mask,
                        const char *fault) {
    if (!finding_is_new(warp->block->launch->checker, FINDING_MASK, site, NULL, 0)) return;
    struct party party = party_of(warp, lane, site, "call");
    finding_send(warp->block->launch->checker, NULL, &party, NULL, "the mask 0x%08x %s", mask,
                 fault);
}

void barriers_exchange(struct checked_warp *warp, struct site *site, uint32_t lanes) {
    const uint32_t *masks = word_at(warp->warp, site->op->in[site->mask_word]);
    uint32_t live = warp->warp->live;
    for (uint32_t left = lanes, same; left; left &= ~same) {
        uint32_t mask = masks[lowest_bit(left)];
        same = lanes_with_mask(masks, left, mask, live);
        if (same & ~mask)
            report_mask(warp, site, lowest_bit(same & ~mask), mask,
                        "leaves out a lane that calls with it");
        else if (mask & lanes & ~same)
            report_mask(warp, site, lowest_bit(same), mask, "names a lane that calls with another");
        if (mask & live & ~lanes) continue; // they may yet come: see barriers_meet
        (site->is_collective ? order_meet : order_converge)(warp, same);
    }
}

void barriers_meet(struct checked_warp *warp, uint32_t lanes) {
    const uint32_t *masks = warp->warp->overflow->members;
    const struct lane_group *groups = warp->warp->groups;
    for (uint32_t same; lanes; lanes &= ~same) {
        uint32_t mask = masks[lowest_bit(lanes)], first_thread = 0;
        same = lanes_with_mask(masks, lanes, mask, warp->warp->live);
        struct site *first = NULL;
        for (const struct lane_group *group = groups; group < groups + warp->warp->group_count;
             group++) {
            if (!(group->lanes & same)) continue;
            struct site *site = site_of(warp->block->launch, group->op, group->frame);
            uint32_t thread = warp->first_thread + lowest_bit(group->lanes & same);
            suspect(warp, mask, site, group->frame, thread);
            if (first && first->op->handler != site->op->handler)
                report_pair(warp->block, FINDING_MASK, first, first_thread, site, thread,
                            "lanes that one mask names wait at different kinds of call");
            first = site;
            first_thread = thread;
        }
        if (first) (first->is_collective ? order_meet : order_converge)(warp, same);
    }
}

// The first two places where the block's threads are stuck. The runtime's own message lists all.
void barriers_report_deadlock(struct checked_block *block) {
    struct party parties[2];
    unsigned count = 0;
    for (uint32_t i = 0; i < block->warp_count; i++) {
        const struct warp *warp = block->warps[i].warp;
        for (uint32_t n = 0; warp->live && n <= warp->group_count && count < 2; n++) {
            if (n == warp->group_count && warp->state == STEP_BLOCKS) break;
            struct lane_group group =
                n < warp->group_count
                    ? warp->groups[n]
                    : (struct lane_group){warp->op, warp->frame, .lanes = warp->active};
            struct site *site = site_of(block->launch, group.op, group.frame);
            if (!count || site != parties[0].site)
                parties[count++] = party_of(&block->warps[i], lowest_bit(group.lanes), site,
                                            group.state >= GROUP_AT_BARRIER ? "wait" : "spin");
        }
    }
    if (count && finding_is_new(block->launch->checker, FINDING_DEADLOCK, parties[0].site,
                                count > 1 ? parties[1].site : NULL, 0))
        finding_send(block->launch->checker, NULL, parties, count > 1 ? &parties[1] : NULL,
                     "threads wait for others that never come");
}
