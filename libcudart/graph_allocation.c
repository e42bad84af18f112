#include "libcudart/graph_allocation.h"

#include <stdlib.h>

struct ending {
    struct runtime *runtime;
    struct graph_allocation *allocation;
};

struct graph_allocation *graph_allocation_new(struct runtime *runtime, struct context *context,
                                              size_t bytes, device_set peers) {
    struct graph_allocation *allocation = malloc(sizeof *allocation);
    if (!allocation) return NULL;
    char *start = memory_reserve(runtime->memory, bytes, MEMORY_DEVICE, context->number,
                                 peers | context_bit(context));
    *allocation = (struct graph_allocation){start, bytes, context, .references = 1};
    struct allocation declared = {start,           bytes,        MEMORY_DEVICE,
                                  context->number, ORIGIN_GRAPH, .keeper = allocation};
    if (start && memory_declare(runtime->memory, &declared)) return allocation;
    if (start) memory_unreserve(runtime->memory, start);
    free(allocation);
    return NULL;
}

struct graph_allocation *graph_allocation_retain(struct graph_allocation *allocation) {
    allocation->references++;
    return allocation;
}

void graph_allocation_release(struct runtime *runtime, struct graph_allocation *allocation) {
    if (--allocation->references) return;
    memory_forget(runtime->memory, allocation->start);
    memory_unreserve(runtime->memory, allocation->start);
    free(allocation);
}

struct graph_allocation *graph_allocation_at(struct runtime *runtime, const void *start) {
    struct allocation found;
    bool is_one = memory_find(runtime->memory, start, &found) && found.origin == ORIGIN_GRAPH;
    return is_one && found.start == start ? found.keeper : NULL;
}

enum cuda_status graph_allocation_begin(struct runtime *runtime,
                                        struct graph_allocation *allocation) {
    if (allocation->is_live) return cudaSuccess;
    uint64_t bytes = memory_unbacked_bytes(runtime->memory, allocation->start, allocation->bytes);
    if (!memory_back(runtime->memory, allocation->start, allocation->bytes))
        return cudaErrorMemoryAllocation;
    gauge_add(&allocation->context->graph_memory, bytes);
    allocation->is_live = true;
    allocation->uses++;
    graph_allocation_retain(allocation);
    return cudaSuccess;
}

static void end_use(struct work *work) {
    const struct ending *ending = work->data;
    struct graph_allocation *allocation = ending->allocation;
    if (--allocation->uses == 0)
        allocation->context->graph_memory.bytes -=
            memory_unback(ending->runtime->memory, allocation->start,
                          round_up(allocation->bytes, DEVICE_PAGE_BYTES));
    graph_allocation_release(ending->runtime, allocation);
}

struct work *graph_allocation_end(struct runtime *runtime, struct graph_allocation *allocation) {
    static const struct work_type ENDING = {.end = end_use};
    struct work *work = work_new(runtime->timeline, &ENDING, sizeof(struct ending));
    if (!work) return NULL;
    *(struct ending *)work->data = (struct ending){runtime, allocation};
    allocation->is_live = false;
    return work;
}
