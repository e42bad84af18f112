// The runtime API's types and limits for arrays and textures.
#pragma once
#include "libcudart/types.h"

typedef uintptr_t cuda_mipmap;
typedef unsigned long long cuda_texture; // or surface

// In texels. Every GPU gets the limits of compute capability 7.5 and later.
enum {
    MAX_TEXTURE_WIDTH = 131072,
    MAX_TEXTURE_HEIGHT = 65536,
    MAX_TEXTURE_SIDE = 32768, // with layers, faces, levels or gathering, and of a 1D surface
    MAX_TEXTURE_LAYERS = 2048,
    MAX_TEXTURE_FACES = 2046,
    MAX_VOLUME_SIDE = 16384,
    MAX_DEEP_VOLUME_SIDE = 8192,
    MAX_DEEP_VOLUME_DEPTH = 32768,
    MAX_LINEAR_TEXTURE_WIDTH = 1 << 28,
    MAX_PITCHED_TEXTURE_HEIGHT = 65000,
    MAX_TEXTURE_PITCH_BYTES = 2097120,
};

enum cuda_array_flag {
    ARRAY_LAYERED = 0x01,
    ARRAY_SURFACE = 0x02,
    ARRAY_CUBE = 0x04,
    ARRAY_GATHER = 0x08,
    ARRAY_COLOR_ATTACHMENT = 0x20,
    ARRAY_SPARSE = 0x40,
    ARRAY_DEFERRED = 0x80,
};

enum cuda_resource_type { RESOURCE_ARRAY, RESOURCE_MIPMAP, RESOURCE_LINEAR, RESOURCE_PITCHED };

// CUDA 13 adds reserved space to the end of this, and of a view.
struct cuda_resource {
    enum cuda_resource_type resType;
    union {
        uintptr_t handle;
        struct {
            void *devPtr;
            struct cuda_channel_format desc;
            size_t width; // of linear memory, in bytes
            size_t height, pitchInBytes;
        };
    };
};

struct cuda_resource_view {
    unsigned format;
    struct cuda_extent extent;
    unsigned firstMipmapLevel, lastMipmapLevel, firstLayer, lastLayer;
};

enum { RESOURCE_BYTES_13 = 144, RESOURCE_VIEW_BYTES_13 = 112 };

struct cuda_sampling {
    unsigned addressMode[3], filterMode, readMode;
    int sRGB;
    float borderColor[4];
    int normalizedCoords;
    unsigned maxAnisotropy, mipmapFilterMode;
    float mipmapLevelBias, minMipmapLevelClamp, maxMipmapLevelClamp;
    int disableTrilinearOptimization, seamlessCubemap;
};
