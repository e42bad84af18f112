// Making, copying and deleting graphs and nodes.
#include "libcudart/graphs/graph.h"

#include <stdlib.h>
#include <string.h>

#include "libcudart/api.h"
#include "libcudart/graphs/capture.h"

static void clear_graph(struct runtime *runtime, void *object);

static const struct handle_type GRAPH = {clear_graph};
static const struct handle_type NODE = {NULL};

struct graph *graph_new(struct runtime *runtime, bool is_private) {
    struct graph *graph =
        is_private ? calloc(1, sizeof *graph) : handle_new(runtime, &GRAPH, sizeof *graph, NULL);
    if (graph) *graph = (struct graph){.is_private = is_private, .references = 1};
    return graph;
}

struct graph *graph_find(struct runtime *runtime, cuda_graph handle) {
    return handle_find(runtime, &GRAPH, handle);
}

struct node *node_find(struct runtime *runtime, cuda_node handle) {
    return handle_find(runtime, &NODE, handle);
}

unsigned graph_id(uintptr_t handle) { return handle / HANDLE_STEP; }

struct node *node_new(struct runtime *runtime, struct graph *graph, struct operation *operation) {
    if (!GROW(&graph->nodes, graph->node_count)) return NULL;
    struct node *node = graph->is_private ? calloc(1, sizeof *node)
                                          : handle_new(runtime, &NODE, sizeof *node, NULL);
    if (!node) return NULL;
    *node = (struct node){graph, graph->nodes_made++, NO_ORIGINAL,
                          .operation = operation_retain(operation)};
    return graph->nodes[graph->node_count++] = node;
}

bool node_make_bodies(struct node *node, uint32_t count) {
    node->bodies = calloc(count, sizeof(struct graph *));
    node->body_handles = calloc(count, sizeof *node->body_handles);
    if (node->bodies && node->body_handles) node->body_count = count;
    return node->body_count;
}

void node_set_body(struct runtime *runtime, struct node *node, uint32_t index, struct graph *body) {
    if (node->bodies[index]) node->bodies[index]->parent = NULL;
    graph_release(runtime, node->bodies[index]);
    node->bodies[index] = body;
    if (!body) return;
    body->parent = node;
    if (!body->is_private) node->body_handles[index] = handle_of(body);
}

static void free_node(struct runtime *runtime, struct node *node) {
    for (uint32_t i = 0; i < node->body_count; i++) node_set_body(runtime, node, i, NULL);
    operation_release(node->operation);
    free(node->bodies);
    free(node->body_handles);
    free(node->dependencies.items);
    free(node->dependents.items);
    if (node->graph->is_private)
        free(node);
    else
        handle_delete(runtime, node);
}

void node_delete(struct runtime *runtime, struct node *node) {
    struct graph *graph = node->graph;
    EACH_EDGE (edge, node->dependencies) edges_remove(&edge->node->dependents, node);
    EACH_EDGE (edge, node->dependents) edges_remove(&edge->node->dependencies, node);
    size_t at = --graph->node_count;
    while (graph->nodes[at] != node) at--;
    memmove(&graph->nodes[at], &graph->nodes[at + 1],
            (graph->node_count - at) * sizeof(struct node *));
    free_node(runtime, node);
}

static void clear_graph(struct runtime *runtime, void *object) {
    struct graph *graph = object;
    // At exit the oldest go first, and a child that was moved is older than its node.
    for (uint32_t i = 0; graph->parent && i < graph->parent->body_count; i++)
        if (graph->parent->bodies[i] == graph) graph->parent->bodies[i] = NULL;
    EACH_NODE (node, graph) free_node(runtime, node);
    for (size_t i = 0; i < graph->hold_count; i++) shared_release(runtime, graph->holds[i]);
    free(graph->nodes);
    free(graph->holds);
}

void graph_release(struct runtime *runtime, struct graph *graph) {
    if (!graph || --graph->references) return;
    if (graph->is_private) {
        clear_graph(runtime, graph);
        free(graph);
    } else {
        handle_delete(runtime, graph);
    }
}

static bool clone_node(struct runtime *runtime, struct graph *clone, struct node *node) {
    struct node *twin = node->twin = node_new(runtime, clone, node->operation);
    if (!twin || (node->body_count && !node_make_bodies(twin, node->body_count))) return false;
    twin->original = node->graph->is_private ? node->original : handle_of(node);
    twin->attributes = node->attributes;
    twin->is_disabled = node->is_disabled;
    for (uint32_t i = 0; i < node->body_count; i++) {
        struct graph *body = graph_clone(runtime, node->bodies[i], clone->is_private);
        if (!body) return false;
        node_set_body(runtime, twin, i, body);
    }
    return true;
}

static bool clone_edges(struct edges *to, struct edges from) {
    EACH_EDGE (edge, from)
        if (!edges_append(to, edge->node->twin, edge->data)) return false;
    return true;
}

static bool fill_clone(struct runtime *runtime, struct graph *clone, const struct graph *graph) {
    clone->has_memory_nodes = graph->has_memory_nodes;
    EACH_NODE (node, graph)
        if (!clone_node(runtime, clone, node)) return false;
    EACH_NODE (node, graph)
        if (!clone_edges(&node->twin->dependencies, node->dependencies) ||
            !clone_edges(&node->twin->dependents, node->dependents))
            return false;
    return graph_copy_holds(runtime, clone, graph);
}

struct graph *graph_clone(struct runtime *runtime, const struct graph *graph, bool is_private) {
    struct graph *clone = graph_new(runtime, is_private);
    if (!clone || fill_clone(runtime, clone, graph)) return clone;
    graph_release(runtime, clone);
    return NULL;
}

struct node *graph_search(const struct graph *graph, bool (*test)(struct node *, void *context),
                          void *context) {
    EACH_NODE (node, graph) {
        if (test(node, context)) return node;
        for (uint32_t i = 0; i < node->body_count; i++) {
            struct node *found = graph_search(node->bodies[i], test, context);
            if (found) return found;
        }
    }
    return NULL;
}

static int compare_original(const void *key, const void *item) {
    cuda_node wanted = *(const cuda_node *)key, its = (*(struct node *const *)item)->original;
    return COMPARE(wanted, its);
}

static bool is_copy_of(struct node *node, void *original) {
    return node->original == *(cuda_node *)original;
}

struct node *graph_find_copy(const struct graph *graph, cuda_node original) {
    if (!graph->node_count) return NULL;
    struct node **found = bsearch(&original, graph->nodes, graph->node_count, sizeof(struct node *),
                                  compare_original);
    return found ? *found : graph_search(graph, is_copy_of, &original);
}

static bool is_steered_by_kernels(struct node *node, void *context) {
    (void)context;
    return node->operation->type == NODE_CONDITIONAL || node->attributes.device_node;
}

bool graph_is_unique(const struct graph *graph) {
    return graph->has_memory_nodes || graph_search(graph, is_steered_by_kernels, NULL);
}

enum cuda_status api_graph_create(struct runtime *runtime, cuda_graph *handle, unsigned flags) {
    if (!handle || flags) return cudaErrorInvalidValue;
    const struct graph *graph = graph_new(runtime, false);
    return graph ? ANSWER(handle, handle_of(graph)) : cudaErrorMemoryAllocation;
}

enum cuda_status api_graph_clone(struct runtime *runtime, cuda_graph *handle, cuda_graph original) {
    const struct graph *graph = graph_find(runtime, original);
    if (!handle || !graph) return cudaErrorInvalidValue;
    if (graph_is_unique(graph)) return cudaErrorNotSupported;
    const struct graph *clone = graph_clone(runtime, graph, false);
    return clone ? ANSWER(handle, handle_of(clone)) : cudaErrorMemoryAllocation;
}

enum cuda_status api_graph_destroy(struct runtime *runtime, cuda_graph handle) {
    struct graph *graph = graph_find(runtime, handle);
    if (!graph || graph->parent) return cudaErrorInvalidValue;
    if (capture_fills(runtime, handle)) return cudaErrorIllegalState;
    graph_release(runtime, graph);
    return cudaSuccess;
}

enum cuda_status api_node_destroy(struct runtime *runtime, cuda_node handle) {
    struct node *node = node_find(runtime, handle);
    if (!node || node->attributes.device_node) return cudaErrorInvalidValue;
    if (node->graph->has_memory_nodes) return cudaErrorNotSupported;
    if (capture_fills(runtime, handle_of(node->graph))) return cudaErrorIllegalState;
    node_delete(runtime, node);
    return cudaSuccess;
}

enum cuda_status api_node_in_clone(struct runtime *runtime, cuda_node *found, cuda_node original,
                                   cuda_graph clone_handle) {
    const struct graph *clone = graph_find(runtime, clone_handle);
    const struct node *copy =
        clone && node_find(runtime, original) ? graph_find_copy(clone, original) : NULL;
    return copy ? ANSWER(found, handle_of(copy)) : cudaErrorInvalidValue;
}

enum cuda_status api_graph_id(struct runtime *runtime, cuda_graph handle, unsigned *id) {
    return graph_find(runtime, handle) ? ANSWER(id, graph_id(handle)) : cudaErrorInvalidValue;
}

enum cuda_status api_node_graph(struct runtime *runtime, cuda_node handle, cuda_graph *graph) {
    const struct node *node = node_find(runtime, handle);
    return node ? ANSWER(graph, handle_of(node->graph)) : cudaErrorInvalidValue;
}

enum cuda_status api_node_local_id(struct runtime *runtime, cuda_node handle, unsigned *id) {
    const struct node *node = node_find(runtime, handle);
    return node ? ANSWER(id, node->id) : cudaErrorInvalidValue;
}

enum cuda_status api_node_tools_id(struct runtime *runtime, cuda_node handle,
                                   unsigned long long *id) {
    const struct node *node = node_find(runtime, handle);
    if (!node) return cudaErrorInvalidValue;
    return ANSWER(id, (uint64_t)graph_id(handle_of(node->graph)) << 32 | node->id);
}
