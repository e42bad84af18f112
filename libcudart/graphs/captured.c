// What calls on a capturing stream add to its graph.
#include <stdlib.h>

#include "libcudart/api.h"
#include "libcudart/graphs/capture_state.h"

void capture_point_clear(struct capture_point *point) {
    free(point->nodes);
    free(point->data);
    *point = (struct capture_point){0};
}

static struct dependencies capture_point_nodes(const struct capture_point *point) {
    return (struct dependencies){point->nodes, point->data, point->count};
}

static bool add_missing(struct capture_point *point, struct dependencies added) {
    for (size_t i = 0; i < added.count; i++) {
        size_t at = 0;
        while (at < point->count && point->nodes[at] != added.nodes[i]) at++;
        if (at < point->count) continue;
        if (!GROW(&point->nodes, at) || !GROW(&point->data, at)) return false;
        point->nodes[point->count++] = added.nodes[i];
        point->data[at] = added.data ? added.data[i] : (struct cuda_edge_data){0};
    }
    return true;
}

enum cuda_status capture_point_add(struct capture_point *point, struct dependencies added,
                                   bool replaces) {
    if (!replaces) return add_missing(point, added) ? cudaSuccess : cudaErrorMemoryAllocation;
    struct capture_point fresh = {.capture = point->capture};
    bool has_all = add_missing(&fresh, added);
    capture_point_clear(point);
    *point = fresh;
    return has_all ? cudaSuccess : cudaErrorMemoryAllocation;
}

// NULL if the capture can take no more.
static struct graph *graph_of(struct runtime *runtime, const struct stream *stream) {
    const struct capture *capture = capture_at(runtime, &stream->captured);
    return capture->is_invalidated ? NULL : graph_find(runtime, capture->graph);
}

// The stream goes on from the node, if `status` says that there is one.
static enum cuda_status advance(struct runtime *runtime, struct stream *stream,
                                enum cuda_status status, struct node *node) {
    struct capture_point *point = &stream->captured;
    if (!status) {
        node->capture = point->capture;
        status = capture_point_add(
            point, (struct dependencies){&(cuda_node){handle_of(node)}, NULL, 1}, true);
    }
    return capture_note(capture_at(runtime, point), status);
}

static void inherit_attributes(struct node *node, const struct stream *stream,
                               const struct kernel_command *kernel) {
    node->attributes.cooperative = kernel->cooperative;
    node->attributes.common.priority =
        kernel->has_priority ? kernel->priority : stream->attributes.common.priority;
    node->attributes.common.access_policy = stream->attributes.common.access_policy;
    node->attributes.common.sync_domain = stream->attributes.common.sync_domain;
}

enum cuda_status capture_command(struct runtime *runtime, struct stream *stream,
                                 const struct command *command) {
    struct graph *graph = graph_of(runtime, stream);
    if (!graph) return cudaErrorStreamCaptureInvalidated;
    struct operation *operation;
    struct node *node = NULL;
    enum cuda_status status = operation_of_command(runtime, stream->context, command, &operation);
    if (!status)
        status = node_add(runtime, graph, capture_point_nodes(&stream->captured), operation, &node);
    if (!status && command->kind == COMMAND_KERNEL)
        inherit_attributes(node, stream, &command->kernel);
    return advance(runtime, stream, status, node);
}

// The node has the others already, or they belong to a launch alone.
static bool goes_to_node(enum cuda_launch_attribute_id id) {
    return id == ATTRIBUTE_ACCESS_POLICY || id == ATTRIBUTE_SYNC_DOMAIN ||
           id == ATTRIBUTE_SYNC_DOMAIN_MAP || id == ATTRIBUTE_PREFERRED_CARVEOUT ||
           id == ATTRIBUTE_UPDATABLE_NODE;
}

enum cuda_status capture_attributes(struct runtime *runtime, struct stream *stream,
                                    const struct cuda_launch_config *config) {
    enum cuda_status status = cudaSuccess;
    for (unsigned i = 0; i < config->numAttrs && !status; i++)
        if (goes_to_node(config->attrs[i].id))
            status = api_node_set_attribute(runtime, stream->captured.nodes[0], config->attrs[i].id,
                                            (void *)config->attrs[i].val);
    return capture_note(capture_at(runtime, &stream->captured), status);
}

enum cuda_status capture_graph(struct runtime *runtime, struct stream *stream,
                               const struct graph *child) {
    struct graph *graph = graph_of(runtime, stream);
    if (!graph) return cudaErrorStreamCaptureInvalidated;
    if (graph_is_unique(child)) return capture_check_stream(runtime, stream);
    struct node *node;
    enum cuda_status status = node_add(runtime, graph, capture_point_nodes(&stream->captured),
                                       operation_new(NODE_CHILD, stream->context, 0), &node);
    if (!status && (status = node_embed_copy(runtime, node, child))) node_delete(runtime, node);
    return advance(runtime, stream, status, node);
}

enum cuda_status capture_node(struct runtime *runtime, struct stream *stream,
                              struct cuda_node_params *params) {
    const struct graph *graph = graph_of(runtime, stream);
    const struct capture_point *point = &stream->captured;
    if (!graph) return cudaErrorStreamCaptureInvalidated;
    cuda_node node = 0;
    enum cuda_status status = api_add_node(runtime, &node, handle_of(graph), point->nodes,
                                           point->data, point->count, params);
    return advance(runtime, stream, status, node_find(runtime, node));
}

enum cuda_status capture_allocate(struct runtime *runtime, struct stream *stream, void **pointer,
                                  size_t bytes, struct cuda_memory_location location,
                                  device_set audience) {
    struct cuda_memory_access accesses[MAX_DEVICES];
    struct cuda_node_params params = {NODE_ALLOCATE,
                                      .allocation = {{ALLOCATION_TYPE_PINNED, .location = location},
                                                     accesses,
                                                     .bytesize = bytes}};
    for (int i = 0; i < runtime->context_count; i++)
        if (i != location.id && audience & context_bit(&runtime->contexts[i]))
            accesses[params.allocation.accessDescCount++] =
                (struct cuda_memory_access){{LOCATION_DEVICE, i}, PROTECTION_READ_WRITE};
    enum cuda_status status = capture_node(runtime, stream, &params);
    *pointer = params.allocation.dptr;
    return status;
}

enum cuda_status capture_free(struct runtime *runtime, struct stream *stream, void *pointer) {
    return capture_node(runtime, stream, &(struct cuda_node_params){NODE_FREE, .freed = pointer});
}

enum cuda_status capture_record(struct runtime *runtime, struct stream *stream,
                                struct event *event) {
    if (!graph_of(runtime, stream)) return cudaErrorStreamCaptureInvalidated;
    event->captured.capture = stream->captured.capture;
    return capture_point_add(&event->captured, capture_point_nodes(&stream->captured), true);
}

enum cuda_status capture_wait(struct runtime *runtime, struct stream *stream,
                              const struct event *event) {
    struct capture *own = capture_at(runtime, &stream->captured),
                   *other = capture_at(runtime, &event->captured);
    if (own && own->is_invalidated) return cudaErrorStreamCaptureInvalidated;
    if (!other && event->captured.capture) return cudaErrorInvalidValue;
    if (!other)
        return event->recording ? capture_note(own, cudaErrorStreamCaptureIsolation) : cudaSuccess;
    if (other->is_invalidated) return cudaErrorStreamCaptureInvalidated;
    if (own && own != other)
        return capture_note(own, capture_note(other, cudaErrorStreamCaptureMerge));
    if (stream->kind == STREAM_LEGACY) return capture_note(other, cudaErrorStreamCaptureImplicit);
    if (!own) capture_join(other, stream);
    return capture_note(
        other, capture_point_add(&stream->captured, capture_point_nodes(&event->captured), false));
}
