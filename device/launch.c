// A launch's life: it is queued, waits for a seat among those that run, and leaves a record.
#include <string.h>

#include "base/util.h"
#include "device/state.h"
#include "trace/feed.h"

enum { CODE_ALIGNMENT_BYTES = 256 };

static struct launch_record describe(struct device *device, const struct launch *launch) {
    const struct launch_request *request = &launch->caller.request;
    const struct kernel_attributes *attributes = &request->kernel->attributes;
    struct occupancy occupancy = launch_occupancy(request);
    uint32_t shared_bytes = attributes->static_shared_bytes + request->dynamic_shared_bytes;
    // A small grid does not fill the SMs, and leaves L1 the room.
    uint32_t resident = min_u64(occupancy.blocks_per_sm,
                                divide_up(dim3_volume(request->grid), device->gpu.sm_count));
    return (struct launch_record){
        .kernel_name = request->kernel->name,
        .trace_path = request->feed ? request->feed->path : NULL,
        .number = ++device->system->launches,
        .call_number = launch->choice.number,
        .stream = request->stream,
        .device = device->number,
        .grid = request->grid,
        .block = request->block,
        .registers_per_thread = attributes->registers_per_thread,
        .shared_bytes = shared_bytes,
        .local_bytes = attributes->local_bytes,
        .l1_bytes = occupancy_l1_bytes(&device->gpu, resident, shared_bytes),
        .occupancy = occupancy,
        .timed = launch->choice.chosen && !device->gpu.functional,
    };
}

uint64_t launch_place_code(const struct launch *launch, uint32_t op_count) {
    struct device *device = launch->caller.device;
    struct kernel *kernel = launch->caller.request.kernel;
    if (kernel->code_offset) return kernel->code_offset;
    kernel->code_offset = round_up(device->code_end + 1, CODE_ALIGNMENT_BYTES);
    device->code_end = kernel->code_offset + (uint64_t)op_count * device->gpu.instruction_bytes;
    return kernel->code_offset;
}

// For a timed launch that has no other beside it. Untimed kernels' clock runs faster than simulated
// time, and the model's must not start behind what they may have read.
static void ready_idle_model(struct device *device, uint64_t time_ps) {
    uint64_t cycle = device_cycle_at(device, time_ps);
    device->clock_lead_cycles += max_u64(device->functional_cycle, cycle) - cycle;
    if (device->gpu.selection.caches == CACHES_FLUSH) timing_flush_caches(device->timing);
}

static bool enter_model(struct device *device, struct launch *launch, struct error *error) {
    bool is_alone = device->timed_count == 1;
    if (!device_timing(device) || !totals_prepare(device) || !watch_begin(launch))
        return error_out_of_memory(error);
    launch->timed.sm_totals = device->sm_totals;
    if (is_alone) ready_idle_model(device, launch->start_ps);
    if (!timing_start(device->timing, &launch->timed, device_cycle_at(device, launch->start_ps)))
        return error_out_of_memory(error);
    if (!is_alone) return true;
    device->counted_cycle = launch->record.start_cycle;
    totals_sample(device, device->counted_cycle);
    return true;
}

static void begin(struct device *device, struct launch *launch, unsigned seat, uint64_t time_ps) {
    const struct launch_request *request = &launch->caller.request;
    const struct run_listener *listener = &device->system->listener;
    struct launch **link = &device->running;
    while (*link) link = &(*link)->next;
    *link = launch;
    launch->next = NULL;
    device->seats[seat].taken = true;
    launch->start_ps = launch->next_ps = time_ps;
    launch->record = describe(device, launch);
    device->timed_count += launch->record.timed;
    launch->record.repeatable = time_ps >= device->system->ran_ahead_ps;
    launch->timed = (struct timing_launch){
        .record = &launch->record,
        .block_count =
            min_u64(dim3_volume(request->grid), left_of(device->gpu.max_blocks, device->blocks)),
        .seat = seat,
        .priority = request->priority,
        .in_graph = request->graph_run,
        .cooperative = request->cooperative};
    launch->has_run = launch->is_skipped =
        !launch->choice.chosen && (device->gpu.selection.skips || request->feed);
    if (launch->is_skipped)
        launch->next_ps += device_ps_of(device, device->gpu.launch_cycles);
    else
        device->blocks += launch->timed.block_count;
    if (listener->started) listener->started(listener->context, &launch->record);
    struct error error = {0};
    if (!launch->timed.block_count)
        run_stop(device, NULL);
    else if (!launch->kind->prepare(launch, &error) ||
             (launch->record.timed && !enter_model(device, launch, &error)))
        run_stop(device, &error);
}

struct launch *launch_take_waiting(struct device *device) {
    for (size_t i = 0; i < COUNT_OF(device->waiting); i++) {
        struct launch *launch = device->waiting[i].first;
        if (!launch) continue;
        device->waiting[i].first = launch->next;
        return launch;
    }
    return NULL;
}

void launch_seat_waiting(struct device *device, uint64_t time_ps) {
    for (unsigned seat = 0; seat < device->gpu.resident_kernels; seat++) {
        if (device->seats[seat].taken) continue;
        struct launch *launch = launch_take_waiting(device);
        if (!launch) return;
        begin(device, launch, seat, max_u64(time_ps, launch->caller.work->time_ps));
    }
}

static void wait_for_seat(struct work *work) {
    struct launch *launch = work->data;
    struct device *device = launch->caller.device;
    if (device->has_faulted || device->system->hit_limit) return;
    work_hold(work);
    struct launch_queue *queue =
        &device->waiting[launch->caller.request.priority - GREATEST_PRIORITY];
    *(queue->first ? &queue->last->next : &queue->first) = launch;
    queue->last = launch;
    launch_seat_waiting(device, work->time_ps);
}

// Not when the work is made: some are made only to check a graph's node.
static void choose(struct work *work) {
    struct launch *launch = work->data;
    const struct launch_request *request = &launch->caller.request;
    if (!chooser_add_launch(&launch->caller.device->system->chooser,
                            request->kernel->attributes.module, request->kernel->name,
                            request->in_profiler_range, &launch->choice))
        work->timeline->exhausted = true;
    struct inspection *inspection = launch->caller.device->system->inspection;
    if (inspection && inspection->launch_queued) inspection->launch_queued(inspection, launch);
}

static void count_off(struct work *work) {
    const struct launch *launch = work->data;
    if (launch->caller.request.open_count) --*launch->caller.request.open_count;
    struct system *system = launch->caller.device->system;
    if (!launch->inspection && system->inspection && system->inspection->launch_dropped)
        system->inspection->launch_dropped(system->inspection, launch);
    if (!launch->choice.chosen) return;
    system->chooser.open_launches--;
    system_stop_if_finished(system);
}

static void count_busy_cycles(struct device *device, struct launch_record *record) {
    uint64_t end_cycle =
        max_u64(record->start_cycle + record->counters.cycles, device->counted_cycle);
    record->overlap_cycles =
        (int64_t)(record->counters.cycles - (end_cycle - device->counted_cycle));
    device->busy_cycles += end_cycle - device->counted_cycle;
    device->counted_cycle = end_cycle;
}

static void note_times(struct launch *launch, uint64_t end_ps) {
    struct launch_record *record = &launch->record;
    const struct device *device = launch->caller.device;
    bool has_cycles = record->timed && record->counters.cycles;
    record->start_ps = has_cycles ? device_ps_at(device, record->start_cycle) : launch->start_ps;
    record->end_ps = has_cycles
                         ? device_ps_at(device, record->start_cycle + record->counters.cycles)
                         : max_u64(end_ps, launch->start_ps);
}

void launch_end(struct launch *launch, enum launch_end end, uint64_t time_ps) {
    struct device *device = launch->caller.device;
    const struct run_listener *listener = &device->system->listener;
    struct counters *counters = &launch->record.counters;
    struct launch **link = &device->running;
    while (*link != launch) link = &(*link)->next;
    *link = launch->next;
    device->timed_count -= launch->record.timed;
    device->seats[launch->timed.seat].taken = false;
    launch->kind->count(launch);
    launch->record.detail = watch_end(launch);
    count_busy_cycles(device, &launch->record);
    device->thread_insts += counters->ptx_thread_insts;
    launch->record.end = end;
    note_times(launch, time_ps);
    launch->kind->release(launch);
    totals_add_launch(device, launch);
    if (listener->ended) listener->ended(listener->context, &launch->record);
    if (launch->caller.grid_ended) {
        work_lend_regions(launch->caller.work);
        launch->caller.grid_ended(&launch->caller, time_ps);
    }
    work_let_go(launch->caller.work, time_ps);
}

uint64_t caller_launch_number(const struct caller *caller) {
    return ((const struct launch *)caller->work->data)->record.number;
}

uint64_t caller_time_ps(const struct caller *caller, const struct system_call *call) {
    const struct launch *launch = caller->work->data;
    return launch->record.timed ? device_ps_at(caller->device, call->cycle) : launch->next_ps;
}

struct work *launch_new(const struct launch_request *request, struct error *error) {
    static const struct work_type LAUNCH = {wait_for_seat, count_off, choose};
    const struct kernel_attributes *kernel = &request->kernel->attributes;
    struct device *device = kernel->module->device;
    if (!launch_check(request, error) ||
        (request->cooperative && !emulated_allocate_grid_barriers(device, error)))
        return NULL;
    struct work *work = work_new(&device->system->timeline, &LAUNCH,
                                 sizeof(struct launch) + kernel->parameter_bytes);
    if (!work) {
        error_out_of_memory(error);
        return NULL;
    }
    struct launch *launch = work->data;
    launch->caller = (struct caller){.device = device, .work = work, .request = *request};
    launch->kind = request->feed              ? &REPLAYED_LAUNCH
                   : device->recording.folder ? &RECORDED_LAUNCH
                                              : &EMULATED_LAUNCH;
    if (request->parameters)
        memcpy(launch->parameters, request->parameters, kernel->parameter_bytes);
    for (uint32_t i = 0; !request->parameters && i < kernel->parameter_count; i++)
        memcpy(launch->parameters + kernel->parameters[i].offset_bytes, request->arguments[i],
               kernel->parameters[i].bytes);
    return work;
}
