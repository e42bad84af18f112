// What a stream or a graph can be told to do, in the program's own terms. A command points into the
// program's memory, and its work copies what it needs.
#pragma once
#include "libcudart/runtime.h"

struct kernel_command {
    const void *function;
    struct dim3 grid, block;
    size_t shared_bytes;
    void *const *arguments; // a pointer to each parameter's value
    const void *parameters; // or else all of them, at their offsets
    bool cooperative, has_priority;
    int priority;
};

// The width is in values.
struct fill_command {
    struct box to;
    size_t width, height, depth;
    uint32_t value, value_bytes;
};

enum command_kind { COMMAND_KERNEL, COMMAND_COPY, COMMAND_FILL, COMMAND_HOST };

struct command {
    enum command_kind kind;
    union {
        struct kernel_command kernel;
        struct cuda_copy_3d copy;
        struct fill_command fill;
        struct {
            cuda_host_function function;
            void *data;
        } host;
    };
};

// Whether the call's name ends in Async, or it is a graph that runs the command.
enum call_manner { CALL_IS_SYNCHRONOUS, CALL_IS_ASYNC, CALL_IS_GRAPH };

// Where and how a command runs.
struct placement {
    struct context *context;
    enum call_manner manner;
    uint64_t stream_number, graph;
    int priority;
    void *graph_run;
    bool in_profiler_range;
};

static inline struct placement placement_in(const struct runtime *runtime,
                                            const struct stream *stream, enum call_manner manner) {
    return (struct placement){stream->context, manner, stream->number,
                              .priority = stream->attributes.common.priority,
                              .in_profiler_range = runtime->in_profiler_range};
}

struct prepared {
    struct work *work; // not yet ordered or submitted
    bool host_waits;   // the call must not return before it is done
};

// Checks a command and makes its work.
enum cuda_status command_prepare(struct runtime *runtime, const struct command *command,
                                 const struct placement *placement, struct prepared *prepared);
// And appends that to a stream.
enum cuda_status command_submit(struct runtime *runtime, cuda_stream handle,
                                const struct command *command, enum call_manner manner);

// The parts of command_prepare. A work that they leave NULL is a lack of memory.
enum cuda_status launch_prepare(struct runtime *runtime, const struct kernel_command *kernel,
                                const struct placement *placement, struct prepared *prepared);
enum cuda_status copy_prepare(struct runtime *runtime, const struct cuda_copy_3d *copy,
                              const struct placement *placement, struct prepared *prepared);
enum cuda_status fill_prepare(struct runtime *runtime, const struct fill_command *fill,
                              const struct placement *placement, struct prepared *prepared);
