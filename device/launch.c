// Checks a launch, and runs it through the emulator and the timing model.
#include <string.h>

#include "base/util.h"
#include "device/state.h"

enum { MAX_BLOCK_Z = 64, MAX_GRID_YZ = 65535, CODE_ALIGNMENT_BYTES = 256 };

static bool within(struct dim3 size, struct dim3 most) {
    return size.x && size.y && size.z && size.x <= most.x && size.y <= most.y && size.z <= most.z;
}

static struct occupancy occupancy_for(const struct device *device,
                                      const struct launch_request *request) {
    const struct kernel_attributes *attributes = &request->kernel->attributes;
    return occupancy_of(device->gpu, dim3_volume(request->block), attributes->registers_per_thread,
                        attributes->static_shared_bytes + request->dynamic_shared_bytes);
}

static bool check_shape(const struct launch_request *request, struct error *error) {
    const struct ptx_kernel_needs *needs = ptx_kernel_needs(request->kernel->code);
    struct dim3 grid = request->grid, block = request->block, required = needs->required_threads;
    if (!within(grid, (struct dim3){INT32_MAX, MAX_GRID_YZ, MAX_GRID_YZ}))
        return error_set(
            error, ERROR_LAUNCH_SHAPE,
            "cannot launch %s with a grid of (%u,%u,%u): x must be 1 to %d, and y and z 1 to %d",
            needs->name, grid.x, grid.y, grid.z, INT32_MAX, MAX_GRID_YZ);
    if (!within(block, (struct dim3){MAX_THREADS_PER_BLOCK, MAX_THREADS_PER_BLOCK, MAX_BLOCK_Z}) ||
        dim3_volume(block) > MAX_THREADS_PER_BLOCK)
        return error_set(error, ERROR_LAUNCH_SHAPE,
                         "cannot launch %s with blocks of (%u,%u,%u): a block has 1 to %d threads, "
                         "and at most %d in z",
                         needs->name, block.x, block.y, block.z, MAX_THREADS_PER_BLOCK,
                         MAX_BLOCK_Z);
    if (needs->max_threads && dim3_volume(block) > needs->max_threads)
        return error_set(
            error, ERROR_INVALID_VALUE,
            "cannot launch %s with blocks of (%u,%u,%u): its __launch_bounds__ allow %u threads",
            needs->name, block.x, block.y, block.z, needs->max_threads);
    if (required.x && memcmp(&block, &required, sizeof block) != 0)
        return error_set(error, ERROR_INVALID_VALUE,
                         "cannot launch %s with blocks of (%u,%u,%u): it requires (%u,%u,%u)",
                         needs->name, block.x, block.y, block.z, required.x, required.y,
                         required.z);
    return true;
}

static bool check_resources(const struct device *device, const struct launch_request *request,
                            struct error *error) {
    const struct gpu_config *gpu = device->gpu;
    const struct kernel_attributes *attributes = &request->kernel->attributes;
    const char *name = ptx_kernel_needs(request->kernel->code)->name;
    uint32_t threads = dim3_volume(request->block);
    bool beyond_device = request->dynamic_shared_bytes > gpu->shared_bytes_per_sm;
    if (request->dynamic_shared_bytes > attributes->max_dynamic_shared_bytes)
        return error_set(error, beyond_device ? ERROR_LAUNCH_SHAPE : ERROR_INVALID_VALUE,
                         "cannot launch %s with %zu bytes of dynamic shared memory: it may have "
                         "%u. Ask for less, or raise "
                         "cudaFuncAttributeMaxDynamicSharedMemorySize",
                         name, request->dynamic_shared_bytes, attributes->max_dynamic_shared_bytes);
    struct occupancy occupancy = occupancy_for(device, request);
    if (occupancy.blocks_per_sm) return true;
    error_set(error, ERROR_LAUNCH_RESOURCES,
              "cannot launch %s: a block does not fit on an SM. It has ", name);
    if (occupancy.limits & LIMIT_THREADS)
        return error_append(error, "%u threads, and an SM %u. Use smaller blocks", threads,
                            gpu->threads_per_sm);
    if (occupancy.limits & LIMIT_REGISTERS)
        return error_append(
            error,
            "%u threads of %u registers, and an SM %u registers. Use smaller blocks or "
            "-maxrregcount, or raise "
            "-gpgpu_shader_registers",
            threads,
            (uint32_t)round_up(attributes->registers_per_thread, gpu->register_granularity),
            gpu->registers_per_sm);
    return error_append(
        error, "%zu bytes of shared memory, and an SM %u. Use less, or raise -gpgpu_shmem_size",
        attributes->static_shared_bytes + request->dynamic_shared_bytes +
            gpu->shared_reserved_bytes,
        gpu->shared_bytes_per_sm);
}

bool device_check_launch(struct device *device, const struct launch_request *request,
                         struct error *error) {
    const struct ptx_kernel_needs *needs = ptx_kernel_needs(request->kernel->code);
    if (needs->parameter_count && !request->arguments)
        return error_set(error, ERROR_INVALID_VALUE, "cannot launch %s: its arguments are missing",
                         needs->name);
    return check_shape(request, error) && check_resources(device, request, error);
}

static struct launch_record describe(struct device *device, const struct launch_request *request) {
    const struct kernel_attributes *attributes = &request->kernel->attributes;
    struct occupancy occupancy = occupancy_for(device, request);
    uint32_t shared_bytes = attributes->static_shared_bytes + request->dynamic_shared_bytes;
    // A small grid does not fill the SMs, and leaves L1 the room.
    uint32_t resident = min_u64(occupancy.blocks_per_sm,
                                divide_up(dim3_volume(request->grid), device->gpu->sm_count));
    return (struct launch_record){
        .kernel_name = ptx_kernel_needs(request->kernel->code)->name,
        .number = ++device->launches,
        .stream = request->stream,
        .grid = request->grid,
        .block = request->block,
        .registers_per_thread = attributes->registers_per_thread,
        .shared_bytes = shared_bytes,
        .local_bytes = attributes->local_bytes,
        .l1_bytes = occupancy_l1_bytes(device->gpu, resident, shared_bytes),
        .occupancy = occupancy,
        .timed = !device->gpu->functional,
    };
}

static uint64_t left_of(uint64_t limit, uint64_t used) {
    return limit ? limit - min_u64(used, limit) : UINT64_MAX;
}

static enum launch_end run_grid(struct device *device, struct ptx_grid *grid,
                                struct launch_record *record, struct error *error) {
    const struct gpu_config *gpu = device->gpu;
    struct launch_limits limits = {left_of(gpu->max_cycles, device->cycles),
                                   left_of(gpu->max_thread_insts, device->thread_insts),
                                   left_of(gpu->max_blocks, device->blocks)};
    if (gpu->functional) return ptx_grid_run(grid, device->pool, limits, &device->listener, error);
    if (!device_timing(device)) {
        error_out_of_memory(error);
        return LAUNCH_FAULTED;
    }
    enum launch_end end =
        timing_run(device->timing, ptx_grid_source(grid), record, limits, &device->listener, error);
    if (end != LAUNCH_COMPLETED) {
        timing_free(device->timing);
        device->timing = NULL;
    }
    return end;
}

static enum launch_end run(struct device *device, const struct launch_request *request,
                           struct launch_record *record, struct error *error) {
    struct kernel *kernel = request->kernel;
    if (!kernel->code_offset) {
        kernel->code_offset = round_up(device->code_end + 1, CODE_ALIGNMENT_BYTES);
        device->code_end =
            kernel->code_offset +
            (uint64_t)ptx_kernel_needs(kernel->code)->machine_ops * device->gpu->instruction_bytes;
    }
    struct ptx_launch launch = {
        .kernel = kernel->code,
        .gpu = device->gpu,
        .memory = memory_space(device->memory),
        .workspace = &device->workspace,
        .output = device->output,
        .arguments = request->arguments,
        .grid = request->grid,
        .block = request->block,
        .dynamic_shared_bytes = request->dynamic_shared_bytes,
        .blocks_per_sm = record->occupancy.blocks_per_sm,
        .number = record->number,
        .first_cycle = device->cycles,
        .code_offset = kernel->code_offset,
    };
    struct ptx_grid *grid = ptx_grid_new(&launch, error);
    if (!grid) return LAUNCH_FAULTED;
    enum launch_end end = run_grid(device, grid, record, error);
    ptx_grid_count(grid, &record->counters);
    ptx_grid_free(grid);
    return end;
}

enum launch_end device_launch(struct device *device, const struct launch_request *request,
                              uint64_t *cycles, struct error *error) {
    const struct gpu_config *gpu = device->gpu;
    const struct launch_listener *listener = &device->listener;
    struct launch_record record = describe(device, request);
    if (listener->started) listener->started(listener->context, &record);
    record.end = run(device, request, &record, error);

    const struct counters *counters = &record.counters;
    // Without timing, every scheduler is taken to issue in every cycle. A kernel's own clock counts
    // instructions there, and its looks at it, so the next launch starts after both.
    *cycles = record.timed ? counters->cycles
                           : gpu->launch_cycles +
                                 divide_up(counters->ptx_warp_insts,
                                           (uint64_t)gpu->sm_count * gpu->schedulers_per_sm);
    device->cycles += record.timed ? counters->cycles : 2 * counters->ptx_warp_insts;
    device->thread_insts += counters->ptx_thread_insts;
    device->blocks += counters->blocks;
    if (listener->ended) listener->ended(listener->context, &record);
    return record.end;
}
