// Adding nodes of any type, and reading and changing their parameters.
#include "libcudart/api.h"
#include "libcudart/graphs/graph.h"
#include "libcudart/graphs/memory.h"

enum cuda_status node_add(struct runtime *runtime, struct graph *graph, struct dependencies after,
                          struct operation *operation, struct node **node) {
    *node = operation ? node_new(runtime, graph, operation) : NULL;
    operation_release(operation);
    if (!*node) return cudaErrorMemoryAllocation;
    enum cuda_status status = cudaSuccess;
    for (size_t i = 0; i < after.count && !status; i++)
        status =
            edge_add(node_find(runtime, after.nodes[i]), *node, after.data ? &after.data[i] : NULL);
    if (status) node_delete(runtime, *node);
    return status;
}

static uint64_t height_of(const struct graph *graph) {
    uint64_t below = 0;
    EACH_NODE (node, graph)
        for (uint32_t i = 0; i < node->body_count; i++)
            if (node->bodies[i]) below = max_u64(below, height_of(node->bodies[i]));
    return below + 1;
}

enum cuda_status node_check_depth(struct runtime *runtime, const struct node *node,
                                  const struct graph *body) {
    uint64_t depth = height_of(body);
    for (; node; node = node->graph->parent) depth++;
    if (depth <= MAX_GRAPH_DEPTH) return cudaSuccess;
    return runtime_tellf(runtime, ERROR_UNSUPPORTED, "graphs nest at most %d deep",
                         MAX_GRAPH_DEPTH);
}

static enum cuda_status make_room_for(struct runtime *runtime, struct node *node,
                                      const struct graph *child) {
    enum cuda_status status = node_check_depth(runtime, node, child);
    if (status || node->body_count) return status;
    return node_make_bodies(node, 1) ? cudaSuccess : cudaErrorMemoryAllocation;
}

enum cuda_status node_embed_copy(struct runtime *runtime, struct node *node,
                                 const struct graph *child) {
    if (graph_is_unique(child)) return cudaErrorNotSupported;
    enum cuda_status status = make_room_for(runtime, node, child);
    if (status) return status;
    struct graph *copy = graph_clone(runtime, child, false);
    if (!copy) return cudaErrorMemoryAllocation;
    node_set_body(runtime, node, 0, copy);
    return cudaSuccess;
}

static enum cuda_status embed(struct runtime *runtime, struct node *node,
                              struct cuda_child_params params) {
    struct graph *child = graph_find(runtime, params.graph);
    if (!child || child->is_bound || params.ownership > OWNERSHIP_MOVE)
        return cudaErrorInvalidValue;
    for (const struct node *above = node; above; above = above->graph->parent)
        if (above->graph == child) return cudaErrorInvalidValue;
    if (params.ownership == OWNERSHIP_CLONE) return node_embed_copy(runtime, node, child);
    if (child->parent) return cudaErrorInvalidValue;
    if (child->has_memory_nodes && node->graph->parent) return cudaErrorNotSupported;
    enum cuda_status status = make_room_for(runtime, node, child);
    if (status) return status;
    node_set_body(runtime, node, 0, child);
    child->is_bound = true;
    node->graph->has_memory_nodes |= child->has_memory_nodes;
    return cudaSuccess;
}

static enum cuda_status add(struct runtime *runtime, struct graph *graph, struct dependencies after,
                            struct cuda_node_params *params, struct node **node) {
    struct context *context = runtime_context(runtime);
    if (params->type == NODE_ALLOCATE)
        return graph_add_allocation(runtime, graph, after, &params->allocation, node);
    if (params->type == NODE_FREE)
        return graph_add_free(runtime, graph, after, params->freed, node);
    struct operation *operation;
    enum cuda_status status = operation_of_params(runtime, context, params, &operation);
    if (!status) status = node_add(runtime, graph, after, operation, node);
    if (status) return status;
    if (params->type == NODE_CHILD) status = embed(runtime, *node, params->child);
    if (params->type == NODE_CONDITIONAL)
        status = conditional_init(runtime, *node, &params->conditional);
    if (status) node_delete(runtime, *node);
    return status;
}

enum cuda_status api_add_node(struct runtime *runtime, cuda_node *handle, cuda_graph graph_handle,
                              const cuda_node *after, const struct cuda_edge_data *data,
                              size_t count, struct cuda_node_params *params) {
    struct graph *graph = graph_find(runtime, graph_handle);
    if (!handle || !graph || !params || (count && !after)) return cudaErrorInvalidValue;
    struct node *node;
    enum cuda_status status =
        add(runtime, graph, (struct dependencies){after, data, count}, params, &node);
    return status ? status : ANSWER(handle, handle_of(node));
}

enum cuda_status api_node_set(struct runtime *runtime, cuda_node handle,
                              struct cuda_node_params *params) {
    struct node *node = node_find(runtime, handle);
    if (!node || !params || params->type != node->operation->type) return cudaErrorInvalidValue;
    if (params->type >= NODE_ALLOCATE) return cudaErrorNotSupported;
    if (params->type == NODE_CHILD)
        return node->bodies[0]->has_memory_nodes ? cudaErrorNotSupported
                                                 : embed(runtime, node, params->child);
    struct operation *operation;
    enum cuda_status status =
        operation_of_params(runtime, runtime_context(runtime), params, &operation);
    if (status) return status;
    operation_release(node->operation);
    node->operation = operation;
    return cudaSuccess;
}

enum cuda_status api_node_get(struct runtime *runtime, cuda_node handle,
                              struct cuda_node_params *params) {
    const struct node *node = node_find(runtime, handle);
    if (!node || !params) return cudaErrorInvalidValue;
    operation_describe(node->operation, params);
    if (params->type == NODE_CHILD) params->child.graph = node->body_handles[0];
    if (params->type == NODE_CONDITIONAL) {
        params->conditional.size = node->body_count;
        params->conditional.phGraph_out = node->body_handles;
    }
    return cudaSuccess;
}

enum cuda_status api_node_type(struct runtime *runtime, cuda_node handle, enum node_type *type) {
    const struct node *node = node_find(runtime, handle);
    return node ? ANSWER(type, node->operation->type) : cudaErrorInvalidValue;
}
