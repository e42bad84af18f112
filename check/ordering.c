// Causality order within a launch (PTX ISA, "Memory Consistency Model").
//
// Barriers and __syncwarp, which are most of it, only raise an epoch of the block or the warp. The
// rest is knowledge: a release puts what the thread knows in the signal at its address, and an
// acquire joins that. A time T under a key means all accesses of those threads before epoch T.
#include <string.h>

#include "check/state.h"
#include "ptx/exec/mbarrier.h"

enum key_kind { KEY_WARP, KEY_WARP_COPIES, KEY_BLOCK, KEY_THREAD, KEY_COPIES, KEY_KINDS = 8 };

// What all of a warp's lanes have been found to know of their block.
struct warp_memo {
    struct knowledge *warps_known, *blocks_known; // when the warps below were looked up
    uint32_t current_warps;                       // as bits
    uint64_t warps[MAX_THREADS_PER_BLOCK / WARP_LANES];
    uint64_t copies[]; // by thread
};

static uint64_t key_of(uint64_t block_key, enum key_kind kind, unsigned thread) {
    unsigned number = kind == KEY_BLOCK ? 0 : kind < KEY_BLOCK ? thread / WARP_LANES : thread;
    return (block_key * KEY_KINDS + kind) * MAX_THREADS_PER_BLOCK + number;
}

static uint64_t own_key(const struct checked_warp *warp, enum key_kind kind, unsigned lane) {
    return key_of(warp->block->key, kind, warp->first_thread + lane);
}

static uint32_t warp_count(const struct checked_block *block) {
    return block->launch->launch->grid->source.warps_per_block;
}

// When they have run out, time stands still and races.c checks no more.
static void take_chunk(struct checked_block *block) {
    struct checker *checker = block->launch->checker;
    uint64_t chunk = checker->first_chunk + checker->owner_count;
    if (chunk * CHUNK_EPOCHS >> EPOCH_BITS) {
        findings_note_gap(checker, GAP_EPOCHS);
        return;
    }
    if (!block->key) block->key = chunk;
    *CHECK_APPEND(checker->owners, checker->owner_count, checker->owner_capacity) =
        (struct chunk_owner){block->launch->task.number, block->key, block->block->index};
    block->epoch = chunk * CHUNK_EPOCHS;
}

static uint64_t next_epoch(struct checked_block *block) {
    if ((block->epoch + 1) % CHUNK_EPOCHS)
        block->epoch++;
    else
        take_chunk(block);
    return block->epoch;
}

void order_start_block(struct checked_block *block) {
    take_chunk(block);
    block->met_epoch = block->epoch;
}

static struct lane_order *lanes_of(struct checked_warp *warp) {
    if (!warp->lanes) warp->lanes = CHECK_NEW(struct lane_order, WARP_LANES);
    return warp->lanes;
}

static void forget_memo_of_warps(struct warp_memo *memo) {
    knowledge_clear(&memo->warps_known);
    knowledge_clear(&memo->blocks_known);
    memo->current_warps = 0;
}

void order_free_block(struct checked_block *block) {
    knowledge_clear(&block->known);
    for (unsigned name = 0; name < BARRIERS_PER_BLOCK; name++)
        knowledge_clear(&block->arrivals[name]);
    for (struct checked_warp *warp = block->warps; warp < block->warps + warp_count(block);
         warp++) {
        knowledge_clear(&warp->known);
        for (unsigned lane = 0; warp->lanes && lane < WARP_LANES; lane++) {
            knowledge_clear(&warp->lanes[lane].known);
            for (unsigned scope = SCOPE_BLOCK; scope < SCOPE_COUNT; scope++) {
                knowledge_clear(&warp->lanes[lane].observed[scope]);
                knowledge_clear(&warp->lanes[lane].fences[scope].known);
            }
        }
        free(warp->lanes);
        free(warp->met);
        if (warp->memo) forget_memo_of_warps(warp->memo);
        free(warp->memo);
    }
}

static bool knows(const struct checked_warp *warp, unsigned lane, uint64_t key, uint64_t epoch) {
    return knowledge_time(warp->block->known, key) > epoch ||
           knowledge_time(warp->known, key) > epoch ||
           (warp->lanes && knowledge_time(warp->lanes[lane].known, key) > epoch);
}

static uint64_t common_time(const struct checked_warp *warp, enum key_kind kind, unsigned thread) {
    uint64_t key = key_of(warp->block->key, kind, thread);
    return max_u64(knowledge_time(warp->known, key), knowledge_time(warp->block->known, key));
}

// Of a stamp from its own block.
static bool warp_follows(struct checked_warp *warp, uint64_t stamp) {
    if (!warp->known && !warp->block->known) return false;
    if (!warp->memo)
        warp->memo =
            check_need(calloc(1, sizeof *warp->memo + sizeof *warp->memo->copies *
                                                          warp_count(warp->block) * WARP_LANES));
    unsigned thread = stamp_thread(stamp);
    struct warp_memo *memo = warp->memo;
    if (stamp & STAMP_IN_FLIGHT) {
        if (memo->copies[thread] <= stamp_epoch(stamp))
            memo->copies[thread] = max_u64(common_time(warp, KEY_WARP_COPIES, thread),
                                           common_time(warp, KEY_COPIES, thread));
        return memo->copies[thread] > stamp_epoch(stamp);
    }
    if (memo->warps_known != warp->known || memo->blocks_known != warp->block->known) {
        forget_memo_of_warps(memo);
        knowledge_join(&memo->warps_known, warp->known);
        knowledge_join(&memo->blocks_known, warp->block->known);
    }
    unsigned other = thread / WARP_LANES;
    if (!(memo->current_warps >> other & 1))
        memo->warps[other] = common_time(warp, KEY_WARP, thread);
    memo->current_warps |= 1U << other;
    return memo->warps[other] > stamp_epoch(stamp);
}

static bool follows_in_block(const struct checked_warp *warp, unsigned lane, uint64_t stamp) {
    uint64_t epoch = stamp_epoch(stamp);
    unsigned other = stamp_thread(stamp) - warp->first_thread;
    return epoch < warp->block->met_epoch ||
           (other < WARP_LANES &&
            (other == lane || stamp & STAMP_TOGETHER || epoch < warp->met_epoch ||
             (warp->met && epoch < warp->met[lane][other])));
}

bool order_plainly_follows(struct checked_warp *warp, unsigned lane, uint64_t stamp) {
    return follows_in_block(warp, lane, stamp) || warp_follows(warp, stamp);
}

bool order_follows(struct checked_warp *warp, unsigned lane, uint64_t stamp) {
    const struct checked_block *block = warp->block;
    const struct checked_launch *launch = block->launch;
    const struct chunk_owner *owner = owner_of(launch->checker, stamp);
    uint64_t epoch = stamp_epoch(stamp), key = owner->block_key;
    unsigned thread = stamp_thread(stamp);
    if (stamp & STAMP_IN_FLIGHT)
        return warp_follows(warp, stamp) ||
               knows(warp, lane, key_of(key, KEY_WARP_COPIES, thread), epoch) ||
               knows(warp, lane, key_of(key, KEY_COPIES, thread), epoch);
    if (key == block->key && order_plainly_follows(warp, lane, stamp)) return true;
    if (owner->task != launch->task.number)
        return task_is_known(launch->checker, launch->notes->tasks, owner->task);
    if (!block->known && !warp->known && !warp->lanes) return false;
    return knows(warp, lane, key_of(key, KEY_BLOCK, thread), epoch) ||
           knows(warp, lane, key_of(key, KEY_WARP, thread), epoch) ||
           knows(warp, lane, key_of(key, KEY_THREAD, thread), epoch);
}

// Moves what each lane alone knows to `all`.
static void pool_lanes(struct checked_warp *warp, struct knowledge **all) {
    for (unsigned lane = 0; warp->lanes && lane < WARP_LANES; lane++) {
        if (!warp->lanes[lane].known) continue;
        knowledge_join(all, warp->lanes[lane].known);
        knowledge_clear(&warp->lanes[lane].known);
    }
}

static void share_acquired(struct checked_warp *warp, uint32_t lanes) {
    if (!warp->lanes) return;
    if (!(warp->warp->live & ~lanes)) {
        pool_lanes(warp, &warp->known);
        return;
    }
    struct knowledge *known = NULL;
    EACH_BIT (lane, lanes)
        if (warp->lanes[lane].known) knowledge_join(&known, warp->lanes[lane].known);
    EACH_BIT (lane, known ? lanes : 0) knowledge_join(&warp->lanes[lane].known, known);
    knowledge_clear(&known);
}

static void meet_in_part(struct checked_warp *warp, uint32_t lanes, uint64_t epoch) {
    uint64_t met[WARP_LANES] = {0};
    if (!warp->met) warp->met = check_need(calloc(WARP_LANES, sizeof *warp->met));
    EACH_BIT (lane, lanes) {
        for (unsigned other = 0; other < WARP_LANES; other++)
            met[other] = max_u64(met[other], warp->met[lane][other]);
        met[lane] = epoch;
    }
    EACH_BIT (lane, lanes) memcpy(warp->met[lane], met, sizeof met);
}

// A lane that has exited counts as having come.
void order_meet(struct checked_warp *warp, uint32_t lanes) {
    uint64_t epoch = next_epoch(warp->block);
    share_acquired(warp, lanes);
    if (warp->warp->live & ~lanes)
        meet_in_part(warp, lanes, epoch);
    else
        warp->met_epoch = epoch;
}

void order_converge(struct checked_warp *warp, uint32_t lanes) {
    share_acquired(warp, lanes);
    if (!warp->has_accessed) return;
    uint64_t epoch = next_epoch(warp->block);
    if (warp->warp->live & ~lanes) {
        EACH_BIT (lane, lanes) lanes_of(warp)[lane].converged_epoch = epoch;
    } else {
        warp->converged_epoch = epoch;
        warp->has_accessed = false;
    }
}

bool order_has_converged(const struct checked_warp *warp, unsigned lane, uint64_t read_stamp) {
    unsigned other = stamp_thread(read_stamp) - warp->first_thread;
    uint64_t epoch = stamp_epoch(read_stamp);
    return other < WARP_LANES &&
           owner_of(warp->block->launch->checker, read_stamp)->block_key == warp->block->key &&
           (epoch < warp->converged_epoch ||
            (warp->lanes && epoch < warp->lanes[lane].converged_epoch &&
             epoch < warp->lanes[other].converged_epoch));
}

// What all of a warp's lanes know, for the caller to clear.
static struct knowledge *common_knowledge(const struct checked_warp *warp) {
    const struct checked_block *block = warp->block;
    struct knowledge *known = NULL;
    knowledge_join(&known, block->known);
    knowledge_join(&known, warp->known);
    knowledge_raise(&known, own_key(warp, KEY_BLOCK, 0), block->met_epoch);
    if (warp->met_epoch > block->met_epoch)
        knowledge_raise(&known, own_key(warp, KEY_WARP, 0), warp->met_epoch);
    return known;
}

// Adds what the lane knows beyond that, but not its own accesses.
static void add_lane_knowledge(struct knowledge **known, const struct checked_warp *warp,
                               unsigned lane) {
    if (warp->lanes) knowledge_join(known, warp->lanes[lane].known);
    for (unsigned other = 0; warp->met && other < WARP_LANES; other++)
        if (warp->met[lane][other] > max_u64(warp->met_epoch, warp->block->met_epoch))
            knowledge_raise(known, own_key(warp, KEY_THREAD, other), warp->met[lane][other]);
}

// All that these lanes know and have done so far, for the caller to clear.
static struct knowledge *past_of(struct checked_warp *warp, uint32_t lanes) {
    struct knowledge *known = common_knowledge(warp);
    uint64_t epoch = next_epoch(warp->block);
    bool is_whole_warp = !(warp->warp->live & ~lanes);
    if (is_whole_warp) knowledge_raise(&known, own_key(warp, KEY_WARP, 0), epoch);
    EACH_BIT (lane, lanes)
        if (!is_whole_warp) {
            add_lane_knowledge(&known, warp, lane);
            knowledge_raise(&known, own_key(warp, KEY_THREAD, lane), epoch);
        } else if (warp->lanes) {
            knowledge_join(&known, warp->lanes[lane].known);
        }
    return known;
}

static void give_past(struct knowledge **to, struct checked_warp *warp, uint32_t lanes) {
    struct knowledge *past = past_of(warp, lanes);
    knowledge_join(to, past);
    knowledge_clear(&past);
}

void order_arrive(struct checked_warp *warp, uint32_t name) {
    give_past(&warp->block->arrivals[name], warp, ALL_LANES);
}

static void open_for_all(struct checked_block *block, struct knowledge *arrivals) {
    knowledge_join(&block->known, arrivals);
    for (struct checked_warp *warp = block->warps; warp < block->warps + warp_count(block);
         warp++) {
        knowledge_join(&block->known, warp->known);
        knowledge_clear(&warp->known);
        pool_lanes(warp, &block->known);
    }
    block->met_epoch = next_epoch(block);
    block->put_off_count = 0;
}

// A barrier that names no count is also reached by exiting.
void order_open_barrier(struct checked_block *block, uint32_t name) {
    const struct barrier *barrier = &block->block->barriers[name];
    uint32_t waiting = barrier->waiting_warps;
    if (count_bits(waiting) == (barrier->threads ? warp_count(block) : block->block->live_warps)) {
        open_for_all(block, block->arrivals[name]);
    } else {
        EACH_BIT (number, waiting) order_arrive(&block->warps[number], name);
        EACH_BIT (number, waiting) {
            knowledge_join(&block->warps[number].known, block->arrivals[name]);
            order_meet(&block->warps[number], ALL_LANES);
        }
    }
    knowledge_clear(&block->arrivals[name]);
}

void order_fence(struct checked_warp *warp, const struct site *site, uint32_t lanes) {
    struct knowledge *common = site->releases ? common_knowledge(warp) : NULL;
    uint64_t epoch = next_epoch(warp->block);
    EACH_BIT (lane, lanes) {
        struct lane_order *order = &lanes_of(warp)[lane];
        for (unsigned scope = SCOPE_BLOCK; site->acquires && scope <= site->scope; scope++) {
            knowledge_join(&order->known, order->observed[scope]);
            knowledge_clear(&order->observed[scope]);
        }
        if (!site->releases) continue;
        struct knowledge *known = NULL;
        knowledge_join(&known, common);
        add_lane_knowledge(&known, warp, lane);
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
    struct lane_order *order = &lanes_of(warp)[lane];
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

void order_observe(const struct access *access) {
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
void order_publish(const struct access *access) {
    struct checked_warp *warp = access->warp;
    const struct site *site = access->site;
    if (!site->releases && !warp->lanes) return;
    EACH_BIT (lane, access->lanes) {
        uint64_t offset = access->offsets[lane];
        const struct signal *signal = page_signal(shadow_page(access->shadow, offset), offset);
        if (site->role == ROLE_UPDATE && signal && lane != lowest_bit(access->lanes) &&
            observes(site))
            observe(warp, lane, site, signal);
        if (site->releases)
            release(access, signal_for(access, lane), past_of(warp, 1U << lane), site->scope);
        if (!warp->lanes) continue;
        if (site->role != ROLE_READ && warp->lanes[lane].fences[SCOPE_BLOCK].epoch)
            release_fences(access, lane);
        warp->lanes[lane].fresh_fence_scope = SCOPE_NONE;
    }
}

void order_own_copies(struct checked_warp *warp, uint32_t lanes) {
    uint64_t epoch = next_epoch(warp->block);
    EACH_BIT (lane, lanes)
        knowledge_raise(&lanes_of(warp)[lane].known, own_key(warp, KEY_COPIES, lane), epoch);
}

// In an mbarrier's signal, all arrivals so far, and those of the phases that are complete.
enum { ARRIVED = SCOPE_BLOCK, COMPLETE = SCOPE_DEVICE };

static void arrive_at_mbarrier(const struct access *access, uint32_t lanes, struct signal *signal) {
    struct checked_warp *warp = access->warp;
    const uint32_t *counts = word_at(warp->warp, access->site->op->in[2]);
    bool tracks = access->site->role == ROLE_MBARRIER_TRACK;
    enum key_kind copies = lanes == warp->warp->live ? KEY_WARP_COPIES : KEY_COPIES;
    uint64_t arrivals = 0, epoch = next_epoch(warp->block);
    if (access->site->releases) give_past(&signal->released[ARRIVED], warp, lanes);
    EACH_BIT (lane, lanes) {
        const struct fence *fence = warp->lanes ? &warp->lanes[lane].fences[SCOPE_BLOCK] : NULL;
        arrivals += tracks ? !counts[lane] : counts[lane];
        if (tracks) {
            knowledge_raise(&signal->released[ARRIVED], own_key(warp, copies, lane), epoch);
        } else if (!access->site->releases && fence) {
            knowledge_join(&signal->released[ARRIVED], fence->known);
            knowledge_raise(&signal->released[ARRIVED], own_key(warp, KEY_THREAD, lane),
                            fence->epoch);
        }
    }
    // What a copy has read may be written again once it has landed.
    if (tracks) give_past(&signal->released[ARRIVED], warp, lanes);
    if (tracks) flights_hand_to_mbarrier(warp, lanes);
    if (arrivals >= mbarrier_pending(*mbarrier_at(warp->warp, access->offsets[lowest_bit(lanes)])))
        knowledge_join(&signal->released[COMPLETE], signal->released[ARRIVED]);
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
        knowledge_join(&warp->known, signal->released[COMPLETE]);
        return;
    }
    EACH_BIT (lane, passing) {
        struct lane_order *order = &lanes_of(warp)[lane];
        knowledge_join(access->site->acquires ? &order->known : &order->observed[SCOPE_BLOCK],
                       signal->released[COMPLETE]);
    }
}

void order_mbarrier(const struct access *access) {
    for (uint32_t left = access->lanes, lanes; left; left &= ~lanes) {
        unsigned first = lowest_bit(left);
        lanes = 0;
        EACH_BIT (lane, left)
            lanes |= (uint32_t)(access->offsets[lane] == access->offsets[first]) << lane;
        if (access->site->role == ROLE_MBARRIER_TEST)
            test_mbarrier(access, lanes, signal_for(access, first));
        else
            arrive_at_mbarrier(access, lanes, signal_for(access, first));
    }
}
