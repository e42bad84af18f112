// Copies and fills. Each is a box of rows, checked against the allocations that it touches.
#include "libcudart/copy.h"

#include "libcudart/allocation.h"
#include "libcudart/arrays.h"

// An asynchronous copy from pageable memory sets this much aside. For more, the host waits.
enum { MAX_STAGED_BYTES = 1 << 20 };

enum side_kind { SIDE_INVALID, SIDE_PAGEABLE, SIDE_PINNED, SIDE_MANAGED, SIDE_DEVICE };

struct side {
    enum side_kind kind;
    struct device *device; // NULL for the host's memory
};

static struct side side_of(struct runtime *runtime, struct box box, const struct transfer *size) {
    size_t rows_bytes, bytes;
    if (!box.start || __builtin_mul_overflow(box.row_pitch_bytes, size->height - 1, &rows_bytes) ||
        __builtin_mul_overflow(box.slice_pitch_bytes, size->depth - 1, &bytes) ||
        __builtin_add_overflow(bytes, rows_bytes, &bytes) ||
        __builtin_add_overflow(bytes, size->width_bytes, &bytes))
        return (struct side){SIDE_INVALID, NULL};
    struct allocation found;
    if (!memory_find(runtime->memory, box.start, &found)) {
        const struct address_space *space = memory_space(runtime->memory, 0);
        bool is_stray = (uintptr_t)box.start - (uintptr_t)space->base < space->size_bytes;
        if (is_stray) checker_note_bad_transfer(runtime->checker, box.start, bytes);
        return (struct side){is_stray || bytes > PTRDIFF_MAX ? SIDE_INVALID : SIDE_PAGEABLE, NULL};
    }
    if (bytes > found.bytes - (size_t)(box.start - found.start)) {
        checker_note_bad_transfer(runtime->checker, box.start, bytes);
        return (struct side){SIDE_INVALID, NULL};
    }
    if (found.kind == MEMORY_PINNED) return (struct side){SIDE_PINNED, NULL};
    return (struct side){found.kind == MEMORY_MANAGED ? SIDE_MANAGED : SIDE_DEVICE,
                         system_device(runtime->system, found.device)};
}

// As with unified addressing on a GPU, the pointers say where the memory is. The kind matters only
// where it calls ordinary host memory the device's.
static bool kind_allows(enum cuda_copy_kind kind, enum side_kind to, enum side_kind from) {
    bool to_device = kind == COPY_HOST_TO_DEVICE || kind == COPY_DEVICE_TO_DEVICE;
    bool from_device = kind == COPY_DEVICE_TO_HOST || kind == COPY_DEVICE_TO_DEVICE;
    return to != SIDE_INVALID && from != SIDE_INVALID && !(to_device && to == SIDE_PAGEABLE) &&
           !(from_device && from == SIDE_PAGEABLE);
}

static enum engine engine_between(struct side to, struct side from) {
    if (!to.device) return ENGINE_COPY_OUT;
    return !from.device ? ENGINE_COPY_IN : from.device == to.device ? ENGINE_DEVICE : ENGINE_PEER;
}

// The runtime API's "synchronization behavior", where it promises that the host waits.
static bool host_waits(enum call_manner manner, struct side to, struct side from) {
    if (manner == CALL_IS_SYNCHRONOUS)
        return to.kind != SIDE_DEVICE || from.kind != SIDE_DEVICE || to.device != from.device;
    return to.kind == SIDE_PAGEABLE || (!to.device && !from.device);
}

static bool lies_within(size_t start, size_t count, size_t size) {
    return count <= size && start <= size - count;
}

static enum cuda_status box_in_array(const struct array *array, struct cuda_position at,
                                     struct cuda_extent extent, struct box *box) {
    const struct texel_grid *grid = &array->grid;
    if (!lies_within(at.x, extent.width, grid->size[0]) ||
        !lies_within(at.y, extent.height, grid->size[1]) ||
        !lies_within(at.z, extent.depth, grid->size[2]))
        return cudaErrorInvalidValue;
    *box = (struct box){grid->start + at.x * array->format.element_bytes +
                            at.y * grid->row_pitch_bytes + at.z * grid->slice_pitch_bytes,
                        grid->row_pitch_bytes, grid->slice_pitch_bytes};
    return cudaSuccess;
}

// The pitch matters only past the first row, and the height only past the first slice.
static enum cuda_status box_at_pointer(struct cuda_pitched_pointer pointer, struct cuda_position at,
                                       const struct transfer *size, struct box *box) {
    bool has_slices = at.z || size->depth > 1, has_rows = has_slices || at.y || size->height > 1;
    if (has_rows && !pitch_is_valid(pointer.pitch, size->width_bytes))
        return cudaErrorInvalidPitchValue;
    size_t slice_pitch = 0, rows, offset;
    uintptr_t start;
    if (!pointer.ptr || (has_rows && !lies_within(at.x, size->width_bytes, pointer.pitch)) ||
        (has_slices && (!lies_within(at.y, size->height, pointer.ysize) ||
                        __builtin_mul_overflow(pointer.pitch, pointer.ysize, &slice_pitch))) ||
        __builtin_mul_overflow(at.z, pointer.ysize, &rows) ||
        __builtin_add_overflow(rows, at.y, &rows) ||
        __builtin_mul_overflow(rows, pointer.pitch, &offset) ||
        __builtin_add_overflow(offset, at.x, &offset) || offset > PTRDIFF_MAX ||
        __builtin_add_overflow((uintptr_t)pointer.ptr, offset, &start))
        return cudaErrorInvalidValue;
    *box = (struct box){(char *)pointer.ptr + offset, pointer.pitch, slice_pitch};
    return cudaSuccess;
}

// `*array` is NULL for a side that has a pointer.
static enum cuda_status find_array(struct runtime *runtime, const struct cuda_copy_side *side,
                                   const struct array **array) {
    *array = side->array ? arrays_find(runtime, side->array) : NULL;
    if (side->array && side->pointer.ptr) return cudaErrorInvalidValue;
    return side->array && !*array ? cudaErrorInvalidResourceHandle : cudaSuccess;
}

static enum cuda_status box_of(const struct cuda_copy_side *side, const struct array *array,
                               struct cuda_extent extent, const struct transfer *size,
                               struct box *box) {
    return array ? box_in_array(array, side->position, extent, box)
                 : box_at_pointer(side->pointer, side->position, size, box);
}

static bool is_empty(const struct transfer *transfer) {
    return !transfer->width_bytes || !transfer->height || !transfer->depth;
}

static enum cuda_status do_nothing(struct runtime *runtime, struct prepared *prepared) {
    prepared->work = work_new(runtime->timeline, NULL, 0);
    return cudaSuccess;
}

// The width counts an array's elements, if one takes part.
static enum cuda_status find_boxes(struct runtime *runtime, const struct cuda_copy_3d *copy,
                                   struct transfer *transfer) {
    const struct array *to, *from;
    enum cuda_status status = find_array(runtime, &copy->to, &to);
    if (!status) status = find_array(runtime, &copy->from, &from);
    if (status) return status;
    size_t element_bytes = to || from ? (to ? to : from)->format.element_bytes : 1;
    *transfer = (struct transfer){.height = copy->extent.height, .depth = copy->extent.depth};
    if ((from && from->format.element_bytes != element_bytes) ||
        __builtin_mul_overflow(copy->extent.width, element_bytes, &transfer->width_bytes))
        return cudaErrorInvalidValue;
    if (is_empty(transfer)) return cudaSuccess;
    status = box_of(&copy->to, to, copy->extent, transfer, &transfer->to);
    return status ? status : box_of(&copy->from, from, copy->extent, transfer, &transfer->from);
}

enum cuda_status copy_prepare(struct runtime *runtime, const struct cuda_copy_3d *copy,
                              const struct placement *placement, struct prepared *prepared) {
    if (copy->kind > COPY_DEFAULT) return cudaErrorInvalidMemcpyDirection;
    struct transfer transfer;
    enum cuda_status status = find_boxes(runtime, copy, &transfer);
    if (status) return status;
    if (is_empty(&transfer)) return do_nothing(runtime, prepared);
    struct side to = side_of(runtime, transfer.to, &transfer),
                from = side_of(runtime, transfer.from, &transfer);
    if (!kind_allows(copy->kind, to.kind, from.kind)) return cudaErrorInvalidValue;
    transfer.engine = engine_between(to, from);
    transfer.written = to.device;
    prepared->host_waits = host_waits(placement->manner, to, from);
    if (from.kind == SIDE_PAGEABLE && placement->manner == CALL_IS_ASYNC && !prepared->host_waits) {
        transfer.stages =
            transfer.width_bytes * transfer.height * transfer.depth <= MAX_STAGED_BYTES;
        prepared->host_waits = !transfer.stages;
    }
    prepared->work = transfer_new(placement->context->device, &transfer);
    return cudaSuccess;
}

static device_set device_holding(struct runtime *runtime, const struct cuda_copy_side *side) {
    const struct array *array = side->array ? arrays_find(runtime, side->array) : NULL;
    struct allocation found;
    if (array) return context_bit(array->context);
    bool is_on_card = memory_find(runtime->memory, side->pointer.ptr, &found) &&
                      (found.kind == MEMORY_DEVICE || found.kind == MEMORY_MODULE);
    return is_on_card ? 1U << found.device : 0;
}

// A synchronous copy between two devices comes after all their work, and the host waits for it.
enum cuda_status copy_submit(struct runtime *runtime, struct cuda_copy_3d copy,
                             struct order order) {
    enum cuda_status status = cudaSuccess;
    if (order.manner == CALL_IS_SYNCHRONOUS && runtime->context_count > 1) {
        device_set devices =
            device_holding(runtime, &copy.to) | device_holding(runtime, &copy.from);
        if (count_bits(devices) > 1) status = allocation_wait_for(runtime, devices);
    }
    struct command command = {COMMAND_COPY, .copy = copy};
    return status ? status : command_submit(runtime, order.stream, &command, order.manner);
}

// Values are aligned, and no row or slice overlaps the next.
static bool fill_is_sound(const struct transfer *fill) {
    size_t value_bytes = fill->value_bytes, row_pitch = fill->to.row_pitch_bytes;
    bool has_rows = fill->height > 1 || fill->depth > 1;
    if ((uintptr_t)fill->to.start % value_bytes) return false;
    if (has_rows && (row_pitch % value_bytes || fill->width_bytes > row_pitch)) return false;
    return fill->depth == 1 || (fill->to.slice_pitch_bytes % value_bytes == 0 &&
                                fill->height <= fill->to.slice_pitch_bytes / row_pitch);
}

enum cuda_status fill_prepare(struct runtime *runtime, const struct fill_command *fill,
                              const struct placement *placement, struct prepared *prepared) {
    struct transfer transfer = {.to = fill->to,
                                .height = fill->height,
                                .depth = fill->depth,
                                .value = fill->value,
                                .value_bytes = fill->value_bytes};
    if (!is_power_of_two(fill->value_bytes) || fill->value_bytes > sizeof fill->value ||
        __builtin_mul_overflow(fill->width, fill->value_bytes, &transfer.width_bytes))
        return cudaErrorInvalidValue;
    if (is_empty(&transfer)) return do_nothing(runtime, prepared);
    struct side to = side_of(runtime, fill->to, &transfer);
    if (to.kind <= SIDE_PAGEABLE || !fill_is_sound(&transfer)) return cudaErrorInvalidValue;
    transfer.engine = engine_between(to, to);
    transfer.written = to.device;
    prepared->host_waits = placement->manner == CALL_IS_SYNCHRONOUS && to.kind != SIDE_DEVICE;
    prepared->work = transfer_new(placement->context->device, &transfer);
    return cudaSuccess;
}
