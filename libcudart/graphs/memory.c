// A launch takes all its allocations at the call, and gives back those that it frees when it ends.
// The footprint is what a GPU would keep for that: launches in one stream share their memory, and
// none goes back until a trim.
#include "libcudart/graphs/memory.h"

#include <stdlib.h>

#include "libcudart/api.h"

enum { USED_NOW, USED_HIGH, RESERVED_NOW, RESERVED_HIGH };

#define EACH_BLOCK(item, first) for (struct block *item = (first); item; (item) = (item)->next)

// An exec's latest launch, and the bytes that it both allocates and frees.
struct loan {
    cuda_exec exec;
    uint64_t stream_number, bytes;
    struct work *launch;
};

struct footprint {
    struct context *context;
    uint64_t bytes, used_high_bytes, reserved_high_bytes;
    struct loan *loans;
    size_t loan_count;
    struct graph_allocation **unfreed; // that launches have left, for a reset to end
    size_t unfreed_count;
};

static void destroy_footprint(struct runtime *runtime, void *object) {
    struct footprint *footprint = object;
    for (size_t i = 0; i < footprint->loan_count; i++) work_release(footprint->loans[i].launch);
    for (size_t i = 0; i < footprint->unfreed_count; i++) {
        struct graph_allocation *allocation = footprint->unfreed[i];
        struct work *end = allocation->is_live ? graph_allocation_end(runtime, allocation) : NULL;
        if (end) work_submit(end, runtime->timeline->host_ps);
        work_release(end);
        graph_allocation_release(runtime, allocation);
    }
    free(footprint->loans);
    free(footprint->unfreed);
    footprint->context->footprint = NULL;
}

// NULL when out of memory.
static struct footprint *footprint_of(struct runtime *runtime, struct context *context) {
    static const struct handle_type FOOTPRINT = {destroy_footprint};
    if (!context->footprint)
        context->footprint = handle_new(runtime, &FOOTPRINT, sizeof(struct footprint), context);
    if (context->footprint) context->footprint->context = context;
    return context->footprint;
}

static void forget_finished(struct runtime *runtime, struct footprint *footprint, cuda_exec exec) {
    for (size_t i = footprint->loan_count; i-- > 0;) {
        struct loan *loan = &footprint->loans[i];
        if (loan->launch->state != WORK_DONE && loan->exec != exec) continue;
        work_release(loan->launch);
        *loan = footprint->loans[--footprint->loan_count];
    }
    for (size_t i = footprint->unfreed_count; i-- > 0;) {
        if (footprint->unfreed[i]->is_live) continue;
        graph_allocation_release(runtime, footprint->unfreed[i]);
        footprint->unfreed[i] = footprint->unfreed[--footprint->unfreed_count];
    }
}

static bool fits_in_another(const struct footprint *footprint, const struct loan *loan) {
    for (size_t i = 0; i < footprint->loan_count; i++) {
        const struct loan *other = &footprint->loans[i];
        if (other->stream_number == loan->stream_number &&
            (other->bytes > loan->bytes || (other->bytes == loan->bytes && other > loan)))
            return true;
    }
    return false;
}

static uint64_t needed_bytes(const struct footprint *footprint) {
    uint64_t bytes = footprint->context->graph_memory.bytes;
    for (size_t i = 0; i < footprint->loan_count; i++)
        if (fits_in_another(footprint, &footprint->loans[i]))
            bytes -= min_u64(bytes, footprint->loans[i].bytes);
    return bytes;
}

static void grow_to(struct footprint *footprint, uint64_t bytes) {
    footprint->bytes = max_u64(footprint->bytes, bytes);
    footprint->used_high_bytes = max_u64(footprint->used_high_bytes, footprint->bytes);
    footprint->reserved_high_bytes = max_u64(footprint->reserved_high_bytes, footprint->bytes);
}

static uint64_t missing_bytes(struct runtime *runtime, struct block *blocks,
                              const struct context *context) {
    uint64_t bytes = 0;
    EACH_BLOCK (block, blocks) {
        const struct graph_allocation *allocation = block->allocation;
        if (block->is_allocated && allocation->context == context)
            bytes += memory_unbacked_bytes(runtime->memory, allocation->start, allocation->bytes);
    }
    return bytes;
}

bool graph_memory_fits(struct runtime *runtime, const struct exec *exec) {
    struct block *blocks = graph_blocks(runtime, exec->graph);
    for (int i = 0; blocks && i < runtime->context_count; i++) {
        const struct context *context = &runtime->contexts[i];
        if (missing_bytes(runtime, blocks, context) >
            memory_available_bytes(runtime->memory, context->number))
            return false;
    }
    return true;
}

bool graph_memory_is_ready(struct runtime *runtime, const struct exec *exec) {
    EACH_BLOCK (block, graph_blocks(runtime, exec->graph)) {
        bool is_live = block->allocation->is_live;
        if (block->is_allocated ? is_live && !(exec->flags & INSTANTIATE_AUTO_FREE) : !is_live)
            return false;
    }
    return true;
}

// These are false when the host is out of memory.
static bool take(struct runtime *runtime, struct footprint *footprint, const struct block *block,
                 struct stream *stream) {
    struct graph_allocation *allocation = block->allocation;
    bool was_live = allocation->is_live;
    if (graph_allocation_begin(runtime, allocation)) return false;
    if (block->ends_freed)
        return !stream_append(runtime, stream, graph_allocation_end(runtime, allocation));
    if (was_live) return true;
    if (!GROW(&footprint->unfreed, footprint->unfreed_count)) return false;
    footprint->unfreed[footprint->unfreed_count++] = graph_allocation_retain(allocation);
    return true;
}

static bool take_all(struct runtime *runtime, struct footprint *footprint, struct block *blocks,
                     cuda_exec exec, struct stream *stream) {
    if (!footprint) return false;
    forget_finished(runtime, footprint, exec);
    struct loan loan = {.exec = exec, .stream_number = stream->number};
    EACH_BLOCK (block, blocks) {
        if (block->allocation->context != footprint->context) continue;
        if (!take(runtime, footprint, block, stream)) return false;
        if (block->is_allocated && block->ends_freed)
            loan.bytes += round_up(block->allocation->bytes, DEVICE_PAGE_BYTES);
    }
    if (!GROW(&footprint->loans, footprint->loan_count)) return false;
    loan.launch = work_retain(stream->last);
    footprint->loans[footprint->loan_count++] = loan;
    grow_to(footprint, needed_bytes(footprint));
    return true;
}

void graph_memory_launch(struct runtime *runtime, const struct exec *exec, struct stream *stream) {
    struct block *blocks = graph_blocks(runtime, exec->graph);
    for (int i = 0; blocks && i < runtime->context_count; i++)
        if (!take_all(runtime, footprint_of(runtime, &runtime->contexts[i]), blocks,
                      handle_of(exec), stream))
            runtime->timeline->exhausted = true;
}

void graph_memory_upload(struct runtime *runtime, const struct exec *exec) {
    struct block *blocks = graph_blocks(runtime, exec->graph);
    for (int i = 0; blocks && i < runtime->context_count; i++) {
        struct footprint *footprint = footprint_of(runtime, &runtime->contexts[i]);
        if (!footprint) continue;
        forget_finished(runtime, footprint, 0);
        grow_to(footprint,
                needed_bytes(footprint) + missing_bytes(runtime, blocks, footprint->context));
    }
}

static enum cuda_status find_footprint(struct runtime *runtime, int ordinal,
                                       struct footprint **footprint) {
    struct context *context = runtime_context_at(runtime, ordinal);
    if (!context) return cudaErrorInvalidDevice;
    *footprint = footprint_of(runtime, context);
    return *footprint ? cudaSuccess : cudaErrorMemoryAllocation;
}

enum cuda_status api_graph_memory_trim(struct runtime *runtime, int ordinal) {
    struct footprint *footprint;
    enum cuda_status status = find_footprint(runtime, ordinal, &footprint);
    if (status) return status;
    forget_finished(runtime, footprint, 0);
    footprint->bytes = needed_bytes(footprint);
    return cudaSuccess;
}

enum cuda_status api_graph_memory_attribute(struct runtime *runtime, int ordinal, int attribute,
                                            uint64_t *value) {
    struct footprint *footprint;
    enum cuda_status status = find_footprint(runtime, ordinal, &footprint);
    if (status) return status;
    switch (attribute) {
    case USED_NOW:
    case RESERVED_NOW: return ANSWER(value, footprint->bytes);
    case USED_HIGH: return ANSWER(value, footprint->used_high_bytes);
    case RESERVED_HIGH: return ANSWER(value, footprint->reserved_high_bytes);
    default: return cudaErrorInvalidValue;
    }
}

enum cuda_status api_graph_memory_set_attribute(struct runtime *runtime, int ordinal, int attribute,
                                                const uint64_t *value) {
    struct footprint *footprint;
    enum cuda_status status = find_footprint(runtime, ordinal, &footprint);
    if (status) return status;
    if (!value || *value || (attribute != USED_HIGH && attribute != RESERVED_HIGH))
        return cudaErrorInvalidValue;
    *(attribute == USED_HIGH ? &footprint->used_high_bytes : &footprint->reserved_high_bytes) =
        footprint->bytes;
    return cudaSuccess;
}
