// The life of launches on a chip, which runs a window at a time. After its SMs' turn, and
// during its partitions', one thread commits the SMs' stores and hands out blocks.
#include "timing/timing.h"

#include <stdlib.h>

#include "timing/dispatch.h"

struct timing {
    const struct gpu_config *gpu;
    struct chip chip;
    struct dispatcher dispatcher;
    struct ledger ledger;
    uint64_t settled_windows[MAX_RESIDENT_KERNELS]; // when each seat's accounts were last emptied
    uint64_t cycle; // where the last window ends, or where the model fell idle
    struct store store;
};

static bool build(struct timing *timing, struct thread_pool *pool, enum simd simd) {
    return store_init(&timing->store) &&
           chip_init(&timing->chip, timing->gpu, pool, simd, &timing->ledger, &timing->store) &&
           dispatcher_init(&timing->dispatcher, &timing->chip);
}

struct timing *timing_new(const struct gpu_config *gpu, struct thread_pool *pool, enum simd simd) {
    struct timing *timing = calloc(1, sizeof *timing);
    if (!timing) return NULL;
    timing->gpu = gpu;
    if (build(timing, pool, simd)) return timing;
    timing_free(timing);
    return NULL;
}

void timing_free(struct timing *timing) {
    if (!timing) return;
    store_free(&timing->store);
    error_clear(&timing->chip.board.fault);
    free(timing);
}

void timing_note_write(struct timing *timing, uint64_t offset, uint64_t bytes) {
    const struct gpu_config *gpu = timing->gpu;
    uint64_t line_bytes = gpu->l2.line_bytes, end = offset + bytes;
    if (!gpu->copies_fill_l2 || !gpu->l2.size_bytes) return;
    // Of a long copy, only the end would survive.
    uint64_t start = end - min_u64(bytes, 2 * (uint64_t)gpu->l2.size_bytes * gpu->dram_channels *
                                              gpu->slices_per_channel);
    for (uint64_t line = start & -line_bytes; line < end; line += line_bytes) {
        uint8_t sectors = units_between(max_u64(start, line) - line,
                                        min_u64(end - line, line_bytes), SECTOR_BYTES);
        struct home home = chip_home_of(&timing->chip, line);
        partition_install(home.partition, home.slice, line, sectors);
    }
}

void timing_flush_caches(struct timing *timing) {
    chip_flush_sms(&timing->chip);
    chip_flush_l2(&timing->chip);
}

static bool fetches_through_l2(const struct gpu_config *gpu) {
    return gpu->l2.size_bytes && gpu->instruction_cache.size_bytes &&
           !gpu->perfect_instruction_and_constant_caches && !gpu->perfect_memory;
}

// DRAM has little else to do while a launch is on its way, so the reads are only counted.
static void prefetch_code(struct timing *timing, const struct timing_launch *launch) {
    const struct gpu_config *gpu = timing->gpu;
    uint64_t start = CODE_MEMORY_BASE + launch->source->code_offset,
             bytes = min_u64((uint64_t)launch->source->code_ops * gpu->instruction_bytes,
                             gpu->launch_prefetch_bytes);
    if (!fetches_through_l2(gpu)) return;
    for (uint64_t line = start; line < start + bytes; line += gpu->l2.line_bytes) {
        struct home home = chip_home_of(&timing->chip, line);
        partition_prefetch(home.partition, home.slice, line, launch->seat);
        chip_note_counting(&timing->chip, home.partition);
    }
}

static bool is_cold(struct timing *timing, const struct timing_launch *launch) {
    const struct gpu_config *gpu = timing->gpu;
    uint64_t start = CODE_MEMORY_BASE + launch->source->code_offset;
    struct home home = chip_home_of(&timing->chip, start);
    return fetches_through_l2(gpu) && !partition_holds(home.partition, home.slice, start);
}

bool timing_start(struct timing *timing, struct timing_launch *launch, uint64_t cycle) {
    const struct gpu_config *gpu = timing->gpu;
    struct ledger_entry **entries = &timing->ledger.seats[launch->seat];
    if (!*entries)
        *entries =
            STORE_NEW(&timing->store, struct ledger_entry, gpu->sm_count + gpu->dram_channels);
    if (!*entries) return false;
    timing->chip.board.launches[launch->seat] =
        (struct seated_launch){launch->record->kernel_name, launch->record->number};
    bool is_prepared = launch->in_graph && gpu->graph_launch_cycles;
    cycle = max_u64(cycle, timing->cycle);
    launch->record->start_cycle = cycle + (launch->in_graph ? 0 : gpu->launch_gap_cycles);
    launch->ready_cycle = launch->next_block_cycle =
        launch->record->start_cycle +
        (is_prepared ? gpu->graph_launch_cycles : gpu->launch_cycles) +
        (gpu->cold_launch_cycles && is_cold(timing, launch) ? gpu->cold_launch_cycles : 0) +
        min_u64(launch->source->block_count, UINT32_MAX) * gpu->launch_block_cycles;
    prefetch_code(timing, launch);
    dispatch_add(&timing->dispatcher, launch, cycle);
    return true;
}

uint64_t timing_next_cycle(const struct timing *timing) { return timing->chip.next_cycle; }

uint64_t timing_cycle(const struct timing *timing) { return timing->cycle; }

static bool has_counted(const struct timing *timing, unsigned seat, uint32_t account) {
    return chip_counting_window(&timing->chip, account) > timing->settled_windows[seat];
}

// A write to DRAM may outlast the launch that caused it, and then counts for the seat's next.
static void end_launch(struct timing *timing, struct timing_launch *launch, uint64_t end) {
    const struct gpu_config *gpu = timing->gpu;
    struct counters *total = &launch->record->counters;
    struct ledger_entry *entries = timing->ledger.seats[launch->seat];
    uint64_t start = launch->record->start_cycle, cycles = end - min_u64(end, start);
    for (uint32_t i = 0; i < gpu->sm_count + gpu->dram_channels; i++) {
        if (!has_counted(timing, launch->seat, i)) continue;
        struct counters *counters = &entries[i].counters;
        counters->machine_ops = sum_of_counts(counters->ops_by_kind, OP_KIND_COUNT);
        counters->issued_slots = counters->machine_ops - entries[i].second_ops;
        counters_add(total, counters);
        if (launch->sm_totals && i < gpu->sm_count) counters_add(&launch->sm_totals[i], counters);
        entries[i] = (struct ledger_entry){0};
    }
    timing->settled_windows[launch->seat] = timing->chip.window;
    total->launch_latency_cycles = min_u64(launch->ready_cycle - start, cycles);
    counters_set_cycles(total, cycles, gpu->sm_count * gpu->schedulers_per_sm);
    total->dram_cycles =
        divide_up(cycles * TICKS_PER_CYCLE, period_ticks(gpu, gpu->dram_mhz)) * gpu->dram_channels;
    timing->chip.board.launches[launch->seat].kernel = "";
    launch->ended = true;
}

// A launch is over when its blocks are and its requests have been answered. The last also waits for
// DRAM to fall idle. NEVER if it is not over.
static uint64_t end_cycle_of(struct timing *timing, const struct timing_launch *launch) {
    if (launch->finished_blocks < launch->block_count) return NEVER;
    if (launch == timing->dispatcher.launches && !launch->next) {
        if (timing_next_cycle(timing) != NEVER) return NEVER;
        if (timing->gpu->flush_l2) chip_flush_l2(&timing->chip);
        return timing->cycle = chip_last_cycle(&timing->chip) + 1;
    }
    const struct ledger_entry *entries = timing->ledger.seats[launch->seat];
    uint64_t last_cycle = 0;
    for (uint32_t i = 0; i < timing->gpu->sm_count; i++) {
        if (entries[i].open_requests) return NEVER;
        last_cycle = max_u64(last_cycle, entries[i].last_cycle);
    }
    return last_cycle + 1;
}

static void end_finished_launches(struct timing *timing) {
    for (struct timing_launch **link = &timing->dispatcher.launches, *launch; (launch = *link);) {
        uint64_t end = end_cycle_of(timing, launch);
        if (end == NEVER) {
            link = &launch->next;
        } else {
            end_launch(timing, launch, end);
            *link = launch->next;
        }
    }
}

// One launch's fault does not lose what the others have stored or printed.
static bool commit_all(struct timing *timing, struct error *error) {
    bool sound = true;
    for (struct timing_launch *launch = timing->dispatcher.launches; launch;
         launch = launch->next) {
        struct error later = {0};
        if (launch->finished_blocks == launch->sent_blocks) continue;
        sound &= launch->source->commit(launch->source, sound ? error : &later);
        error_clear(&later);
    }
    return sound;
}

struct aftermath {
    struct timing *timing;
    struct error *error;
    bool sound;
};

static void commit_and_dispatch(void *context) {
    struct aftermath *aftermath = context;
    aftermath->sound = commit_all(aftermath->timing, aftermath->error);
    if (aftermath->sound) dispatch_to_free_slots(&aftermath->timing->dispatcher);
}

bool timing_run_window(struct timing *timing, uint64_t stop_cycle, struct error *error) {
    if (timing->store.exhausted) return error_out_of_memory(error);
    timing->cycle = min_u64(timing_next_cycle(timing) + window_cycles(timing->gpu), stop_cycle);
    chip_run_sms(&timing->chip, timing->cycle);
    struct aftermath aftermath = {timing, error, false};
    chip_run_partitions(&timing->chip, (struct chore){commit_and_dispatch, &aftermath});
    if (!aftermath.sound) return false;
    if (timing->chip.board.fault.kind) return error_move(error, &timing->chip.board.fault);
    if (timing->store.exhausted) return error_out_of_memory(error);
    end_finished_launches(timing);
    return true;
}

void timing_add_progress(const struct timing *timing, struct series_point *point) {
    const struct gpu_config *gpu = timing->gpu;
    for (const struct timing_launch *launch = timing->dispatcher.launches; launch;
         launch = launch->next)
        for (uint32_t i = 0; i < gpu->sm_count + gpu->dram_channels; i++) {
            if (!has_counted(timing, launch->seat, i)) continue;
            const struct counters *counters = &timing->ledger.seats[launch->seat][i].counters;
            if (i < gpu->sm_count) {
                point->machine_ops += sum_of_counts(counters->ops_by_kind, OP_KIND_COUNT);
            } else {
                point->l2_sectors += counters->l2_sectors;
                point->dram_bursts += counters->dram_read_bursts + counters->dram_write_bursts;
            }
        }
}

void timing_abandon(struct timing *timing, uint64_t end) {
    chip_abandon(&timing->chip, end);
    for (struct timing_launch *launch = timing->dispatcher.launches; launch; launch = launch->next)
        end_launch(timing, launch, end);
}
