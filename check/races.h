// Stamps, and the races that they show.
#pragma once
#include "check/accesses.h"
#include "check/findings.h"

// A stamp says who made an access, and when. An epoch is a stretch of one block between two of its
// synchronisations. Blocks take their epochs from one count, a chunk at a time.
enum { STAMP_THREAD = 16, STAMP_EPOCH = 27, EPOCH_BITS = 36, CHUNK_EPOCHS = 64 };
#define STAMP_TOGETHER (UINT64_C(1) << 26)  // other lanes wrote the same value in the same op
#define STAMP_IN_FLIGHT (UINT64_C(1) << 63) // an asynchronous copy that has not been waited for

static inline uint64_t stamp_epoch(uint64_t stamp) {
    return (stamp & ~STAMP_IN_FLIGHT) >> STAMP_EPOCH;
}

static inline unsigned stamp_thread(uint64_t stamp) {
    return (stamp >> STAMP_THREAD) % MAX_THREADS_PER_BLOCK;
}

static inline uint64_t stamp_now(const struct checked_warp *warp, const struct site *site,
                                 unsigned lane) {
    return warp->block->epoch << STAMP_EPOCH |
           (uint64_t)(warp->first_thread + lane) << STAMP_THREAD | site->number;
}

static inline const struct chunk_owner *owner_of(const struct checker *checker, uint64_t stamp) {
    return &checker->owners[stamp_epoch(stamp) / CHUNK_EPOCHS - checker->first_chunk];
}

// races.c
void races_access(const struct access *access);
// Whether a plain read of shared memory can wait, since no write can race with it yet.
static inline bool races_may_put_off(const struct checked_block *block) {
    return block->shared_write_epoch < block->met_epoch && !block->copies_in_flight;
}
// `bases` is the op's first operand.
void races_put_off(struct checked_warp *warp, struct site *site, uint32_t lanes,
                   const uint32_t *bases);
// A lane's asynchronous copy, of this stamp, is now a write like any other.
void races_land(struct checked_warp *warp, uint64_t stamp, uint32_t offset, unsigned bytes);
// Who made the access. False if that is no longer known.
bool races_party(const struct checker *checker, uint64_t stamp, enum plane plane,
                 struct party *party);

// flights.c
void flights_add(const struct access *access);
void flights_close_group(struct checked_warp *warp, uint32_t lanes);
void flights_await(struct checked_warp *warp, uint32_t lanes, uint64_t open_groups);
void flights_hand_to_mbarrier(struct checked_warp *warp, uint32_t lanes);
void flights_free(struct checked_warp *warp);
