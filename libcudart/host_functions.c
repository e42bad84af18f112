// Host functions. As in CUDA they run in order on a thread of the runtime's own, so that one may
// block until the program has gone on.
#include <semaphore.h>
#include <stdlib.h>

#include "base/thread_pool.h"
#include "libcudart/api.h"
#include "libcudart/command.h"
#include "libcudart/turn.h"

struct queued_call {
    struct host_call call;
    struct runtime *runtime;
    struct context *context;
    uint64_t due_since_us;
    struct work *next;
};

struct host_functions {
    sem_t due;
    struct work *first, **end; // the first is running, or about to
};

static _Thread_local bool is_caller;

bool host_function_is_caller(void) { return is_caller; }

uint64_t host_functions_busy_since_us(const struct runtime *runtime) {
    const struct work *first = runtime->host_functions ? runtime->host_functions->first : NULL;
    return first ? ((const struct queued_call *)first->data)->due_since_us : 0;
}

static void call_first(struct runtime *runtime, struct host_functions *queue) {
    struct work *work = queue->first;
    const struct queued_call *queued = work->data;
    struct host_call call = queued->call;
    enum cuda_status status = queued->context->fault;
    work_note_seen(work);
    turn_leave();
    if (call.function)
        call.function(call.data);
    else
        call.callback(call.stream, status, call.data);
    turn_take();
    queue->first = queued->next;
    if (queue->first)
        ((struct queued_call *)queue->first->data)->due_since_us = wall_clock_us();
    else
        queue->end = &queue->first;
    if (runtime->state == RUNTIME_OPEN) work_let_go(work, 0);
    turn_wake_sleepers();
}

static void *call_all(void *argument) {
    struct runtime *runtime = argument;
    is_caller = true;
    for (;;) {
        if (sem_wait(&runtime->host_functions->due) != 0) continue;
        turn_take();
        call_first(runtime, runtime->host_functions);
        turn_leave();
    }
    return NULL;
}

// After a fault only a callback is called, and it is told.
static void queue_call(struct work *work) {
    struct queued_call *queued = work->data;
    struct host_functions *queue = queued->runtime->host_functions;
    if (queued->runtime->exits || (queued->call.function && queued->context->fault)) return;
    system_flush_output(queued->runtime->system, stdout);
    queued->due_since_us = wall_clock_us();
    work_hold(work);
    *queue->end = work;
    queue->end = &queued->next;
    sem_post(&queue->due);
}

static bool start_thread(struct runtime *runtime) {
    struct host_functions *queue = runtime->host_functions = calloc(1, sizeof *queue);
    if (!queue) return false;
    queue->end = &queue->first;
    sem_init(&queue->due, 0, 0);
    pthread_t thread;
    if (!thread_start(&thread, call_all, runtime)) {
        free(queue);
        runtime->host_functions = NULL;
        return false;
    }
    pthread_detach(thread);
    runtime->own_threads++;
    return runtime->host_can_watch = true;
}

struct work *host_function_new(struct runtime *runtime, struct context *context,
                               struct host_call call) {
    static const struct work_type HOST_FUNCTION = {.start = queue_call};
    if (!runtime->host_functions && !start_thread(runtime)) return NULL;
    struct work *work = work_new(runtime->timeline, &HOST_FUNCTION, sizeof(struct queued_call));
    if (work)
        *(struct queued_call *)work->data = (struct queued_call){call, runtime, context, 0, NULL};
    return work;
}

enum cuda_status api_launch_host_function(struct runtime *runtime, cuda_stream stream,
                                          cuda_host_function function, void *data) {
    return command_submit(runtime, stream,
                          &(struct command){COMMAND_HOST, .host = {function, data}}, CALL_IS_ASYNC);
}

// The mode says whether the runtime's thread sleeps or spins, which changes nothing here.
enum cuda_status api_launch_host_function_with_mode(struct runtime *runtime, cuda_stream stream,
                                                    cuda_host_function function, void *data,
                                                    unsigned mode) {
    enum { LAST_MODE = 1 };
    return mode > LAST_MODE ? cudaErrorInvalidValue
                            : api_launch_host_function(runtime, stream, function, data);
}

enum cuda_status api_stream_add_callback(struct runtime *runtime, cuda_stream handle,
                                         cuda_stream_callback callback, void *data,
                                         unsigned flags) {
    struct stream *stream = streams_find(runtime, handle);
    if (!stream) return cudaErrorInvalidResourceHandle;
    if (!callback || flags) return cudaErrorInvalidValue;
    return stream_append(runtime, stream,
                         host_function_new(runtime, stream->context,
                                           (struct host_call){NULL, callback, handle, data}));
}
