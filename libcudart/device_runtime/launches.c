// The launches, copies and fills that a kernel asks for.
#include "libcudart/copy.h"
#include "libcudart/device_runtime/state.h"
#include "libcudart/registry.h"

enum {
    PARAMETER_ALIGNMENT_BYTES = 64,
    // A GPU's own default is 2,048, but how many pile up here depends on the mode.
    LEAST_OPEN_LAUNCH_LIMIT = 1 << 17,
};

static enum cuda_status take_buffer(struct device_call *call, uint64_t bytes,
                                    struct note **buffer) {
    uint64_t address = heap_take(&call->state->scratch, bytes, PARAMETER_ALIGNMENT_BYTES);
    if (!address) return cudaErrorLaunchPendingCountExceeded;
    *buffer = note_get(family_notes(call), (struct note_key){NOTE_BUFFER, 0, address});
    if (!*buffer) return cudaErrorMemoryAllocation;
    (*buffer)->value = bytes;
    call->result = address;
    return cudaSuccess;
}

static enum cuda_status take_configuration(struct device_call *call, uint64_t kernel_address,
                                           struct launch_request *request) {
    struct function *function;
    enum cuda_status status = registry_function_at(
        call->runtime, call->context, call->caller->request.kernel, kernel_address, &function);
    *request =
        (struct launch_request){.kernel = status ? NULL : function->kernel,
                                .stream = call->caller->request.stream,
                                .graph = call->caller->request.graph,
                                .parent = caller_launch_number(call->caller),
                                .open_count = &call->state->open_launches,
                                .priority = call->caller->request.priority,
                                .in_profiler_range = call->caller->request.in_profiler_range};
    request->grid = take_dim3(call);
    request->block = take_dim3(call);
    request->dynamic_shared_bytes = take_word(call);
    return status;
}

enum cuda_status device_parameter_buffer(struct device_call *call) {
    struct note *buffer;
    take_wide(call); // the alignment, which is always enough
    return take_buffer(call, take_wide(call), &buffer);
}

enum cuda_status device_configured_buffer(struct device_call *call) {
    struct launch_request request;
    struct note *buffer;
    enum cuda_status status = take_configuration(call, take_wide(call), &request);
    if (!status)
        status = take_buffer(call, kernel_attributes(request.kernel)->parameter_bytes, &buffer);
    if (!status) buffer->request = request;
    return status;
}

// Kernels seldom check a launch, so its refusal is printed. With no limit, one that launches itself
// for ever would use up the host's memory.
static enum cuda_status launch(struct device_call *call, const struct launch_request *request) {
    uint64_t most = max_u64(LEAST_OPEN_LAUNCH_LIMIT, call->context->settings.pending_launches);
    if (call->state->open_launches >= most) {
        runtime_tellf(
            call->runtime, ERROR_LAUNCH_RESOURCES,
            "a kernel cannot launch another: %lu such launches are not complete. If they do "
            "end, raise cudaLimitDevRuntimePendingLaunchCount",
            most);
        return cudaErrorLaunchPendingCountExceeded;
    }
    struct error error = {0};
    struct work *work = launch_new(request, &error);
    if (!work) return runtime_tell(call->runtime, &error);
    enum cuda_status status = family_append(call, take_wide(call), work);
    call->state->open_launches += !status;
    return status;
}

// With no `request`, the buffer has one.
static enum cuda_status launch_from(struct device_call *call, void *parameters,
                                    struct launch_request *request) {
    struct note *buffer =
        note_find(family_notes(call), (struct note_key){NOTE_BUFFER, 0, (uintptr_t)parameters});
    if (!request && buffer) request = &buffer->request;
    enum cuda_status status = cudaErrorInvalidValue;
    if (request && request->kernel &&
        kernel_attributes(request->kernel)->parameter_bytes <= (buffer ? buffer->value : 0)) {
        request->parameters = buffer ? parameters : NULL;
        status = launch(call, request);
    }
    if (!buffer) return status;
    heap_give_back(&call->state->scratch, (uintptr_t)parameters);
    note_delete(family_notes(call), buffer);
    return status;
}

enum cuda_status device_launch_configured(struct device_call *call) {
    return launch_from(call, take_pointer(call), NULL);
}

enum cuda_status device_launch(struct device_call *call) {
    uint64_t kernel_address = take_wide(call);
    void *parameters = take_pointer(call);
    struct launch_request request;
    enum cuda_status status = take_configuration(call, kernel_address, &request);
    enum cuda_status launched = launch_from(call, parameters, &request);
    return status ? status : launched;
}

static enum cuda_status submit_command(struct device_call *call, const struct command *command) {
    struct placement placement = {.context = call->context, .manner = CALL_IS_GRAPH};
    struct prepared prepared;
    enum cuda_status status = command_prepare(call->runtime, command, &placement, &prepared);
    return status ? status : family_append(call, take_wide(call), prepared.work);
}

// The kind keeps the copy out of the host's own memory.
static enum cuda_status submit_copy(struct device_call *call, struct cuda_copy_3d copy) {
    if (copy.kind != COPY_DEVICE_TO_DEVICE && copy.kind != COPY_DEFAULT)
        return cudaErrorInvalidMemcpyDirection;
    copy.kind = COPY_DEVICE_TO_DEVICE;
    return submit_command(call, &(struct command){COMMAND_COPY, .copy = copy});
}

enum cuda_status device_copy(struct device_call *call) {
    void *to = take_pointer(call), *from = take_pointer(call);
    size_t bytes = take_wide(call);
    return submit_copy(call, copy_of_line(to, from, bytes, take_word(call)));
}

enum cuda_status device_copy_2d(struct device_call *call) {
    struct cuda_copy_3d copy = {.extent.depth = 1};
    copy.to.pointer.ptr = take_pointer(call);
    copy.to.pointer.pitch = take_wide(call);
    copy.from.pointer.ptr = take_pointer(call);
    copy.from.pointer.pitch = take_wide(call);
    copy.extent.width = copy.to.pointer.xsize = copy.from.pointer.xsize = take_wide(call);
    copy.extent.height = copy.to.pointer.ysize = copy.from.pointer.ysize = take_wide(call);
    copy.kind = take_word(call);
    return submit_copy(call, copy);
}

enum cuda_status device_copy_3d(struct device_call *call) {
    struct cuda_copy_3d copy;
    return system_call_read(call->system_call, take_wide(call), &copy, sizeof copy, call->fault)
               ? submit_copy(call, copy)
               : cudaErrorInvalidValue;
}

// The value and as many sizes as the fill has dimensions follow the target.
static enum cuda_status submit_fill(struct device_call *call, struct box to, unsigned dimensions) {
    struct fill_command fill = {to, .height = 1, .depth = 1, .value = (uint8_t)take_word(call),
                                .value_bytes = 1};
    fill.width = take_wide(call);
    if (dimensions > 1) fill.height = take_wide(call);
    if (dimensions > 2) fill.depth = take_wide(call);
    return submit_command(call, &(struct command){COMMAND_FILL, .fill = fill});
}

enum cuda_status device_fill(struct device_call *call) {
    return submit_fill(call, (struct box){.start = take_pointer(call)}, 1);
}

enum cuda_status device_fill_2d(struct device_call *call) {
    char *start = take_pointer(call);
    return submit_fill(call, (struct box){start, .row_pitch_bytes = take_wide(call)}, 2);
}

enum cuda_status device_fill_3d(struct device_call *call) {
    char *start = take_pointer(call);
    size_t pitch = take_wide(call);
    take_wide(call); // the width
    return submit_fill(call, (struct box){start, pitch, pitch * take_wide(call)}, 3);
}
