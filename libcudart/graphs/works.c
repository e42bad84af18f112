// A work for each node. Most are made at the launch. A conditional, and a node that kernels may
// update, wait until their time comes.
#include "libcudart/graphs/exec.h"

// What it takes a GPU to act on a condition. It also lets time pass in a loop that does nothing.
enum { DECISION_PS = 1000000 };

struct deferred {
    const struct run_setup *setup;
    const struct node *node;
    struct work *loop; // the node's own work, in those of a loop's later rounds
};

static struct work *defer(const struct work_type *type, struct deferred deferred) {
    struct work *work = work_new(deferred.setup->runtime->timeline, type, sizeof deferred);
    if (work) *(struct deferred *)work->data = deferred;
    return work;
}

static bool has_stopped(const struct deferred *deferred) {
    const struct context *context = deferred->node->operation->context;
    return deferred->setup->runtime->exits || context->fault || device_has_faulted(context->device);
}

void works_fail(const struct run_setup *setup, struct context *context, enum cuda_status status) {
    if (status == cudaErrorMemoryAllocation) setup->runtime->timeline->exhausted = true;
    if (status == cudaErrorMemoryAllocation || setup->runtime->exits ||
        device_has_faulted(context->device))
        return;
    struct error error = {0};
    error_set(&error, ERROR_ILLEGAL_ADDRESS,
              "a graph cannot go on (error %d): what one of its nodes uses has been freed, or "
              "cannot be launched",
              status);
    device_fault(context->device, &error);
}

static enum cuda_status prepare_command(const struct run_setup *setup, const struct node *node,
                                        const struct operation *operation, struct work **work) {
    struct command command = operation->command;
    struct placement placement = setup->placement;
    placement.context = operation->context;
    if (command.kind == COMMAND_KERNEL) {
        command.kernel.cooperative = node->attributes.cooperative;
        command.kernel.has_priority = setup->uses_node_priorities;
        command.kernel.priority = node->attributes.common.priority;
    }
    struct prepared prepared;
    enum cuda_status status = command_prepare(setup->runtime, &command, &placement, &prepared);
    *work = prepared.work;
    return status;
}

static void start_updatable(struct work *work) {
    const struct deferred *deferred = work->data;
    const struct node *node = deferred->node;
    const struct device_node *now =
        device_node_find(deferred->setup->runtime, node->attributes.device_node);
    if (has_stopped(deferred) || now->is_disabled) return;
    struct work *launch;
    enum cuda_status status = prepare_command(deferred->setup, node, now->operation, &launch);
    if (status) {
        works_fail(deferred->setup, node->operation->context, status);
        return;
    }
    work_follow(work, launch);
    work_submit(launch, work->time_ps);
    work_release(launch);
}

// Gives whether there was a body to run.
static bool run_body(const struct deferred *deferred, struct work *end, uint64_t time_ps) {
    const struct run_setup *setup = deferred->setup;
    const struct graph *body =
        has_stopped(deferred) ? NULL : conditional_choose(setup->runtime, deferred->node);
    if (!body) return false;
    enum cuda_status status =
        end ? works_prepare(setup, body, &(uint64_t){0}) : cudaErrorMemoryAllocation;
    if (status)
        works_fail(setup, deferred->node->operation->context, status);
    else
        works_submit(setup, body, NULL, end, time_ps);
    return !status;
}

static void start_branch(struct work *work) {
    work->time_ps += DECISION_PS;
    run_body(work->data, work, work->time_ps);
}

// Each round is a work of its own that is gone when the next starts, so memory does not grow.
static void start_round(struct work *work) {
    static const struct work_type ROUND = {.start = start_round};
    struct deferred deferred = *(struct deferred *)work->data;
    if (!deferred.loop) work_hold(deferred.loop = work);
    uint64_t time_ps = work->time_ps + DECISION_PS;
    struct work *next = defer(&ROUND, deferred);
    if (run_body(&deferred, next, time_ps))
        work_submit(next, time_ps);
    else
        work_let_go(deferred.loop, time_ps);
    work_release(next);
}

// NULL for a node that only marks a point.
static const struct work_type *deferred_type(const struct node *node) {
    static const struct work_type UPDATABLE = {.start = start_updatable},
                                  BRANCH = {.start = start_branch}, LOOP = {.start = start_round};
    if (node->attributes.device_node) return &UPDATABLE;
    if (node->operation->type != NODE_CONDITIONAL) return NULL;
    return node->operation->conditional.type == CONDITIONAL_WHILE ? &LOOP : &BRANCH;
}

static void release_works(struct node *node) {
    work_release(node->work);
    work_release(node->gate);
    work_release(node->awaited);
}

static void discard_nodes(const struct graph *graph, size_t count) {
    for (size_t i = 0; i < count; i++) {
        struct node *node = graph->nodes[i];
        if (node->gate) discard_nodes(node->bodies[0], node->bodies[0]->node_count);
        release_works(node);
    }
}

static enum cuda_status prepare_node(const struct run_setup *setup, struct node *node,
                                     uint64_t *ordinals) {
    const struct operation *operation = node->operation;
    const struct work_type *type = deferred_type(node);
    node->work = node->gate = node->awaited = NULL;
    *ordinals |= UINT64_C(1) << operation->context->ordinal;
    if (!type && operation_has_command(operation) && !node->is_disabled)
        return prepare_command(setup, node, operation, &node->work);
    node->work = type ? defer(type, (struct deferred){setup, node, NULL})
                      : work_new(setup->runtime->timeline, NULL, 0);
    if (!node->work) return cudaErrorMemoryAllocation;
    if (operation->type == NODE_WAIT) {
        // Before any record of this launch, which may come later in the graph.
        const struct event *event = events_find(setup->runtime, operation->event);
        if (event) node->awaited = work_retain(event->recording);
    }
    if (operation->type != NODE_CHILD) return cudaSuccess;
    node->gate = work_new(setup->runtime->timeline, NULL, 0);
    return node->gate ? works_prepare(setup, node->bodies[0], ordinals) : cudaErrorMemoryAllocation;
}

enum cuda_status works_prepare(const struct run_setup *setup, const struct graph *graph,
                               uint64_t *ordinals) {
    for (size_t i = 0; i < graph->node_count; i++) {
        enum cuda_status status = prepare_node(setup, graph->nodes[i], ordinals);
        if (!status) continue;
        release_works(graph->nodes[i]);
        discard_nodes(graph, i);
        return status;
    }
    return cudaSuccess;
}

// Nothing runs meanwhile, so a work that has been submitted is there for later nodes to follow.
void works_submit(const struct run_setup *setup, const struct graph *graph, struct work *start,
                  struct work *end, uint64_t earliest_ps) {
    work_follow(end, start);
    EACH_NODE (node, graph) {
        struct work *first = node->gate ? node->gate : node->work;
        if (!node->dependencies.count) work_follow(first, start);
        EACH_EDGE (edge, node->dependencies) work_follow(first, edge->node->work);
        work_follow(first, node->awaited);
        if (!node->dependents.count) work_follow(end, node->work);
        if (node->gate) {
            work_submit(node->gate, earliest_ps);
            works_submit(setup, node->bodies[0], node->gate, node->work, earliest_ps);
        }
        work_submit(node->work, earliest_ps);
        if (node->operation->type == NODE_RECORD) {
            struct event *event = events_find(setup->runtime, node->operation->event);
            if (event) event_set_recording(event, node->work);
        }
        release_works(node);
    }
}
