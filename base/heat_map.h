// Counts on a grid whose axes grow to hold whatever is added. The result does not depend on the
// order of the additions, nor on how they were split among maps that are merged.
#pragma once
#include "base/util.h"

enum { HEAT_BINS = 128 };

// A value's bin is the value shifted. `count` bins from `first_bin` are in use.
struct heat_axis {
    uint64_t first_bin;
    uint32_t count, shift;
};

// Starts as {0}.
struct heat_map {
    struct heat_axis x, y;
    uint32_t cells[HEAT_BINS][HEAT_BINS]; // by the bins of x and y, modulo HEAT_BINS
};

static inline uint32_t *heat_cell(struct heat_map *map, uint64_t x_bin, uint64_t y_bin) {
    return &map->cells[x_bin % HEAT_BINS][y_bin % HEAT_BINS];
}

void heat_map_stretch(struct heat_map *map, uint64_t x, uint64_t y);

static inline void heat_map_add(struct heat_map *map, uint64_t x, uint64_t y, uint32_t amount) {
    if (UNLIKELY((x >> map->x.shift) - map->x.first_bin >= map->x.count ||
                 (y >> map->y.shift) - map->y.first_bin >= map->y.count))
        heat_map_stretch(map, x, y);
    *heat_cell(map, x >> map->x.shift, y >> map->y.shift) += amount;
}

// Adds all of `from`, and leaves that empty.
void heat_map_merge(struct heat_map *map, struct heat_map *from);
void heat_map_clear(struct heat_map *map);

// Only the cells that are in use, a row of x at a time.
struct heat_picture {
    struct heat_axis x, y;
    uint32_t cells[];
};

static inline size_t heat_picture_bytes(struct heat_axis x, struct heat_axis y) {
    return sizeof(struct heat_picture) + (size_t)x.count * y.count * sizeof(uint32_t);
}

// For the caller to free. NULL when the map is empty, or out of memory.
struct heat_picture *heat_map_picture(struct heat_map *map);
