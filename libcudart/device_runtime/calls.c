// Finds and serves the rows of calls.def.
#include <stdlib.h>
#include <string.h>

#include "libcudart/allocation.h"
#include "libcudart/device_runtime/state.h"

enum { SCRATCH_BYTES = 32 << 20, SCRATCH_SHARE_OF_CARD = 16 };

static const struct row {
    const char *name;
    enum cuda_status (*handler)(struct device_call *call);
    uint32_t words;
    bool returns_status;
} ROWS[] = {
#define DEVICE_CALL(name, handler, words) {#name, handler, words, true},
#define DEVICE_VALUE(name, handler, words) {#name, handler, words, false},
#include "libcudart/device_runtime/calls.def"
};

static const char *after_prefix(const char *text, const char *prefix) {
    return text && strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

// A call's number is twice its row, and one more with the suffix.
static bool find(const char *name, uint32_t argument_words, uint32_t *number) {
    for (size_t i = 0; i < COUNT_OF(ROWS); i++) {
        const char *stem = after_prefix(ROWS[i].name, "cuda"),
                   *rest = after_prefix(name, ROWS[i].name);
        if (stem && !rest) rest = after_prefix(after_prefix(name, "__cudaCDP2"), stem);
        if (!rest || (*rest && !(stem && strcmp(rest, "_ptsz") == 0))) continue;
        *number = 2 * i + (*rest != 0);
        return argument_words == ROWS[i].words;
    }
    return false;
}

static bool serve(void *runtime, void *launch, const struct system_call *system_call,
                  uint64_t *result, struct error *error) {
    const struct row *row = &ROWS[system_call->number / 2];
    struct caller *caller = launch;
    const struct context *own_context = runtime_context(runtime);
    struct context *context = runtime_context_of(runtime, device_number(caller->device));
    struct device_call call = {runtime,       context,     context->device_runtime,
                               caller,        system_call, system_call->number % 2,
                               .fault = error};
    runtime_use_context(context);
    work_lend_regions(caller->work);
    enum cuda_status status = row->handler(&call);
    runtime_use_context(own_context);
    if (status) family_note_error(&call, status);
    *result = row->returns_status ? status : call.result;
    return !error->kind;
}

struct system_calls device_runtime_calls(struct runtime *runtime) {
    return (struct system_calls){runtime, find, serve};
}

uint32_t take_word(struct device_call *call) {
    return call->system_call->words[call->words_taken++];
}

uint64_t take_wide(struct device_call *call) {
    uint64_t low = take_word(call);
    return (uint64_t)take_word(call) << 32 | low;
}

void *take_pointer(struct device_call *call) {
    return (void *)take_wide(call); // NOLINT(performance-no-int-to-ptr): device addresses are real
}

struct dim3 take_dim3(struct device_call *call) {
    uint32_t x = take_word(call), y = take_word(call);
    return (struct dim3){x, y, take_word(call)};
}

enum cuda_status answer_at(struct device_call *call, uint64_t address, const void *value,
                           size_t bytes) {
    return address && system_call_write(call->system_call, address, value, bytes, call->fault)
               ? cudaSuccess
               : cudaErrorInvalidValue;
}

static bool open_heap(struct runtime *runtime, const struct context *context, struct heap *heap,
                      uint64_t bytes, struct error *error) {
    heap->start = allocation_take(runtime, context, max_u64(bytes, 1), MEMORY_MODULE, error);
    return heap->start && (spans_init(&heap->spans, 0, bytes) || error_out_of_memory(error));
}

enum cuda_status device_runtime_open(struct runtime *runtime, struct context *context) {
    if (context->device_runtime) return cudaSuccess;
    struct device_runtime *state = context->device_runtime = calloc(1, sizeof *state);
    if (!state) return cudaErrorMemoryAllocation;
    uint64_t scratch_bytes =
        min_u64(SCRATCH_BYTES, context->gpu->memory_bytes / SCRATCH_SHARE_OF_CARD);
    struct error error = {0};
    if (open_heap(runtime, context, &state->heap, context->gpu->heap_bytes, &error) &&
        open_heap(runtime, context, &state->scratch, scratch_bytes, &error))
        return cudaSuccess;
    memory_release(runtime->memory, state->heap.start);
    memory_release(runtime->memory, state->scratch.start);
    device_runtime_close(context);
    error_append(&error, ", for the heap of a kernel that allocates or launches");
    return runtime_tell(runtime, &error);
}

void device_runtime_close(struct context *context) {
    struct device_runtime *state = context->device_runtime;
    if (!state) return;
    spans_free(&state->heap.spans);
    spans_free(&state->scratch.spans);
    notes_free(&state->notes);
    free(state);
    context->device_runtime = NULL;
}
