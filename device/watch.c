// The observer of a timed launch. Each share of the threads' work has charges and maps of its own,
// which are added up when the launch ends. A seat keeps its watch, empty, for the next.
#include <stdlib.h>
#include <string.h>

#include "base/lazy_memory.h"
#include "device/state.h"
#include "device/thread_trace.h"

struct watch {
    struct observer observer;
    const struct launch *launch;
    size_t share_count, op_capacity;
    bool draws_maps;
    struct heat_map (*maps)[MAP_KIND_COUNT]; // by share
    uint32_t *access_numbers;                // of each op, among those that access memory
    struct thread_trace trace;
    // By op, filled in as they are needed. A kernel keeps its own, but a trace has other ops in
    // each launch.
    struct code_place *places, *traced_places;

    struct launch_detail detail;
    struct charged_op *charged_ops;
    struct code_place *access_places;
};

static const struct code_place *place_of(const struct watch *watch, uint32_t op) {
    const struct warp_source *source = watch->launch->timed.source;
    if (!watch->places[op].ptx) watch->places[op] = source->origin_of(source, op).place;
    return &watch->places[op];
}

static uint64_t first_thread_of(const struct watch *watch, const struct observed_op *who) {
    return who->block * dim3_volume(watch->launch->record.block) +
           (uint64_t)who->warp_in_block * WARP_LANES;
}

// Registered host memory lies far from the rest, which it would squeeze into one bin.
static void map_access(struct observer *observer, const struct observed_op *who,
                       const struct memory_access *access, const struct line_request *requests,
                       unsigned request_count) {
    struct watch *watch = (struct watch *)observer;
    if (!watch->draws_maps || access->highest >= HOST_RANGES_BASE) return;
    const struct gpu_config *gpu = &watch->launch->caller.device->gpu;
    struct heat_map *maps = watch->maps[who->share];
    uint64_t cycle = who->cycle - watch->launch->record.start_cycle;
    for (const struct line_request *request = requests; request < requests + request_count;
         request++) {
        uint64_t sector = request->address / SECTOR_BYTES + lowest_bit(request->sectors);
        heat_map_add(&maps[MAP_address_by_time], cycle, sector, count_bits(request->sectors));
        if (gpu->maps_instructions)
            heat_map_add(&maps[MAP_address_by_instruction], sector,
                         watch->traced_places ? who->op->index
                                              : watch->access_numbers[who->op->index],
                         count_bits(request->sectors));
    }
    EACH_BIT (lane, gpu->maps_threads ? access->lanes : 0)
        heat_map_add(&maps[MAP_address_by_thread], access_address(access, lane) / SECTOR_BYTES,
                     first_thread_of(watch, who) + lane, 1);
}

static void map_conflict(struct observer *observer, const struct observed_op *who,
                         const struct memory_access *access) {
    struct watch *watch = (struct watch *)observer;
    if (!watch->draws_maps) return;
    uint32_t bank_count = watch->launch->caller.device->gpu.shared_banks;
    uint64_t cycle = who->cycle - watch->launch->record.start_cycle;
    struct heat_map *map = &watch->maps[who->share][MAP_bank_by_time];
    // Now each bank has a row, even if it is empty.
    _Static_assert((int)MAX_SHARED_BANKS <= HEAT_BINS, "a bin for each bank");
    heat_map_add(map, cycle, 0, 0);
    heat_map_add(map, cycle, bank_count - 1, 0);
    uint64_t column = cycle >> map->x.shift;
    EACH_BIT (lane, access->lanes)
        ++*heat_cell(map, column, access->low[lane] / 4 & (bank_count - 1));
}

static void map_packet(struct observer *observer, uint32_t share, uint32_t sm, uint32_t slice,
                       unsigned sectors) {
    struct watch *watch = (struct watch *)observer;
    if (watch->draws_maps) heat_map_add(&watch->maps[share][MAP_slice_by_sm], slice, sm, sectors);
}

static void trace_issue(struct observer *observer, const struct observed_op *who,
                        struct observed_wait wait) {
    struct watch *watch = (struct watch *)observer;
    if (thread_trace_follows(&watch->trace, who))
        thread_trace_issue(&watch->trace, who, wait, place_of(watch, who->op->index));
}

static void trace_load(struct observer *observer, const struct observed_op *who) {
    struct watch *watch = (struct watch *)observer;
    if (thread_trace_follows(&watch->trace, who))
        thread_trace_load(&watch->trace, who, place_of(watch, who->op->index));
}

static void drop_pictures(struct watch *watch) {
    for (unsigned kind = 0; kind < MAP_KIND_COUNT; kind++) free((void *)watch->detail.maps[kind]);
    watch->detail = (struct launch_detail){0};
}

static void free_op_arrays(struct watch *watch) {
    lazy_free(watch->observer.meters);
    lazy_free(watch->observer.marks);
    lazy_free(watch->access_numbers);
    lazy_free(watch->charged_ops);
    lazy_free(watch->access_places);
}

void watch_free(struct watch *watch) {
    if (!watch) return;
    drop_pictures(watch);
    free_op_arrays(watch);
    free(watch->maps);
    lazy_free(watch->traced_places);
    thread_trace_free(&watch->trace);
    free(watch);
}

static struct watch *watch_new(const struct device *device) {
    size_t share_count = thread_pool_size(device->system->pool);
    struct watch *watch = malloc(sizeof *watch);
    if (!watch) return NULL;
    *watch = (struct watch){{.accessed = map_access,
                             .conflicted = map_conflict,
                             .sent = map_packet,
                             .issued = device->gpu.traces_thread ? trace_issue : NULL,
                             .loaded = device->gpu.traces_thread ? trace_load : NULL},
                            .share_count = share_count,
                            .maps = calloc(share_count, sizeof *watch->maps)};
    if (watch->maps) return watch;
    free(watch);
    return NULL;
}

// A share's marks fill whole lines of the host's cache, so that threads do not contend for one.
static bool make_room(struct watch *watch, uint32_t op_count) {
    size_t ops = watch->observer.share_ops =
        round_up(op_count + 1, (size_t)OPS_PER_MARK * 2 * HOST_LINE_BYTES);
    if (ops <= watch->op_capacity) return true;
    free_op_arrays(watch);
    watch->observer.meters = LAZY_NEW(struct op_meter, watch->share_count * ops);
    watch->observer.marks = LAZY_NEW(bool, ops / OPS_PER_MARK * watch->share_count);
    watch->access_numbers = LAZY_NEW(uint32_t, ops);
    watch->charged_ops = LAZY_NEW(struct charged_op, ops);
    watch->access_places = LAZY_NEW(struct code_place, ops);
    bool has_all = watch->observer.meters && watch->observer.marks && watch->access_numbers &&
                   watch->charged_ops && watch->access_places;
    watch->op_capacity = has_all ? ops : 0;
    return has_all;
}

// A trace's accesses are known only at its end, so each of its ops has a number.
static void number_accesses(struct watch *watch) {
    const struct warp_source *source = watch->launch->timed.source;
    size_t *count = &watch->detail.map_instruction_count;
    for (uint32_t op = 0; op < source->op_limit; op++) {
        if (!watch->traced_places && source->origin_of(source, op).op->kind != KIND_OF_OP_memory)
            continue;
        watch->access_numbers[op] = *count;
        watch->access_places[(*count)++] = *place_of(watch, op);
    }
    watch->detail.map_instructions = watch->access_places;
}

static bool find_places(struct watch *watch, struct kernel *kernel, uint32_t op_count) {
    lazy_free(watch->traced_places);
    watch->traced_places = kernel->code ? NULL : LAZY_NEW(struct code_place, op_count);
    if (kernel->code && !kernel->places) kernel->places = calloc(op_count, sizeof *kernel->places);
    return (watch->places = kernel->code ? kernel->places : watch->traced_places);
}

bool watch_begin(struct launch *launch) {
    struct device *device = launch->caller.device;
    const struct gpu_config *gpu = &device->gpu;
    if (!device->system->listener.wants_detail && !watches_launches(gpu)) return true;
    struct kernel *kernel = launch->caller.request.kernel;
    struct seat *seat = &device->seats[launch->timed.seat];
    uint32_t op_count = launch->timed.source->op_limit;
    if (!seat->watch) seat->watch = watch_new(device);
    struct watch *watch = seat->watch;
    if (!watch || !find_places(watch, kernel, op_count) || !make_room(watch, op_count))
        return false;
    drop_pictures(watch);
    watch->launch = launch;
    watch->draws_maps = kernel->watched_launches++ < MAPPED_LAUNCHES;
    if (watch->draws_maps && gpu->maps_instructions && kernel->code) number_accesses(watch);
    thread_trace_begin(&watch->trace, &launch->record, gpu->traced_thread);
    launch->timed.source->observer = &watch->observer;
    return true;
}

static void take_meter(struct op_charges *total, struct op_meter *meter) {
    total->ops += meter->ops;
    total->lanes += meter->lanes;
    total->sectors += meter->sectors;
    total->needed_sectors += meter->needed_sectors;
    total->conflict_passes += meter->conflict_passes;
    total->divergent_branches += meter->divergent_branches;
    for (enum stall stall = STALL_idle + 1; stall < STALL_COUNT; stall++) {
        total->waited_slots[stall] += meter->slots[stall].waited;
        total->caused_slots[stall] += meter->slots[stall].caused;
    }
    *meter = (struct op_meter){0};
}

// Of the ops under one mark. Returns whether any share had set it.
static bool take_charges(struct watch *watch, size_t first_op,
                         struct op_charges totals[OPS_PER_MARK]) {
    struct observer *observer = &watch->observer;
    size_t end = watch->share_count * observer->share_ops;
    bool is_marked = false;
    for (size_t at = first_op; at < end; at += observer->share_ops) {
        is_marked |= observer->marks[at / OPS_PER_MARK];
        observer->marks[at / OPS_PER_MARK] = false;
    }
    if (!is_marked) return false;
    memset(totals, 0, OPS_PER_MARK * sizeof *totals);
    for (size_t at = first_op; at < end; at += observer->share_ops)
        for (size_t i = 0; i < OPS_PER_MARK; i++) take_meter(&totals[i], &observer->meters[at + i]);
    return true;
}

static void gather_charges(struct watch *watch) {
    static const struct op_charges NONE;
    struct op_charges totals[OPS_PER_MARK];
    size_t op_count = watch->launch->timed.source->op_limit;
    for (size_t first = 0; first <= op_count; first += OPS_PER_MARK) {
        if (!take_charges(watch, first, totals)) continue;
        for (size_t i = 0; i < min_u64(OPS_PER_MARK, op_count - first); i++) {
            if (memcmp(&totals[i], &NONE, sizeof NONE) != 0)
                watch->charged_ops[watch->detail.op_count++] =
                    (struct charged_op){*place_of(watch, first + i), totals[i]};
        }
    }
    watch->detail.ops = watch->charged_ops;
}

static void gather_maps(struct watch *watch) {
    struct kernel *kernel = watch->launch->caller.request.kernel;
    uint64_t cycles = watch->launch->record.counters.cycles;
    watch->detail.has_maps = cycles > kernel->mapped_cycles;
    kernel->mapped_cycles = max_u64(kernel->mapped_cycles, cycles);
    for (unsigned kind = 0; kind < MAP_KIND_COUNT; kind++) {
        struct heat_map *total = &watch->maps[0][kind];
        for (size_t share = 1; share < watch->share_count; share++)
            heat_map_merge(total, &watch->maps[share][kind]);
        if (watch->detail.has_maps) watch->detail.maps[kind] = heat_map_picture(total);
        heat_map_clear(total);
    }
}

const struct launch_detail *watch_end(struct launch *launch) {
    struct watch *watch =
        launch->timed.source ? (struct watch *)launch->timed.source->observer : NULL;
    if (!watch) return NULL;
    gather_charges(watch);
    if (watch->draws_maps) gather_maps(watch);
    if (watch->detail.maps[MAP_address_by_instruction] && watch->traced_places)
        number_accesses(watch);
    thread_trace_end(&watch->trace, launch->record.start_cycle);
    watch->detail.trace = watch->trace.ops;
    watch->detail.trace_count = watch->trace.count;
    return &watch->detail;
}
