// Allocating and freeing in the order of a stream.
#include <stdlib.h>

#include "libcudart/allocation.h"
#include "libcudart/api.h"
#include "libcudart/graph_allocation.h"
#include "libcudart/graphs/capture.h"

// Memory from cudaMalloc, which goes back at the first synchronisation after its free.
struct late_free {
    void *start;
    struct work *work;
    struct late_free *next;
};

// Never NO_STREAM. Each device has a legacy stream.
static uint64_t key_of(const struct stream *stream) {
    return stream->number * MAX_DEVICES + stream->context->ordinal + 1;
}

// Other streams are made to wait only when there is no other room.
static void *find_room(struct runtime *runtime, struct memory_pool *pool,
                       struct pool_request request) {
    if (pool->is_opportunistic) pool_settle(&pool->pool, runtime->timeline->host_ps);
    void *start = pool_allocate(&pool->pool, &request);
    if (start) return start;
    pools_trim(runtime, false);
    start = pool_allocate(&pool->pool, &request);
    request.may_wait = pool->adds_dependencies;
    return start ? start : pool_allocate(&pool->pool, &request);
}

static enum cuda_status allocate(struct runtime *runtime, void **pointer, size_t bytes,
                                 struct memory_pool *pool, struct stream *stream) {
    struct work *work = work_new(runtime->timeline, NULL, 0);
    if (work)
        *pointer =
            find_room(runtime, pool, (struct pool_request){bytes, key_of(stream), false, work});
    if (*pointer) return stream_append(runtime, stream, work);
    work_release(work);
    return cudaErrorMemoryAllocation;
}

// A GPU would put scattered pages that are yet to be freed at new addresses. Here the host waits
// for those frees, if that can help.
static struct work *free_to_wait_for(struct runtime *runtime, const struct memory_pool *pool,
                                     size_t bytes) {
    const struct pool *own = &pool->pool;
    uint64_t most_bytes = min_u64(own->max_bytes, runtime_context(runtime)->gpu->memory_bytes);
    return bytes <= most_bytes - min_u64(most_bytes, own->used.bytes) ? pool_unsettled(own) : NULL;
}

enum cuda_status api_malloc_from_pool(struct runtime *runtime, void **pointer, size_t bytes,
                                      cuda_pool pool_handle, cuda_stream stream_handle) {
    for (;;) {
        struct stream *stream = streams_find(runtime, stream_handle);
        struct memory_pool *pool = pools_find(runtime, pool_handle);
        if (!stream) return cudaErrorInvalidResourceHandle;
        if (!pointer || !pool) return cudaErrorInvalidValue;
        *pointer = NULL;
        if (!bytes) return cudaSuccess;
        if (stream_is_capturing(runtime, stream))
            return capture_allocate(runtime, stream, pointer, bytes, pool->location,
                                    pool->pool.audience);
        if (capture_check_stream(runtime, stream)) return cudaErrorStreamCaptureImplicit;
        enum cuda_status status = allocate(runtime, pointer, bytes, pool, stream);
        struct work *pending = *pointer ? NULL : free_to_wait_for(runtime, pool, bytes);
        if (!pending) return status;
        status = runtime_wait(runtime, stream->context, pending);
        if (status) return status;
    }
}

enum cuda_status api_malloc_async(struct runtime *runtime, void **pointer, size_t bytes,
                                  cuda_stream handle) {
    const struct stream *stream = streams_find(runtime, handle);
    if (!stream) return cudaErrorInvalidResourceHandle;
    const struct memory_pool *pool = pools_current(runtime, stream->context);
    return pool ? api_malloc_from_pool(runtime, pointer, bytes, handle_of(pool), handle)
                : cudaErrorMemoryAllocation;
}

static bool is_live_in_graph(const struct allocation *allocation) {
    const struct graph_allocation *keeper = allocation->keeper;
    return allocation->origin == ORIGIN_GRAPH && keeper->is_live;
}

static bool free_later(struct runtime *runtime, void *start, struct work *work) {
    struct late_free *late = malloc(sizeof *late);
    if (!late) return false;
    *late = (struct late_free){start, work_retain(work), runtime->late_frees};
    runtime->late_frees = late;
    memory_set_flags(runtime->memory, start, FLAG_BEING_FREED);
    return true;
}

enum cuda_status api_free_async(struct runtime *runtime, void *pointer, cuda_stream handle) {
    struct stream *stream = streams_find(runtime, handle);
    struct allocation found;
    if (!stream) return cudaErrorInvalidResourceHandle;
    if (!pointer) return cudaSuccess;
    if (stream_is_capturing(runtime, stream)) return capture_free(runtime, stream, pointer);
    if (capture_check_stream(runtime, stream)) return cudaErrorStreamCaptureImplicit;
    if (!allocation_at(runtime, pointer, &found)) return allocation_refuse_free(runtime, pointer);
    if (is_live_in_graph(&found))
        return stream_append(runtime, stream, graph_allocation_end(runtime, found.keeper));
    bool is_pooled = found.origin == ORIGIN_POOL;
    if (!is_pooled && (found.origin != ORIGIN_HEAP || found.kind != MEMORY_DEVICE))
        return cudaErrorInvalidValue;
    enum cuda_status status = stream_append(runtime, stream, work_new(runtime->timeline, NULL, 0));
    if (status) return status;
    checker_note_free_later(runtime->checker, pointer);
    bool is_noted = is_pooled ? pool_release(found.keeper, &found, key_of(stream), stream->last)
                              : free_later(runtime, pointer, stream->last);
    return is_noted ? cudaSuccess : cudaErrorMemoryAllocation;
}

// The program promises that all work on it is done, so nothing waits.
enum cuda_status ordered_free_now(struct runtime *runtime, const struct allocation *allocation) {
    if (allocation->origin == ORIGIN_POOL)
        return pool_release(allocation->keeper, allocation, NO_STREAM, NULL)
                   ? cudaSuccess
                   : cudaErrorMemoryAllocation;
    if (!is_live_in_graph(allocation)) return cudaErrorInvalidValue;
    struct graph_allocation *keeper = allocation->keeper;
    struct work *work = graph_allocation_end(runtime, keeper);
    if (!work) return cudaErrorMemoryAllocation;
    submit_behind_all(runtime, keeper->context, work);
    return cudaSuccess;
}

// A reset may have taken the memory first.
void ordered_note_synchronization(struct runtime *runtime) {
    for (struct late_free **link = &runtime->late_frees, *late; (late = *link);) {
        if (!work_is_done_by(late->work, runtime->timeline->host_ps)) {
            link = &late->next;
            continue;
        }
        struct allocation found;
        if (memory_find(runtime->memory, late->start, &found) && found.flags & FLAG_BEING_FREED)
            memory_release(runtime->memory, late->start);
        *link = late->next;
        work_release(late->work);
        free(late);
    }
    pools_trim(runtime, true);
}
