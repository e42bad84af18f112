// A capture in progress. Streams and events know it by its handle, and so leave it when it ends.
#pragma once
#include <pthread.h>

#include "libcudart/graphs/capture.h"
#include "libcudart/graphs/graph.h"

struct capture {
    cuda_graph graph;
    bool owns_graph, is_invalidated;
    enum capture_mode mode;
    pthread_t thread;
    const struct stream *origin;
    uint64_t blocked_ordinals; // a bit for each device on which it has a blocking stream
    struct capture *next;
};

// NULL unless the point is in one.
struct capture *capture_at(struct runtime *runtime, const struct capture_point *point);
// Gives back `status`, and invalidates the capture if that is an error.
enum cuda_status capture_note(struct capture *capture, enum cuda_status status);
void capture_join(struct capture *capture, struct stream *stream);

// Adds the nodes that it lacks, or with `replaces` has only these. They may be its own.
enum cuda_status capture_point_add(struct capture_point *point, struct dependencies added,
                                   bool replaces);
