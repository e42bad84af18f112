// The program's own shared objects, whose destructors run as host functions.
#include <limits.h>

#include "libcudart/api.h"
#include "libcudart/graphs/graph.h"

enum { USER_OBJECT_NO_SYNC = 1, USER_OBJECT_MOVE = 1 };

struct user_object {
    struct shared shared;
    struct host_call destructor;
};

static void call_destructor(struct runtime *runtime, void *object) {
    if (runtime->exits) return;
    struct work *work = host_function_new(runtime, runtime_context(runtime),
                                          ((struct user_object *)object)->destructor);
    if (work)
        work_submit(work, runtime->timeline->host_ps);
    else
        runtime->timeline->exhausted = true;
    work_release(work);
}

static const struct handle_type USER_OBJECT = {call_destructor};

static bool is_count(unsigned count) { return count && count <= INT_MAX; }

enum cuda_status api_user_object_create(struct runtime *runtime, cuda_user_object *handle,
                                        void *data, cuda_host_function destructor, unsigned count,
                                        unsigned flags) {
    if (!handle || !destructor || !is_count(count) || flags != USER_OBJECT_NO_SYNC)
        return cudaErrorInvalidValue;
    struct user_object *object = handle_new(runtime, &USER_OBJECT, sizeof *object, NULL);
    if (!object) return cudaErrorMemoryAllocation;
    *object = (struct user_object){{count}, {.function = destructor, .data = data}};
    return ANSWER(handle, handle_of(object));
}

static struct shared *find_counted(struct runtime *runtime, cuda_user_object handle,
                                   unsigned count) {
    return is_count(count) ? handle_find(runtime, &USER_OBJECT, handle) : NULL;
}

enum cuda_status api_user_object_retain(struct runtime *runtime, cuda_user_object handle,
                                        unsigned count) {
    struct shared *object = find_counted(runtime, handle, count);
    if (!object) return cudaErrorInvalidValue;
    object->references += count;
    return cudaSuccess;
}

enum cuda_status api_user_object_release(struct runtime *runtime, cuda_user_object handle,
                                         unsigned count) {
    if (!find_counted(runtime, handle, count)) return cudaErrorInvalidValue;
    shared_release(runtime, (struct hold){&USER_OBJECT, handle, count});
    return cudaSuccess;
}

enum cuda_status api_graph_retain_object(struct runtime *runtime, cuda_graph graph_handle,
                                         cuda_user_object handle, unsigned count, unsigned flags) {
    struct graph *graph = graph_find(runtime, graph_handle);
    struct hold hold = {&USER_OBJECT, handle, count};
    if (!graph || !find_counted(runtime, handle, count) || flags > USER_OBJECT_MOVE)
        return cudaErrorInvalidValue;
    if (!graph_hold(runtime, graph, hold)) return cudaErrorMemoryAllocation;
    if (flags) shared_release(runtime, hold);
    return cudaSuccess;
}

// It gives up no more than it has.
enum cuda_status api_graph_release_object(struct runtime *runtime, cuda_graph graph_handle,
                                          cuda_user_object handle, unsigned count) {
    struct graph *graph = graph_find(runtime, graph_handle);
    if (!graph || !find_counted(runtime, handle, count)) return cudaErrorInvalidValue;
    struct hold released = {&USER_OBJECT, handle, 0};
    for (size_t i = graph->hold_count; i-- > 0;) {
        struct hold *hold = &graph->holds[i];
        if (hold->handle != handle) continue;
        uint64_t part = min_u64(hold->count, count - released.count);
        released.count += part;
        hold->count -= part;
        if (!hold->count) *hold = graph->holds[--graph->hold_count];
    }
    shared_release(runtime, released);
    return cudaSuccess;
}
