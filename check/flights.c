// cp.async. The emulator moves the data at once, so here a copy stays in flight until its thread
// waits for it. Until then it races with every access to its target, even its own thread's.
#include "check/ordering.h"

struct copy_queue {
    uint32_t closed_groups[WARP_LANES];
    uint32_t tracked_lanes; // have left copies to an mbarrier
    struct open_copy {
        uint64_t first_stamp; // as lane 0's would be
        uint32_t lanes, bytes, offsets[WARP_LANES], groups[WARP_LANES];
    } * open;
    uint32_t count, capacity;
};

static struct copy_queue *queue_of(struct checked_warp *warp) {
    if (!warp->copies) warp->copies = CHECK_NEW(struct copy_queue, 1);
    return warp->copies;
}

void flights_add(const struct access *access) {
    struct copy_queue *queue = queue_of(access->warp);
    struct open_copy *copy = CHECK_APPEND(queue->open, queue->count, queue->capacity);
    copy->first_stamp = stamp_now(access->warp, access->site, 0) | STAMP_IN_FLIGHT;
    copy->lanes = access->lanes;
    copy->bytes = access->bytes;
    EACH_BIT (lane, access->lanes) {
        copy->offsets[lane] = access->offsets[lane];
        copy->groups[lane] = queue->closed_groups[lane];
    }
    access->warp->block->copies_in_flight += count_bits(access->lanes);
}

void flights_close_group(struct checked_warp *warp, uint32_t lanes) {
    struct copy_queue *queue = queue_of(warp);
    EACH_BIT (lane, lanes) queue->closed_groups[lane]++;
}

static void drop_finished(struct copy_queue *queue) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i < queue->count; i++)
        if (queue->open[i].lanes && kept++ != i) queue->open[kept - 1] = queue->open[i];
    queue->count = kept;
}

void flights_await(struct checked_warp *warp, uint32_t lanes, uint64_t open_groups) {
    struct copy_queue *queue = queue_of(warp);
    for (struct open_copy *copy = queue->open; copy < queue->open + queue->count; copy++)
        EACH_BIT (lane, copy->lanes & lanes) {
            if (queue->closed_groups[lane] - copy->groups[lane] <= open_groups) continue;
            races_land(warp, copy->first_stamp + (lane << STAMP_THREAD), copy->offsets[lane],
                       copy->bytes);
            copy->lanes &= ~(1U << lane);
            warp->block->copies_in_flight--;
        }
    drop_finished(queue);
    if (queue->tracked_lanes & lanes) order_own_copies(warp, queue->tracked_lanes & lanes);
    queue->tracked_lanes &= ~lanes;
}

// They keep their stamps, and whoever waits at the mbarrier comes to follow those.
void flights_hand_to_mbarrier(struct checked_warp *warp, uint32_t lanes) {
    struct copy_queue *queue = queue_of(warp);
    for (uint32_t i = 0; i < queue->count; i++) queue->open[i].lanes &= ~lanes;
    drop_finished(queue);
    queue->tracked_lanes |= lanes;
}

void flights_free(struct checked_warp *warp) {
    if (warp->copies) free(warp->copies->open);
    free(warp->copies);
}
