// A texture fetch in progress. Each stage works on all lanes at once, and those that take no part
// only ever compute harmless values.
#pragma once
#include "ptx/exec/warp.h"
#include "ptx/texture_op.h"

// Weights are fixed-point numbers with 8 bits of fraction, as in the hardware.
enum { WEIGHT_BITS = 8, WEIGHT_ONE = 1 << WEIGHT_BITS };

// The lanes of one op that name the same texture.
struct fetch {
    struct warp *warp;
    const struct op *op;
    const struct texture *texture;
    struct fetch_form form;
    unsigned axes; // within a layer or a face
    float coordinates[TEXTURE_AXES][WARP_LANES];
    int32_t slice[WARP_LANES];  // the layer or the face
    uint64_t noted_sectors[64]; // recent ones, plus 1
};

static inline const uint32_t *fetch_input(const struct fetch *fetch, unsigned input) {
    return word_at(fetch->warp, fetch->op->lists->ins[input]);
}

// One texel for each lane.
struct tap {
    const int32_t *index[TEXTURE_AXES]; // within the grid, in every lane
    uint32_t border_lanes;
};

// texture_objects.c
// Takes from `*rest` its lowest lane and all with the same handle, and gives them in `*lanes`. NULL
// after a fault.
const struct texture *take_texture_lanes(struct warp *warp, const struct op *op, bool is_surface,
                                         uint32_t *rest, uint32_t *lanes);

// These return false after a fault.
// sampling.c
bool sample_grid(struct fetch *fetch, const struct texel_grid *grid, uint32_t lanes,
                 struct texels *result);
// texel_reads.c
bool read_tap(struct fetch *fetch, const struct texel_grid *grid, const struct tap *tap,
              uint32_t lanes, struct texels *texels);

// cube_map.c
struct face_point {
    unsigned face;
    float s, t; // from 0 to 1
};

struct face_point cube_project(const float direction[TEXTURE_AXES]);
// How s and t change, for a change of the direction.
void cube_project_gradient(const float direction[TEXTURE_AXES], float gradient[TEXTURE_AXES]);
// Moves a texel that is one step off one edge of its face to the neighbouring face. `slice` counts
// the faces of all layers.
void cube_cross_edge(int32_t side, int32_t *x, int32_t *y, int32_t *slice);
