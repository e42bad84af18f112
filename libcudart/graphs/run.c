// Launches of graphs, from the host and from kernels. Each opens a run, which the programming guide
// calls an execution environment: the graph with all that it fires and forgets, then its tail
// launches one by one. Those take the graph's place in the same run, so a graph may launch itself
// for ever.
#include <stdlib.h>

#include "libcudart/allocation.h"
#include "libcudart/api.h"
#include "libcudart/device_runtime/state.h"
#include "libcudart/graphs/capture.h"
#include "libcudart/graphs/exec.h"
#include "libcudart/graphs/memory.h"

// What a kernel gives for a stream.
#define LAUNCH_TAIL (UINT64_C(1) << 56)
#define LAUNCH_AND_FORGET (UINT64_C(2) << 56)
#define LAUNCH_SIBLING (UINT64_C(3) << 56)

// One launch of one exec, as it was at the call.
struct job {
    struct graph *graph;
    struct context *context;
    cuda_exec handle;
    unsigned long long flags;
    bool is_from_device;
    struct job *next;
};

struct run {
    struct run_setup setup;
    struct job *jobs;       // the first is running
    struct job **new_tails; // where its tail launches go: after its own, and before the rest
    struct work *settled;   // starts when it and all that it has fired are done
    struct work *whole;     // held until the last job is over; the run is its data
    struct work *enclosing; // waits for the whole, and for its siblings
};

static struct job *job_new(struct exec *exec, struct context *context, bool is_from_device) {
    struct job *job = malloc(sizeof *job);
    if (!job) return NULL;
    *job = (struct job){exec->graph, context, handle_of(exec), exec->flags, is_from_device, NULL};
    exec->graph->references++;
    exec->graph->device_launches += is_from_device;
    return job;
}

static void drop_job(struct run *run) {
    struct job *job = run->jobs;
    run->jobs = job->next;
    job->graph->device_launches -= job->is_from_device;
    graph_release(run->setup.runtime, job->graph);
    free(job);
}

static struct work *step_new(struct run *run, const struct work_type *type) {
    struct work *work = work_new(run->setup.runtime->timeline, type, sizeof(struct run *));
    if (work) *(struct run **)work->data = run;
    return work;
}

static void start_job(struct work *work) {
    const struct run *run = *(struct run **)work->data;
    graph_reset_conditions(run->setup.runtime, run->jobs->graph);
}

static void settle_job(struct work *work);

// Makes the works of the first job. They follow `*start`, which is left to the caller to submit.
static enum cuda_status prepare_job(struct run *run, struct work **start, uint64_t *ordinals) {
    static const struct work_type START = {.start = start_job}, SETTLE = {.start = settle_job};
    struct job *job = run->jobs;
    run->new_tails = &job->next;
    run->setup.placement.graph = job->flags & INSTANTIATE_FOR_DEVICE ? job->handle : 0;
    run->setup.uses_node_priorities = job->flags & INSTANTIATE_NODE_PRIORITY;
    *start = step_new(run, &START);
    run->settled = step_new(run, &SETTLE);
    enum cuda_status status = *start && run->settled
                                  ? works_prepare(&run->setup, job->graph, ordinals)
                                  : cudaErrorMemoryAllocation;
    if (!status) return cudaSuccess;
    work_release(*start);
    work_release(run->settled);
    return status;
}

static void submit_job(struct run *run, struct work *start, uint64_t time_ps) {
    works_submit(&run->setup, run->jobs->graph, start, run->settled, time_ps);
    work_submit(run->settled, time_ps);
    work_release(run->settled);
}

static enum cuda_status begin_job(struct run *run, uint64_t time_ps) {
    struct work *start;
    enum cuda_status status = prepare_job(run, &start, &(uint64_t){0});
    if (status) return status;
    work_submit(start, time_ps);
    submit_job(run, start, time_ps);
    work_release(start);
    return cudaSuccess;
}

static void settle_job(struct work *work) {
    struct run *run = *(struct run **)work->data;
    for (drop_job(run); run->jobs; drop_job(run)) {
        enum cuda_status status = begin_job(run, work->time_ps);
        if (!status) return;
        works_fail(&run->setup, run->jobs->context, status);
    }
    work_let_go(run->whole, work->time_ps);
}

// NULL when out of memory.
static struct run *run_new(struct runtime *runtime, struct placement placement, struct exec *exec,
                           bool is_from_device) {
    struct work *whole = work_new(runtime->timeline, NULL, sizeof(struct run));
    struct job *job = whole ? job_new(exec, placement.context, is_from_device) : NULL;
    if (!job) {
        work_release(whole);
        return NULL;
    }
    struct run *run = placement.graph_run = whole->data;
    *run = (struct run){{runtime, placement, false}, job, .whole = whole, .enclosing = whole};
    work_hold(whole);
    return run;
}

static enum cuda_status abandon(struct run *run, enum cuda_status status) {
    drop_job(run);
    work_release(run->whole);
    return status;
}

// The stream has been found fit, so appending to it cannot fail.
static enum cuda_status launch(struct runtime *runtime, struct exec *exec, struct stream *stream) {
    if (!graph_memory_is_ready(runtime, exec)) return cudaErrorInvalidValue;
    if (!graph_memory_fits(runtime, exec)) return cudaErrorMemoryAllocation;
    struct placement placement = placement_in(runtime, stream, CALL_IS_GRAPH);
    struct run *run = run_new(runtime, placement, exec, false);
    if (!run) return cudaErrorMemoryAllocation;
    struct work *start;
    uint64_t ordinals = 0;
    enum cuda_status status = prepare_job(run, &start, &ordinals);
    if (status) return abandon(run, status);
    work_follow(start, exec->last);
    stream_append(runtime, stream, start);
    submit_job(run, start, runtime->timeline->host_ps);
    stream_append(runtime, stream, run->whole);
    EACH_BIT (ordinal, ordinals) work_group_add(&runtime->contexts[ordinal].all_works, run->whole);
    work_keep(&exec->last, run->whole);
    graph_memory_launch(runtime, exec, stream);
    exec->is_uploaded = true;
    return cudaSuccess;
}

// A GPU would use the memory of earlier launches once they have freed it. Here the host waits for
// that, but only if there is no other room.
static enum cuda_status wait_for_room(struct runtime *runtime, cuda_exec handle) {
    const struct exec *exec = exec_find(runtime, handle);
    if (!exec || graph_memory_fits(runtime, exec)) return cudaSuccess;
    pools_trim(runtime, false);
    return graph_memory_fits(runtime, exec) ? cudaSuccess
                                            : runtime_wait_for_device(runtime, exec->context);
}

enum cuda_status api_graph_launch(struct runtime *runtime, cuda_exec handle,
                                  cuda_stream stream_handle) {
    enum cuda_status status = wait_for_room(runtime, handle);
    if (status) return status;
    struct exec *exec = exec_find(runtime, handle);
    struct stream *stream = streams_find(runtime, stream_handle);
    if (!exec) return cudaErrorInvalidValue;
    if (!stream) return cudaErrorInvalidResourceHandle;
    if (stream_is_capturing(runtime, stream)) return capture_graph(runtime, stream, exec->graph);
    status = capture_check_stream(runtime, stream);
    if (!status) status = launch(runtime, exec, stream);
    if (status || !runtime->launches_block) return status;
    return runtime_wait(runtime, stream->context, stream->last);
}

enum cuda_status api_graph_upload(struct runtime *runtime, cuda_exec handle,
                                  cuda_stream stream_handle) {
    struct exec *exec = exec_find(runtime, handle);
    struct stream *stream = streams_find(runtime, stream_handle);
    if (!exec) return cudaErrorInvalidValue;
    if (!stream) return cudaErrorInvalidResourceHandle;
    struct work *upload = work_new(runtime->timeline, NULL, 0);
    if (upload) work_follow(upload, exec->last);
    enum cuda_status status = stream_append(runtime, stream, upload);
    if (status) return status;
    graph_memory_upload(runtime, exec);
    work_keep(&exec->last, stream->last);
    exec->is_uploaded = true;
    return cudaSuccess;
}

static enum cuda_status launch_tail(struct device_call *call, struct run *run, struct exec *exec) {
    struct job *job = job_new(exec, call->context, true);
    if (!job) return cudaErrorMemoryAllocation;
    job->next = *run->new_tails;
    *run->new_tails = job;
    run->new_tails = &job->next;
    return cudaSuccess;
}

// The caller is still running, so `enclosing` has yet to become due.
static enum cuda_status launch_now(struct device_call *call, const struct run *parent,
                                   struct exec *exec, struct work *enclosing) {
    struct run *run = run_new(call->runtime, parent->setup.placement, exec, true);
    if (!run) return cudaErrorMemoryAllocation;
    uint64_t time_ps = caller_time_ps(call->caller, call->system_call);
    enum cuda_status status = begin_job(run, time_ps);
    if (status) return abandon(run, status);
    run->enclosing = enclosing;
    work_follow(enclosing, run->whole);
    work_submit(run->whole, time_ps);
    work_release(run->whole);
    return cudaSuccess;
}

enum cuda_status device_graph_launch(struct device_call *call) {
    struct exec *exec = exec_find(call->runtime, take_wide(call));
    uint64_t manner = take_wide(call);
    struct run *run = call->caller->request.graph_run;
    if (!run) return cudaErrorNotSupported;
    if (!exec || !(exec->flags & INSTANTIATE_FOR_DEVICE) || !exec->is_uploaded)
        return cudaErrorInvalidValue;
    // A graph runs once at a time, but may be its own tail.
    const struct job *job = run->jobs;
    bool follows_itself = manner == LAUNCH_TAIL && job->graph == exec->graph;
    if (exec->graph->device_launches > (follows_itself && job->is_from_device))
        return cudaErrorInvalidValue;
    switch (manner) {
    case LAUNCH_TAIL: return launch_tail(call, run, exec);
    case LAUNCH_AND_FORGET: return launch_now(call, run, exec, run->settled);
    case LAUNCH_SIBLING: return launch_now(call, run, exec, run->enclosing);
    default: return cudaErrorInvalidValue;
    }
}
