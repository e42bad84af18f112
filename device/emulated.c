// Launches whose PTX the emulator runs.
#include <string.h>

#include "device/state.h"

enum { GRID_BARRIER_BYTES = 128 };

// Device memory is taken when the host asks, so that addresses do not depend on when a launch runs.
bool emulated_allocate_grid_barriers(struct device *device, struct error *error) {
    if (!device->grid_barriers)
        device->grid_barriers = memory_allocate(device->system->memory,
                                                (size_t)MAX_RESIDENT_KERNELS * GRID_BARRIER_BYTES,
                                                MEMORY_MODULE, device->number, error);
    return device->grid_barriers;
}

static uint64_t clear_grid_barrier(const struct device *device, size_t seat) {
    return (uintptr_t)memset(device->grid_barriers + seat * GRID_BARRIER_BYTES, 0,
                             GRID_BARRIER_BYTES);
}

static bool prepare(struct launch *launch, struct error *error) {
    struct device *device = launch->caller.device;
    const struct launch_request *request = &launch->caller.request;
    unsigned seat = launch->timed.seat;
    if (!device->gpu.functional && !launch->record.timed)
        device->functional_cycle =
            max_u64(device->functional_cycle, device_cycle_at(device, launch->start_ps));
    struct ptx_launch setup = {
        .kernel = request->kernel->code,
        .gpu = &device->gpu,
        .memory = memory_space(device->system->memory, device->number),
        .textures = &device->textures,
        .workspace = &device->seats[seat].workspace,
        .output = device->system->output,
        .parameters = launch->parameters,
        .caller = &launch->caller,
        .grid = request->grid,
        .block = request->block,
        .dynamic_shared_bytes = request->dynamic_shared_bytes,
        .blocks_per_sm = launch->record.occupancy.blocks_per_sm,
        .seat = seat,
        .number = launch->record.number,
        .first_cycle = device->functional_cycle,
        .code_offset =
            launch_place_code(launch, ptx_kernel_needs(request->kernel->code)->machine_ops),
        .grid_barrier = request->cooperative ? clear_grid_barrier(device, seat) : 0,
        .graph = request->graph,
    };
    launch->grid = ptx_grid_new(&setup, error);
    if (!launch->grid) return false;
    launch->timed.source = ptx_grid_source(launch->grid, launch->record.timed);
    launch->inspection = device->system->inspection;
    if (!launch->inspection) return true;
    launch->inspector = launch->inspection->launch_begins(launch->inspection, launch);
    ptx_grid_inspect(launch->grid, launch->inspector);
    return true;
}

static bool run_round(struct launch *launch, uint64_t inst_limit, struct ptx_round *round,
                      struct error *error) {
    return ptx_grid_run_round(launch->grid, launch->caller.device->system->untimed_pool,
                              launch->timed.block_count, inst_limit, round, error);
}

static void count(struct launch *launch) {
    if (launch->grid)
        ptx_grid_count(launch->grid, &launch->record.counters, launch->timed.sm_totals);
}

static void release(struct launch *launch) {
    if (launch->inspection) launch->inspection->launch_ends(launch->inspection, launch);
    ptx_grid_free(launch->grid);
}

const struct launch_kind EMULATED_LAUNCH = {prepare, run_round, count, release};
