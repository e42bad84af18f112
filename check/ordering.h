// Which accesses of a launch come before which.
#pragma once
#include "check/races.h"

// In knowledge, a time T under a key means all accesses of those threads before epoch T.
enum key_kind { KEY_WARP, KEY_WARP_COPIES, KEY_BLOCK, KEY_THREAD, KEY_COPIES, KEY_KINDS = 8 };

static inline uint64_t key_of(uint64_t block_key, enum key_kind kind, unsigned thread) {
    unsigned number = kind == KEY_BLOCK ? 0 : kind < KEY_BLOCK ? thread / WARP_LANES : thread;
    return (block_key * KEY_KINDS + kind) * MAX_THREADS_PER_BLOCK + number;
}

static inline uint64_t own_key(const struct checked_warp *warp, enum key_kind kind, unsigned lane) {
    return key_of(warp->block->key, kind, warp->first_thread + lane);
}

// One lane's order with other threads, where it differs from its warp's.
struct lane_order {
    struct knowledge *known;
    struct knowledge *observed[SCOPE_COUNT]; // which its next fence of that scope acquires
    struct fence {
        struct knowledge *known;
        uint64_t epoch;
    } fences[SCOPE_COUNT];
    uint64_t converged_epoch;  // of its last shuffle or vote with only some lanes
    const struct signal *told; // of its last fences
    uint8_t fresh_fence_scope; // of one that no strong access has followed yet
};

// What all of a warp's lanes know of their block, as epochs.
struct warp_memo {
    struct knowledge *warps_known, *blocks_known; // that it was made from
    uint64_t warps[MAX_THREADS_PER_BLOCK / WARP_LANES];
    uint64_t copies[]; // by thread
};

// False says nothing.
static inline bool memo_follows(const struct warp_memo *memo, uint64_t stamp) {
    unsigned thread = stamp_thread(stamp);
    return stamp_epoch(stamp) <
           (stamp & STAMP_IN_FLIGHT ? memo->copies[thread] : memo->warps[thread / WARP_LANES]);
}

// ordering.c
// NULL if the warp knows nothing beyond its barriers.
const struct warp_memo *order_memo(struct checked_warp *warp);
void order_start_block(struct checked_block *block);
void order_free_block(struct checked_block *block);
// Whether the access with this stamp comes before what the lane does now.
bool order_follows(struct checked_warp *warp, unsigned lane, uint64_t stamp);
// Likewise for a stamp of its own block, leaving out what single threads have released.
bool order_plainly_follows(struct checked_warp *warp, unsigned lane, uint64_t stamp);
// Likewise, by what all its lanes have acquired.
bool order_warp_follows(struct checked_warp *warp, uint64_t stamp);
void order_meet(struct checked_warp *warp, uint32_t lanes);
// A shuffle or a vote orders none of its lanes' writes. But their reads before it are over, and it
// passes on what they have acquired. Cooperative groups count on both.
void order_converge(struct checked_warp *warp, uint32_t lanes);
bool order_has_converged(const struct checked_warp *warp, unsigned lane, uint64_t read_stamp);
void order_arrive(struct checked_warp *warp, uint32_t name);
void order_open_barrier(struct checked_block *block, uint32_t name);
// Lanes follow their own copies that an mbarrier tracks.
void order_own_copies(struct checked_warp *warp, uint32_t lanes);

uint64_t order_next_epoch(struct checked_block *block);
struct lane_order *order_lanes(struct checked_warp *warp);
// What all of a warp's lanes know, for the caller to clear.
struct knowledge *order_common_past(const struct checked_warp *warp);
// Adds what the lane knows beyond that, but not its own accesses.
void order_add_lane_past(struct knowledge **known, const struct checked_warp *warp, unsigned lane);
// Adds all that these lanes know and have done so far. `held` is some part of `*to`, or NULL.
void order_give_past(struct knowledge **to, struct checked_warp *warp, uint32_t lanes,
                     const struct knowledge *held);

// signals.c
void signals_fence(struct checked_warp *warp, const struct site *site, uint32_t lanes);
// Of a strong access: the first before it is stamped, and the second after.
void signals_observe(const struct access *access);
void signals_publish(const struct access *access);
void signals_mbarrier(const struct access *access);
