// Device, pinned and managed memory, all in one range that the host and kernels both reach.
#include "libcudart/allocation.h"

#include "libcudart/api.h"
#include "libcudart/graphs/capture.h"

enum { TYPE_UNREGISTERED, TYPE_HOST, TYPE_DEVICE, TYPE_MANAGED };

bool allocation_at(struct runtime *runtime, const void *start, struct allocation *found) {
    return memory_find(runtime->memory, start, found) && found->start == start &&
           !(found->flags & FLAG_BEING_FREED);
}

enum cuda_status allocation_wait_for(struct runtime *runtime, device_set devices) {
    enum cuda_status status = cudaSuccess;
    for (int i = 0; !status && i < runtime->context_count; i++)
        if (devices & context_bit(&runtime->contexts[i]))
            status = runtime_wait(runtime, runtime_context(runtime),
                                  work_group_end(&runtime->contexts[i].all_works));
    return status;
}

// The simulated host has one NUMA node.
enum cuda_status location_resolve(struct runtime *runtime, struct cuda_memory_location *location) {
    switch (location->type) {
    case LOCATION_DEVICE:
        return runtime_context_at(runtime, location->id) ? cudaSuccess : cudaErrorInvalidDevice;
    case LOCATION_HOST: location->id = CPU_DEVICE_ID; return cudaSuccess;
    case LOCATION_NUMA_NODE: return location->id ? cudaErrorInvalidValue : cudaSuccess;
    case LOCATION_NEAREST_NODE:
        *location = (struct cuda_memory_location){LOCATION_NUMA_NODE, 0};
        return cudaSuccess;
    default: return cudaErrorInvalidValue;
    }
}

void *allocation_take(struct runtime *runtime, const struct context *context, size_t bytes,
                      enum memory_kind kind, struct error *error) {
    struct error unheard = {0};
    void *start = memory_allocate(runtime->memory, bytes, kind, context->number, &unheard);
    if (!start) {
        pools_trim(runtime, false);
        start = memory_allocate(runtime->memory, bytes, kind, context->number,
                                error ? error : &unheard);
    }
    error_clear(&unheard);
    return start;
}

// Programs find the size of memory by asking for too much, so a failure is not printed.
static enum cuda_status allocate(struct runtime *runtime, void **pointer, size_t bytes,
                                 enum memory_kind kind) {
    if (!pointer) return cudaErrorInvalidValue;
    *pointer = NULL;
    if (!bytes) return cudaSuccess;
    if (capture_check_unsafe_call(runtime)) return cudaErrorStreamCaptureUnsupported;
    runtime->host_can_watch |= kind != MEMORY_DEVICE;
    *pointer = allocation_take(runtime, runtime_context(runtime), bytes, kind, NULL);
    return *pointer ? cudaSuccess : cudaErrorMemoryAllocation;
}

enum cuda_status api_malloc(struct runtime *runtime, void **pointer, size_t bytes) {
    return allocate(runtime, pointer, bytes, MEMORY_DEVICE);
}

enum cuda_status api_malloc_pitch(struct runtime *runtime, void **pointer, size_t *pitch,
                                  size_t width_bytes, size_t height) {
    if (!pitch || width_bytes > MAX_PITCH_BYTES) return cudaErrorInvalidValue;
    *pitch = round_up(width_bytes, PITCH_ALIGNMENT_BYTES);
    size_t bytes;
    if (__builtin_mul_overflow(*pitch, height, &bytes)) return cudaErrorMemoryAllocation;
    return allocate(runtime, pointer, bytes, MEMORY_DEVICE);
}

enum cuda_status api_malloc_3d(struct runtime *runtime, struct cuda_pitched_pointer *pointer,
                               struct cuda_extent extent) {
    if (!pointer) return cudaErrorInvalidValue;
    *pointer = (struct cuda_pitched_pointer){.xsize = extent.width, .ysize = extent.height};
    size_t rows;
    if (__builtin_mul_overflow(extent.height, extent.depth, &rows))
        return cudaErrorMemoryAllocation;
    return api_malloc_pitch(runtime, &pointer->ptr, &pointer->pitch, extent.width, rows);
}

enum cuda_status api_malloc_managed(struct runtime *runtime, void **pointer, size_t bytes,
                                    unsigned flags) {
    if (!bytes || (flags != ATTACH_GLOBAL && flags != ATTACH_HOST)) return cudaErrorInvalidValue;
    return allocate(runtime, pointer, bytes, MEMORY_MANAGED);
}

enum cuda_status api_malloc_host(struct runtime *runtime, void **pointer, size_t bytes) {
    return allocate(runtime, pointer, bytes, MEMORY_PINNED);
}

enum cuda_status api_malloc_host_with_flags(struct runtime *runtime, void **pointer, size_t bytes,
                                            unsigned flags) {
    if (flags & ~(unsigned)(HOST_PORTABLE | HOST_MAPPED | HOST_WRITE_COMBINED))
        return cudaErrorInvalidValue;
    enum cuda_status status = allocate(runtime, pointer, bytes, MEMORY_PINNED);
    if (!status && bytes) memory_set_flags(runtime->memory, *pointer, flags);
    return status;
}

// A GPU finishes its work before memory that it reaches goes away. Another thread may free the
// same meanwhile.
static enum cuda_status release(struct runtime *runtime, const struct allocation *allocation) {
    device_set users = allocation->kind != MEMORY_DEVICE
                           ? ALL_DEVICES
                           : memory_peers(runtime->memory, allocation->device) |
                                 1U << allocation->device | context_bit(runtime_context(runtime));
    enum cuda_status status = allocation_wait_for(runtime, users);
    if (status) return status;
    return memory_release(runtime->memory, allocation->start) ? cudaSuccess : cudaErrorInvalidValue;
}

enum cuda_status allocation_refuse_free(struct runtime *runtime, const void *pointer) {
    checker_note_bad_free(runtime->checker, pointer);
    return cudaErrorInvalidValue;
}

enum cuda_status api_free(struct runtime *runtime, void *pointer) {
    struct allocation found;
    if (!pointer) return cudaSuccess;
    if (!allocation_at(runtime, pointer, &found)) return allocation_refuse_free(runtime, pointer);
    if (capture_check_unsafe_call(runtime)) return cudaErrorStreamCaptureUnsupported;
    if (found.origin != ORIGIN_HEAP) return ordered_free_now(runtime, &found);
    return found.kind == MEMORY_DEVICE || found.kind == MEMORY_MANAGED
               ? release(runtime, &found)
               : allocation_refuse_free(runtime, pointer);
}

enum cuda_status api_free_host(struct runtime *runtime, void *pointer) {
    struct allocation found;
    if (!pointer) return cudaSuccess;
    if (capture_check_unsafe_call(runtime)) return cudaErrorStreamCaptureUnsupported;
    return allocation_at(runtime, pointer, &found) && found.kind == MEMORY_PINNED
               ? release(runtime, &found)
               : allocation_refuse_free(runtime, pointer);
}

// With unified addressing, all pinned memory is mapped.
enum cuda_status api_host_flags(struct runtime *runtime, unsigned *flags, void *pointer) {
    struct allocation found;
    if (!memory_find(runtime->memory, pointer, &found) || found.kind != MEMORY_PINNED)
        return cudaErrorInvalidValue;
    return ANSWER(flags, found.flags | HOST_MAPPED);
}

enum cuda_status api_memory_info(struct runtime *runtime, size_t *free_bytes, size_t *total_bytes) {
    if (free_bytes)
        *free_bytes = memory_available_bytes(runtime->memory, runtime_context(runtime)->number);
    if (total_bytes) *total_bytes = runtime_context(runtime)->gpu->memory_bytes;
    return cudaSuccess;
}

// A graph's allocation has its pages only while it is in use.
static bool current_device_reaches(struct runtime *runtime, const struct allocation *allocation) {
    unsigned device = runtime_context(runtime)->number;
    return allocation->origin == ORIGIN_REGISTERED ||
           (allocation->origin == ORIGIN_GRAPH && allocation->device == device) ||
           address_space_holds(memory_space(runtime->memory, device), (uintptr_t)allocation->start,
                               1);
}

static struct cuda_pointer_attributes attributes_of(struct runtime *runtime, const void *pointer) {
    struct allocation found;
    if (!memory_find(runtime->memory, pointer, &found))
        return (struct cuda_pointer_attributes){TYPE_UNREGISTERED, INVALID_DEVICE_ID, NULL,
                                                pointer};
    int type = found.kind == MEMORY_PINNED    ? TYPE_HOST
               : found.kind == MEMORY_MANAGED ? TYPE_MANAGED
                                              : TYPE_DEVICE;
    return (struct cuda_pointer_attributes){
        .type = type,
        .device = runtime_context_of(runtime, found.device)->ordinal,
        .devicePointer = current_device_reaches(runtime, &found) ? pointer : NULL,
        .hostPointer = type == TYPE_DEVICE ? NULL : pointer,
    };
}

enum cuda_status api_pointer_attributes(struct runtime *runtime,
                                        struct cuda_pointer_attributes *out, const void *pointer) {
    return ANSWER(out, attributes_of(runtime, pointer));
}

enum cuda_status api_mapped_pointer(struct runtime *runtime, void **on_device, void *on_host,
                                    unsigned flags) {
    struct cuda_pointer_attributes attributes = attributes_of(runtime, on_host);
    if (flags || !attributes.devicePointer || !attributes.hostPointer) return cudaErrorInvalidValue;
    return ANSWER(on_device, on_host);
}
