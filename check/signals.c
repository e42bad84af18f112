// Fences, releases, acquires and mbarriers. A release puts what the thread knows in the signal at
// its address, and an acquire joins that.
#include <string.h>

#include "check/ordering.h"
#include "ptx/exec/mbarrier.h"

void signals_fence(struct checked_warp *warp, const struct site *site, uint32_t lanes) {
    struct knowledge *common = site->releases ? order_common_past(warp) : NULL;
    uint64_t epoch = order_next_epoch(warp->block);
    EACH_BIT (lane, lanes) {
        struct lane_order *order = &order_lanes(warp)[lane];
        for (unsigned scope = SCOPE_BLOCK; site->acquires && scope <= site->scope; scope++) {
            knowledge_join(&order->known, order->observed[scope]);
            knowledge_clear(&order->observed[scope]);
        }
        if (!site->releases) continue;
        struct knowledge *known = NULL;
        knowledge_join(&known, common);
        order_add_lane_past(&known, warp, lane);
        for (unsigned scope = SCOPE_BLOCK; scope <= site->scope; scope++) {
            knowledge_clear(&order->fences[scope].known);
            knowledge_join(&order->fences[scope].known, known);
            order->fences[scope].epoch = epoch;
        }
        knowledge_clear(&known);
        order->told = NULL;
        order->fresh_fence_scope = site->acquires ? site->scope : SCOPE_NONE;
    }
    knowledge_clear(&common);
}

// Launches that pass signals count as wholly in order.
static void observe(struct checked_warp *warp, unsigned lane, const struct site *site,
                    const struct signal *signal) {
    struct checked_launch *launch = warp->block->launch;
    struct lane_order *order = &order_lanes(warp)[lane];
    // The programming guide's reduction fences before its atomic and not after, and so do the
    // programs that copy it.
    unsigned acquired_scope = site->acquires              ? site->scope
                              : site->role == ROLE_UPDATE ? order->fresh_fence_scope
                                                          : SCOPE_NONE;
    for (unsigned scope = site->scope; scope; scope--) {
        struct knowledge *released = signal->released[scope];
        if (scope == SCOPE_BLOCK && !knowledge_time(released, own_key(warp, KEY_BLOCK, 0)))
            continue;
        knowledge_join(scope <= acquired_scope ? &order->known : &order->observed[scope], released);
    }
    if (site->scope == SCOPE_DEVICE) knowledge_join(&launch->notes->tasks, signal->tasks);
}

// A reduction forms no acquire pattern.
static bool observes(const struct site *site) {
    return site->role == ROLE_READ || (site->role == ROLE_UPDATE &&
                                       strcmp(site->op->statement->instruction.opcode, "red") != 0);
}

void signals_observe(const struct access *access) {
    EACH_BIT (lane, access->shadow->has_signals ? access->lanes : 0) {
        uint64_t offset = access->offsets[lane];
        const struct signal *signal = page_signal(shadow_page(access->shadow, offset), offset);
        if (signal && signal->last_task >= access->warp->block->launch->floor_task &&
            observes(access->site))
            observe(access->warp, lane, access->site, signal);
    }
}

static struct signal *signal_for(const struct access *access, unsigned lane) {
    const struct checked_launch *launch = access->warp->block->launch;
    uint64_t offset = access->offsets[lane];
    struct signal *signal = page_need_signal(shadow_page(access->shadow, offset), offset);
    access->shadow->has_signals = true;
    if (signal->last_task < launch->floor_task) signal_clear(signal);
    signal->last_task = max_u64(signal->last_task, launch->task.number);
    return signal;
}

// Takes over `known`. Where both scopes hold the same, they share it.
static void release(const struct access *access, struct signal *signal, struct knowledge *known,
                    enum scope scope) {
    struct knowledge **near = &signal->released[SCOPE_BLOCK],
                     **far = &signal->released[SCOPE_DEVICE];
    bool are_same = *near == *far;
    if (scope == SCOPE_DEVICE) {
        knowledge_join(far, known);
        knowledge_join(&signal->tasks, access->warp->block->launch->notes->tasks);
    }
    if (scope == SCOPE_DEVICE && are_same) knowledge_clear(near);
    knowledge_join(near, scope == SCOPE_DEVICE && are_same ? *far : known);
    knowledge_clear(&known);
}

static void release_fences(const struct access *access, unsigned lane) {
    struct lane_order *order = &access->warp->lanes[lane];
    struct signal *signal = signal_for(access, lane);
    if (order->told == signal && signal->released[SCOPE_BLOCK]) return;
    order->told = access->site->scope == SCOPE_DEVICE ? signal : NULL;
    uint64_t released_epoch = 0;
    for (unsigned scope = access->site->scope; scope; scope--) {
        const struct fence *fence = &order->fences[scope];
        if (fence->epoch <= released_epoch) continue;
        struct knowledge *known = NULL;
        knowledge_join(&known, fence->known);
        knowledge_raise(&known, own_key(access->warp, KEY_THREAD, lane),
                        released_epoch = fence->epoch);
        release(access, signal, known, scope);
    }
}

// The lanes of an atomic take turns, so each may observe the one before.
void signals_publish(const struct access *access) {
    struct checked_warp *warp = access->warp;
    const struct site *site = access->site;
    if (!site->releases && !warp->lanes) return;
    EACH_BIT (lane, access->lanes) {
        uint64_t offset = access->offsets[lane];
        const struct signal *signal = page_signal(shadow_page(access->shadow, offset), offset);
        if (site->role == ROLE_UPDATE && signal && lane != lowest_bit(access->lanes) &&
            observes(site))
            observe(warp, lane, site, signal);
        if (site->releases) {
            struct knowledge *past = NULL;
            order_give_past(&past, warp, 1U << lane, NULL);
            release(access, signal_for(access, lane), past, site->scope);
        }
        if (!warp->lanes) continue;
        if (site->role != ROLE_READ && warp->lanes[lane].fences[SCOPE_BLOCK].epoch)
            release_fences(access, lane);
        warp->lanes[lane].fresh_fence_scope = SCOPE_NONE;
    }
}

// In an mbarrier's signal, all arrivals so far, those of the phases that are complete, and likewise
// but for the last. Each holds all of the next, which saves joining them.
enum { ARRIVED = SCOPE_BLOCK, COMPLETE = SCOPE_DEVICE, FORMER = SCOPE_NONE };

static void complete_phase(struct signal *signal) {
    knowledge_clear(&signal->released[FORMER]);
    signal->released[FORMER] = signal->released[COMPLETE];
    signal->released[COMPLETE] = NULL;
    knowledge_join(&signal->released[COMPLETE], signal->released[ARRIVED]);
}

static void arrive_at_mbarrier(const struct access *access, uint32_t lanes, struct signal *signal) {
    struct checked_warp *warp = access->warp;
    const uint32_t *counts = word_at(warp->warp, access->site->op->in[2]);
    bool tracks = access->site->role == ROLE_MBARRIER_TRACK;
    enum key_kind copies = lanes == warp->warp->live ? KEY_WARP_COPIES : KEY_COPIES;
    uint64_t arrivals = 0, epoch = order_next_epoch(warp->block);
    struct knowledge *tracked = NULL;
    EACH_BIT (lane, lanes) {
        const struct fence *fence = warp->lanes ? &warp->lanes[lane].fences[SCOPE_BLOCK] : NULL;
        arrivals += tracks ? !counts[lane] : counts[lane];
        if (tracks) {
            knowledge_raise(&tracked, own_key(warp, copies, lane), epoch);
        } else if (!access->site->releases && fence) {
            knowledge_join(&signal->released[ARRIVED], fence->known);
            knowledge_raise(&signal->released[ARRIVED], own_key(warp, KEY_THREAD, lane),
                            fence->epoch);
        }
    }
    knowledge_join(&signal->released[ARRIVED], tracked);
    knowledge_clear(&tracked);
    // What a copy has read may be written again once it has landed.
    if (tracks || access->site->releases)
        order_give_past(&signal->released[ARRIVED], warp, lanes, signal->released[COMPLETE]);
    if (tracks) flights_hand_to_mbarrier(warp, lanes);
    if (arrivals >= mbarrier_pending(*mbarrier_at(warp->warp, access->offsets[lowest_bit(lanes)])))
        complete_phase(signal);
}

static void test_mbarrier(const struct access *access, uint32_t lanes, struct signal *signal) {
    struct checked_warp *warp = access->warp;
    const struct op *op = access->site->op;
    uint64_t phase = *mbarrier_at(warp->warp, access->offsets[lowest_bit(lanes)]) >> MBARRIER_PHASE;
    bool by_parity = has_modifier(op->statement->instruction.modifiers, "parity");
    uint32_t passing = 0;
    EACH_BIT (lane, lanes) {
        uint64_t asked =
            read_wide(warp->warp, op->in + 2, lane) >> (by_parity ? 0 : MBARRIER_PHASE);
        passing |= ((phase ^ asked) & 1) << lane;
    }
    if (passing == warp->warp->live && access->site->acquires) {
        if (warp->known == signal->released[FORMER]) knowledge_clear(&warp->known);
        knowledge_join(&warp->known, signal->released[COMPLETE]);
        return;
    }
    EACH_BIT (lane, passing) {
        struct lane_order *order = &order_lanes(warp)[lane];
        knowledge_join(access->site->acquires ? &order->known : &order->observed[SCOPE_BLOCK],
                       signal->released[COMPLETE]);
    }
}

void signals_mbarrier(const struct access *access) {
    for (uint32_t left = access->lanes, lanes; left; left &= ~lanes) {
        unsigned first = lowest_bit(left);
        lanes = lanes_at_first_offset(access, left);
        if (access->site->role == ROLE_MBARRIER_TEST)
            test_mbarrier(access, lanes, signal_for(access, first));
        else
            arrive_at_mbarrier(access, lanes, signal_for(access, first));
    }
}
