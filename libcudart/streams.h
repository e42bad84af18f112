// Streams, which order work, and events, which mark a point in one.
#pragma once
#include "device/device.h"
#include "libcudart/status.h"
#include "libcudart/types.h"

struct runtime;

// Work in the legacy stream and work in a blocking stream wait for each other.
enum stream_kind { STREAM_LEGACY, STREAM_BLOCKING, STREAM_NON_BLOCKING };

// What streams and kernel nodes both have. All but the priority are only read back.
struct common_attributes {
    struct cuda_access_policy access_policy;
    int priority, sync_domain, link_scheduling;
    unsigned char sync_domain_map[2];
};

// Gives a field's address, and its size through `bytes`.
#define ATTRIBUTE_FIELD(field, bytes) (*(bytes) = sizeof(field), &(field))

// NULL for any other attribute.
void *common_attribute_of(struct common_attributes *common, enum cuda_launch_attribute_id id,
                          size_t *bytes);

struct stream_attributes {
    struct common_attributes common;
    int synchronization_policy;
};

// Where in a captured graph a stream or an event stands: after these nodes.
struct capture_point {
    uintptr_t capture; // its handle, which is stale once it has ended
    uintptr_t *nodes;
    struct cuda_edge_data *data;
    size_t count;
};

struct stream {
    struct context *context;
    uint64_t number; // 0 for a legacy stream, then in order of creation
    enum stream_kind kind;
    struct stream_attributes attributes;
    struct work *last;
    struct capture_point captured;
};

struct event {
    struct context *context;
    bool timed;
    bool may_be_shared, is_shared; // with other processes
    struct work *recording;        // the latest; NULL before the first
    struct capture_point captured;
};

// NULL for a handle that is not a live one's.
struct stream *streams_find(struct runtime *runtime, cuda_stream handle);
struct event *events_find(struct runtime *runtime, cuda_event handle);

void event_set_recording(struct event *event, struct work *work);

void stream_init(struct stream *stream, struct context *context, enum stream_kind kind);
// Submits the work behind what the stream has, and takes over the caller's reference. NULL stands
// for a work that the host had no memory for. If a capture forbids it, the work does nothing.
enum cuda_status stream_append(struct runtime *runtime, struct stream *stream, struct work *work);
// Likewise behind all that the device has been given, and in no stream.
void submit_behind_all(struct runtime *runtime, struct context *context, struct work *work);

static inline int clamp_priority(int priority) {
    return priority < GREATEST_PRIORITY ? GREATEST_PRIORITY
           : priority > LEAST_PRIORITY  ? LEAST_PRIORITY
                                        : priority;
}
