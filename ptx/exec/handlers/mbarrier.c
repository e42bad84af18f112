// mbarrier. Lanes act on a barrier one after another. An op's operands are the address, a count or
// a phase, and a number of transactions.
#include "ptx/exec/mbarrier.h"

#include <inttypes.h>

#include "ptx/exec/handlers/addresses.h"

// Lanes at one barrier are served in one pass, as for a load.
static bool find_barriers(struct warp *warp, const struct op *op, uint32_t lanes,
                          struct memory_access *access) {
    struct sm_state *sm = warp->sm;
    uint32_t outside =
        op->mode.space == PTX_SPACE_SHARED ? 0 : ~lanes_in_window(warp, op, WINDOW_SHARED);
    if (find_offsets(access, op, lanes, ACCESS_LOAD, in_word(warp, op, 0), op->immediate) ||
        access->highest + op->bytes > sm->shared_bytes || lanes & outside) {
        EACH_BIT (lane, lanes & outside)
            return warp_fault(warp, op, lane, ERROR_ILLEGAL_ADDRESS,
                              "illegal address: the mbarrier at 0x%" PRIx64
                              " is not in shared memory",
                              in_wide(warp, op, 0, lane) + op->immediate);
        return access_check_window(warp, op, access, "shared", sm->shared_bytes);
    }
    sm->counts.shared_thread_insts += count_bits(lanes);
    if (sm->step->note_shared) sm->step->note_shared(sm->step, op->machine_ops, access);
    return true;
}

HANDLER(mbarrier_init) {
    struct memory_access access;
    if (!find_barriers(warp, op, lanes, &access)) return false;
    EACH_BIT (lane, lanes) {
        uint64_t count = in_word(warp, op, 2)[lane] & MBARRIER_MOST_ARRIVALS;
        *mbarrier_at(warp, access.low[lane]) = count << MBARRIER_EXPECTED | count;
    }
    warp->sm->changed = true;
    return true;
}

ALWAYS_INLINE bool update(struct warp *warp, const struct op *op, uint32_t lanes, bool drops) {
    struct memory_access access;
    if (!find_barriers(warp, op, lanes, &access)) return false;
    const uint32_t *counts = in_word(warp, op, 2), *transactions = in_word(warp, op, 4);
    uint32_t *low = word_at(warp, op->out[0]), *high = word_at(warp, op->out[1]);
    EACH_BIT (lane, lanes) {
        uint64_t *barrier = mbarrier_at(warp, access.low[lane]), before = *barrier;
        uint64_t count = counts[lane],
                 awaited = (uint64_t)transactions[lane] << MBARRIER_TRANSACTIONS;
        if (count > mbarrier_pending(before))
            return warp_fault(warp, op, lane, ERROR_ILLEGAL_INSTRUCTION,
                              "%u arrivals at an mbarrier that awaits %u. Check its initialisation",
                              counts[lane], mbarrier_pending(before));
        *barrier =
            mbarrier_settle(before + awaited - count - (drops ? count << MBARRIER_EXPECTED : 0));
        low[lane] = before;
        high[lane] = before >> 32;
    }
    warp->sm->changed = true;
    return true;
}

HANDLER(mbarrier_update) { return update(warp, op, lanes, false); }
HANDLER(mbarrier_drop) { return update(warp, op, lanes, true); }

// The lowest bit of `phases[lane] >> shift` is the parity of the phase that a lane asks about.
ALWAYS_INLINE bool test(struct warp *warp, const struct op *op, uint32_t lanes,
                        const uint32_t *phases, unsigned shift) {
    struct memory_access access;
    if (!find_barriers(warp, op, lanes, &access)) return false;
    uint32_t odd = 0, askers = access.shape == SHAPE_UNIFORM ? 1 : lanes;
    EACH_BIT (lane, askers)
        odd |= (uint32_t)(*mbarrier_at(warp, access.low[lane]) >> MBARRIER_PHASE & 1) << lane;
    if (access.shape == SHAPE_UNIFORM) odd = -odd;
    uint32_t complete = odd ^ LANES_WHERE(phases[lane] >> shift & 1);
    write_predicate(warp, op->out[0], complete, lanes);
    if (lanes & ~complete) spin_note_wait(warp);
    return true;
}

HANDLER(mbarrier_test) { return test(warp, op, lanes, in_word(warp, op, 3), MBARRIER_PHASE - 32); }
HANDLER(mbarrier_test_parity) { return test(warp, op, lanes, in_word(warp, op, 2), 0); }
HANDLER_32(mbarrier_pending_count, mbarrier_pending(a))

// The count is added to what is pending first.
HANDLER(mbarrier_track_copies) {
    struct memory_access access;
    if (!find_barriers(warp, op, lanes, &access)) return false;
    const uint32_t *counts = in_word(warp, op, 2);
    EACH_BIT (lane, lanes) *mbarrier_at(warp, access.low[lane]) += counts[lane];
    arrive_after_copies(warp, &access);
    return true;
}
