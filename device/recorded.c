// The launches and copies of a run that is being recorded as a trace.
#include <stdlib.h>

#include "device/state.h"
#include "trace/recorder.h"

// With this, a launch outlasts the host's next calls. So one that has ended by the time that
// another starts was really waited for, and the list can say so.
enum { ADDED_MICROSECONDS = 1000 };

// Gives false, as error_set does.
static bool fail_run(const struct device *device) {
    system_fail_run(device->system);
    return false;
}

static bool prepare(struct launch *launch, struct error *error) {
    struct device *device = launch->caller.device;
    if (!EMULATED_LAUNCH.prepare(launch, error)) return false;
    if (!launch->choice.chosen) return true;
    struct recorder_setup setup = {.source = ptx_grid_source(launch->grid, true),
                                   .gpu = &device->gpu,
                                   .record = &launch->record,
                                   .block_count = launch->timed.block_count,
                                   .first_cycle = device->functional_cycle,
                                   .cooperative = launch->timed.cooperative,
                                   .in_graph = launch->timed.in_graph,
                                   .folder = device->recording.folder};
    return (recording_begin_kernel(&device->recording, &launch->record, launch->start_ps,
                                   &setup.stream, error) &&
            (launch->recorder = recorder_new(&setup, error))) ||
           fail_run(device);
}

static bool write_kernel(struct launch *launch, struct error *error) {
    const struct device *device = launch->caller.device;
    char *path = recording_kernel_path(&device->recording, &launch->record);
    bool written =
        path ? recorder_write(launch->recorder, path, thread_pool_size(device->system->pool), error)
             : error_out_of_memory(error);
    free(path);
    return written;
}

static bool run_round(struct launch *launch, uint64_t inst_limit, struct ptx_round *round,
                      struct error *error) {
    struct device *device = launch->caller.device;
    struct recorder_round done;
    if (!launch->recorder) return EMULATED_LAUNCH.run_round(launch, inst_limit, round, error);
    if (!recorder_run_round(launch->recorder, &done, error))
        return error->kind == ERROR_IO && fail_run(device);
    uint64_t warps =
        min_u64(launch->timed.block_count, UINT32_MAX) * launch->timed.source->warps_per_block;
    *round = (struct ptx_round){
        done.finished_blocks,
        done.ops / min_u64(warps, (uint64_t)device->gpu.sm_count * device->gpu.schedulers_per_sm),
        done.clock, done.is_idle};
    device->system->activity += done.made_progress;
    if (done.finished_blocks < dim3_volume(launch->record.grid)) return true;
    if (!write_kernel(launch, error)) return fail_run(device);
    launch->recorded_lines = done.ops;
    round->nominal_cycles += (uint64_t)device->gpu.core_mhz * ADDED_MICROSECONDS;
    return true;
}

static void count(struct launch *launch) { EMULATED_LAUNCH.count(launch); }

static void release(struct launch *launch) {
    struct device *device = launch->caller.device;
    struct error error = {0};
    recorder_free(launch->recorder);
    EMULATED_LAUNCH.release(launch);
    if (device->has_faulted) fail_run(device);
    if (recording_end_kernel(&device->recording, &launch->record, launch->recorded_lines, &error))
        return;
    fail_run(device);
    if (!device->has_faulted) error_move(&device->fault, &error);
    device->has_faulted = true;
    error_clear(&error);
}

const struct launch_kind RECORDED_LAUNCH = {prepare, run_round, count, release};

void recorded_note_write(struct device *device, const struct transfer_record *record,
                         uint64_t offset) {
    struct error error = {0};
    if (recording_add_copy(&device->recording, record, offset, &error)) return;
    fail_run(device);
    run_stop(device, &error);
}
