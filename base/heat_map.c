#include "base/heat_map.h"

#include <stdlib.h>
#include <string.h>

#define EACH_BIN(bin, axis) \
    for (uint64_t bin = (axis).first_bin; (bin) < (axis).first_bin + (axis).count; (bin)++)

// The least that holds `axis` and `value`, with bins no narrower than `least_shift` gives.
static struct heat_axis stretched(struct heat_axis axis, uint64_t value, uint32_t least_shift) {
    uint64_t first = axis.count ? min_u64(axis.first_bin << axis.shift, value) : value;
    uint64_t last =
        axis.count ? max_u64((axis.first_bin + axis.count - 1) << axis.shift, value) : value;
    uint32_t shift = max_u64(axis.shift, least_shift);
    while ((last >> shift) - (first >> shift) >= HEAT_BINS) shift++;
    return (struct heat_axis){first >> shift, (last >> shift) - (first >> shift) + 1, shift};
}

// Moves each cell that `from` has in use. Its bins must fit the axes of `map`.
static void move_cells(struct heat_map *map, struct heat_map *from) {
    EACH_BIN (y, from->y)
        EACH_BIN (x, from->x) {
            uint32_t *cell = heat_cell(from, x, y);
            *heat_cell(map, x >> (map->x.shift - from->x.shift),
                       y >> (map->y.shift - from->y.shift)) += *cell;
            *cell = 0;
        }
}

// Gathers one row or column, whose cells are `stride` apart, into wider bins.
static void widen_bins(uint32_t *cells, size_t stride, struct heat_axis axis, uint32_t shift) {
    uint32_t wider[HEAT_BINS] = {0};
    EACH_BIN (bin, axis)
        wider[(bin >> (shift - axis.shift)) % HEAT_BINS] += cells[bin % HEAT_BINS * stride];
    for (size_t i = 0; i < HEAT_BINS; i++) cells[i * stride] = wider[i];
}

static void set_axes(struct heat_map *map, struct heat_axis x, struct heat_axis y) {
    if (x.shift != map->x.shift)
        EACH_BIN (row, map->y) widen_bins(heat_cell(map, 0, row), HEAT_BINS, map->x, x.shift);
    if (y.shift != map->y.shift)
        EACH_BIN (column, x) widen_bins(heat_cell(map, column, 0), 1, map->y, y.shift);
    map->x = x;
    map->y = y;
}

void heat_map_stretch(struct heat_map *map, uint64_t x, uint64_t y) {
    set_axes(map, stretched(map->x, x, 0), stretched(map->y, y, 0));
}

static struct heat_axis joined(struct heat_axis axis, struct heat_axis other) {
    return stretched(stretched(axis, other.first_bin << other.shift, other.shift),
                     (other.first_bin + other.count - 1) << other.shift, 0);
}

void heat_map_merge(struct heat_map *map, struct heat_map *from) {
    if (!from->x.count) return;
    set_axes(map, joined(map->x, from->x), joined(map->y, from->y));
    move_cells(map, from);
    from->x = from->y = (struct heat_axis){0};
}

void heat_map_clear(struct heat_map *map) {
    EACH_BIN (x, map->x) memset(heat_cell(map, x, 0), 0, sizeof *map->cells);
    map->x = map->y = (struct heat_axis){0};
}

struct heat_picture *heat_map_picture(struct heat_map *map) {
    struct heat_picture *picture = map->x.count ? malloc(heat_picture_bytes(map->x, map->y)) : NULL;
    if (!picture) return NULL;
    *picture = (struct heat_picture){map->x, map->y};
    uint32_t *cell = picture->cells;
    EACH_BIN (y, map->y)
        EACH_BIN (x, map->x) *cell++ = *heat_cell(map, x, y);
    return picture;
}
