// tex and tld4: picks each lane's layer, face and levels, and samples them.
#include <math.h>

#include "ptx/exec/sampling.h"
#include "ptx/soft_float.h"

static void read_vector(const struct fetch *fetch, unsigned first_input, unsigned lane,
                        float vector[TEXTURE_AXES]) {
    for (unsigned i = 0; i < TEXTURE_AXES; i++)
        vector[i] = f32_from_bits(fetch_input(fetch, first_input + i)[lane]);
}

static void place_on_layers(struct fetch *fetch) {
    uint32_t layers[WARP_LANES], last = fetch->texture->levels[0].size[2] - 1;
    memcpy(layers, fetch_input(fetch, IN_LAYER), sizeof layers);
    EACH_LANE (lane) fetch->slice[lane] = (int32_t)(layers[lane] < last ? layers[lane] : last);
    fetch->axes = fetch->form.axes;
    for (unsigned i = 0; i < fetch->axes; i++)
        memcpy(fetch->coordinates[i], fetch_input(fetch, IN_COORDINATES + i), WORD_BYTES);
}

static void place_on_faces(struct fetch *fetch) {
    uint32_t last = fetch->texture->levels[0].size[2] / CUBE_FACES - 1;
    fetch->axes = 2;
    EACH_LANE (lane) {
        float direction[TEXTURE_AXES];
        read_vector(fetch, IN_COORDINATES, lane, direction);
        struct face_point point = cube_project(direction);
        fetch->coordinates[0][lane] = point.s;
        fetch->coordinates[1][lane] = point.t;
        fetch->slice[lane] =
            (int32_t)(min_u64(fetch_input(fetch, IN_LAYER)[lane], last) * CUBE_FACES + point.face);
    }
}

// The level at which the longer gradient spans one texel.
static double level_of_gradients(const struct fetch *fetch, unsigned lane) {
    float direction[TEXTURE_AXES], gradient[TEXTURE_AXES];
    read_vector(fetch, IN_COORDINATES, lane, direction);
    double longest_squared = 0;
    for (unsigned input = IN_GRADIENTS; input < FETCH_INPUTS; input += TEXTURE_AXES) {
        read_vector(fetch, input, lane, gradient);
        if (fetch->form.is_cube) cube_project_gradient(direction, gradient);
        double squared = 0;
        for (unsigned i = 0; i < fetch->axes; i++) {
            double texels = (double)gradient[i] * fetch->texture->levels[0].size[i];
            squared += texels * texels;
        }
        longest_squared = fmax(longest_squared, squared);
    }
    return log2(longest_squared) / 2;
}

// In fixed point, like a weight.
static uint32_t choose_level(const struct fetch *fetch, unsigned lane) {
    const struct sampler *sampler = &fetch->texture->sampler;
    uint32_t given = fetch_input(fetch, IN_LEVEL)[lane];
    double level = fetch->form.detail == DETAIL_GRADIENTS    ? level_of_gradients(fetch, lane)
                   : fetch->op->mode.source_type == TYPE_s32 ? (double)(int32_t)given
                                                             : f32_from_bits(given);
    level = fmin(fmax(level + sampler->level_bias, sampler->lowest_level), sampler->highest_level);
    level = fmin(fmax(level, 0), fetch->texture->level_count - 1);
    return sampler->filters_levels ? lround(level * WEIGHT_ONE) : lround(level) * WEIGHT_ONE;
}

static uint32_t mix(uint32_t first, uint32_t second, uint32_t second_weight) {
    double weight = (double)second_weight / WEIGHT_ONE;
    return bits_from_f32(
        (float)((1 - weight) * f32_from_bits(first) + weight * f32_from_bits(second)));
}

static bool sample_levels(struct fetch *fetch, uint32_t lanes, struct texels *result) {
    uint32_t weights[WARP_LANES], finer_lanes[MAX_MIPMAP_LEVELS] = {0},
                                  coarser_lanes[MAX_MIPMAP_LEVELS] = {0};
    EACH_BIT (lane, lanes) {
        uint32_t level = choose_level(fetch, lane);
        weights[lane] = level % WEIGHT_ONE;
        finer_lanes[level / WEIGHT_ONE] |= UINT32_C(1) << lane;
        if (weights[lane]) coarser_lanes[level / WEIGHT_ONE + 1] |= UINT32_C(1) << lane;
    }
    for (unsigned level = 0; level < fetch->texture->level_count; level++) {
        uint32_t readers = finer_lanes[level] | coarser_lanes[level];
        struct texels texels;
        if (readers && !sample_grid(fetch, &fetch->texture->levels[level], readers, &texels))
            return false;
        for (unsigned i = 0; i < TEXEL_CHANNELS; i++) {
            uint32_t *values = result->channel[i];
            EACH_BIT (lane, finer_lanes[level]) values[lane] = texels.channel[i][lane];
            EACH_BIT (lane, coarser_lanes[level])
                values[lane] = mix(values[lane], texels.channel[i][lane], weights[lane]);
        }
    }
    return true;
}

static uint32_t half_of(uint32_t single) {
    return float_encode(TYPE_f16, f32_from_bits(single), ROUND_NEAREST);
}

static void deliver(struct warp *warp, const struct op *op, const struct texels *texels,
                    uint32_t lanes) {
    for (size_t i = 0; i < op->mode.vector; i++) {
        if (!op->out[i]) continue;
        uint32_t *out = word_at(warp, op->out[i]);
        if (op->mode.type == TYPE_f16x2)
            EACH_BIT (lane, lanes)
                out[lane] = half_of(texels->channel[2 * i + 1][lane]) << 16 |
                            half_of(texels->channel[2 * i][lane]);
        else if (op->mode.type == TYPE_f16)
            EACH_BIT (lane, lanes) out[lane] = half_of(texels->channel[i][lane]);
        else if (lanes == ALL_LANES)
            memcpy(out, texels->channel[i], WORD_BYTES);
        else
            EACH_BIT (lane, lanes) out[lane] = texels->channel[i][lane];
    }
}

// CUDA leaves a fetch of the wrong shape undefined. These are the ones that would leave the grid.
static bool suits(const struct fetch *fetch) {
    const struct texture *texture = fetch->texture;
    const struct texel_grid *last = &texture->levels[texture->level_count - 1];
    if (fetch->form.is_cube) return texture->is_cube;
    return fetch->form.axes == TEXTURE_AXES || last->size[2] == texture->levels[0].size[2];
}

static bool fetch_lanes(struct fetch *fetch, uint32_t lanes) {
    if (!suits(fetch))
        return warp_fault(fetch->warp, fetch->op, lowest_bit(lanes), ERROR_ILLEGAL_INSTRUCTION,
                          "illegal instruction: this fetch is for a texture of another shape");
    if (fetch->form.is_cube)
        place_on_faces(fetch);
    else
        place_on_layers(fetch);
    struct texels texels;
    bool has_levels = fetch->form.detail != DETAIL_BASE && fetch->texture->level_count > 1;
    if (!(has_levels ? sample_levels(fetch, lanes, &texels)
                     : sample_grid(fetch, &fetch->texture->levels[0], lanes, &texels)))
        return false;
    deliver(fetch->warp, fetch->op, &texels, lanes);
    return true;
}

bool texture_fetch(struct warp *warp, const struct op *op, uint32_t lanes) {
    struct sm_state *sm = warp->sm;
    struct fetch fetch;
    fetch.warp = warp;
    fetch.op = op;
    fetch.form = (union texture_form){op->immediate}.fetch;
    if (sm->grid->is_timed) memset(fetch.noted_sectors, 0, sizeof fetch.noted_sectors);
    sm->counts.load_thread_insts += count_bits(lanes);
    for (uint32_t group; lanes;) {
        fetch.texture = take_texture_lanes(warp, op, false, &lanes, &group);
        if (fetch.texture && fetch_lanes(&fetch, group)) continue;
        sm->step->memory.lanes = 0;
        return false;
    }
    return true;
}
