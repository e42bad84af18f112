// Runs the GPU a window at a time. First each SM advances alone, on any thread. Then one thread
// commits their stores, hands out blocks and moves their requests. Then each memory partition
// advances alone, and one thread moves the replies, which are all due in later windows. Whatever
// crosses does so in a fixed order, so the number of threads cannot change a result.
#include "timing/timing.h"

#include <stdlib.h>

#include "timing/dispatch.h"
#include "timing/memory/partition.h"

enum {
    WINDOWS_PER_CHECK = 64,      // for progress and for deadlock
    LEAST_EVENTS_TO_SHARE = 256, // a smaller window is done before other threads could start
};

// The state of all the SMs, or of all the partitions.
struct side {
    uint64_t wake, last_cycle, events, recent_events, next_departure;
};

struct timing {
    const struct gpu_config *gpu;
    struct thread_pool *pool;
    struct sm *sms;
    struct partition *partitions;
    struct crossbar crossbar;
    struct side sm_side, partition_side;
    uint64_t cycle, window_end;
    struct store store;
};

static bool build(struct timing *timing) {
    const struct gpu_config *gpu = timing->gpu;
    if (!store_init(&timing->store)) return false;
    timing->sms = STORE_NEW(&timing->store, struct sm, gpu->sm_count);
    timing->partitions = STORE_NEW(&timing->store, struct partition, gpu->dram_channels);
    if (!crossbar_init(&timing->crossbar, gpu, &timing->store)) return false;
    for (uint32_t i = 0; i < gpu->sm_count; i++) {
        if (!sm_init(&timing->sms[i], gpu, i, &timing->store)) return false;
        timing->crossbar.sms[i] = &timing->sms[i].port;
    }
    for (uint32_t i = 0; i < gpu->dram_channels; i++) {
        if (!partition_init(&timing->partitions[i], gpu, &timing->store)) return false;
        for (uint32_t slice = 0; slice < gpu->slices_per_channel; slice++)
            timing->crossbar.slices[slice * gpu->dram_channels + i] =
                &timing->partitions[i].slices[slice].port;
    }
    return true;
}

struct timing *timing_new(const struct gpu_config *gpu, struct thread_pool *pool, uint64_t cycle) {
    struct timing *timing = calloc(1, sizeof *timing);
    if (!timing) return NULL;
    *timing = (struct timing){.gpu = gpu, .pool = pool, .cycle = cycle};
    if (build(timing)) return timing;
    timing_free(timing);
    return NULL;
}

void timing_free(struct timing *timing) {
    if (!timing) return;
    store_free(&timing->store);
    free(timing);
}

void timing_note_write(struct timing *timing, uint64_t offset, uint64_t bytes) {
    const struct gpu_config *gpu = timing->gpu;
    struct address_map map = address_map_of(gpu);
    uint64_t line_bytes = gpu->l2.line_bytes, end = offset + bytes;
    if (!gpu->copies_fill_l2 || !gpu->l2.size_bytes) return;
    // Of a long copy, only the end would survive.
    uint64_t start = end - min_u64(bytes, 2 * (uint64_t)gpu->l2.size_bytes * map.slices.value);
    for (uint64_t line = start & -line_bytes; line < end; line += line_bytes) {
        uint8_t sectors = units_between(max_u64(start, line) - line,
                                        min_u64(end - line, line_bytes), SECTOR_BYTES);
        uint32_t slice = slice_of(&map, line);
        partition_install(&timing->partitions[slice % gpu->dram_channels],
                          slice_in_channel(&map, slice), line, sectors);
    }
}

static void advance_sms(void *context, unsigned share, unsigned share_count) {
    const struct timing *timing = context;
    for (uint32_t i = share; i < timing->gpu->sm_count; i += share_count)
        if (timing->sms[i].wake < timing->window_end)
            sm_advance(&timing->sms[i], timing->window_end);
}

static void advance_partitions(void *context, unsigned share, unsigned share_count) {
    const struct timing *timing = context;
    uint64_t end = timing->window_end + request_cycles(timing->gpu);
    for (uint32_t i = share; i < timing->gpu->dram_channels; i += share_count)
        if (timing->partitions[i].wake < end) partition_advance(&timing->partitions[i], end);
}

static void survey(const struct timing *timing, struct side *sms, struct side *partitions) {
    struct side before[] = {*sms, *partitions};
    *sms = (struct side){.wake = sms->next_departure};
    *partitions = (struct side){.wake = partitions->next_departure};
    for (const struct sm *sm = timing->sms; sm < timing->sms + timing->gpu->sm_count; sm++) {
        sms->wake = min_u64(sms->wake, sm->wake);
        sms->last_cycle = max_u64(sms->last_cycle, sm->last_cycle);
        sms->events += sm->events;
    }
    for (uint32_t i = 0; i < timing->gpu->dram_channels; i++) {
        partitions->wake = min_u64(partitions->wake, timing->partitions[i].wake);
        partitions->last_cycle = max_u64(partitions->last_cycle, timing->partitions[i].last_cycle);
        partitions->events += timing->partitions[i].events;
    }
    sms->recent_events = sms->events - before[0].events;
    partitions->recent_events = partitions->events - before[1].events;
}

static void advance(struct timing *timing, thread_pool_job *job, const struct side *side) {
    if (side->recent_events >= LEAST_EVENTS_TO_SHARE)
        thread_pool_run(timing->pool, job, timing);
    else
        job(timing, 0, 1);
}

struct run {
    struct warp_source *source;
    struct dispatcher dispatcher;
    struct launch_limits limits;
    const struct launch_listener *listener;
    uint64_t start_cycle;
};

static enum launch_end end_when_idle(struct run *run, struct error *error) {
    if (run->dispatcher.finished_blocks < run->dispatcher.block_count) {
        run->source->stuck(run->source, true, error);
        return LAUNCH_FAULTED;
    }
    return run->dispatcher.block_count == run->source->block_count ? LAUNCH_COMPLETED
                                                                   : LAUNCH_HIT_LIMIT;
}

static bool run_window(struct timing *timing, struct run *run, uint64_t start,
                       struct error *error) {
    uint64_t end = timing->window_end, lag_cycles = request_cycles(timing->gpu);
    advance(timing, advance_sms, &timing->sm_side);
    if (!run->source->commit(run->source, error)) return false;
    dispatch_to_free_slots(&run->dispatcher);
    timing->sm_side.next_departure = crossbar_deliver_requests(&timing->crossbar, start, end);
    advance(timing, advance_partitions, &timing->partition_side);
    timing->partition_side.next_departure =
        crossbar_deliver_replies(&timing->crossbar, start + lag_cycles, end + lag_cycles);
    return !timing->store.exhausted || error_out_of_memory(error);
}

// Leaves `timing->cycle` at the end of the launch.
static enum launch_end run_windows(struct timing *timing, struct run *run, struct error *error) {
    struct warp_source *source = run->source;
    struct side *sms = &timing->sm_side, *partitions = &timing->partition_side;
    uint64_t stop_cycle = run->start_cycle + min_u64(run->limits.cycles, UNKNOWN_CYCLE);
    sms->next_departure = partitions->next_departure = NEVER;
    for (uint64_t windows = 1;; windows++) {
        survey(timing, sms, partitions);
        if (min_u64(sms->wake, partitions->wake) == NEVER) {
            timing->cycle = max_u64(sms->last_cycle, partitions->last_cycle) + 1;
            return end_when_idle(run, error);
        }
        uint64_t start = min_u64(sms->wake, partitions->wake - request_cycles(timing->gpu));
        timing->cycle = timing->window_end =
            min_u64(start + window_cycles(timing->gpu), stop_cycle);
        if (start >= stop_cycle) return LAUNCH_HIT_LIMIT;
        if (!run_window(timing, run, start, error)) return LAUNCH_FAULTED;
        if (run->limits.thread_insts != UINT64_MAX &&
            source->thread_insts(source) >= run->limits.thread_insts)
            return LAUNCH_HIT_LIMIT;
        if (windows % WINDOWS_PER_CHECK) continue;
        if (source->stuck(source, false, error)) return LAUNCH_FAULTED;
        if (run->listener->progressed)
            run->listener->progressed(run->listener->context, run->dispatcher.finished_blocks,
                                      timing->cycle - run->start_cycle);
    }
}

static void collect_counters(struct timing *timing, uint64_t cycles, struct counters *counters) {
    const struct gpu_config *gpu = timing->gpu;
    for (uint32_t i = 0; i < gpu->sm_count; i++)
        sm_end_launch(&timing->sms[i], timing->cycle, counters);
    for (uint32_t i = 0; i < gpu->dram_channels; i++)
        partition_end_launch(&timing->partitions[i], timing->cycle, counters);
    counters->cycles = cycles;
    counters->issue_slots = cycles * gpu->sm_count * gpu->schedulers_per_sm;
    counters->dram_cycles =
        divide_up(cycles * TICKS_PER_CYCLE, period_ticks(gpu, gpu->dram_mhz)) * gpu->dram_channels;
}

enum launch_end timing_run(struct timing *timing, struct warp_source *source,
                           struct launch_record *record, struct launch_limits limits,
                           const struct launch_listener *listener, struct error *error) {
    const struct gpu_config *gpu = timing->gpu;
    for (uint32_t i = 0; i < gpu->sm_count; i++)
        if (!sm_begin_launch(&timing->sms[i], source, record, timing->cycle)) {
            error_out_of_memory(error);
            return LAUNCH_FAULTED;
        }
    struct run run = {
        .source = source,
        .dispatcher = {timing->sms, gpu->sm_count, window_cycles(gpu),
                       .block_count = min_u64(source->block_count, limits.blocks)},
        .limits = limits,
        .listener = listener,
        .start_cycle = timing->cycle,
    };
    uint64_t launch_cycles =
        gpu->launch_cycles + min_u64(source->block_count, UINT32_MAX) * gpu->launch_block_cycles;
    dispatch_first_blocks(&run.dispatcher, record->occupancy.blocks_per_sm,
                          timing->cycle + launch_cycles);
    enum launch_end end = run_windows(timing, &run, error);
    collect_counters(timing, timing->cycle - run.start_cycle, &record->counters);
    return end;
}
