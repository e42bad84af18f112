// Texture and surface objects as kernels see them. A kernel holds only a handle, which it looks up
// in its device's table, so nothing that it writes can change where an object points.
#pragma once
#include "ptx/texel.h"

enum { TEXTURE_AXES = 3, MAX_MIPMAP_LEVELS = 16, CUBE_FACES = 6 };

// Numbered as CUDA numbers them.
enum address_mode { ADDRESS_WRAP, ADDRESS_CLAMP, ADDRESS_MIRROR, ADDRESS_BORDER };

// Texels in device memory, row after row. The last size counts slices, layers or faces.
struct texel_grid {
    char *start;
    uint64_t row_pitch_bytes, slice_pitch_bytes;
    uint32_t size[TEXTURE_AXES]; // each at least 1, and at most 2^28
};

struct sampler {
    enum address_mode address_modes[TEXTURE_AXES];
    bool normalized, filters, filters_levels;
    bool seamless; // only of a cube map
    uint32_t border[TEXEL_CHANNELS];
    float level_bias, lowest_level, highest_level;
};

struct texture {
    uint64_t handle;
    bool is_surface, is_layered, is_cube, is_mipmapped;
    struct texel_format format;
    struct sampler sampler;
    uint32_t level_count;
    struct texel_grid levels[MAX_MIPMAP_LEVELS];
};

// Starts as {0}. It must not change while kernels are being stepped.
struct texture_table {
    void *tree;
};

// Keeps a copy, under a handle that it has never had. False when out of memory.
bool texture_table_add(struct texture_table *table, const struct texture *texture);
// NULL if it has no such handle.
const struct texture *texture_table_find(const struct texture_table *table, uint64_t handle);
// Does nothing if it has no such handle.
void texture_table_remove(struct texture_table *table, uint64_t handle);
void texture_table_clear(struct texture_table *table);
