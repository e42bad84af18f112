// Streams: making them, their attributes, and the order of their work.
#include <pthread.h>
#include <string.h>

#include "libcudart/api.h"
#include "libcudart/graphs/capture.h"

enum { SYNCHRONIZATION_AUTO = 1 };

static void destroy_stream(struct runtime *runtime, void *object) {
    capture_forget_stream(runtime, object);
    work_release(((struct stream *)object)->last);
}

static const struct handle_type STREAM = {destroy_stream};

void stream_init(struct stream *stream, struct context *context, enum stream_kind kind) {
    *stream = (struct stream){.context = context,
                              .kind = kind,
                              .attributes.synchronization_policy = SYNCHRONIZATION_AUTO};
}

static void destroy_own_streams(void *own_streams) {
    struct runtime *runtime = runtime_lock();
    if (!runtime) return;
    for (int i = 0; runtime->state == RUNTIME_OPEN && i < runtime->context_count; i++)
        api_stream_destroy(runtime, ((const cuda_stream *)own_streams)[i]);
    runtime_unlock();
}

// A thread's own stream on each device is made at first use, and goes when the thread ends.
static struct stream *own_stream(struct runtime *runtime) {
    static _Thread_local cuda_stream own_streams[MAX_DEVICES];
    static pthread_key_t key;
    static bool has_key;
    cuda_stream *own = &own_streams[runtime_context(runtime)->ordinal];
    if (!handle_find(runtime, &STREAM, *own)) api_stream_create(runtime, own);
    has_key = has_key || pthread_key_create(&key, destroy_own_streams) == 0;
    if (has_key) pthread_setspecific(key, own_streams);
    return handle_find(runtime, &STREAM, *own);
}

struct stream *streams_find(struct runtime *runtime, cuda_stream handle) {
    if (!handle)
        handle = runtime_call_flags() & CALL_PER_THREAD_STREAM ? STREAM_HANDLE_PER_THREAD
                                                               : STREAM_HANDLE_LEGACY;
    if (handle == STREAM_HANDLE_LEGACY) return &runtime_context(runtime)->legacy_stream;
    if (handle == STREAM_HANDLE_PER_THREAD) return own_stream(runtime);
    return handle_find(runtime, &STREAM, handle);
}

// It may follow others already, so it has to be submitted.
static void cancel(struct work *work) {
    static const struct work_type CANCELLED = {0};
    work->type = &CANCELLED;
    work_submit(work, 0);
    work_release(work);
}

enum cuda_status stream_append(struct runtime *runtime, struct stream *stream, struct work *work) {
    struct context *context = stream->context;
    if (!work) return cudaErrorMemoryAllocation;
    enum cuda_status refusal = capture_check_stream(runtime, stream);
    if (refusal) {
        cancel(work);
        return refusal;
    }
    regions_take_next_works(runtime);
    work_follow(work, stream->last);
    if (stream->kind == STREAM_LEGACY) work_follow(work, work_group_end(&context->blocking_works));
    if (stream->kind == STREAM_BLOCKING) {
        work_follow(work, context->legacy_stream.last);
        work_group_add(&context->blocking_works, work);
    }
    work_group_add(&context->all_works, work);
    work_submit(work, runtime->timeline->host_ps);
    work_release(stream->last);
    stream->last = work;
    return cudaSuccess;
}

void submit_behind_all(struct runtime *runtime, struct context *context, struct work *work) {
    work_follow(work, work_group_end(&context->all_works));
    work_submit(work, runtime->timeline->host_ps);
    work_release(work);
}

enum cuda_status api_stream_create_with_priority(struct runtime *runtime, cuda_stream *handle,
                                                 unsigned flags, int priority) {
    if (!handle || flags & ~(unsigned)STREAM_FLAG_NON_BLOCKING) return cudaErrorInvalidValue;
    struct context *context = runtime_context(runtime);
    struct stream *stream = handle_new(runtime, &STREAM, sizeof *stream, context);
    if (!stream) return cudaErrorMemoryAllocation;
    stream_init(stream, context, flags ? STREAM_NON_BLOCKING : STREAM_BLOCKING);
    stream->number = ++runtime->streams_made;
    stream->attributes.common.priority = clamp_priority(priority);
    *handle = handle_of(stream);
    return cudaSuccess;
}

enum cuda_status api_stream_create_with_flags(struct runtime *runtime, cuda_stream *handle,
                                              unsigned flags) {
    return api_stream_create_with_priority(runtime, handle, flags, LEAST_PRIORITY);
}

enum cuda_status api_stream_create(struct runtime *runtime, cuda_stream *handle) {
    return api_stream_create_with_flags(runtime, handle, 0);
}

enum cuda_status api_stream_priority_range(struct runtime *runtime, int *least, int *greatest) {
    (void)runtime;
    if (least) *least = LEAST_PRIORITY;
    if (greatest) *greatest = GREATEST_PRIORITY;
    return cudaSuccess;
}

enum cuda_status api_stream_destroy(struct runtime *runtime, cuda_stream handle) {
    struct stream *stream = handle_find(runtime, &STREAM, handle);
    if (!stream) return cudaErrorInvalidResourceHandle;
    handle_delete(runtime, stream);
    return cudaSuccess;
}

enum cuda_status api_stream_flags(struct runtime *runtime, cuda_stream handle, unsigned *flags) {
    const struct stream *stream = streams_find(runtime, handle);
    if (!stream) return cudaErrorInvalidResourceHandle;
    return ANSWER(flags, stream->kind == STREAM_NON_BLOCKING ? STREAM_FLAG_NON_BLOCKING : 0);
}

enum cuda_status api_stream_id(struct runtime *runtime, cuda_stream handle,
                               unsigned long long *id) {
    const struct stream *stream = streams_find(runtime, handle);
    if (!stream) return cudaErrorInvalidResourceHandle;
    // Each device has a legacy stream.
    return ANSWER(id,
                  stream->number ? stream->number + MAX_DEVICES : stream->context->ordinal + 1U);
}

enum cuda_status api_stream_priority(struct runtime *runtime, cuda_stream handle, int *priority) {
    const struct stream *stream = streams_find(runtime, handle);
    return stream ? ANSWER(priority, stream->attributes.common.priority)
                  : cudaErrorInvalidResourceHandle;
}

enum cuda_status api_stream_device(struct runtime *runtime, cuda_stream handle, int *device) {
    const struct stream *stream = streams_find(runtime, handle);
    return stream ? ANSWER(device, stream->context->ordinal) : cudaErrorInvalidResourceHandle;
}

void *common_attribute_of(struct common_attributes *common, enum cuda_launch_attribute_id id,
                          size_t *bytes) {
    switch (id) {
    case ATTRIBUTE_ACCESS_POLICY: return ATTRIBUTE_FIELD(common->access_policy, bytes);
    case ATTRIBUTE_PRIORITY: return ATTRIBUTE_FIELD(common->priority, bytes);
    case ATTRIBUTE_SYNC_DOMAIN_MAP: return ATTRIBUTE_FIELD(common->sync_domain_map, bytes);
    case ATTRIBUTE_SYNC_DOMAIN: return ATTRIBUTE_FIELD(common->sync_domain, bytes);
    case ATTRIBUTE_LINK_SCHEDULING: return ATTRIBUTE_FIELD(common->link_scheduling, bytes);
    default: return NULL;
    }
}

// NULL for an attribute that streams do not have.
static void *attribute_of(struct stream *stream, enum cuda_launch_attribute_id id, size_t *bytes) {
    if (id == ATTRIBUTE_SYNCHRONIZATION_POLICY)
        return ATTRIBUTE_FIELD(stream->attributes.synchronization_policy, bytes);
    return common_attribute_of(&stream->attributes.common, id, bytes);
}

enum cuda_status api_stream_attribute(struct runtime *runtime, cuda_stream handle,
                                      enum cuda_launch_attribute_id id, void *value) {
    struct stream *stream = streams_find(runtime, handle);
    if (!stream) return cudaErrorInvalidResourceHandle;
    size_t bytes;
    const void *field = attribute_of(stream, id, &bytes);
    if (!field || !value) return cudaErrorInvalidValue;
    memcpy(value, field, bytes);
    return cudaSuccess;
}

enum cuda_status api_stream_set_attribute(struct runtime *runtime, cuda_stream handle,
                                          enum cuda_launch_attribute_id id, const void *value) {
    struct stream *stream = streams_find(runtime, handle);
    if (!stream) return cudaErrorInvalidResourceHandle;
    size_t bytes;
    void *field = attribute_of(stream, id, &bytes);
    if (!field || !value) return cudaErrorInvalidValue;
    memcpy(field, value, bytes);
    stream->attributes.common.priority = clamp_priority(stream->attributes.common.priority);
    return cudaSuccess;
}

enum cuda_status api_stream_copy_attributes(struct runtime *runtime, cuda_stream to_handle,
                                            cuda_stream from_handle) {
    struct stream *to = streams_find(runtime, to_handle),
                  *from = streams_find(runtime, from_handle);
    if (!to || !from) return cudaErrorInvalidResourceHandle;
    if (to->context != from->context) return cudaErrorInvalidValue;
    to->attributes = from->attributes;
    return cudaSuccess;
}

// `wait` is runtime_wait or runtime_poll.
static enum cuda_status await_stream(struct runtime *runtime, cuda_stream handle,
                                     enum cuda_status (*wait)(struct runtime *, struct context *,
                                                              struct work *)) {
    const struct stream *stream = streams_find(runtime, handle);
    if (!stream) return cudaErrorInvalidResourceHandle;
    struct context *context = stream->context;
    enum cuda_status status = capture_check_stream(runtime, stream);
    if (!status) status = capture_check_unsafe_call(runtime);
    if (status) return status;
    if (stream->kind != STREAM_LEGACY) return wait(runtime, context, stream->last);
    status = wait(runtime, context, stream->last);
    return status ? status : wait(runtime, context, work_group_end(&context->blocking_works));
}

enum cuda_status api_stream_query(struct runtime *runtime, cuda_stream handle) {
    return await_stream(runtime, handle, runtime_poll);
}

enum cuda_status api_stream_synchronize(struct runtime *runtime, cuda_stream handle) {
    return await_stream(runtime, handle, runtime_wait);
}

enum cuda_status api_synchronize(struct runtime *runtime) {
    struct context *context = runtime_context(runtime);
    enum cuda_status status = capture_check_device(runtime, context);
    return status ? status : runtime_wait_for_device(runtime, context);
}
