// Makes, describes and frees arrays and mipmapped arrays.
#include "libcudart/arrays.h"

#include "libcudart/allocation.h"
#include "libcudart/api.h"
#include "libcudart/graphs/capture.h"

enum {
    UNBACKED_FLAGS = ARRAY_SPARSE | ARRAY_DEFERRED,
    KNOWN_FLAGS = ARRAY_LAYERED | ARRAY_SURFACE | ARRAY_CUBE | ARRAY_GATHER |
                  ARRAY_COLOR_ATTACHMENT | UNBACKED_FLAGS,
    SHEET_FLAGS = ARRAY_LAYERED | ARRAY_CUBE, // the depth counts layers or faces
};

static void destroy_array(struct runtime *runtime, void *object) {
    const struct array *array = object;
    if (array->grid.start) memory_release(runtime->memory, array->grid.start);
}

// A mipmap is older than its levels, so a reset comes to it first.
static void destroy_mipmap(struct runtime *runtime, void *object) {
    const struct mipmap *mipmap = object;
    for (unsigned i = 0; i < mipmap->level_count; i++) handle_delete(runtime, mipmap->levels[i]);
}

static const struct handle_type ARRAY = {destroy_array}, MIPMAP = {destroy_mipmap};

struct array *arrays_find(struct runtime *runtime, cuda_array handle) {
    return handle_find(runtime, &ARRAY, handle);
}

struct mipmap *mipmaps_find(struct runtime *runtime, cuda_mipmap handle) {
    return handle_find(runtime, &MIPMAP, handle);
}

static bool is_within(struct cuda_extent extent, size_t width, size_t height, size_t depth) {
    return extent.width <= width && extent.height <= height && extent.depth <= depth;
}

// The table of extents under cudaMalloc3DArray.
static bool shape_is_valid(struct cuda_extent extent, unsigned flags, bool has_levels) {
    if (!extent.width || (flags & ARRAY_GATHER && (!extent.height || extent.depth))) return false;
    if (flags & ARRAY_CUBE && (extent.width != extent.height || extent.depth % CUBE_FACES))
        return false;
    if (flags & SHEET_FLAGS)
        return extent.depth && is_within(extent, MAX_TEXTURE_SIDE, MAX_TEXTURE_SIDE,
                                         flags & ARRAY_LAYERED ? MAX_TEXTURE_LAYERS : CUBE_FACES);
    if (extent.depth)
        return extent.height &&
               (is_within(extent, MAX_VOLUME_SIDE, MAX_VOLUME_SIDE, MAX_VOLUME_SIDE) ||
                (!(flags & ARRAY_SURFACE) &&
                 is_within(extent, MAX_DEEP_VOLUME_SIDE, MAX_DEEP_VOLUME_SIDE,
                           MAX_DEEP_VOLUME_DEPTH)));
    if (has_levels || flags & ARRAY_GATHER || (flags & ARRAY_SURFACE && !extent.height))
        return is_within(extent, MAX_TEXTURE_SIDE, MAX_TEXTURE_SIDE, 0);
    return is_within(extent, MAX_TEXTURE_WIDTH, MAX_TEXTURE_HEIGHT, 0);
}

// Fills in all but the grid.
static enum cuda_status plan_array(struct runtime *runtime,
                                   const struct cuda_channel_format *channels,
                                   struct cuda_extent extent, unsigned flags, bool is_level,
                                   struct array *plan) {
    *plan = (struct array){runtime_context(runtime), .extent = extent, .flags = flags,
                           .is_level = is_level};
    enum cuda_status status = format_of_channels(runtime, channels, &plan->format);
    if (status) return status;
    plan->channels = *channels;
    if (flags & ~(unsigned)KNOWN_FLAGS || !shape_is_valid(extent, flags, is_level))
        return cudaErrorInvalidValue;
    if (!(flags & UNBACKED_FLAGS)) return capture_check_unsafe_call(runtime);
    return runtime_tellf(runtime, ERROR_UNSUPPORTED,
                         "cudaArraySparse and cudaArrayDeferredMapping are not supported");
}

// NULL when out of memory. Rows start at sectors, which aligns any access to a surface.
static struct array *new_array(struct runtime *runtime, const struct array *plan) {
    struct array *array = handle_new(runtime, &ARRAY, sizeof *array, plan->context);
    if (!array) return NULL;
    *array = *plan;
    struct texel_grid *grid = &array->grid;
    grid->size[0] = plan->extent.width;
    grid->size[1] = max_u64(plan->extent.height, 1);
    grid->size[2] = max_u64(plan->extent.depth, 1);
    grid->row_pitch_bytes = round_up(array_row_bytes(array), SECTOR_BYTES);
    grid->slice_pitch_bytes = grid->row_pitch_bytes * grid->size[1];
    grid->start = allocation_take(runtime, plan->context, grid->slice_pitch_bytes * grid->size[2],
                                  MEMORY_DEVICE, NULL);
    if (grid->start) return array;
    handle_delete(runtime, array);
    return NULL;
}

enum cuda_status api_malloc_3d_array(struct runtime *runtime, cuda_array *handle,
                                     const struct cuda_channel_format *channels,
                                     struct cuda_extent extent, unsigned flags) {
    if (!handle) return cudaErrorInvalidValue;
    struct array plan;
    enum cuda_status status = plan_array(runtime, channels, extent, flags, false, &plan);
    if (status) return status;
    const struct array *array = new_array(runtime, &plan);
    return array ? ANSWER(handle, handle_of(array)) : cudaErrorMemoryAllocation;
}

enum cuda_status api_malloc_array(struct runtime *runtime, cuda_array *handle,
                                  const struct cuda_channel_format *channels, size_t width,
                                  size_t height, unsigned flags) {
    return api_malloc_3d_array(runtime, handle, channels, (struct cuda_extent){width, height, 0},
                               flags);
}

// An axis that is absent stays so.
static size_t halved(size_t size) { return size > 1 ? size / 2 : size; }

enum cuda_status api_malloc_mipmap(struct runtime *runtime, cuda_mipmap *handle,
                                   const struct cuda_channel_format *channels,
                                   struct cuda_extent extent, unsigned level_count,
                                   unsigned flags) {
    if (!handle) return cudaErrorInvalidValue;
    struct array plan;
    enum cuda_status status = plan_array(runtime, channels, extent, flags, true, &plan);
    if (status) return status;
    struct mipmap *mipmap = handle_new(runtime, &MIPMAP, sizeof *mipmap, plan.context);
    if (!mipmap) return cudaErrorMemoryAllocation;
    bool depth_shrinks = !(flags & SHEET_FLAGS);
    size_t longest = max_u64(max_u64(extent.width, extent.height), extent.depth * depth_shrinks);
    level_count = min_u64(max_u64(level_count, 1), 1 + highest_bit(longest));
    while (mipmap->level_count < level_count) {
        struct array *level = new_array(runtime, &plan);
        if (!level) {
            handle_delete(runtime, mipmap);
            return cudaErrorMemoryAllocation;
        }
        mipmap->levels[mipmap->level_count++] = level;
        plan.extent.width = halved(plan.extent.width);
        plan.extent.height = halved(plan.extent.height);
        if (depth_shrinks) plan.extent.depth = halved(plan.extent.depth);
    }
    return ANSWER(handle, handle_of(mipmap));
}

// As cudaFree does, it waits for the work that may use the memory.
static enum cuda_status free_when_idle(struct runtime *runtime, const struct handle_type *type,
                                       uintptr_t handle, struct context *context) {
    enum cuda_status status = capture_check_unsafe_call(runtime);
    if (!status) status = runtime_wait_for_device(runtime, context);
    if (status) return status;
    void *object = handle_find(runtime, type, handle);
    if (!object) return cudaErrorInvalidValue;
    handle_delete(runtime, object);
    return cudaSuccess;
}

enum cuda_status api_free_array(struct runtime *runtime, cuda_array handle) {
    if (!handle) return cudaSuccess;
    const struct array *array = arrays_find(runtime, handle);
    if (!array || array->is_level) return cudaErrorInvalidValue;
    return free_when_idle(runtime, &ARRAY, handle, array->context);
}

enum cuda_status api_free_mipmap(struct runtime *runtime, cuda_mipmap handle) {
    if (!handle) return cudaSuccess;
    const struct mipmap *mipmap = mipmaps_find(runtime, handle);
    if (!mipmap) return cudaErrorInvalidValue;
    return free_when_idle(runtime, &MIPMAP, handle, mipmap->levels[0]->context);
}

enum cuda_status api_mipmap_level(struct runtime *runtime, cuda_array *level, cuda_mipmap handle,
                                  unsigned number) {
    const struct mipmap *mipmap = mipmaps_find(runtime, handle);
    if (!mipmap) return cudaErrorInvalidResourceHandle;
    if (number >= mipmap->level_count) return cudaErrorInvalidValue;
    return ANSWER(level, handle_of(mipmap->levels[number]));
}

enum cuda_status api_array_info(struct runtime *runtime, struct cuda_channel_format *channels,
                                struct cuda_extent *extent, unsigned *flags, cuda_array handle) {
    const struct array *array = arrays_find(runtime, handle);
    if (!array) return cudaErrorInvalidResourceHandle;
    if (channels) *channels = array->channels;
    if (extent) *extent = array->extent;
    if (flags) *flags = array->flags;
    return cudaSuccess;
}

enum cuda_status api_array_channels(struct runtime *runtime, struct cuda_channel_format *channels,
                                    cuda_array handle) {
    return channels ? api_array_info(runtime, channels, NULL, NULL, handle) : cudaErrorInvalidValue;
}

// No array is sparse, deferred or made of planes, and the manual gives this error for any other.
enum cuda_status api_sparse_properties(struct runtime *runtime, void *properties,
                                       uintptr_t handle) {
    (void)properties;
    return arrays_find(runtime, handle) || mipmaps_find(runtime, handle)
               ? cudaErrorInvalidValue
               : cudaErrorInvalidResourceHandle;
}

enum cuda_status api_array_part(struct runtime *runtime, void *part, uintptr_t handle, int number) {
    (void)number;
    return api_sparse_properties(runtime, part, handle);
}
