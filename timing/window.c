// What one thread does in a window: its share of the SMs, or of the partitions. This file, core/
// and memory/ are built for each vector path: see rules.mk.
#include "timing/chip.h"

void window_collect_replies(const struct chip *chip, uint32_t number) {
    const struct side *senders = &chip->partition_side;
    if (!senders->has_mail || !network_has_mail(&senders->network, number)) return;
    struct part *part = &chip->sm_side.parts[number];
    network_collect(&senders->network, number, &chip->sms[number]->port);
    part->wake = min_u64(part->wake, chip->sms[number]->wake);
}

// These two fetch what leads to the rest of a part's state, while the one before runs.

ALWAYS_INLINE void preload_sm(const struct chip *chip, uint32_t number) {
    const struct sm *sm = chip->sms[number];
    if (!sm) return;
    if (chip->partition_side.has_mail) network_preload(&chip->partition_side.network, number);
    preload_few_lines(sm, offsetof(struct sm, port) + sizeof sm->port);
    preload_few_lines(&sm->data_free,
                      offsetof(struct sm, constant_cache) - offsetof(struct sm, data_free));
}

ALWAYS_INLINE void preload_partition(const struct chip *chip, uint32_t number) {
    const struct gpu_config *gpu = chip->gpu;
    for (uint32_t channel = number * gpu->l2_sides; channel < (number + 1) * gpu->l2_sides;
         channel++) {
        partition_preload(&chip->partitions[channel], gpu->slices_per_channel);
        for (uint32_t i = 0; i < gpu->slices_per_channel; i++)
            network_preload(&chip->sm_side.network, i * gpu->dram_channels + channel);
    }
}

// These two return whether the part had anything to do.

ALWAYS_INLINE bool run_sm(const struct chip *chip, uint32_t number, uint32_t share) {
    const struct network *requests = &chip->sm_side.network;
    struct part *part = &chip->sm_side.parts[number];
    window_collect_replies(chip, number);
    if (part->wake >= requests->end) return false;
    struct sm *sm = chip->sms[number];
    if (number + 1 < chip->sm_side.shares.starts[share + 1]) preload_sm(chip, number + 1);
    uint64_t events = sm->events;
    if (UNLIKELY(sm->share != share)) sm_move_to_share(sm, share);
    if (sm->wake < requests->end) sm_advance(sm, requests->end);
    *part = (struct part){min_u64(sm->wake, network_post(requests, share, &sm->port)),
                          sm->last_cycle, chip->window, sm->events - events, sm->retired_count};
    return true;
}

static void collect_requests(const struct chip *chip, uint32_t channel) {
    const struct network *requests = &chip->sm_side.network;
    struct partition *partition = &chip->partitions[channel];
    struct part *part = &chip->partition_side.parts[channel >> chip->map.has_sides];
    for (uint32_t i = 0; i < chip->gpu->slices_per_channel; i++) {
        uint32_t slice = i * chip->gpu->dram_channels + channel;
        if (!network_has_mail(requests, slice)) continue;
        network_collect(requests, slice, &partition->slices[i].port);
        part->wake = min_u64(part->wake, partition->wake);
    }
}

ALWAYS_INLINE bool run_partition(const struct chip *chip, uint32_t number, uint32_t share) {
    const struct side *side = &chip->partition_side;
    uint32_t sides = chip->gpu->l2_sides;
    for (uint32_t i = 0; chip->sm_side.has_mail && i < sides; i++)
        collect_requests(chip, number * sides + i);
    if (side->parts[number].wake >= side->network.end) return false;
    struct partition *first = &chip->partitions[(size_t)number * sides];
    struct part part = {.wake = NEVER, .counting_window = chip->window};
    if (number + 1 < side->shares.starts[share + 1]) preload_partition(chip, number + 1);
    partition_advance(first, side->network.end);
    for (struct partition *partition = first; partition < first + sides; partition++) {
        for (uint32_t i = 0; i < partition->slice_count; i++)
            part.wake =
                min_u64(part.wake, network_post(&side->network, i * side->shares.count + share,
                                                &partition->slices[i].port));
        part.wake = min_u64(part.wake, partition->wake);
        part.last_cycle = max_u64(part.last_cycle, partition->last_cycle);
        part.events += partition->events;
        partition->events = 0;
    }
    side->parts[number] = part;
    return true;
}

ALWAYS_INLINE void run_share(const struct chip *chip, const struct side *side, uint32_t share,
                             bool run_part(const struct chip *, uint32_t, uint32_t)) {
    if (share >= side->shares.count) return;
    bool is_timed = side->shares.count > 1;
    uint64_t start_ticks = is_timed ? shares_now_ticks() : 0;
    for (uint32_t i = side->shares.starts[share]; i < side->shares.starts[share + 1]; i++) {
        bool ran = run_part(chip, i, share);
        if (!is_timed) continue;
        uint64_t end_ticks = ran ? shares_now_ticks() : start_ticks;
        side->part_ticks[i] = shares_blend(side->part_ticks[i], end_ticks - start_ticks);
        start_ticks = end_ticks;
    }
}

static void run_sms(const struct chip *chip, uint32_t share) {
    run_share(chip, &chip->sm_side, share, run_sm);
}

static void run_partitions(const struct chip *chip, uint32_t share) {
    run_share(chip, &chip->partition_side, share, run_partition);
}

const struct window_runner SIMD_NAME(WINDOW_RUNNER) = {run_sms, run_partitions};
