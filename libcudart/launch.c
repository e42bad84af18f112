// Launches. A kernel runs to its end inside the call, and its stream is charged the time.
#include <stdlib.h>

#include "libcudart/api.h"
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

static void run(struct runtime *runtime, struct stream *stream,
                const struct launch_request *request) {
    struct error error = {0};
    uint64_t cycles = 0;
    device_flush_output(runtime->device, stdout);
    enum launch_end end = device_launch(runtime->device, request, &cycles, &error);
    timeline_kernel(&runtime->timeline, &stream->time, cycles);
    if (end == LAUNCH_FAULTED) runtime_fault(runtime, &error);
    if (end == LAUNCH_HIT_LIMIT) {
        runtime->hit_limit = true;
        runtime_exit(runtime);
    }
}

enum cuda_status api_launch(struct runtime *runtime, const void *host_function, struct dim3 grid,
                            struct dim3 block, void **arguments, size_t shared_bytes,
                            cuda_stream handle) {
    if (runtime->hit_limit) return cudaErrorCudartUnloading;
    struct function *function;
    enum cuda_status status = registry_function(runtime, host_function, &function);
    if (status) return status;
    struct error error = {0};
    struct stream *stream = streams_find(runtime, handle);
    if (!stream) {
        error_set(&error, ERROR_INVALID_VALUE,
                  "cannot launch %s: its stream was never created, or has been destroyed",
                  function->name);
        runtime_tell(runtime, &error);
        return cudaErrorInvalidResourceHandle;
    }
    struct launch_request request = {.kernel = function->kernel,
                                     .grid = grid,
                                     .block = block,
                                     .dynamic_shared_bytes = shared_bytes,
                                     .arguments = arguments,
                                     .stream = stream->number};
    if (!device_check_launch(runtime->device, &request, &error))
        return runtime_tell(runtime, &error);
    if (!runtime->fault) run(runtime, stream, &request);
    return cudaSuccess;
}

enum launch_attribute_id {
    ATTRIBUTE_IGNORE = 0,
    ATTRIBUTE_ACCESS_POLICY = 1,
    ATTRIBUTE_COOPERATIVE = 2,
    ATTRIBUTE_CLUSTER_SIZE = 4,
    ATTRIBUTE_CLUSTER_SCHEDULING = 5,
    ATTRIBUTE_MAY_START_EARLY = 6,
    ATTRIBUTE_PRIORITY = 8,
    ATTRIBUTE_SYNC_DOMAIN_MAP = 9,
    ATTRIBUTE_SYNC_DOMAIN = 10,
    ATTRIBUTE_CARVEOUT = 14,
};

// What the attribute asks for and we lack, or NULL if the launch is right without it.
static const char *missing_feature(const struct cuda_launch_attribute *attribute) {
    const uint32_t *value = attribute->val;
    switch (attribute->id) {
    case ATTRIBUTE_IGNORE:
    case ATTRIBUTE_ACCESS_POLICY:
    case ATTRIBUTE_CLUSTER_SCHEDULING:
    case ATTRIBUTE_MAY_START_EARLY:
    case ATTRIBUTE_PRIORITY:
    case ATTRIBUTE_SYNC_DOMAIN_MAP:
    case ATTRIBUTE_SYNC_DOMAIN:
    case ATTRIBUTE_CARVEOUT: return NULL;
    case ATTRIBUTE_COOPERATIVE: return value[0] ? "a cooperative launch" : NULL;
    case ATTRIBUTE_CLUSTER_SIZE:
        return value[0] > 1 || value[1] > 1 || value[2] > 1 ? "a cluster of blocks" : NULL;
    default: return "this attribute";
    }
}

enum cuda_status api_launch_with_config(struct runtime *runtime,
                                        const struct cuda_launch_config *config,
                                        const void *host_function, void **arguments) {
    if (!config || (config->numAttrs && !config->attrs)) return cudaErrorInvalidValue;
    for (unsigned i = 0; i < config->numAttrs; i++) {
        const char *feature = missing_feature(&config->attrs[i]);
        if (!feature) continue;
        struct error error = {0};
        error_set(&error, ERROR_UNSUPPORTED,
                  "cudaLaunchKernelExC with attribute %d: %s is not supported", config->attrs[i].id,
                  feature);
        return runtime_tell(runtime, &error);
    }
    return api_launch(runtime, host_function, config->gridDim, config->blockDim, arguments,
                      config->dynamicSmemBytes, config->stream);
}
