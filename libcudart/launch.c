// Launches of kernels from the host.
#include <stdlib.h>
#include <string.h>

#include "libcudart/api.h"
#include "libcudart/command.h"
#include "libcudart/device_runtime/device_runtime.h"
#include "libcudart/graphs/capture.h"
#include "libcudart/registry.h"

// Between <<<...>>> and the kernel's stub the arguments are evaluated, which may launch too.
static _Thread_local struct pushed_config {
    struct pushed_config *below;
    struct dim3 grid, block;
    size_t shared_bytes;
    cuda_stream stream;
} * pushed;

unsigned __cudaPushCallConfiguration(struct dim3 grid, struct dim3 block, size_t shared_bytes,
                                     cuda_stream stream) {
    struct pushed_config *config = malloc(sizeof *config);
    if (!config) return runtime_note_error(cudaErrorMemoryAllocation);
    *config = (struct pushed_config){pushed, grid, block, shared_bytes, stream};
    pushed = config;
    return cudaSuccess;
}

enum cuda_status __cudaPopCallConfiguration(struct dim3 *grid, struct dim3 *block,
                                            size_t *shared_bytes, cuda_stream *stream) {
    struct pushed_config *config = pushed;
    if (!config) return runtime_note_error(cudaErrorMissingConfiguration);
    *grid = config->grid;
    *block = config->block;
    *shared_bytes = config->shared_bytes;
    *stream = config->stream;
    pushed = config->below;
    free(config);
    return cudaSuccess;
}

enum cuda_status launch_prepare(struct runtime *runtime, const struct kernel_command *kernel,
                                const struct placement *placement, struct prepared *prepared) {
    if (runtime->exits) return cudaErrorCudartUnloading;
    struct function *function;
    enum cuda_status status =
        registry_function(runtime, placement->context, kernel->function, &function);
    if (!status && kernel_attributes(function->kernel)->makes_system_calls)
        status = device_runtime_open(runtime, placement->context);
    if (status) return status;
    struct launch_request request = {
        .kernel = function->kernel,
        .grid = kernel->grid,
        .block = kernel->block,
        .dynamic_shared_bytes = kernel->shared_bytes,
        .arguments = kernel->arguments,
        .parameters = kernel->parameters,
        .stream = placement->stream_number,
        .graph = placement->graph,
        .graph_run = placement->graph_run,
        .priority = kernel->has_priority ? clamp_priority(kernel->priority) : placement->priority,
        .cooperative = kernel->cooperative,
        .in_profiler_range = placement->in_profiler_range};
    struct error error = {0};
    prepared->work = launch_new(&request, &error);
    prepared->host_waits = runtime->launches_block;
    return prepared->work ? cudaSuccess : runtime_tell(runtime, &error);
}

// Programs seldom check a launch, so its refusal is printed.
static enum cuda_status launch(struct runtime *runtime, struct kernel_command kernel,
                               cuda_stream handle) {
    const struct stream *stream = streams_find(runtime, handle);
    if (stream && stream->context == runtime_context(runtime))
        return command_submit(runtime, handle, &(struct command){COMMAND_KERNEL, .kernel = kernel},
                              CALL_IS_ASYNC);
    runtime_tellf(runtime, ERROR_INVALID_VALUE, "cannot launch a kernel: its stream %s",
                  stream ? "is on another device than the current one"
                         : "was never created, or has been destroyed");
    return cudaErrorInvalidResourceHandle;
}

enum cuda_status api_launch(struct runtime *runtime, const void *function, struct dim3 grid,
                            struct dim3 block, void **arguments, size_t shared_bytes,
                            cuda_stream stream) {
    return launch(
        runtime,
        (struct kernel_command){function, grid, block, shared_bytes, .arguments = arguments},
        stream);
}

enum cuda_status api_launch_cooperative(struct runtime *runtime, const void *function,
                                        struct dim3 grid, struct dim3 block, void **arguments,
                                        size_t shared_bytes, cuda_stream stream) {
    return launch(runtime,
                  (struct kernel_command){function, grid, block, shared_bytes, arguments,
                                          .cooperative = true},
                  stream);
}

// Gives what the attribute asks for and we lack, or NULL.
static const char *apply_attribute(const struct cuda_launch_attribute *attribute,
                                   struct kernel_command *kernel, bool is_captured) {
    const uint32_t *value = attribute->val;
    switch (attribute->id) {
    case ATTRIBUTE_COOPERATIVE: kernel->cooperative = value[0]; return NULL;
    case ATTRIBUTE_PRIORITY:
        kernel->has_priority = true;
        kernel->priority = (int)value[0];
        return NULL;
    case ATTRIBUTE_CLUSTER_SIZE:
        return value[0] > 1 || value[1] > 1 || value[2] > 1 ? "a cluster of blocks" : NULL;
    case ATTRIBUTE_UPDATABLE_NODE:
        return value[0] && !is_captured ? "a node that kernels can update, outside a capture,"
                                        : NULL;
    // The rest are hints, or allow what a GPU need not do.
    default: return attribute->id > ATTRIBUTE_LINK_SCHEDULING ? "this attribute" : NULL;
    }
}

// A GPU may trigger these events while the kernel runs, and must by its end.
static enum cuda_status record_events(struct runtime *runtime,
                                      const struct cuda_launch_config *config) {
    enum cuda_status status = cudaSuccess;
    for (unsigned i = 0; i < config->numAttrs && !status; i++) {
        const struct cuda_launch_attribute *attribute = &config->attrs[i];
        if (attribute->id != ATTRIBUTE_TRIGGERED_EVENT && attribute->id != ATTRIBUTE_STARTED_EVENT)
            continue;
        cuda_event event;
        memcpy(&event, attribute->val, sizeof event);
        status = api_event_record(runtime, event, config->stream);
    }
    return status;
}

enum cuda_status api_launch_with_config(struct runtime *runtime,
                                        const struct cuda_launch_config *config,
                                        const void *function, void **arguments) {
    if (!config || (config->numAttrs && !config->attrs)) return cudaErrorInvalidValue;
    struct kernel_command kernel = {function, config->gridDim, config->blockDim,
                                    config->dynamicSmemBytes, .arguments = arguments};
    struct stream *stream = streams_find(runtime, config->stream);
    bool is_captured = stream && stream_is_capturing(runtime, stream);
    for (unsigned i = 0; i < config->numAttrs; i++) {
        const char *missing = apply_attribute(&config->attrs[i], &kernel, is_captured);
        if (missing)
            return runtime_tellf(runtime, ERROR_UNSUPPORTED,
                                 "cudaLaunchKernelExC with attribute %d: %s is not supported",
                                 config->attrs[i].id, missing);
    }
    enum cuda_status status = launch(runtime, kernel, config->stream);
    if (!status && is_captured) status = capture_attributes(runtime, stream, config);
    return status ? status : record_events(runtime, config);
}
