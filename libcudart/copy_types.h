// The runtime API's types for copies.
#pragma once
#include "libcudart/memory_types.h"

typedef uintptr_t cuda_array;

enum cuda_copy_kind {
    COPY_HOST_TO_HOST,
    COPY_HOST_TO_DEVICE,
    COPY_DEVICE_TO_HOST,
    COPY_DEVICE_TO_DEVICE,
    COPY_DEFAULT,
};

struct cuda_position {
    size_t x, y, z;
};

struct cuda_extent {
    size_t width, height, depth;
};

struct cuda_pitched_pointer {
    void *ptr;
    size_t pitch, xsize, ysize;
};

struct cuda_copy_side {
    cuda_array array;
    struct cuda_position position;
    struct cuda_pitched_pointer pointer;
};

struct cuda_copy_3d {
    struct cuda_copy_side from, to;
    struct cuda_extent extent;
    enum cuda_copy_kind kind;
};

struct cuda_peer_copy_3d {
    struct cuda_copy_side from;
    int srcDevice;
    struct cuda_copy_side to;
    int dstDevice;
    struct cuda_extent extent;
};

enum cuda_source_order { SOURCE_IN_STREAM = 1, SOURCE_DURING_CALL, SOURCE_AT_ANY_TIME };

struct cuda_copy_attributes {
    enum cuda_source_order srcAccessOrder;
    struct cuda_memory_location srcLocHint, dstLocHint;
    unsigned flags;
};

enum cuda_operand_type { OPERAND_POINTER = 1, OPERAND_ARRAY };

struct cuda_copy_operand {
    enum cuda_operand_type type;
    union {
        struct {
            void *ptr;
            size_t rowLength, layerHeight;
            struct cuda_memory_location locHint;
        };
        struct {
            cuda_array array;
            struct cuda_position offset;
        };
    };
};

struct cuda_batched_copy {
    struct cuda_copy_operand src, dst;
    struct cuda_extent extent;
    enum cuda_source_order srcAccessOrder;
    unsigned flags;
};
