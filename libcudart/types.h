// The runtime API's types and constants, as programs built with CUDA 12 and 13 lay them out.
#pragma once
#include <stddef.h>
#include <stdint.h>

#include "base/launch.h"
#include "libcudart/copy_types.h"
#include "libcudart/status.h"

// Pointers to the program, and plain numbers here.
typedef uintptr_t cuda_stream;
typedef uintptr_t cuda_event;

typedef void (*cuda_host_function)(void *data);
typedef void (*cuda_stream_callback)(cuda_stream stream, enum cuda_status status, void *data);
typedef void (*cuda_log_callback)(void *data, int level, char *message, size_t length);

enum { STREAM_HANDLE_LEGACY = 1, STREAM_HANDLE_PER_THREAD = 2 };
enum { STREAM_FLAG_NON_BLOCKING = 1 };
enum { EVENT_FLAG_BLOCKING = 1, EVENT_FLAG_UNTIMED = 2, EVENT_FLAG_INTERPROCESS = 4 };
enum { MAX_PITCH_BYTES = INT32_MAX, PITCH_ALIGNMENT_BYTES = 512 };
enum { LAST_CACHE_HINT = 3, LAST_BANK_HINT = 2 }; // of cudaFuncCache and cudaSharedMemConfig

enum cuda_limit {
    CUDA_LIMIT_STACK,
    CUDA_LIMIT_PRINTF_FIFO,
    CUDA_LIMIT_HEAP,
    CUDA_LIMIT_SYNC_DEPTH,
    CUDA_LIMIT_PENDING_LAUNCHES,
    CUDA_LIMIT_L2_FETCH,
    CUDA_LIMIT_PERSISTING_L2,
};

// CUDA 13 adds reserved space at the end, which is left alone.
struct cuda_pointer_attributes {
    int type, device;
    const void *devicePointer, *hostPointer;
};

struct cuda_function_attributes {
    size_t sharedSizeBytes, constSizeBytes, localSizeBytes;
    int maxThreadsPerBlock, numRegs, ptxVersion, binaryVersion;
    int cacheModeCA, maxDynamicSharedSizeBytes, preferredShmemCarveout;
    int clusters_and_reserved[22];
};

enum cuda_launch_attribute_id {
    ATTRIBUTE_IGNORE,
    ATTRIBUTE_ACCESS_POLICY,
    ATTRIBUTE_COOPERATIVE,
    ATTRIBUTE_SYNCHRONIZATION_POLICY,
    ATTRIBUTE_CLUSTER_SIZE,
    ATTRIBUTE_CLUSTER_SCHEDULING,
    ATTRIBUTE_MAY_START_EARLY,
    ATTRIBUTE_TRIGGERED_EVENT,
    ATTRIBUTE_PRIORITY,
    ATTRIBUTE_SYNC_DOMAIN_MAP,
    ATTRIBUTE_SYNC_DOMAIN,
    ATTRIBUTE_PREFERRED_CLUSTER_SIZE,
    ATTRIBUTE_STARTED_EVENT,
    ATTRIBUTE_UPDATABLE_NODE,
    ATTRIBUTE_PREFERRED_CARVEOUT,
    ATTRIBUTE_LINK_SCHEDULING = 16,
};

struct cuda_access_policy {
    void *base_ptr;
    size_t num_bytes;
    float hitRatio;
    int hitProp, missProp;
};

struct cuda_launch_attribute {
    enum cuda_launch_attribute_id id;
    int padding;
    uint32_t val[16];
};

struct cuda_launch_config {
    struct dim3 gridDim, blockDim;
    size_t dynamicSmemBytes;
    cuda_stream stream;
    const struct cuda_launch_attribute *attrs;
    unsigned numAttrs;
};

struct cuda_channel_format {
    int x, y, z, w, f;
};

#define IN_BOTH(...) __VA_ARGS__
#define PROPERTY(versions, type, field, attribute, value) versions(type field;)
#define TRIPLE(field, attribute, x, y, z) int field[3];
#define PAIR(field, attribute, x, y) int field[2];
#define ZERO(versions, type, field, count) versions(type field[count];)

struct cuda_properties_12 {
    char name[256];
#define IN_12 IN_BOTH
#include "libcudart/properties.def"
#undef IN_12
};

struct cuda_properties_13 {
    char name[256];
#define IN_12(...)
#include "libcudart/properties.def"
#undef IN_12
};

#undef PROPERTY
#undef TRIPLE
#undef PAIR
#undef ZERO
