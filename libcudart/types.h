// The runtime API's types and constants, as programs built with CUDA 12 and 13 lay them out.
#pragma once
#include <stddef.h>
#include <stdint.h>

#include "base/launch.h"

// Pointers to the program, and plain numbers here.
typedef uintptr_t cuda_stream;
typedef uintptr_t cuda_event;

enum { STREAM_HANDLE_LEGACY = 1, STREAM_HANDLE_PER_THREAD = 2 };
enum { MAX_PITCH_BYTES = INT32_MAX, PITCH_ALIGNMENT_BYTES = 512 };
enum { LAST_CACHE_HINT = 3, LAST_BANK_HINT = 2 }; // of cudaFuncCache and cudaSharedMemConfig

enum cuda_copy_kind {
    COPY_HOST_TO_HOST,
    COPY_HOST_TO_DEVICE,
    COPY_DEVICE_TO_HOST,
    COPY_DEVICE_TO_DEVICE,
    COPY_DEFAULT,
};

enum cuda_limit {
    CUDA_LIMIT_STACK,
    CUDA_LIMIT_PRINTF_FIFO,
    CUDA_LIMIT_HEAP,
    CUDA_LIMIT_L2_FETCH = 5,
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

struct cuda_launch_attribute {
    int id, padding;
    uint32_t val[16];
};

struct cuda_launch_config {
    struct dim3 gridDim, blockDim;
    size_t dynamicSmemBytes;
    cuda_stream stream;
    const struct cuda_launch_attribute *attrs;
    unsigned numAttrs;
};

struct cuda_memory_location {
    int type, id;
};

struct cuda_channel_format {
    int x, y, z, w, f;
};

#define IN_BOTH(...) __VA_ARGS__
#define PROPERTY(versions, type, field, attribute, value) versions(type field;)
#define TRIPLE(field, attribute, x, y, z) int field[3];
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
#undef ZERO
