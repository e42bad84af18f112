#include "libcudart/command.h"

#include "libcudart/graphs/capture.h"

static enum cuda_status prepare(struct runtime *runtime, const struct command *command,
                                const struct placement *placement, struct prepared *prepared) {
    switch (command->kind) {
    case COMMAND_KERNEL: return launch_prepare(runtime, &command->kernel, placement, prepared);
    case COMMAND_COPY: return copy_prepare(runtime, &command->copy, placement, prepared);
    case COMMAND_FILL: return fill_prepare(runtime, &command->fill, placement, prepared);
    case COMMAND_HOST: break;
    }
    if (!command->host.function) return cudaErrorInvalidValue;
    prepared->work = host_function_new(
        runtime, placement->context,
        (struct host_call){.function = command->host.function, .data = command->host.data});
    return cudaSuccess;
}

enum cuda_status command_prepare(struct runtime *runtime, const struct command *command,
                                 const struct placement *placement, struct prepared *prepared) {
    *prepared = (struct prepared){0};
    enum cuda_status status = prepare(runtime, command, placement, prepared);
    return status || prepared->work ? status : cudaErrorMemoryAllocation;
}

enum cuda_status command_submit(struct runtime *runtime, cuda_stream handle,
                                const struct command *command, enum call_manner manner) {
    struct stream *stream = streams_find(runtime, handle);
    if (!stream) return cudaErrorInvalidResourceHandle;
    if (manner == CALL_IS_ASYNC && stream_is_capturing(runtime, stream))
        return capture_command(runtime, stream, command);
    struct placement placement = placement_in(runtime, stream, manner);
    struct prepared prepared;
    enum cuda_status status = command_prepare(runtime, command, &placement, &prepared);
    if (!status) status = stream_append(runtime, stream, prepared.work);
    return status || !prepared.host_waits ? status
                                          : runtime_wait(runtime, stream->context, stream->last);
}
