// Graphs, their nodes and their edges. An exec runs a private copy of a graph, which has no handles
// and lives for as long as the exec or any of its launches needs it.
#pragma once
#include "base/grow.h"
#include "libcudart/graphs/operation.h"

#define NO_ORIGINAL UINTPTR_MAX

// Of child graphs and conditionals' bodies.
enum { MAX_GRAPH_DEPTH = 128 };

struct edges {
    struct edge {
        struct node *node;
        struct cuda_edge_data data;
    } * items;
    size_t count;
};

// A kernel node's. The hints are only read back.
struct node_attributes {
    struct common_attributes common;
    int cooperative;
    cuda_device_node device_node; // 0 unless kernels may update it
    unsigned cluster_size[3];
    int cluster_scheduling, carveout;
};

struct node {
    struct graph *graph;
    uint32_t id;
    cuda_node original; // that it is a copy of
    struct operation *operation;
    struct node_attributes attributes;
    struct edges dependencies, dependents;
    struct graph **bodies; // a child graph, or a conditional's
    cuda_graph *body_handles;
    uint32_t body_count;
    bool is_disabled;
    uintptr_t capture; // that added it, and must join it before it ends

    // Scratch space for one walk over the graph.
    struct node *twin, *next;
    size_t mark;
    struct work *work;    // done when the node is
    struct work *gate;    // that a child graph starts behind
    struct work *awaited; // the recording that a wait is for
};

// References to something that graphs share.
struct hold {
    const struct handle_type *type;
    uintptr_t handle;
    uint64_t count;
};

struct graph {
    bool is_private;
    uint32_t references; // of a private one
    uint32_t device_launches;
    struct node **nodes; // oldest first, and so in order of `original`
    size_t node_count;
    uint32_t nodes_made;
    struct node *parent;
    bool is_bound; // to its parent, without which it cannot be used
    bool has_memory_nodes;
    struct hold *holds;
    size_t hold_count;
    cuda_exec exec; // the latest
};

#define EACH_NODE(item, graph)                                                                   \
    for (struct node **item##_at = (graph)->nodes, *item;                                        \
         item##_at && item##_at < (graph)->nodes + (graph)->node_count && ((item) = *item##_at); \
         item##_at++)
#define EACH_EDGE(item, edges)                                                                \
    for (struct edge *item = (edges).items; (item) && (item) < (edges).items + (edges).count; \
         (item)++)

// graph.c. Those that make something give NULL when out of memory.
struct graph *graph_new(struct runtime *runtime, bool is_private);
struct graph *graph_clone(struct runtime *runtime, const struct graph *graph, bool is_private);
// Deletes one that has a handle, and lets go of a private one. Takes NULL too.
void graph_release(struct runtime *runtime, struct graph *graph);
struct graph *graph_find(struct runtime *runtime, cuda_graph handle);
unsigned graph_id(uintptr_t handle);
// The first node at any depth that passes the test, or NULL.
struct node *graph_search(const struct graph *graph, bool (*test)(struct node *, void *context),
                          void *context);
struct node *graph_find_copy(const struct graph *graph, cuda_node original);
// Such a graph has one exec at a time, and no copy that the program could see.
bool graph_is_unique(const struct graph *graph);

struct node *node_new(struct runtime *runtime, struct graph *graph, struct operation *operation);
struct node *node_find(struct runtime *runtime, cuda_node handle);
void node_delete(struct runtime *runtime, struct node *node);
bool node_make_bodies(struct node *node, uint32_t count);
// Takes the body over, and releases the one that was there.
void node_set_body(struct runtime *runtime, struct node *node, uint32_t index, struct graph *body);

// edges.c. `data` may be NULL.
enum cuda_status edge_add(struct node *from, struct node *to, const struct cuda_edge_data *data);
bool edges_append(struct edges *edges, struct node *node, struct cuda_edge_data data);
void edges_remove(struct edges *edges, const struct node *node);
bool edge_data_is_default(struct cuda_edge_data data);

// nodes.c
struct dependencies {
    const cuda_node *nodes;
    const struct cuda_edge_data *data; // may be NULL
    size_t count;
};

// Takes over the operation, whether or not it succeeds.
enum cuda_status node_add(struct runtime *runtime, struct graph *graph, struct dependencies after,
                          struct operation *operation, struct node **node);
// Gives a node a copy of `child`.
enum cuda_status node_embed_copy(struct runtime *runtime, struct node *node,
                                 const struct graph *child);
enum cuda_status node_check_depth(struct runtime *runtime, const struct node *node,
                                  const struct graph *body);

// shared.c: objects with handles that start with a count of references, and go with the last.
struct shared {
    uint64_t references;
};

// One that only the graph holds.
void *shared_new(struct runtime *runtime, struct graph *graph, const struct handle_type *type,
                 size_t bytes);
void shared_release(struct runtime *runtime, struct hold hold);
// Adds to its references. False when out of memory.
bool graph_hold(struct runtime *runtime, struct graph *graph, struct hold hold);
bool graph_copy_holds(struct runtime *runtime, struct graph *to, const struct graph *from);

// conditions.c
enum cuda_status conditional_init(struct runtime *runtime, struct node *node,
                                  struct cuda_conditional_params *params);
bool graph_has_unused_condition(struct runtime *runtime, const struct graph *graph);
void graph_reset_conditions(struct runtime *runtime, const struct graph *graph);
// The body that the condition now calls for, or NULL.
struct graph *conditional_choose(struct runtime *runtime, const struct node *node);

// updatable.c
struct device_node {
    struct shared shared;
    struct operation *operation; // as kernels have left it; NULL until there is an exec
    bool is_disabled;
};

struct device_node *device_node_find(struct runtime *runtime, cuda_device_node handle);
enum cuda_status node_set_updatable(struct runtime *runtime, struct node *node,
                                    struct cuda_updatable_value *value);
// Kernels' updates of an exec's node, if it takes any, give way to its own settings once `*last` is
// done. That becomes the new `*last`.
enum cuda_status node_publish(struct runtime *runtime, const struct node *node, struct work **last);
