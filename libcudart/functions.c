// What a program can ask and set about a kernel, and how many of its blocks fit on an SM.
#include "libcudart/api.h"
#include "libcudart/registry.h"

enum { ATTRIBUTE_MAX_DYNAMIC_SHARED = 8, ATTRIBUTE_CARVEOUT = 9, ATTRIBUTE_LAST_OF_CLUSTERS = 15 };
enum { OCCUPANCY_FLAGS = 1 };

static enum cuda_status find(struct runtime *runtime, const void *host_function,
                             struct function **function) {
    return registry_function(runtime, runtime_context(runtime), host_function, function);
}

// With no driver API, a cudaFunction_t is the same as a cudaKernel_t.
enum cuda_status api_function_handle(struct runtime *runtime, const void **handle,
                                     const void *host_function) {
    return registry_kernel_name(runtime, host_function) ? ANSWER(handle, host_function)
                                                        : cudaErrorInvalidDeviceFunction;
}

enum cuda_status api_function_name(struct runtime *runtime, const char **out,
                                   const void *host_function) {
    const char *name = registry_kernel_name(runtime, host_function);
    return name ? ANSWER(out, name) : cudaErrorInvalidDeviceFunction;
}

enum cuda_status api_function_parameter_count(struct runtime *runtime, const void *host_function,
                                              size_t *count) {
    struct function *function;
    enum cuda_status status = find(runtime, host_function, &function);
    return status ? status : ANSWER(count, kernel_attributes(function->kernel)->parameter_count);
}

enum cuda_status api_function_parameter(struct runtime *runtime, const void *host_function,
                                        size_t index, size_t *offset_bytes, size_t *bytes) {
    struct function *function;
    enum cuda_status status = find(runtime, host_function, &function);
    if (status) return status;
    const struct kernel_attributes *kernel = kernel_attributes(function->kernel);
    if (index >= kernel->parameter_count) return cudaErrorInvalidValue;
    if (bytes) *bytes = kernel->parameters[index].bytes;
    return ANSWER(offset_bytes, kernel->parameters[index].offset_bytes);
}

enum cuda_status api_function_attributes(struct runtime *runtime,
                                         struct cuda_function_attributes *out,
                                         const void *host_function) {
    struct function *function;
    enum cuda_status status = find(runtime, host_function, &function);
    if (status) return status;
    const struct kernel_attributes *kernel = kernel_attributes(function->kernel);
    struct cuda_function_attributes attributes = {
        .sharedSizeBytes = kernel->static_shared_bytes,
        .constSizeBytes = kernel->constant_bytes,
        .localSizeBytes = kernel->local_bytes,
        .maxThreadsPerBlock = (int)kernel->max_threads_per_block,
        .numRegs = (int)kernel->registers_per_thread,
        // CUB picks the kernels to launch by this, and only those of the chosen PTX exist.
        .ptxVersion = (int)kernel->ptx_architecture,
        .binaryVersion = (int)gpu_capability(runtime_context(runtime)->gpu),
        .maxDynamicSharedSizeBytes = (int)kernel->max_dynamic_shared_bytes,
        .preferredShmemCarveout = function->carveout_hint,
    };
    return ANSWER(out, attributes);
}

static enum cuda_status check_attribute(struct runtime *runtime, const struct context *context,
                                        const struct function *function, int attribute, int value) {
    if (attribute > ATTRIBUTE_CARVEOUT && attribute <= ATTRIBUTE_LAST_OF_CLUSTERS)
        return runtime_tellf(
            runtime, ERROR_UNSUPPORTED,
            "a kernel's attribute %d cannot be set: clusters of blocks are not supported",
            attribute);
    uint64_t static_bytes = kernel_attributes(function->kernel)->static_shared_bytes;
    bool is_valid =
        attribute == ATTRIBUTE_MAX_DYNAMIC_SHARED
            ? value >= 0 && value + static_bytes <= properties_opt_in_shared_bytes(context->gpu)
            : attribute == ATTRIBUTE_CARVEOUT && value >= -1 && value <= 100;
    return is_valid ? cudaSuccess : cudaErrorInvalidValue;
}

// What cudaFuncSetAttribute sets `overrides` the other call's value, whichever comes first.
static enum cuda_status set_attribute(struct runtime *runtime, const struct context *context,
                                      const void *host_function, int attribute, int value,
                                      bool overrides) {
    struct function *function;
    enum cuda_status status = registry_function(runtime, context, host_function, &function);
    if (!status) status = check_attribute(runtime, context, function, attribute, value);
    if (status || (!overrides && function->overridden >> attribute & 1)) return status;
    function->overridden |= (uint32_t)overrides << attribute;
    if (attribute == ATTRIBUTE_CARVEOUT)
        function->carveout_hint = value;
    else
        kernel_attributes(function->kernel)->max_dynamic_shared_bytes = (uint32_t)value;
    return cudaSuccess;
}

enum cuda_status api_function_set_attribute(struct runtime *runtime, const void *host_function,
                                            int attribute, int value) {
    return set_attribute(runtime, runtime_context(runtime), host_function, attribute, value, true);
}

enum cuda_status api_kernel_set_attribute(struct runtime *runtime, const void *kernel,
                                          int attribute, int value, int device) {
    const struct context *context = runtime_context_at(runtime, device);
    return context ? set_attribute(runtime, context, kernel, attribute, value, false)
                   : cudaErrorInvalidDevice;
}

static enum cuda_status accept_hint(struct runtime *runtime, const void *host_function,
                                    bool is_valid) {
    struct function *function;
    return is_valid ? find(runtime, host_function, &function) : cudaErrorInvalidValue;
}

enum cuda_status api_function_set_cache_hint(struct runtime *runtime, const void *host_function,
                                             unsigned hint) {
    return accept_hint(runtime, host_function, hint <= LAST_CACHE_HINT);
}

enum cuda_status api_function_set_bank_hint(struct runtime *runtime, const void *host_function,
                                            unsigned hint) {
    return accept_hint(runtime, host_function, hint <= LAST_BANK_HINT);
}

static int resident_blocks(struct runtime *runtime, const struct kernel_attributes *kernel,
                           int threads, size_t dynamic_shared_bytes) {
    if ((uint32_t)threads > kernel->max_threads_per_block ||
        dynamic_shared_bytes > kernel->max_dynamic_shared_bytes)
        return 0;
    return (int)occupancy_of(runtime_context(runtime)->gpu, (uint32_t)threads,
                             kernel->registers_per_thread,
                             kernel->static_shared_bytes + dynamic_shared_bytes)
        .blocks_per_sm;
}

enum cuda_status api_occupancy(struct runtime *runtime, int *blocks, const void *host_function,
                               int threads, size_t dynamic_shared_bytes) {
    struct function *function;
    enum cuda_status status = find(runtime, host_function, &function);
    if (status) return status;
    if (threads <= 0) return cudaErrorInvalidValue;
    const struct kernel_attributes *kernel = kernel_attributes(function->kernel);
    return ANSWER(blocks, resident_blocks(runtime, kernel, threads, dynamic_shared_bytes));
}

enum cuda_status api_occupancy_with_flags(struct runtime *runtime, int *blocks,
                                          const void *host_function, int threads,
                                          size_t dynamic_shared_bytes, unsigned flags) {
    if (flags & ~(unsigned)OCCUPANCY_FLAGS) return cudaErrorInvalidValue;
    return api_occupancy(runtime, blocks, host_function, threads, dynamic_shared_bytes);
}

enum cuda_status api_occupancy_shared_bytes(struct runtime *runtime, size_t *bytes,
                                            const void *host_function, int blocks, int threads) {
    struct function *function;
    enum cuda_status status = find(runtime, host_function, &function);
    if (status) return status;
    const struct kernel_attributes *kernel = kernel_attributes(function->kernel);
    if (blocks <= 0 || threads <= 0 || resident_blocks(runtime, kernel, threads, 0) < blocks)
        return cudaErrorInvalidValue;
    size_t most_bytes = 0;
    for (size_t step = (size_t)1 << 31; step; step /= 2)
        if (resident_blocks(runtime, kernel, threads, most_bytes + step) >= blocks)
            most_bytes += step;
    return ANSWER(bytes, most_bytes);
}
