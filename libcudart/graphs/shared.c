// Objects that graphs share. A graph knows them by handle, so a program that releases one too often
// cannot make us use freed memory.
#include "libcudart/graphs/graph.h"

void shared_release(struct runtime *runtime, struct hold hold) {
    struct shared *shared = handle_find(runtime, hold.type, hold.handle);
    if (!shared) return;
    shared->references -= min_u64(hold.count, shared->references);
    if (!shared->references) handle_delete(runtime, shared);
}

bool graph_hold(struct runtime *runtime, struct graph *graph, struct hold hold) {
    struct shared *shared = handle_find(runtime, hold.type, hold.handle);
    if (!shared) return true;
    if (!GROW(&graph->holds, graph->hold_count)) return false;
    graph->holds[graph->hold_count++] = hold;
    shared->references += hold.count;
    return true;
}

bool graph_copy_holds(struct runtime *runtime, struct graph *to, const struct graph *from) {
    for (size_t i = 0; i < from->hold_count; i++)
        if (!graph_hold(runtime, to, from->holds[i])) return false;
    return true;
}

void *shared_new(struct runtime *runtime, struct graph *graph, const struct handle_type *type,
                 size_t bytes) {
    void *shared = handle_new(runtime, type, bytes, NULL);
    if (!shared || graph_hold(runtime, graph, (struct hold){type, handle_of(shared), 1}))
        return shared;
    handle_delete(runtime, shared);
    return NULL;
}
