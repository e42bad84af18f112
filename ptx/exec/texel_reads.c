// Reads one texel for each lane, and leaves its sectors in the step for the timing model. As on a
// GPU, a fetch need not see what its own kernel has stored, so it passes by the pending stores.
#include "ptx/exec/sampling.h"
#include "ptx/soft_float.h"

static void start_access(struct memory_access *access, uint64_t address) {
    *access = (struct memory_access){.lowest = address,
                                     .highest = address,
                                     .bytes = 4,
                                     .local_words = 1,
                                     .kind = ACCESS_LOAD,
                                     .space = SPACE_TEXTURE,
                                     .shape = SHAPE_SCATTERED};
    EACH_LANE (lane) access_set_address(access, lane, address);
}

// Sectors beyond the step's room, which only wildly scattered lanes reach, cost nothing.
static void note_sector(struct warp_step *step, uint64_t address) {
    if (!step->memory.lanes) {
        step->more_texel_count = 0;
        start_access(&step->memory, address);
    }
    uint32_t more = step->more_texel_count;
    struct memory_access *access = more ? &step->more_texels[more - 1] : &step->memory;
    if (access->lanes == ALL_LANES) {
        if (more == COUNT_OF(step->more_texels)) return;
        start_access(access = &step->more_texels[step->more_texel_count++], address);
    }
    unsigned lane = count_bits(access->lanes);
    access->lanes |= UINT32_C(1) << lane;
    access_set_address(access, lane, address);
    access->lowest = min_u64(access->lowest, address);
    access->highest = max_u64(access->highest, address);
}

static void note_sectors(struct fetch *fetch, const uint64_t *offsets, uint64_t timing_start,
                         uint32_t lanes) {
    EACH_BIT (lane, lanes) {
        uint64_t sector = (timing_start + offsets[lane]) / SECTOR_BYTES;
        uint64_t *noted = &fetch->noted_sectors[sector * UINT64_C(0x9e3779b97f4a7c15) >> 58];
        if (*noted != sector + 1) note_sector(fetch->warp->sm->step, sector * SECTOR_BYTES);
        *noted = sector + 1;
    }
}

// Gives where the timing model finds the grid. False if the device cannot read that part of it.
static bool find_memory(const struct address_space *memory, const struct texel_grid *grid,
                        uint64_t first_offset, uint64_t bytes, uint64_t *timing_start) {
    uint64_t address = (uintptr_t)grid->start + first_offset;
    *timing_start = (uintptr_t)grid->start - (uintptr_t)memory->base;
    if (address_space_holds(memory, address, bytes)) return true;
    const struct host_range *range = address_space_host_range(memory, address, bytes);
    if (range) *timing_start = host_range_offset(range, address) - first_offset;
    return range;
}

static bool read_memory(struct fetch *fetch, const struct texel_grid *grid, const struct tap *tap,
                        uint32_t lanes, struct texels *texels) {
    const struct ptx_grid *running = fetch->warp->sm->grid;
    struct texel_format format = fetch->texture->format;
    unsigned shift = texel_is_compressed(format) ? TEXEL_BLOCK_SHIFT : 0;
    uint64_t offsets[WARP_LANES], lowest = UINT64_MAX, highest = 0, timing_start;
    EACH_LANE (lane)
        offsets[lane] = (uint64_t)((uint32_t)tap->index[0][lane] >> shift) * format.element_bytes +
                        ((uint32_t)tap->index[1][lane] >> shift) * grid->row_pitch_bytes +
                        (uint32_t)tap->index[2][lane] * grid->slice_pitch_bytes;
    EACH_BIT (lane, ~lanes) offsets[lane] = offsets[lowest_bit(lanes)];
    EACH_LANE (lane) {
        lowest = min_u64(lowest, offsets[lane]);
        highest = max_u64(highest, offsets[lane]);
    }
    if (!find_memory(&running->memory, grid, lowest, highest - lowest + format.element_bytes,
                     &timing_start))
        return warp_fault(fetch->warp, fetch->op, lowest_bit(lanes), ERROR_ILLEGAL_ADDRESS,
                          "illegal address: the texture at %p is not in device memory. Check its "
                          "size, and that its array or its memory was not freed",
                          (void *)grid->start);
    if (running->is_timed) note_sectors(fetch, offsets, timing_start, lanes);
    struct texel_places places;
    places.x = tap->index[0];
    places.y = tap->index[1];
    EACH_LANE (lane) places.element[lane] = grid->start + offsets[lane];
    texels_decode(format, &places, texels);
    return true;
}

// CUDA has no way to choose the comparison. This is the default of OpenGL and its kin.
static void compare_depths(const uint32_t *depths, uint32_t *values) {
    EACH_LANE (lane)
        values[lane] = bits_from_f32(f32_from_bits(depths[lane]) <= f32_from_bits(values[lane]));
}

bool read_tap(struct fetch *fetch, const struct texel_grid *grid, const struct tap *tap,
              uint32_t lanes, struct texels *texels) {
    const struct texture *texture = fetch->texture;
    uint32_t read_lanes = lanes & ~tap->border_lanes;
    if (read_lanes && !read_memory(fetch, grid, tap, read_lanes, texels)) return false;
    for (unsigned i = 0; i < texture->format.channels; i++) {
        EACH_BIT (lane, ~read_lanes) texels->channel[i][lane] = texture->sampler.border[i];
        if (fetch->form.compares) compare_depths(fetch_input(fetch, IN_DEPTH), texels->channel[i]);
    }
    // The channels that a format lacks are those of opaque black.
    uint32_t one = texel_is_integer(texture->format) ? 1 : bits_from_f32(1);
    for (unsigned i = texture->format.channels; i < TEXEL_CHANNELS; i++) {
        uint32_t value = i == TEXEL_CHANNELS - 1 ? one : 0;
        EACH_LANE (lane) texels->channel[i][lane] = value;
    }
    return true;
}
