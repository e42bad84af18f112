// malloc and free in kernels. The heap's books are the host's, so an overrun cannot spoil them.
#include <inttypes.h>

#include "libcudart/device_runtime/state.h"

enum { MALLOC_ALIGNMENT_BYTES = 16, CUDA_MALLOC_ALIGNMENT_BYTES = 256 };

// A span's `kind` is the padding before the address.
uint64_t heap_take(struct heap *heap, uint64_t bytes, uint64_t alignment_bytes) {
    uint64_t most_padding =
        max_u64(alignment_bytes, MALLOC_ALIGNMENT_BYTES) - MALLOC_ALIGNMENT_BYTES;
    if (!is_power_of_two(alignment_bytes) || most_padding > UINT32_MAX || bytes > INT64_MAX)
        return 0;
    struct span *span =
        spans_take(&heap->spans, max_u64(bytes, 1) + most_padding, MALLOC_ALIGNMENT_BYTES);
    if (!span) return 0;
    uint64_t address = (uintptr_t)heap->start + span->offset;
    span->kind = round_up(address, alignment_bytes) - address;
    return address + span->kind;
}

static struct span *span_of(const struct heap *heap, uint64_t address) {
    uint64_t offset = address - (uintptr_t)heap->start;
    struct span *span = spans_find(&heap->spans, offset);
    return span && span->offset + span->kind == offset ? span : NULL;
}

bool heap_give_back(struct heap *heap, uint64_t address) {
    struct span *span = span_of(heap, address);
    return span && spans_give_back(&heap->spans, span);
}

static void end_rest(struct device_runtime *state, unsigned index) {
    if (state->resting[index]) heap_give_back(&state->heap, state->resting[index]);
    state->resting[index] = 0;
}

// A checker gets a gap after each block, and freed blocks rest before they are used again, for as
// long as there is room.
static uint64_t take(struct device_call *call, uint64_t bytes, uint64_t alignment_bytes) {
    struct device_runtime *state = call->state;
    struct checker *checker = call->runtime->checker;
    uint64_t address =
        checker ? heap_take(&state->heap, min_u64(bytes, INT64_MAX) + MALLOC_ALIGNMENT_BYTES,
                            alignment_bytes)
                : 0;
    for (unsigned i = 0; checker && !address && i < RESTING_BLOCKS; i++) end_rest(state, i);
    if (!address) address = heap_take(&state->heap, bytes, alignment_bytes);
    checker_note_malloc(checker, call->system_call, address, bytes);
    return address;
}

static bool give_back(struct device_call *call, uint64_t address) {
    struct device_runtime *state = call->state;
    if (!call->runtime->checker) return heap_give_back(&state->heap, address);
    for (unsigned i = 0; i < RESTING_BLOCKS; i++)
        if (state->resting[i] == address) return false;
    if (!span_of(&state->heap, address)) return false;
    unsigned index = state->frees++ % RESTING_BLOCKS;
    end_rest(state, index);
    state->resting[index] = address;
    checker_note_free(call->runtime->checker, call->system_call, address);
    return true;
}

enum cuda_status device_malloc(struct device_call *call) {
    call->result = take(call, take_wide(call), MALLOC_ALIGNMENT_BYTES);
    return cudaSuccess;
}

enum cuda_status device_malloc_aligned(struct device_call *call) {
    uint64_t bytes = take_wide(call);
    call->result = take(call, bytes, take_wide(call));
    return cudaSuccess;
}

enum cuda_status device_free(struct device_call *call) {
    uint64_t address = take_wide(call);
    if (address && !give_back(call, address))
        error_set(call->fault, ERROR_ILLEGAL_ADDRESS,
                  "illegal address: free was given 0x%" PRIx64
                  ", which did not come from malloc in a kernel, or was freed before",
                  address);
    return cudaSuccess;
}

enum cuda_status device_cuda_malloc(struct device_call *call) {
    uint64_t out = take_wide(call), bytes = take_wide(call);
    uint64_t address = bytes && out ? take(call, bytes, CUDA_MALLOC_ALIGNMENT_BYTES) : 0;
    enum cuda_status status = answer_at(call, out, &address, sizeof address);
    return status || address || !bytes ? status : cudaErrorMemoryAllocation;
}

enum cuda_status device_cuda_free(struct device_call *call) {
    uint64_t address = take_wide(call);
    return !address || give_back(call, address) ? cudaSuccess : cudaErrorInvalidValue;
}
