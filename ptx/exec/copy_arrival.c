// The arrivals that asynchronous copies make at mbarriers. They wait for a notice from the timing
// model.
#include "ptx/exec/mbarrier.h"

static void arrive(struct warp *warp, const uint32_t *offsets, uint32_t lanes) {
    EACH_BIT (lane, lanes) {
        uint64_t *barrier = mbarrier_at(warp, offsets[lane]);
        *barrier = mbarrier_settle(*barrier - 1);
    }
    warp->sm->changed = true;
}

static void serve_oldest_notice(struct warp *warp) {
    const struct copy_notice *notice =
        &warp->overflow->notices[warp->notices_served++ % COPY_NOTICES];
    arrive(warp, notice->offsets, notice->lanes);
    warp->sm->open_notices--;
}

void warp_copies_landed(void *handle) {
    struct warp *warp = handle;
    if (warp->notices_landed++ == warp->notices_served) serve_oldest_notice(warp);
}

// The data is already in place, so with no room for another notice the oldest can be served early.
void arrive_after_copies(struct warp *warp, const struct memory_access *barriers) {
    struct sm_state *sm = warp->sm;
    if (!sm->grid->is_timed) {
        arrive(warp, barriers->low, barriers->lanes);
        return;
    }
    if (warp->notices_made - warp->notices_served == COPY_NOTICES) serve_oldest_notice(warp);
    struct copy_notice *notice = &warp->overflow->notices[warp->notices_made++ % COPY_NOTICES];
    memcpy(notice->offsets, barriers->low, sizeof notice->offsets);
    notice->lanes = barriers->lanes;
    sm->open_notices++;
    sm->step->request = REQUEST_COPY_NOTICE;
}
