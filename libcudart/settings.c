// A device's flags, limits and hints, which last until its reset.
#include "libcudart/api.h"
#include "report/session.h"

enum { FLAGS_SCHEDULE = 7, FLAG_MAP_HOST = 8, FLAGS_ALL = 0x9f, INIT_FLAGS_ARE_VALID = 1 };
enum { BANKS_OF_FOUR_BYTES = 1 };
enum { MAX_STACK_BYTES = 512 << 10, STACK_ALIGNMENT_BYTES = 16 };
enum { DEFAULT_PRINTF_FIFO_BYTES = 1 << 20, MAX_L2_FETCH_BYTES = 128 };
enum { DEFAULT_PENDING_LAUNCHES = 2048, DEFAULT_SYNC_DEPTH = 2, MAX_SYNC_DEPTH = 24 };

void settings_restore(struct runtime *runtime, struct context *context) {
    const struct gpu_config *configured = session_gpu(runtime->session);
    context->gpu->stack_bytes = configured->stack_bytes;
    context->gpu->heap_bytes = configured->heap_bytes;
    context->settings = (struct settings){.printf_fifo_bytes = DEFAULT_PRINTF_FIFO_BYTES,
                                          .l2_fetch_bytes = SECTOR_BYTES,
                                          .pending_launches = DEFAULT_PENDING_LAUNCHES,
                                          .sync_depth = DEFAULT_SYNC_DEPTH};
}

enum cuda_status api_device_flags(struct runtime *runtime, unsigned *flags) {
    return ANSWER(flags, runtime_context(runtime)->settings.device_flags | FLAG_MAP_HOST);
}

static enum cuda_status set_flags(struct context *context, unsigned flags) {
    if ((flags & ~(unsigned)FLAGS_ALL) || count_bits(flags & FLAGS_SCHEDULE) > 1)
        return cudaErrorInvalidValue;
    context->settings.device_flags = flags;
    return cudaSuccess;
}

enum cuda_status api_set_device_flags(struct runtime *runtime, unsigned flags) {
    return set_flags(runtime_context(runtime), flags);
}

enum cuda_status api_init_device(struct runtime *runtime, int device, unsigned device_flags,
                                 unsigned flags) {
    struct context *context = runtime_context_at(runtime, device);
    if (!context) return cudaErrorInvalidDevice;
    if (flags & ~(unsigned)INIT_FLAGS_ARE_VALID) return cudaErrorInvalidValue;
    return flags ? set_flags(context, device_flags) : cudaSuccess;
}

static bool has_limit(const struct context *context, enum cuda_limit limit) {
    return limit <= CUDA_LIMIT_PERSISTING_L2 &&
           (limit != CUDA_LIMIT_SYNC_DEPTH || gpu_capability(context->gpu) < 90);
}

enum cuda_status api_limit(struct runtime *runtime, size_t *value, enum cuda_limit limit) {
    const struct context *context = runtime_context(runtime);
    if (!has_limit(context, limit)) return cudaErrorUnsupportedLimit;
    const size_t values[] = {
        [CUDA_LIMIT_STACK] = context->gpu->stack_bytes,
        [CUDA_LIMIT_PRINTF_FIFO] = context->settings.printf_fifo_bytes,
        [CUDA_LIMIT_HEAP] = context->gpu->heap_bytes,
        [CUDA_LIMIT_SYNC_DEPTH] = context->settings.sync_depth,
        [CUDA_LIMIT_PENDING_LAUNCHES] = context->settings.pending_launches,
        [CUDA_LIMIT_L2_FETCH] = context->settings.l2_fetch_bytes,
        [CUDA_LIMIT_PERSISTING_L2] = context->settings.persisting_l2_bytes,
    };
    return ANSWER(value, values[limit]);
}

static enum cuda_status set_up_to(size_t *setting, size_t value, size_t most) {
    return value <= most ? ANSWER(setting, value) : cudaErrorInvalidValue;
}

// What has been launched runs with the old size.
static enum cuda_status set_stack(struct runtime *runtime, struct context *context, size_t bytes) {
    if (bytes > MAX_STACK_BYTES) return cudaErrorInvalidValue;
    enum cuda_status status = runtime_wait_for_device(runtime, context);
    if (!status) context->gpu->stack_bytes = (uint32_t)round_up(bytes, STACK_ALIGNMENT_BYTES);
    return status;
}

static enum cuda_status set_heap(struct context *context, size_t bytes) {
    if (context->device_runtime) return cudaErrorInvalidValue;
    if (bytes > context->gpu->memory_bytes) return cudaErrorMemoryAllocation;
    context->gpu->heap_bytes = bytes;
    return cudaSuccess;
}

enum cuda_status api_set_limit(struct runtime *runtime, enum cuda_limit limit, size_t value) {
    struct context *context = runtime_context(runtime);
    struct settings *settings = &context->settings;
    if (!has_limit(context, limit)) return cudaErrorUnsupportedLimit;
    switch (limit) {
    case CUDA_LIMIT_STACK: return set_stack(runtime, context, value);
    case CUDA_LIMIT_PRINTF_FIFO: settings->printf_fifo_bytes = value; break;
    case CUDA_LIMIT_HEAP: return set_heap(context, value);
    case CUDA_LIMIT_SYNC_DEPTH: return set_up_to(&settings->sync_depth, value, MAX_SYNC_DEPTH);
    case CUDA_LIMIT_PENDING_LAUNCHES: settings->pending_launches = value; break;
    case CUDA_LIMIT_L2_FETCH:
        return set_up_to(&settings->l2_fetch_bytes, value, MAX_L2_FETCH_BYTES);
    case CUDA_LIMIT_PERSISTING_L2:
        settings->persisting_l2_bytes =
            min_u64(value, properties_persisting_l2_bytes(context->gpu));
    }
    return cudaSuccess;
}

enum cuda_status api_cache_hint(struct runtime *runtime, unsigned *hint) {
    return ANSWER(hint, runtime_context(runtime)->settings.cache_hint);
}

enum cuda_status api_set_cache_hint(struct runtime *runtime, unsigned hint) {
    if (hint > LAST_CACHE_HINT) return cudaErrorInvalidValue;
    runtime_context(runtime)->settings.cache_hint = hint;
    return cudaSuccess;
}

enum cuda_status api_bank_size(struct runtime *runtime, unsigned *size) {
    (void)runtime;
    return ANSWER(size, BANKS_OF_FOUR_BYTES);
}

enum cuda_status api_set_bank_hint(struct runtime *runtime, unsigned hint) {
    (void)runtime;
    return hint > LAST_BANK_HINT ? cudaErrorInvalidValue : cudaSuccess;
}

// Access policies have no effect, so no line persists.
enum cuda_status api_reset_persisting_l2(struct runtime *runtime) {
    (void)runtime;
    return cudaSuccess;
}
