// Chooses which of a warp's lanes run. They are scheduled independently, deepest call and lowest
// rank first, and groups that reach one place merge. Lanes that spin go to the back of the line.
#include "ptx/exec/warp.h"

static bool can_run(enum group_state state) { return state <= GROUP_YIELDED; }

struct lane_group *warp_find_room(struct warp *warp, const struct op *op,
                                  const struct call_frame *frame, uint32_t rank, uint32_t lanes,
                                  enum group_state state) {
    for (struct lane_group *other = warp->groups; other < warp->groups + warp->group_count; other++)
        if (other->op == op && other->rank == rank && other->frame == frame &&
            can_run(other->state) && can_run(state)) {
            other->lanes |= lanes;
            other->state = state;
            return NULL;
        }
    if (warp->group_count == FEW_GROUPS && warp->groups == warp->few_groups)
        warp->groups = memcpy(warp->overflow->groups, warp->few_groups, sizeof warp->few_groups);
    return &warp->groups[warp->group_count++];
}

void warp_park_others(struct warp *warp, const struct op *op, uint32_t lanes) {
    if (lanes == warp->active) return;
    warp_park(warp, (struct lane_group){op + 1, warp->frame, .lanes = warp->active & ~lanes,
                                        .rank = op->rank});
}

static bool comes_before(const struct lane_group *a, const struct lane_group *b) {
    uint64_t order_a = group_order(a->frame, a->rank), order_b = group_order(b->frame, b->rank);
    if (order_a != order_b) return order_a < order_b;
    const struct machine_op *place_a = a->op->machine_ops, *place_b = b->op->machine_ops;
    return place_a != place_b ? place_a < place_b : a->op < b->op;
}

static bool run_first_ready(struct warp *warp) {
    struct lane_group *first = NULL, *second = NULL;
    for (struct lane_group *group = warp->groups; group < warp->groups + warp->group_count;
         group++) {
        if (group->state != GROUP_READY) continue;
        if (!first || comes_before(group, first)) {
            second = first;
            first = group;
        } else if (!second || comes_before(group, second)) {
            second = group;
        }
    }
    if (!first) return false;
    warp_switch_to(warp, first, second ? group_order(second->frame, second->rank) : UINT64_MAX);
    const struct lane_group *last = &warp->groups[--warp->group_count];
    if (first != last) *first = *last;
    return true;
}

static uint32_t lanes_in_state(const struct warp *warp, enum group_state state) {
    uint32_t lanes = 0;
    for (uint32_t i = 0; i < warp->group_count; i++)
        if (warp->groups[i].state == state) lanes |= warp->groups[i].lanes;
    return lanes;
}

// A lane's exchange is complete once each live member waits with the same set of members.
static uint32_t complete_exchanges(const struct warp *warp) {
    uint32_t waiting = lanes_in_state(warp, GROUP_AT_EXCHANGE), complete = 0;
    EACH_BIT (lane, waiting) {
        uint32_t members = warp->overflow->members[lane] & warp->live, missing = members & ~waiting;
        EACH_BIT (other, members & waiting)
            missing |= (warp->overflow->members[other] & warp->live) ^ members;
        if (!missing) complete |= 1U << lane;
    }
    return complete;
}

static bool finish_exchanges(struct warp *warp) {
    struct exchange exchange = {warp->overflow->low, warp->overflow->high, warp->overflow->members,
                                warp->overflow->predicate, complete_exchanges(warp)};
    if (!exchange.lanes) return false;
    TELL_INSPECTOR(warp, lanes_meet, warp, exchange.lanes);
    struct lane_group before[WARP_LANES];
    uint32_t count = warp->group_count;
    memcpy(before, warp->groups, count * sizeof *before);
    warp->group_count = 0;
    for (struct lane_group *group = before; group < before + count; group++) {
        uint32_t done = group->lanes & exchange.lanes;
        group->lanes &= ~done;
        warp_park(warp, *group);
        if (!done) continue;
        group->finish(warp, group->op, done, &exchange);
        warp_park(warp, (struct lane_group){group->op + 1, group->frame, .lanes = done,
                                            .rank = group->rank});
    }
    return true;
}

static bool wake_yielded(struct warp *warp) {
    bool any = false;
    for (struct lane_group *group = warp->groups; group < warp->groups + warp->group_count; group++)
        if (group->state == GROUP_YIELDED) {
            group->state = GROUP_READY;
            any = true;
        }
    return any;
}

bool warp_pick(struct warp *warp) {
    while (!run_first_ready(warp)) {
        if (!warp->live) {
            warp->state = STEP_EXITS;
            barrier_note_exit(warp);
            break;
        }
        warp->state = STEP_BLOCKS;
        if (lanes_in_state(warp, GROUP_AT_BARRIER) == warp->live
                ? !barrier_arrive(warp)
                : !finish_exchanges(warp) && !wake_yielded(warp))
            break;
    }
    return false;
}

bool warp_exchange(struct warp *warp, const struct op *op, const struct exchange *exchange,
                   exchange_function *finish) {
    uint32_t lanes = exchange->lanes, members = 0;
    if (lanes != warp->live)
        EACH_BIT (lane, lanes) members |= exchange->members[lane];
    if (!(members & warp->live & ~lanes)) {
        finish(warp, op, lanes, exchange);
        return true;
    }
    EACH_BIT (lane, lanes) {
        warp->overflow->low[lane] = exchange->low[lane];
        warp->overflow->high[lane] = exchange->high[lane];
        warp->overflow->members[lane] = exchange->members[lane];
    }
    warp->overflow->predicate =
        (warp->overflow->predicate & ~lanes) | (exchange->predicate & lanes);
    warp_park_others(warp, op, lanes);
    warp_park(warp,
              (struct lane_group){op, warp->frame, finish, lanes, op->rank, GROUP_AT_EXCHANGE, 0});
    finish_exchanges(warp);
    return warp_pick(warp);
}
