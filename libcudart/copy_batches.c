// Batches of copies, which go into their stream one after another. Hints have no effect.
#include "libcudart/allocation.h"
#include "libcudart/api.h"
#include "libcudart/arrays.h"
#include "libcudart/copy.h"

enum { PREFER_OVERLAP = 1 };

static enum cuda_status submit_member(struct runtime *runtime, struct cuda_copy_3d copy,
                                      enum cuda_source_order source_order, unsigned flags,
                                      cuda_stream handle) {
    if (source_order < SOURCE_IN_STREAM || source_order > SOURCE_AT_ANY_TIME ||
        flags & ~(unsigned)PREFER_OVERLAP)
        return cudaErrorInvalidValue;
    // Any call is done with pageable memory when it returns.
    struct allocation found;
    bool waits = source_order == SOURCE_DURING_CALL &&
                 memory_find(runtime->memory, copy.from.pointer.ptr, &found);
    enum cuda_status status = copy_submit(runtime, copy, async_in(handle));
    const struct stream *stream = streams_find(runtime, handle);
    return !status && waits && stream ? runtime_wait(runtime, stream->context, stream->last)
                                      : status;
}

bool batch_starts_are_valid(const size_t *starts, size_t start_count, size_t count) {
    if (!starts || !start_count || start_count > count || starts[0]) return false;
    for (size_t i = 1; i < start_count; i++)
        if (starts[i] <= starts[i - 1] || starts[i] >= count) return false;
    return true;
}

// Gives the status, and CUDA 12's caller the copy at fault.
static enum cuda_status blame(size_t *failed, size_t index, enum cuda_status status) {
    if (status && failed) *failed = index;
    return status;
}

// Each set of attributes holds from the copy that `starts` names for it.
enum cuda_status api_copy_batch_12(struct runtime *runtime, void *const *to,
                                   const void *const *from, const size_t *sizes, size_t count,
                                   const struct cuda_copy_attributes *attributes,
                                   const size_t *starts, size_t start_count, size_t *failed,
                                   cuda_stream stream) {
    if (!to || !from || !sizes || !attributes ||
        !batch_starts_are_valid(starts, start_count, count))
        return blame(failed, SIZE_MAX, cudaErrorInvalidValue);
    for (size_t i = 0, set = 0; i < count; i++) {
        set += set + 1 < start_count && starts[set + 1] == i;
        enum cuda_status status =
            submit_member(runtime, copy_of_line(to[i], from[i], sizes[i], COPY_DEFAULT),
                          attributes[set].srcAccessOrder, attributes[set].flags, stream);
        if (status) return blame(failed, i, status);
    }
    return cudaSuccess;
}

enum cuda_status api_copy_batch(struct runtime *runtime, void *const *to, const void *const *from,
                                const size_t *sizes, size_t count,
                                const struct cuda_copy_attributes *attributes, const size_t *starts,
                                size_t start_count, cuda_stream stream) {
    return api_copy_batch_12(runtime, to, from, sizes, count, attributes, starts, start_count, NULL,
                             stream);
}

enum cuda_status api_copy_with_attributes(struct runtime *runtime, void *to, const void *from,
                                          size_t bytes,
                                          const struct cuda_copy_attributes *attributes,
                                          cuda_stream stream) {
    return api_copy_batch(runtime, &to, &from, &bytes, 1, attributes, &(size_t){0}, 1, stream);
}

static size_t element_bytes_of(struct runtime *runtime, const struct cuda_copy_operand *operand) {
    const struct array *array =
        operand->type == OPERAND_ARRAY ? arrays_find(runtime, operand->array) : NULL;
    return array ? array->format.element_bytes : 1;
}

static bool read_operand(const struct cuda_copy_operand *operand, struct cuda_extent extent,
                         size_t element_bytes, struct cuda_copy_side *side) {
    if (operand->type == OPERAND_ARRAY) {
        *side = (struct cuda_copy_side){.array = operand->array, .position = operand->offset};
        return true;
    }
    size_t width = operand->rowLength ? operand->rowLength : extent.width,
           height = operand->layerHeight ? operand->layerHeight : extent.height;
    *side = copy_side_at(operand->ptr, 0, width, height);
    return operand->type == OPERAND_POINTER && width >= extent.width && height >= extent.height &&
           !__builtin_mul_overflow(width, element_bytes, &side->pointer.pitch);
}

static enum cuda_status submit_box(struct runtime *runtime, const struct cuda_batched_copy *box,
                                   cuda_stream stream) {
    struct cuda_copy_3d copy = {.extent = box->extent, .kind = COPY_DEFAULT};
    size_t element_bytes =
        max_u64(element_bytes_of(runtime, &box->src), element_bytes_of(runtime, &box->dst));
    if (!copy.extent.width || !copy.extent.height || !copy.extent.depth ||
        !read_operand(&box->src, box->extent, element_bytes, &copy.from) ||
        !read_operand(&box->dst, box->extent, element_bytes, &copy.to))
        return cudaErrorInvalidValue;
    return submit_member(runtime, copy, box->srcAccessOrder, box->flags, stream);
}

enum cuda_status api_copy_3d_batch_12(struct runtime *runtime, size_t count,
                                      const struct cuda_batched_copy *boxes, size_t *failed,
                                      unsigned long long flags, cuda_stream stream) {
    if (!count || !boxes || flags) return blame(failed, SIZE_MAX, cudaErrorInvalidValue);
    for (size_t i = 0; i < count; i++) {
        enum cuda_status status = submit_box(runtime, &boxes[i], stream);
        if (status) return blame(failed, i, status);
    }
    return cudaSuccess;
}

enum cuda_status api_copy_3d_batch(struct runtime *runtime, size_t count,
                                   const struct cuda_batched_copy *boxes, unsigned long long flags,
                                   cuda_stream stream) {
    return api_copy_3d_batch_12(runtime, count, boxes, NULL, flags, stream);
}

enum cuda_status api_copy_3d_with_attributes(struct runtime *runtime,
                                             const struct cuda_batched_copy *box,
                                             unsigned long long flags, cuda_stream stream) {
    return api_copy_3d_batch(runtime, 1, box, flags, stream);
}
