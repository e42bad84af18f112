// Adding allocation and free nodes, by the rules of which graph may free what.
#include <string.h>

#include "libcudart/graphs/memory.h"

enum { MAX_ACCESSES = 2 * MAX_DEVICES };

static void destroy_block(struct runtime *runtime, void *object) {
    struct graph_allocation *allocation = ((struct block *)object)->allocation;
    if (!allocation) return;
    allocation->user = NULL;
    graph_allocation_release(runtime, allocation);
}

static const struct handle_type BLOCK = {destroy_block};

// Takes over the reference to the allocation. Either may be NULL, for a lack of memory.
static struct block *block_new(struct runtime *runtime, struct graph *graph,
                               struct graph_allocation *allocation) {
    if (!allocation) return NULL;
    struct block *block = shared_new(runtime, graph, &BLOCK, sizeof *block);
    if (block)
        (block->allocation = allocation)->user = block;
    else
        graph_allocation_release(runtime, allocation);
    return block;
}

static struct block *block_of(struct runtime *runtime, const struct node *node) {
    const struct operation *operation = node->operation;
    if (operation->type != NODE_ALLOCATE && operation->type != NODE_FREE) return NULL;
    return handle_find(runtime, &BLOCK, operation->memory.block);
}

static struct context *context_at(struct runtime *runtime, struct cuda_memory_location location) {
    return location.type == LOCATION_DEVICE ? runtime_context_at(runtime, location.id) : NULL;
}

static bool read_peers(struct runtime *runtime, const struct cuda_allocation_params *params,
                       device_set *peers) {
    if (params->accessDescCount > MAX_ACCESSES || (params->accessDescCount && !params->accessDescs))
        return false;
    for (size_t i = 0; i < params->accessDescCount; i++) {
        const struct context *peer = context_at(runtime, params->accessDescs[i].location);
        if (!peer || params->accessDescs[i].flags != PROTECTION_READ_WRITE) return false;
        *peers |= context_bit(peer);
    }
    return true;
}

// The smallest that has surely been freed by the time of the node, or NULL.
static struct block *find_freed(struct runtime *runtime, struct node *node, size_t bytes,
                                device_set peers) {
    struct block *best = NULL;
    EACH_NODE (other, node->graph) other->mark = false;
    node->next = NULL;
    for (struct node *to_visit = node; to_visit;) {
        const struct node *earlier = to_visit;
        to_visit = earlier->next;
        EACH_EDGE (edge, earlier->dependencies) {
            if (edge->node->mark) continue;
            edge->node->mark = true;
            edge->node->next = to_visit;
            to_visit = edge->node;
        }
        struct block *block = block_of(runtime, earlier);
        if (block && block->freed_by == handle_of(earlier) && block->peers == peers &&
            block->allocation->context == node->operation->context &&
            block->allocation->bytes >= bytes &&
            (!best || block->allocation->bytes < best->allocation->bytes))
            best = block;
    }
    return best;
}

// With no block, the node goes again.
static enum cuda_status attach(struct runtime *runtime, struct node *node,
                               const struct block *block) {
    if (!block) {
        node_delete(runtime, node);
        return cudaErrorMemoryAllocation;
    }
    node->operation->memory.block = handle_of(block);
    node->operation->memory.params.dptr = block->allocation->start;
    node->graph->has_memory_nodes = true;
    return cudaSuccess;
}

enum cuda_status graph_add_allocation(struct runtime *runtime, struct graph *graph,
                                      struct dependencies after,
                                      struct cuda_allocation_params *params, struct node **node) {
    struct context *context = context_at(runtime, params->poolProps.location);
    device_set peers = 0;
    if (!context || params->poolProps.allocType != ALLOCATION_TYPE_PINNED || !params->bytesize ||
        !read_peers(runtime, params, &peers))
        return cudaErrorInvalidValue;
    if (graph->parent || params->poolProps.handleTypes) return cudaErrorNotSupported;
    if (params->bytesize > context->gpu->memory_bytes) return cudaErrorMemoryAllocation;
    size_t access_bytes = params->accessDescCount * sizeof *params->accessDescs;
    struct operation *operation = operation_new(NODE_ALLOCATE, context, access_bytes);
    enum cuda_status status = node_add(runtime, graph, after, operation, node);
    if (status) return status;
    operation->memory.params = *params;
    operation->memory.params.accessDescs =
        access_bytes ? memcpy(operation->storage, params->accessDescs, access_bytes) : NULL;
    struct block *block = find_freed(runtime, *node, params->bytesize, peers);
    if (!block)
        block = block_new(runtime, graph,
                          graph_allocation_new(runtime, context, params->bytesize, peers));
    if (block) {
        block->owner = handle_of(graph);
        block->peers = peers;
        block->freed_by = 0;
        params->dptr = block->allocation->start;
    }
    return attach(runtime, *node, block);
}

static bool may_free(const struct graph *graph, const struct block *block) {
    if (block->freed_by) return false;
    if (block->owner == handle_of(graph)) return !block->is_freed_elsewhere;
    for (size_t i = 0; i < graph->hold_count; i++)
        if (graph->holds[i].handle == handle_of(block)) return false;
    return true;
}

enum cuda_status graph_add_free(struct runtime *runtime, struct graph *graph,
                                struct dependencies after, void *start, struct node **node) {
    struct graph_allocation *allocation = graph_allocation_at(runtime, start);
    struct block *block = allocation ? allocation->user : NULL;
    if (!allocation || (block && !may_free(graph, block))) return cudaErrorInvalidValue;
    if (graph->parent) return cudaErrorNotSupported;
    enum cuda_status status =
        node_add(runtime, graph, after, operation_new(NODE_FREE, allocation->context, 0), node);
    if (status) return status;
    if (!block)
        block = block_new(runtime, graph, graph_allocation_retain(allocation));
    else if (block->owner == handle_of(graph))
        block->freed_by = handle_of(*node);
    else if (!graph_hold(runtime, graph, (struct hold){&BLOCK, handle_of(block), 1}))
        block = NULL;
    if (block && !block->freed_by) block->is_freed_elsewhere = true;
    return attach(runtime, *node, block);
}

struct gathering {
    struct runtime *runtime;
    struct block *first;
};

// A block's nodes were added in the order in which they run.
static bool gather(struct node *node, void *context) {
    struct gathering *gathering = context;
    struct block *block = block_of(gathering->runtime, node);
    if (!block) return false;
    block->ends_freed = node->operation->type == NODE_FREE;
    if (block->is_listed) return false;
    block->is_listed = true;
    block->is_allocated = !block->ends_freed;
    block->next = gathering->first;
    gathering->first = block;
    return false;
}

struct block *graph_blocks(struct runtime *runtime, const struct graph *graph) {
    struct gathering gathering = {runtime, NULL};
    if (graph->has_memory_nodes) graph_search(graph, gather, &gathering);
    for (struct block *block = gathering.first; block; block = block->next)
        block->is_listed = false;
    return gathering.first;
}
