// Refuses the launches that a device cannot take.
#include <inttypes.h>
#include <string.h>

#include "base/demangle.h"
#include "base/util.h"
#include "device/state.h"

enum { MAX_BLOCK_Z = 64, MAX_GRID_YZ = 65535 };

static bool within(struct dim3 size, struct dim3 most) {
    return size.x && size.y && size.z && size.x <= most.x && size.y <= most.y && size.z <= most.z;
}

static const struct gpu_config *gpu_of(const struct launch_request *request) {
    return &request->kernel->attributes.module->device->gpu;
}

struct occupancy launch_occupancy(const struct launch_request *request) {
    const struct kernel_attributes *attributes = &request->kernel->attributes;
    return occupancy_of(gpu_of(request), dim3_volume(request->block),
                        attributes->registers_per_thread,
                        attributes->static_shared_bytes + request->dynamic_shared_bytes);
}

// Starts the message, for the caller to add the reason.
static struct error *refusal(const struct launch_request *request, enum error_kind kind,
                             struct error *error) {
    error_set(error, kind, "cannot launch ");
    demangle_append(error, request->kernel->name);
    return error;
}

static bool check_shape(const struct launch_request *request, struct error *error) {
    const struct ptx_kernel_needs *needs = ptx_kernel_needs(request->kernel->code);
    struct dim3 grid = request->grid, block = request->block, required = needs->required_threads;
    if (!within(grid, (struct dim3){INT32_MAX, MAX_GRID_YZ, MAX_GRID_YZ}))
        return error_append(refusal(request, ERROR_LAUNCH_SHAPE, error),
                            " with a grid of (%u,%u,%u): x must be 1 to %d, and y and z 1 to %d",
                            grid.x, grid.y, grid.z, INT32_MAX, MAX_GRID_YZ);
    if (!within(block, (struct dim3){MAX_THREADS_PER_BLOCK, MAX_THREADS_PER_BLOCK, MAX_BLOCK_Z}) ||
        dim3_volume(block) > MAX_THREADS_PER_BLOCK)
        return error_append(refusal(request, ERROR_LAUNCH_SHAPE, error),
                            " with blocks of (%u,%u,%u): a block has 1 to %d threads, "
                            "and at most %d in z",
                            block.x, block.y, block.z, MAX_THREADS_PER_BLOCK, MAX_BLOCK_Z);
    if (needs->max_threads && dim3_volume(block) > needs->max_threads)
        return error_append(refusal(request, ERROR_INVALID_VALUE, error),
                            " with blocks of (%u,%u,%u): its __launch_bounds__ allow %u threads",
                            block.x, block.y, block.z, needs->max_threads);
    if (required.x && memcmp(&block, &required, sizeof block) != 0)
        return error_append(refusal(request, ERROR_INVALID_VALUE, error),
                            " with blocks of (%u,%u,%u): it requires (%u,%u,%u)", block.x, block.y,
                            block.z, required.x, required.y, required.z);
    return true;
}

static bool check_resources(const struct launch_request *request, struct error *error) {
    const struct gpu_config *gpu = gpu_of(request);
    const struct kernel_attributes *attributes = &request->kernel->attributes;
    uint32_t threads = dim3_volume(request->block);
    bool beyond_device = request->dynamic_shared_bytes > gpu->shared_bytes_per_sm;
    if (!request->feed && request->dynamic_shared_bytes > attributes->max_dynamic_shared_bytes)
        return error_append(
            refusal(request, beyond_device ? ERROR_LAUNCH_SHAPE : ERROR_INVALID_VALUE, error),
            " with %zu bytes of dynamic shared memory: it may have %u. Ask for less, or raise "
            "cudaFuncAttributeMaxDynamicSharedMemorySize",
            request->dynamic_shared_bytes, attributes->max_dynamic_shared_bytes);
    struct occupancy occupancy = launch_occupancy(request);
    if (occupancy.blocks_per_sm) return true;
    error_append(refusal(request, ERROR_LAUNCH_RESOURCES, error),
                 ": a block does not fit on an SM. It has ");
    if (occupancy.limits & LIMIT_THREADS)
        return error_append(error, "%u threads, and an SM %u. Use smaller blocks", threads,
                            gpu->threads_per_sm);
    if (occupancy.limits & LIMIT_REGISTERS)
        return error_append(
            error,
            "%u threads of %u registers, and an SM %u registers. Use smaller blocks or "
            "-maxrregcount, or raise -gpgpu_shader_registers",
            threads,
            (uint32_t)round_up(attributes->registers_per_thread, gpu->register_granularity),
            gpu->registers_per_sm);
    return error_append(
        error, "%zu bytes of shared memory, and an SM %u. Use less, or raise -gpgpu_shmem_size",
        attributes->static_shared_bytes + request->dynamic_shared_bytes +
            gpu->shared_reserved_bytes,
        gpu->shared_bytes_per_sm);
}

static bool check_cooperation(const struct launch_request *request, struct error *error) {
    uint64_t most = (uint64_t)launch_occupancy(request).blocks_per_sm * gpu_of(request)->sm_count;
    return !request->cooperative || dim3_volume(request->grid) <= most ||
           error_append(refusal(request, ERROR_LAUNCH_COOPERATION, error),
                        " with %" PRIu64 " cooperating blocks: the GPU holds %" PRIu64 " at once",
                        dim3_volume(request->grid), most);
}

bool launch_check(const struct launch_request *request, struct error *error) {
    if (request->feed) return check_resources(request, error);
    const struct ptx_kernel_needs *needs = ptx_kernel_needs(request->kernel->code);
    if (needs->parameter_count && !request->arguments && !request->parameters)
        return error_append(refusal(request, ERROR_INVALID_VALUE, error),
                            ": its arguments are missing");
    return check_shape(request, error) && check_resources(request, error) &&
           check_cooperation(request, error);
}
