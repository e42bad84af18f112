// Executable graphs, and their launches.
#pragma once
#include "libcudart/graphs/graph.h"

struct exec {
    struct context *context;
    struct graph *graph; // private; pending launches share it, and an update then takes a copy
    cuda_graph source;
    unsigned long long flags;
    bool is_uploaded;
    struct work *last; // of its launches from the host, and uploads
};

// exec.c
struct exec *exec_find(struct runtime *runtime, cuda_exec handle);
// False for a graph that may have only one exec, and has one that is not `allowed`.
bool exec_may_take(struct runtime *runtime, const struct graph *graph, const struct exec *allowed);
// Says what is wrong in `report`.
enum cuda_status exec_check(struct runtime *runtime, const struct graph *graph,
                            struct cuda_instantiate_params *report);

// works.c: turning a private graph into works, in two steps so that a launch is all or nothing.
struct run_setup {
    struct runtime *runtime;
    struct placement placement; // but for the context, which is each node's own
    bool uses_node_priorities;
};

// Both must outlive the works. Adds a bit to `*ordinals` for each device that is used.
enum cuda_status works_prepare(const struct run_setup *setup, const struct graph *graph,
                               uint64_t *ordinals);
// They come after `start`, which may be NULL, and `end` comes after them.
void works_submit(const struct run_setup *setup, const struct graph *graph, struct work *start,
                  struct work *end, uint64_t earliest_ps);
// For a failure that comes after the launch has returned.
void works_fail(const struct run_setup *setup, struct context *context, enum cuda_status status);
