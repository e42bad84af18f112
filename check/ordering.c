// Causality order within a launch (PTX ISA, "Memory Consistency Model").
//
// Barriers and __syncwarp, which are most of it, only raise an epoch of the block or the warp. The
// rest is knowledge, which signals.c passes from thread to thread.
#include "check/ordering.h"

#include <string.h>

#include "check/streams.h"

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

uint64_t order_next_epoch(struct checked_block *block) {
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

struct lane_order *order_lanes(struct checked_warp *warp) {
    if (!warp->lanes) warp->lanes = CHECK_NEW(struct lane_order, WARP_LANES);
    return warp->lanes;
}

static void forget_memos_sources(struct warp_memo *memo) {
    knowledge_clear(&memo->warps_known);
    knowledge_clear(&memo->blocks_known);
}

void order_free_block(struct checked_block *block) {
    knowledge_clear(&block->known);
    for (unsigned name = 0; name < BARRIERS_PER_BLOCK; name++)
        knowledge_clear(&block->arrivals[name]);
    for (struct checked_warp *warp = block->warps; warp < block->warps + block->warp_count;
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
        if (warp->memo) forget_memos_sources(warp->memo);
        free(warp->memo);
    }
}

static bool knows(const struct checked_warp *warp, unsigned lane, uint64_t key, uint64_t epoch) {
    return knowledge_time(warp->block->known, key) > epoch ||
           knowledge_time(warp->known, key) > epoch ||
           (warp->lanes && knowledge_time(warp->lanes[lane].known, key) > epoch);
}

// Raises 32 times, of a warp's threads or a block's warps, to what all this warp's lanes know.
static void read_common(const struct checked_warp *warp, enum key_kind kind, unsigned first_thread,
                        uint64_t times[WARP_LANES]) {
    uint64_t key = key_of(warp->block->key, kind, first_thread);
    knowledge_read(warp->known, key, WARP_LANES, times);
    knowledge_read(warp->block->known, key, WARP_LANES, times);
}

const struct warp_memo *order_memo(struct checked_warp *warp) {
    const struct checked_block *block = warp->block;
    uint32_t thread_count = block->warp_count * WARP_LANES;
    if (!warp->known && !block->known) return NULL;
    if (!warp->memo)
        warp->memo =
            check_need(calloc(1, sizeof *warp->memo + thread_count * sizeof *warp->memo->copies));
    struct warp_memo *memo = warp->memo;
    if (memo->warps_known == warp->known && memo->blocks_known == block->known) return memo;
    forget_memos_sources(memo);
    knowledge_join(&memo->warps_known, warp->known);
    knowledge_join(&memo->blocks_known, block->known);
    uint64_t copies[WARP_LANES] = {0};
    read_common(warp, KEY_WARP, 0, memo->warps);
    if (block->copies_in_flight) read_common(warp, KEY_WARP_COPIES, 0, copies);
    for (unsigned other = 0; other < block->warp_count; other++)
        for (unsigned lane = 0; copies[other] && lane < WARP_LANES; lane++) {
            uint64_t *time = &memo->copies[other * WARP_LANES + lane];
            *time = max_u64(*time, copies[other]);
        }
    return memo;
}

// The copies of single threads are looked up only when needed.
bool order_warp_follows(struct checked_warp *warp, uint64_t stamp) {
    const struct warp_memo *memo = order_memo(warp);
    if (!memo) return false;
    unsigned first_thread = stamp_thread(stamp) & -WARP_LANES;
    if (stamp & STAMP_IN_FLIGHT && !memo_follows(memo, stamp))
        read_common(warp, KEY_COPIES, first_thread, &warp->memo->copies[first_thread]);
    return memo_follows(memo, stamp);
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
    return follows_in_block(warp, lane, stamp) || order_warp_follows(warp, stamp);
}

bool order_follows(struct checked_warp *warp, unsigned lane, uint64_t stamp) {
    const struct checked_block *block = warp->block;
    const struct checked_launch *launch = block->launch;
    const struct chunk_owner *owner = owner_of(launch->checker, stamp);
    uint64_t epoch = stamp_epoch(stamp), key = owner->block_key;
    unsigned thread = stamp_thread(stamp);
    if (stamp & STAMP_IN_FLIGHT)
        return order_warp_follows(warp, stamp) ||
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
    uint64_t epoch = order_next_epoch(warp->block);
    share_acquired(warp, lanes);
    if (warp->warp->live & ~lanes)
        meet_in_part(warp, lanes, epoch);
    else
        warp->met_epoch = epoch;
}

void order_converge(struct checked_warp *warp, uint32_t lanes) {
    share_acquired(warp, lanes);
    if (!warp->has_accessed) return;
    uint64_t epoch = order_next_epoch(warp->block);
    if (warp->warp->live & ~lanes) {
        EACH_BIT (lane, lanes) order_lanes(warp)[lane].converged_epoch = epoch;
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

static void add_barriers_past(struct knowledge **known, const struct checked_warp *warp) {
    const struct checked_block *block = warp->block;
    knowledge_raise(known, own_key(warp, KEY_BLOCK, 0), block->met_epoch);
    if (warp->met_epoch > block->met_epoch)
        knowledge_raise(known, own_key(warp, KEY_WARP, 0), warp->met_epoch);
}

struct knowledge *order_common_past(const struct checked_warp *warp) {
    struct knowledge *known = NULL;
    knowledge_join(&known, warp->block->known);
    knowledge_join(&known, warp->known);
    add_barriers_past(&known, warp);
    return known;
}

void order_add_lane_past(struct knowledge **known, const struct checked_warp *warp, unsigned lane) {
    if (warp->lanes) knowledge_join(known, warp->lanes[lane].known);
    for (unsigned other = 0; warp->met && other < WARP_LANES; other++)
        if (warp->met[lane][other] > max_u64(warp->met_epoch, warp->block->met_epoch))
            knowledge_raise(known, own_key(warp, KEY_THREAD, other), warp->met[lane][other]);
}

// The lanes' own times are gathered apart, since each change to a large tree copies a path.
void order_give_past(struct knowledge **to, struct checked_warp *warp, uint32_t lanes,
                     const struct knowledge *held) {
    struct knowledge *own = NULL;
    uint64_t epoch = order_next_epoch(warp->block);
    bool is_whole_warp = !(warp->warp->live & ~lanes);
    add_barriers_past(&own, warp);
    if (is_whole_warp) knowledge_raise(&own, own_key(warp, KEY_WARP, 0), epoch);
    EACH_BIT (lane, lanes)
        if (!is_whole_warp) {
            order_add_lane_past(&own, warp, lane);
            knowledge_raise(&own, own_key(warp, KEY_THREAD, lane), epoch);
        } else if (warp->lanes) {
            knowledge_join(&own, warp->lanes[lane].known);
        }
    knowledge_join(to, warp->block->known);
    if (warp->known != held) knowledge_join(to, warp->known);
    knowledge_join(to, own);
    knowledge_clear(&own);
}

void order_arrive(struct checked_warp *warp, uint32_t name) {
    order_give_past(&warp->block->arrivals[name], warp, ALL_LANES, NULL);
}

static void open_for_all(struct checked_block *block, struct knowledge *arrivals) {
    knowledge_join(&block->known, arrivals);
    for (struct checked_warp *warp = block->warps; warp < block->warps + block->warp_count;
         warp++) {
        knowledge_join(&block->known, warp->known);
        knowledge_clear(&warp->known);
        pool_lanes(warp, &block->known);
    }
    block->met_epoch = order_next_epoch(block);
    block->put_off_count = 0;
}

// A barrier that names no count is also reached by exiting.
void order_open_barrier(struct checked_block *block, uint32_t name) {
    const struct barrier *barrier = &block->block->barriers[name];
    uint32_t waiting = barrier->waiting_warps;
    if (count_bits(waiting) == (barrier->threads ? block->warp_count : block->block->live_warps)) {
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

void order_own_copies(struct checked_warp *warp, uint32_t lanes) {
    uint64_t epoch = order_next_epoch(warp->block);
    EACH_BIT (lane, lanes)
        knowledge_raise(&order_lanes(warp)[lane].known, own_key(warp, KEY_COPIES, lane), epoch);
}
