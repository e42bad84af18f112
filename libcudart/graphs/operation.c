#include "libcudart/graphs/operation.h"

#include <stdlib.h>
#include <string.h>

#include "libcudart/registry.h"

// The keys of a kernel's `extra` list.
enum { EXTRA_END, EXTRA_BUFFER, EXTRA_BUFFER_BYTES };
enum { PLACE_HOST = -1, PLACE_ARRAY = -2 }; // or else a device's number

struct operation *operation_new(enum node_type type, struct context *context,
                                size_t storage_bytes) {
    struct operation *operation = calloc(1, sizeof *operation + storage_bytes);
    if (!operation) return NULL;
    operation->references = 1;
    operation->type = type;
    operation->context = context;
    return operation;
}

struct operation *operation_retain(struct operation *operation) {
    operation->references++;
    return operation;
}

void operation_release(struct operation *operation) {
    if (operation && !--operation->references) free(operation);
}

enum cuda_status command_check(struct runtime *runtime, struct context *context,
                               const struct command *command) {
    struct prepared prepared;
    struct placement placement = {.context = context, .manner = CALL_IS_GRAPH};
    enum cuda_status status = command_prepare(runtime, command, &placement, &prepared);
    work_release(prepared.work);
    return status;
}

static enum cuda_status layout_of(struct runtime *runtime, struct context *context,
                                  const void *host_function,
                                  const struct kernel_attributes **layout) {
    struct function *function;
    enum cuda_status status = registry_function(runtime, context, host_function, &function);
    if (!status) *layout = kernel_attributes(function->kernel);
    return status;
}

static struct operation *copy_kernel(struct context *context, const struct kernel_command *kernel,
                                     const struct kernel_attributes *layout) {
    size_t packed_bytes = round_up(layout->parameter_bytes, sizeof(void *));
    struct operation *operation = operation_new(
        NODE_KERNEL, context, packed_bytes + layout->parameter_count * sizeof(void *));
    if (!operation) return NULL;
    void **arguments = (void **)(operation->storage + packed_bytes);
    operation->parameter_bytes = layout->parameter_bytes;
    if (kernel->parameters) memcpy(operation->storage, kernel->parameters, layout->parameter_bytes);
    for (uint32_t i = 0; i < layout->parameter_count; i++) {
        arguments[i] = operation->storage + layout->parameters[i].offset_bytes;
        if (!kernel->parameters)
            memcpy(arguments[i], kernel->arguments[i], layout->parameters[i].bytes);
    }
    operation->command = (struct command){COMMAND_KERNEL, .kernel = *kernel};
    operation->command.kernel.arguments = arguments;
    operation->command.kernel.parameters = operation->storage;
    if (kernel->parameters)
        memcpy(operation->extra,
               (void *[]){(void *)EXTRA_BUFFER, operation->storage, (void *)EXTRA_BUFFER_BYTES,
                          &operation->parameter_bytes, (void *)EXTRA_END},
               sizeof operation->extra);
    return operation;
}

static int place_of(struct runtime *runtime, const void *address) {
    struct allocation found;
    bool is_on_device =
        memory_find(runtime->memory, address, &found) && found.kind != MEMORY_PINNED;
    return is_on_device ? (int)found.device : PLACE_HOST;
}

static int place_of_side(struct runtime *runtime, const struct cuda_copy_side *side) {
    return side->array ? PLACE_ARRAY : place_of(runtime, side->pointer.ptr);
}

static struct operation *copy_command(struct runtime *runtime, struct context *context,
                                      const struct command *command) {
    static const enum node_type TYPES[] = {
        [COMMAND_COPY] = NODE_COPY, [COMMAND_FILL] = NODE_FILL, [COMMAND_HOST] = NODE_HOST};
    struct operation *operation = operation_new(TYPES[command->kind], context, 0);
    if (!operation) return NULL;
    operation->command = *command;
    if (command->kind == COMMAND_FILL)
        operation->places[0] = place_of(runtime, command->fill.to.start);
    if (command->kind == COMMAND_COPY) {
        operation->places[0] = place_of_side(runtime, &command->copy.to);
        operation->places[1] = place_of_side(runtime, &command->copy.from);
    }
    return operation;
}

enum cuda_status operation_of_command(struct runtime *runtime, struct context *context,
                                      const struct command *command, struct operation **operation) {
    const struct kernel_attributes *layout = NULL;
    enum cuda_status status = command_check(runtime, context, command);
    if (!status && command->kind == COMMAND_KERNEL)
        status = layout_of(runtime, context, command->kernel.function, &layout);
    if (status) return status;
    *operation = layout ? copy_kernel(context, &command->kernel, layout)
                        : copy_command(runtime, context, command);
    return *operation ? cudaSuccess : cudaErrorMemoryAllocation;
}

static enum cuda_status read_extra(void *const *extra, size_t needed_bytes, const void **buffer) {
    const size_t *bytes = NULL;
    for (; extra[0] != (void *)EXTRA_END; extra += 2) {
        if (extra[0] == (void *)EXTRA_BUFFER)
            *buffer = extra[1];
        else if (extra[0] == (void *)EXTRA_BUFFER_BYTES)
            bytes = extra[1];
        else
            return cudaErrorInvalidValue;
    }
    return (bytes ? *bytes : 0) < needed_bytes ? cudaErrorInvalidValue : cudaSuccess;
}

static enum cuda_status of_kernel(struct runtime *runtime, struct context *context,
                                  const struct cuda_kernel_params *params,
                                  struct operation **operation) {
    struct command command = {COMMAND_KERNEL, .kernel = {params->func, params->gridDim,
                                                         params->blockDim, params->sharedMemBytes,
                                                         .arguments = params->kernelParams}};
    if (params->extra) {
        if (params->kernelParams) return cudaErrorInvalidValue;
        const struct kernel_attributes *layout;
        enum cuda_status status = layout_of(runtime, context, params->func, &layout);
        if (!status)
            status = read_extra(params->extra, layout->parameter_bytes, &command.kernel.parameters);
        if (status) return status;
    }
    return operation_of_command(runtime, context, &command, operation);
}

static enum cuda_status of_fill(struct runtime *runtime, struct context *context,
                                const struct cuda_fill_params *params,
                                struct operation **operation) {
    if (!params->width || !params->height) return cudaErrorInvalidValue;
    struct command command = {COMMAND_FILL, .fill = {.to = {params->dst, params->pitch, 0},
                                                     .width = params->width,
                                                     .height = params->height,
                                                     .depth = 1,
                                                     .value = params->value,
                                                     .value_bytes = params->elementSize}};
    return operation_of_command(runtime, context, &command, operation);
}

static enum cuda_status of_plain_type(struct context *context,
                                      const struct cuda_node_params *params,
                                      struct operation **operation) {
    *operation = operation_new(params->type, context, 0);
    if (!*operation) return cudaErrorMemoryAllocation;
    if (params->type == NODE_WAIT || params->type == NODE_RECORD)
        (*operation)->event = params->event;
    if (params->type == NODE_CONDITIONAL) {
        (*operation)->conditional.condition = params->conditional.handle;
        (*operation)->conditional.type = params->conditional.type;
    }
    return cudaSuccess;
}

enum cuda_status operation_of_params(struct runtime *runtime, struct context *context,
                                     const struct cuda_node_params *params,
                                     struct operation **operation) {
    if (params->reserved0[0] || params->reserved0[1] || params->reserved0[2] || params->reserved2)
        return cudaErrorInvalidValue;
    switch (params->type) {
    case NODE_KERNEL: return of_kernel(runtime, context, &params->kernel, operation);
    case NODE_FILL: return of_fill(runtime, context, &params->fill, operation);
    case NODE_COPY:
        if (params->copy.flags) return cudaErrorInvalidValue;
        return operation_of_command(
            runtime, context, &(struct command){COMMAND_COPY, .copy = params->copy.copyParams},
            operation);
    case NODE_HOST:
        return operation_of_command(
            runtime, context,
            &(struct command){COMMAND_HOST, .host = {params->host.fn, params->host.userData}},
            operation);
    case NODE_WAIT:
    case NODE_RECORD:
        if (!events_find(runtime, params->event)) return cudaErrorInvalidValue;
        return of_plain_type(context, params, operation);
    case NODE_CHILD:
    case NODE_EMPTY:
    case NODE_CONDITIONAL: return of_plain_type(context, params, operation);
    case NODE_SEMAPHORE_SIGNAL:
    case NODE_SEMAPHORE_WAIT:
        return runtime_tellf(runtime, ERROR_UNSUPPORTED,
                             "external semaphore nodes are not supported");
    default: return cudaErrorInvalidValue;
    }
}

static struct cuda_kernel_params describe_kernel(const struct operation *operation) {
    const struct kernel_command *kernel = &operation->command.kernel;
    bool is_packed = operation->extra[0];
    return (struct cuda_kernel_params){kernel->function,
                                       kernel->grid,
                                       kernel->block,
                                       kernel->shared_bytes,
                                       is_packed ? NULL : (void **)kernel->arguments,
                                       is_packed ? (void **)operation->extra : NULL};
}

void operation_describe(const struct operation *operation, struct cuda_node_params *params) {
    const struct command *command = &operation->command;
    const struct fill_command *fill = &command->fill;
    *params = (struct cuda_node_params){.type = operation->type};
    switch (operation->type) {
    case NODE_KERNEL: params->kernel = describe_kernel(operation); break;
    case NODE_COPY: params->copy.copyParams = command->copy; break;
    case NODE_FILL:
        params->fill = (struct cuda_fill_params){fill->to.start, fill->to.row_pitch_bytes,
                                                 fill->value,    fill->value_bytes,
                                                 fill->width,    fill->height * fill->depth};
        break;
    case NODE_HOST:
        params->host = (struct cuda_host_params){command->host.function, command->host.data};
        break;
    case NODE_WAIT:
    case NODE_RECORD: params->event = operation->event; break;
    case NODE_ALLOCATE: params->allocation = operation->memory.params; break;
    case NODE_FREE: params->freed = operation->memory.params.dptr; break;
    case NODE_CONDITIONAL:
        params->conditional.handle = operation->conditional.condition;
        params->conditional.type = operation->conditional.type;
        break;
    default: break;
    }
}
