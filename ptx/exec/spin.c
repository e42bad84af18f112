// Tells a loop that waits from one that works. A lap that leaves the warp's registers as they were,
// going by a hash, will repeat until memory changes.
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
        chains[0] += frame->call->machine_ops->index;
        mix(chains, frame->words, saved_frame_words(frame->call->lists) * WORD_BYTES);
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

bool spin_is_stuck(const struct warp *warp, uint64_t epoch) {
    return (warp->state == STEP_BLOCKS && warp->released_epoch != epoch) ||
           (warp->idle_epoch == epoch && warp->idle_laps >= IDLE_LAPS_FOR_DEADLOCK);
}
