// Texture and surface objects: what the program asked for, and the entries in its device's table.
#include <string.h>

#include "libcudart/api.h"
#include "libcudart/arrays.h"

enum { FILTER_LINEAR = 1, READ_NORMALIZED = 1 };

// Only read back.
struct object {
    struct context *context;
    struct cuda_resource resource;
    struct cuda_sampling sampling;
    struct cuda_resource_view view;
    bool has_view;
};

// A reset empties the table too.
static const struct handle_type TEXTURE = {NULL}, SURFACE = {NULL};

static enum cuda_status take_levels(struct runtime *runtime, struct array *const *levels,
                                    unsigned count, struct texture *texture) {
    if (levels[0]->context != runtime_context(runtime)) return cudaErrorInvalidResourceHandle;
    texture->format = levels[0]->format;
    texture->is_layered = levels[0]->flags & ARRAY_LAYERED;
    texture->is_cube = levels[0]->flags & ARRAY_CUBE;
    texture->level_count = count;
    for (unsigned i = 0; i < count; i++) texture->levels[i] = levels[i]->grid;
    return cudaSuccess;
}

static bool pitched_shape_is_valid(const struct cuda_resource *resource, size_t element_bytes) {
    size_t pitch = resource->pitchInBytes;
    return resource->width <= MAX_TEXTURE_WIDTH && resource->height &&
           resource->height <= MAX_PITCHED_TEXTURE_HEIGHT && pitch <= MAX_TEXTURE_PITCH_BYTES &&
           pitch % SECTOR_BYTES == 0 && resource->width * element_bytes <= pitch;
}

// As on a GPU, the texture may overhang its allocation, and a fetch from there may fault.
static enum cuda_status take_memory(struct runtime *runtime, const struct cuda_resource *resource,
                                    struct texture *texture) {
    enum cuda_status status = format_of_channels(runtime, &resource->desc, &texture->format);
    if (status) return status;
    bool is_pitched = resource->resType == RESOURCE_PITCHED;
    size_t element_bytes = texture->format.element_bytes;
    size_t width = is_pitched ? resource->width : resource->width / element_bytes;
    struct allocation found;
    if (!memory_find(runtime->memory, resource->devPtr, &found) ||
        (uintptr_t)resource->devPtr % PITCH_ALIGNMENT_BYTES || !width ||
        width > MAX_LINEAR_TEXTURE_WIDTH ||
        (is_pitched && !pitched_shape_is_valid(resource, element_bytes)))
        return cudaErrorInvalidValue;
    texture->level_count = 1;
    texture->levels[0] = (struct texel_grid){resource->devPtr,
                                             is_pitched ? resource->pitchInBytes : 0,
                                             0,
                                             {width, is_pitched ? resource->height : 1, 1}};
    return cudaSuccess;
}

static enum cuda_status take_resource(struct runtime *runtime, const struct cuda_resource *resource,
                                      struct texture *texture) {
    switch (resource->resType) {
    case RESOURCE_ARRAY: {
        struct array *array = arrays_find(runtime, resource->handle);
        return array ? take_levels(runtime, &array, 1, texture) : cudaErrorInvalidResourceHandle;
    }
    case RESOURCE_MIPMAP: {
        const struct mipmap *mipmap = mipmaps_find(runtime, resource->handle);
        texture->is_mipmapped = true;
        return mipmap ? take_levels(runtime, mipmap->levels, mipmap->level_count, texture)
                      : cudaErrorInvalidResourceHandle;
    }
    case RESOURCE_LINEAR:
    case RESOURCE_PITCHED: return take_memory(runtime, resource, texture);
    }
    return cudaErrorInvalidValue;
}

// `scale` is the texels along an element's side. An axis that is absent may be given as 0 or 1.
static bool view_fits(const struct cuda_resource_view *view, const struct texture *texture,
                      size_t scale) {
    const uint32_t *size = texture->levels[0].size;
    bool counts_sheets = texture->is_layered || texture->is_cube;
    return view->extent.width == size[0] * scale &&
           max_u64(view->extent.height, 1) == size[1] * scale &&
           (max_u64(view->extent.depth, 1) == size[2] || (counts_sheets && !view->extent.depth)) &&
           view->firstMipmapLevel <= view->lastMipmapLevel &&
           view->lastMipmapLevel < texture->level_count && view->firstLayer <= view->lastLayer &&
           view->lastLayer < (texture->is_layered ? size[2] : 1);
}

static enum cuda_status apply_view(struct runtime *runtime, const struct cuda_resource_view *view,
                                   struct texture *texture) {
    enum cuda_status status = format_of_view(runtime, view->format, &texture->format);
    if (status) return status;
    size_t scale = texel_is_compressed(texture->format) ? TEXEL_BLOCK_SIDE : 1;
    unsigned layers = view->lastLayer - view->firstLayer + 1;
    if (!view_fits(view, texture, scale) ||
        (texture->is_cube && texture->is_layered && layers % CUBE_FACES))
        return cudaErrorInvalidValue;
    const struct texel_grid base = texture->levels[0];
    texture->level_count = view->lastMipmapLevel - view->firstMipmapLevel + 1;
    for (unsigned i = 0; i < texture->level_count; i++) {
        unsigned level = view->firstMipmapLevel + i;
        struct texel_grid grid = texture->levels[level];
        for (unsigned axis = 0; axis < 2; axis++)
            grid.size[axis] =
                min_u64(max_u64(base.size[axis] * scale >> level, 1), grid.size[axis] * scale);
        grid.start += view->firstLayer * grid.slice_pitch_bytes;
        if (texture->is_layered) grid.size[2] = layers;
        texture->levels[i] = grid;
    }
    return cudaSuccess;
}

static enum cuda_status apply_read_mode(const struct cuda_sampling *sampling,
                                        struct texel_format *format) {
    if (sampling->readMode > READ_NORMALIZED) return cudaErrorInvalidValue;
    unsigned channel_bytes = format->element_bytes / format->channels;
    if (sampling->readMode == READ_NORMALIZED && texel_is_integer(*format)) {
        if (channel_bytes == 4) return cudaErrorInvalidNormSetting;
        format->kind = format->kind == TEXEL_UINT ? TEXEL_UNORM : TEXEL_SNORM;
    }
    bool holds_colours = format->packing == PACKING_PLAIN
                             ? channel_bytes == 1
                             : texel_is_compressed(*format) && format->channels == TEXEL_CHANNELS;
    format->srgb = sampling->sRGB && format->kind == TEXEL_UNORM && holds_colours;
    return cudaSuccess;
}

static enum cuda_status apply_sampling(const struct cuda_sampling *sampling,
                                       struct texture *texture) {
    struct sampler *sampler = &texture->sampler;
    *sampler = (struct sampler){
        .normalized = sampling->normalizedCoords,
        .filters = sampling->filterMode == FILTER_LINEAR,
        .filters_levels = texture->is_mipmapped && sampling->mipmapFilterMode == FILTER_LINEAR,
        .seamless = sampling->seamlessCubemap,
        .level_bias = sampling->mipmapLevelBias,
        .lowest_level = sampling->minMipmapLevelClamp,
        .highest_level = sampling->maxMipmapLevelClamp,
    };
    memcpy(sampler->border, sampling->borderColor, sizeof sampler->border);
    for (unsigned i = 0; i < TEXTURE_AXES; i++) {
        unsigned mode = sampling->addressMode[i];
        if (mode > ADDRESS_BORDER) return cudaErrorInvalidValue;
        bool clamps = sampler->seamless || (!sampler->normalized && mode != ADDRESS_BORDER);
        sampler->address_modes[i] = clamps ? ADDRESS_CLAMP : mode;
    }
    if (sampling->filterMode > FILTER_LINEAR || sampling->mipmapFilterMode > FILTER_LINEAR ||
        (sampler->seamless && !texture->is_cube) || (texture->is_mipmapped && !sampler->normalized))
        return cudaErrorInvalidValue;
    return texel_is_integer(texture->format) && (sampler->filters || sampler->filters_levels)
               ? cudaErrorInvalidFilterSetting
               : cudaSuccess;
}

static enum cuda_status describe_texture(struct runtime *runtime, const struct object *asked,
                                         struct texture *texture) {
    // Linear memory is never filtered, and reads as zero outside.
    static const struct cuda_sampling OF_LINEAR = {
        .addressMode = {ADDRESS_BORDER, ADDRESS_BORDER, ADDRESS_BORDER}};
    enum cuda_resource_type type = asked->resource.resType;
    if (asked->has_view && type > RESOURCE_MIPMAP) return cudaErrorInvalidValue;
    enum cuda_status status = take_resource(runtime, &asked->resource, texture);
    if (!status && asked->has_view) status = apply_view(runtime, &asked->view, texture);
    if (!status) status = apply_read_mode(&asked->sampling, &texture->format);
    if (status) return status;
    return apply_sampling(type == RESOURCE_LINEAR ? &OF_LINEAR : &asked->sampling, texture);
}

static enum cuda_status publish(struct runtime *runtime, const struct object *asked,
                                struct texture *texture, cuda_texture *handle) {
    struct object *object = handle_new(runtime, texture->is_surface ? &SURFACE : &TEXTURE,
                                       sizeof *object, asked->context);
    if (!object) return cudaErrorMemoryAllocation;
    *object = *asked;
    texture->handle = handle_of(object);
    if (texture_table_add(device_textures(asked->context->device), texture))
        return ANSWER(handle, texture->handle);
    handle_delete(runtime, object);
    return cudaErrorMemoryAllocation;
}

enum cuda_status api_create_texture(struct runtime *runtime, cuda_texture *handle,
                                    const struct cuda_resource *resource,
                                    const struct cuda_sampling *sampling,
                                    const struct cuda_resource_view *view) {
    if (!handle || !resource || !sampling) return cudaErrorInvalidValue;
    struct object asked = {runtime_context(runtime), *resource, *sampling,
                           .has_view = view != NULL};
    if (view) asked.view = *view;
    struct texture texture = {0};
    enum cuda_status status = describe_texture(runtime, &asked, &texture);
    return status ? status : publish(runtime, &asked, &texture, handle);
}

// The runtime's manual asks for an array, and not for cudaArraySurfaceLoadStore.
enum cuda_status api_create_surface(struct runtime *runtime, cuda_texture *handle,
                                    const struct cuda_resource *resource) {
    if (!handle || !resource || resource->resType != RESOURCE_ARRAY) return cudaErrorInvalidValue;
    struct object asked = {runtime_context(runtime), .resource = *resource};
    struct texture surface = {.is_surface = true};
    enum cuda_status status = take_resource(runtime, resource, &surface);
    return status ? status : publish(runtime, &asked, &surface, handle);
}

struct removal {
    struct texture_table *table;
    uint64_t handle;
};

static void remove_from_table(struct work *work) {
    const struct removal *removal = work->data;
    texture_table_remove(removal->table, removal->handle);
}

// Programs destroy an object right after a launch that uses it, so its entry outlives the work so
// far.
static enum cuda_status destroy(struct runtime *runtime, const struct handle_type *type,
                                cuda_texture handle) {
    static const struct work_type REMOVAL = {.end = remove_from_table};
    if (!handle) return cudaSuccess;
    struct object *object = handle_find(runtime, type, handle);
    if (!object) return cudaErrorInvalidValue;
    struct work *work = work_new(runtime->timeline, &REMOVAL, sizeof(struct removal));
    if (!work) return cudaErrorMemoryAllocation;
    *(struct removal *)work->data =
        (struct removal){device_textures(object->context->device), handle};
    submit_behind_all(runtime, object->context, work);
    handle_delete(runtime, object);
    return cudaSuccess;
}

enum cuda_status api_destroy_texture(struct runtime *runtime, cuda_texture handle) {
    return destroy(runtime, &TEXTURE, handle);
}

enum cuda_status api_destroy_surface(struct runtime *runtime, cuda_texture handle) {
    return destroy(runtime, &SURFACE, handle);
}

// CUDA 13's reserved space must be zero when a description is given back to it.
static void clear_for_cuda_13(void *description, size_t bytes) {
    if (description && runtime_version >= 13000) memset(description, 0, bytes);
}

static enum cuda_status give_resource(const struct object *object, struct cuda_resource *resource) {
    if (!object) return cudaErrorInvalidValue;
    clear_for_cuda_13(resource, RESOURCE_BYTES_13);
    return ANSWER(resource, object->resource);
}

enum cuda_status api_texture_resource(struct runtime *runtime, struct cuda_resource *resource,
                                      cuda_texture handle) {
    return give_resource(handle_find(runtime, &TEXTURE, handle), resource);
}

enum cuda_status api_surface_resource(struct runtime *runtime, struct cuda_resource *resource,
                                      cuda_texture handle) {
    return give_resource(handle_find(runtime, &SURFACE, handle), resource);
}

enum cuda_status api_texture_sampling(struct runtime *runtime, struct cuda_sampling *sampling,
                                      cuda_texture handle) {
    const struct object *object = handle_find(runtime, &TEXTURE, handle);
    return object ? ANSWER(sampling, object->sampling) : cudaErrorInvalidValue;
}

enum cuda_status api_texture_view(struct runtime *runtime, struct cuda_resource_view *view,
                                  cuda_texture handle) {
    const struct object *object = handle_find(runtime, &TEXTURE, handle);
    if (!object || !object->has_view) return cudaErrorInvalidValue;
    clear_for_cuda_13(view, RESOURCE_VIEW_BYTES_13);
    return ANSWER(view, object->view);
}

enum cuda_status api_linear_texture_limit(struct runtime *runtime, size_t *width,
                                          const struct cuda_channel_format *channels, int device) {
    if (!runtime_context_at(runtime, device)) return cudaErrorInvalidDevice;
    struct texel_format format;
    enum cuda_status status = format_of_channels(runtime, channels, &format);
    return status ? status : ANSWER(width, MAX_LINEAR_TEXTURE_WIDTH);
}
