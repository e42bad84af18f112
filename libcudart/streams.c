// Streams and events, which order work in simulated time. A handle is a number that is never used
// again, so that a stale one is an error and not some other object.
#include <search.h>
#include <stdlib.h>

#include "libcudart/api.h"

enum { FIRST_HANDLE = 0x1000, HANDLE_STEP = 16 };
enum { STREAM_FLAG_NON_BLOCKING = 1 };
enum { EVENT_FLAG_BLOCKING = 1, EVENT_FLAG_UNTIMED = 2, EVENT_FLAG_INTERPROCESS = 4 };

#define PS_PER_MILLISECOND 1e9

struct event {
    bool timed, recorded;
    uint64_t time_ps; // of the latest recording; 0, long past, before the first
};

struct object {
    uintptr_t handle;
    bool is_stream;
    union {
        struct stream stream;
        struct event event;
    };
};

static _Thread_local cuda_stream this_threads_stream;

static int compare_handles(const void *left, const void *right) {
    const struct object *a = left, *b = right;
    return (a->handle > b->handle) - (a->handle < b->handle);
}

static struct object *find(struct runtime *runtime, uintptr_t handle, bool is_stream) {
    struct object **node =
        tfind(&(struct object){.handle = handle}, &runtime->handles, compare_handles);
    return node && (*node)->is_stream == is_stream ? *node : NULL;
}

static enum cuda_status create(struct runtime *runtime, uintptr_t *handle, struct object contents) {
    if (!handle) return cudaErrorInvalidValue;
    struct object *object = malloc(sizeof *object);
    if (!object) return cudaErrorMemoryAllocation;
    *object = contents;
    *handle = object->handle = FIRST_HANDLE + HANDLE_STEP * runtime->handles_made++;
    if (tsearch(object, &runtime->handles, compare_handles)) return cudaSuccess;
    free(object);
    return cudaErrorMemoryAllocation;
}

static enum cuda_status destroy(struct runtime *runtime, struct object *object) {
    if (!object) return cudaErrorInvalidResourceHandle;
    tdelete(object, &runtime->handles, compare_handles);
    free(object);
    return cudaSuccess;
}

void streams_destroy_all(struct runtime *runtime) {
    tdestroy(runtime->handles, free);
    runtime->handles = NULL;
}

struct stream *streams_find(struct runtime *runtime, cuda_stream handle) {
    if (!handle)
        handle = runtime->call_flags & CALL_PER_THREAD_STREAM ? STREAM_HANDLE_PER_THREAD
                                                              : STREAM_HANDLE_LEGACY;
    if (handle == STREAM_HANDLE_LEGACY) return &runtime->legacy_stream;
    if (handle == STREAM_HANDLE_PER_THREAD) {
        if (!find(runtime, this_threads_stream, true))
            api_stream_create(runtime, &this_threads_stream);
        handle = this_threads_stream;
    }
    struct object *object = find(runtime, handle, true);
    return object ? &object->stream : NULL;
}

static struct event *find_event(struct runtime *runtime, cuda_event handle) {
    struct object *object = find(runtime, handle, false);
    return object ? &object->event : NULL;
}

static enum cuda_status poll(struct runtime *runtime, uint64_t time_ps) {
    if (!runtime->fault && !timeline_poll(&runtime->timeline, time_ps)) return cudaErrorNotReady;
    return runtime_wait(runtime, time_ps);
}

enum cuda_status api_stream_create_with_flags(struct runtime *runtime, cuda_stream *handle,
                                              unsigned flags) {
    if (flags & ~(unsigned)STREAM_FLAG_NON_BLOCKING) return cudaErrorInvalidValue;
    struct stream stream = {.number = runtime->streams_made + 1,
                            .time.kind = flags ? STREAM_NON_BLOCKING : STREAM_BLOCKING};
    enum cuda_status status =
        create(runtime, handle, (struct object){.is_stream = true, .stream = stream});
    if (!status) runtime->streams_made++;
    return status;
}

enum cuda_status api_stream_create(struct runtime *runtime, cuda_stream *handle) {
    return api_stream_create_with_flags(runtime, handle, 0);
}

// A priority is clamped to the device's range, which is only 0.
enum cuda_status api_stream_create_with_priority(struct runtime *runtime, cuda_stream *handle,
                                                 unsigned flags, int priority) {
    (void)priority;
    return api_stream_create_with_flags(runtime, handle, flags);
}

enum cuda_status api_stream_priority_range(struct runtime *runtime, int *least, int *greatest) {
    (void)runtime;
    if (least) *least = 0;
    if (greatest) *greatest = 0;
    return cudaSuccess;
}

enum cuda_status api_stream_destroy(struct runtime *runtime, cuda_stream handle) {
    return destroy(runtime, find(runtime, handle, true));
}

enum cuda_status api_stream_flags(struct runtime *runtime, cuda_stream handle, unsigned *flags) {
    const struct stream *stream = streams_find(runtime, handle);
    if (!stream) return cudaErrorInvalidResourceHandle;
    return ANSWER(flags, stream->time.kind == STREAM_NON_BLOCKING ? STREAM_FLAG_NON_BLOCKING : 0);
}

enum cuda_status api_stream_id(struct runtime *runtime, cuda_stream handle,
                               unsigned long long *id) {
    const struct stream *stream = streams_find(runtime, handle);
    return stream ? ANSWER(id, stream->number) : cudaErrorInvalidResourceHandle;
}

// Every stream has priority 0, is on device 0, and is not being captured.
enum cuda_status api_stream_zero(struct runtime *runtime, cuda_stream handle, int *answer) {
    return streams_find(runtime, handle) ? ANSWER(answer, 0) : cudaErrorInvalidResourceHandle;
}

enum cuda_status api_stream_query(struct runtime *runtime, cuda_stream handle) {
    const struct stream *stream = streams_find(runtime, handle);
    if (!stream) return cudaErrorInvalidResourceHandle;
    return poll(runtime, timeline_stream_done_ps(&runtime->timeline, &stream->time));
}

enum cuda_status api_stream_synchronize(struct runtime *runtime, cuda_stream handle) {
    const struct stream *stream = streams_find(runtime, handle);
    if (!stream) return cudaErrorInvalidResourceHandle;
    return runtime_wait(runtime, timeline_stream_done_ps(&runtime->timeline, &stream->time));
}

// The only flags of this and of a recording concern stream capture.
enum cuda_status api_stream_wait_event(struct runtime *runtime, cuda_stream stream_handle,
                                       cuda_event event_handle, unsigned flags) {
    struct stream *stream = streams_find(runtime, stream_handle);
    const struct event *event = find_event(runtime, event_handle);
    if (!stream || !event) return cudaErrorInvalidResourceHandle;
    if (flags) return cudaErrorInvalidValue;
    timeline_hold(&runtime->timeline, &stream->time, event->time_ps);
    return cudaSuccess;
}

enum cuda_status api_event_create_with_flags(struct runtime *runtime, cuda_event *handle,
                                             unsigned flags) {
    bool timed = !(flags & EVENT_FLAG_UNTIMED);
    unsigned allowed =
        EVENT_FLAG_BLOCKING | EVENT_FLAG_UNTIMED | (timed ? 0 : EVENT_FLAG_INTERPROCESS);
    if (flags & ~allowed) return cudaErrorInvalidValue;
    return create(runtime, handle, (struct object){.event.timed = timed});
}

enum cuda_status api_event_create(struct runtime *runtime, cuda_event *handle) {
    return api_event_create_with_flags(runtime, handle, 0);
}

enum cuda_status api_event_destroy(struct runtime *runtime, cuda_event handle) {
    return destroy(runtime, find(runtime, handle, false));
}

enum cuda_status api_event_record(struct runtime *runtime, cuda_event event_handle,
                                  cuda_stream stream_handle) {
    struct stream *stream = streams_find(runtime, stream_handle);
    struct event *event = find_event(runtime, event_handle);
    if (!stream || !event) return cudaErrorInvalidResourceHandle;
    event->time_ps = timeline_record(&runtime->timeline, &stream->time);
    event->recorded = true;
    return cudaSuccess;
}

enum cuda_status api_event_record_with_flags(struct runtime *runtime, cuda_event event,
                                             cuda_stream stream, unsigned flags) {
    return flags ? cudaErrorInvalidValue : api_event_record(runtime, event, stream);
}

enum cuda_status api_event_query(struct runtime *runtime, cuda_event handle) {
    const struct event *event = find_event(runtime, handle);
    return event ? poll(runtime, event->time_ps) : cudaErrorInvalidResourceHandle;
}

enum cuda_status api_event_synchronize(struct runtime *runtime, cuda_event handle) {
    const struct event *event = find_event(runtime, handle);
    return event ? runtime_wait(runtime, event->time_ps) : cudaErrorInvalidResourceHandle;
}

static bool has_time(const struct event *event) { return event && event->timed && event->recorded; }

enum cuda_status api_event_elapsed(struct runtime *runtime, float *milliseconds,
                                   cuda_event start_handle, cuda_event end_handle) {
    const struct event *start = find_event(runtime, start_handle);
    const struct event *end = find_event(runtime, end_handle);
    if (!has_time(start) || !has_time(end)) return cudaErrorInvalidResourceHandle;
    enum cuda_status status = poll(runtime, max_u64(start->time_ps, end->time_ps));
    if (status) return status;
    int64_t elapsed_ps = (int64_t)(end->time_ps - start->time_ps);
    return ANSWER(milliseconds, (float)((double)elapsed_ps / PS_PER_MILLISECOND));
}
