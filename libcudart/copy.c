// Copies and fills. Each is a rectangle of rows, checked against the allocations that it touches.
#include <string.h>

#include "libcudart/api.h"
#include "libcudart/registry.h"

enum side { SIDE_INVALID, SIDE_PAGEABLE, SIDE_PINNED, SIDE_MANAGED, SIDE_DEVICE };

struct rows {
    char *start;
    size_t pitch, width, height;
};

// In which stream, and whether the call is one of the Async ones.
struct order {
    cuda_stream stream;
    bool async;
};

static const struct order in_default_stream = {0};

static struct order async_in(cuda_stream stream) { return (struct order){stream, true}; }

static struct rows rectangle(const void *start, size_t pitch, size_t width, size_t height) {
    return (struct rows){(char *)start, pitch, width, height};
}

static struct rows line(const void *start, size_t bytes) {
    return rectangle(start, bytes, bytes, 1);
}

static bool is_on_card(enum side side) { return side >= SIDE_MANAGED; }

static enum side side_of(struct runtime *runtime, struct rows rows) {
    size_t bytes;
    if (!rows.start || __builtin_mul_overflow(rows.pitch, rows.height - 1, &bytes) ||
        __builtin_add_overflow(bytes, rows.width, &bytes))
        return SIDE_INVALID;
    const struct memory *memory = device_memory(runtime->device);
    struct allocation found;
    if (!memory_find(memory, rows.start, &found)) {
        const struct address_space *space = memory_space(memory);
        bool is_stray = (uintptr_t)rows.start - (uintptr_t)space->base < space->size_bytes;
        return is_stray || bytes > PTRDIFF_MAX ? SIDE_INVALID : SIDE_PAGEABLE;
    }
    if (bytes > found.bytes - (size_t)(rows.start - found.start)) return SIDE_INVALID;
    if (found.kind == MEMORY_PINNED) return SIDE_PINNED;
    return found.kind == MEMORY_MANAGED ? SIDE_MANAGED : SIDE_DEVICE;
}

// As with unified addressing on a GPU, the pointers say where the memory is. The kind matters only
// where it calls ordinary host memory the device's.
static bool kind_allows(enum cuda_copy_kind kind, enum side to, enum side from) {
    bool to_device = kind == COPY_HOST_TO_DEVICE || kind == COPY_DEVICE_TO_DEVICE;
    bool from_device = kind == COPY_DEVICE_TO_HOST || kind == COPY_DEVICE_TO_DEVICE;
    return to != SIDE_INVALID && from != SIDE_INVALID && !(to_device && to == SIDE_PAGEABLE) &&
           !(from_device && from == SIDE_PAGEABLE);
}

static void note_write(struct runtime *runtime, struct rows rows) {
    for (size_t row = 0; row < rows.height; row++)
        device_note_write(runtime->device, rows.start + row * rows.pitch, rows.width);
}

static void charge_copy(struct runtime *runtime, struct stream *stream, enum side to,
                        enum side from, uint64_t bytes) {
    struct timeline *timeline = &runtime->timeline;
    if (is_on_card(to) && is_on_card(from))
        timeline_transfer(timeline, &stream->time, ENGINE_DEVICE, 2 * bytes);
    else
        timeline_transfer(timeline, &stream->time,
                          is_on_card(to) ? ENGINE_COPY_IN : ENGINE_COPY_OUT, bytes);
}

// The runtime API's "synchronization behavior", where it promises that the host waits.
static bool host_waits(struct order order, enum side to, enum side from) {
    if (!is_on_card(to) && !is_on_card(from)) return true;
    if (order.async) return to == SIDE_PAGEABLE;
    return to != SIDE_DEVICE || from != SIDE_DEVICE;
}

static enum cuda_status copy(struct runtime *runtime, struct rows to, struct rows from,
                             enum cuda_copy_kind kind, struct order order) {
    if (kind > COPY_DEFAULT) return cudaErrorInvalidMemcpyDirection;
    struct stream *stream = streams_find(runtime, order.stream);
    if (!stream) return cudaErrorInvalidResourceHandle;
    if (!to.width || !to.height) return cudaSuccess;
    enum side to_side = side_of(runtime, to), from_side = side_of(runtime, from);
    if (!kind_allows(kind, to_side, from_side)) return cudaErrorInvalidValue;
    if (!runtime->fault) {
        for (size_t row = 0; row < to.height; row++)
            memmove(to.start + row * to.pitch, from.start + row * from.pitch, to.width);
        if (is_on_card(to_side)) note_write(runtime, to);
        charge_copy(runtime, stream, to_side, from_side, to.width * to.height);
    }
    return host_waits(order, to_side, from_side) ? runtime_wait(runtime, stream->time.done_ps)
                                                 : cudaSuccess;
}

enum cuda_status api_copy(struct runtime *runtime, void *to, const void *from, size_t bytes,
                          enum cuda_copy_kind kind) {
    return copy(runtime, line(to, bytes), line(from, bytes), kind, in_default_stream);
}

enum cuda_status api_copy_async(struct runtime *runtime, void *to, const void *from, size_t bytes,
                                enum cuda_copy_kind kind, cuda_stream stream) {
    return copy(runtime, line(to, bytes), line(from, bytes), kind, async_in(stream));
}

static bool pitch_is_valid(struct rows rows) {
    return rows.width <= rows.pitch && rows.pitch <= MAX_PITCH_BYTES;
}

static enum cuda_status copy_2d(struct runtime *runtime, struct rows to, struct rows from,
                                enum cuda_copy_kind kind, struct order order) {
    if (!pitch_is_valid(to) || !pitch_is_valid(from)) return cudaErrorInvalidPitchValue;
    return copy(runtime, to, from, kind, order);
}

enum cuda_status api_copy_2d(struct runtime *runtime, void *to, size_t to_pitch, const void *from,
                             size_t from_pitch, size_t width, size_t height,
                             enum cuda_copy_kind kind) {
    return copy_2d(runtime, rectangle(to, to_pitch, width, height),
                   rectangle(from, from_pitch, width, height), kind, in_default_stream);
}

enum cuda_status api_copy_2d_async(struct runtime *runtime, void *to, size_t to_pitch,
                                   const void *from, size_t from_pitch, size_t width, size_t height,
                                   enum cuda_copy_kind kind, cuda_stream stream) {
    return copy_2d(runtime, rectangle(to, to_pitch, width, height),
                   rectangle(from, from_pitch, width, height), kind, async_in(stream));
}

// `direction` is the kind that has the host on the other side.
static enum cuda_status copy_symbol(struct runtime *runtime, enum cuda_copy_kind direction,
                                    const void *symbol, size_t offset, struct rows other,
                                    enum cuda_copy_kind kind, struct order order) {
    struct allocation variable;
    enum cuda_status status = registry_variable(runtime, symbol, &variable);
    if (status) return status;
    if (offset > variable.bytes || other.width > variable.bytes - offset)
        return cudaErrorInvalidValue;
    if (kind != direction && kind != COPY_DEVICE_TO_DEVICE && kind != COPY_DEFAULT)
        return cudaErrorInvalidMemcpyDirection;
    struct rows own = line(variable.start + offset, other.width);
    return direction == COPY_HOST_TO_DEVICE ? copy(runtime, own, other, kind, order)
                                            : copy(runtime, other, own, kind, order);
}

enum cuda_status api_copy_to_symbol(struct runtime *runtime, const void *symbol, const void *from,
                                    size_t bytes, size_t offset, enum cuda_copy_kind kind) {
    return copy_symbol(runtime, COPY_HOST_TO_DEVICE, symbol, offset, line(from, bytes), kind,
                       in_default_stream);
}

enum cuda_status api_copy_to_symbol_async(struct runtime *runtime, const void *symbol,
                                          const void *from, size_t bytes, size_t offset,
                                          enum cuda_copy_kind kind, cuda_stream stream) {
    return copy_symbol(runtime, COPY_HOST_TO_DEVICE, symbol, offset, line(from, bytes), kind,
                       async_in(stream));
}

enum cuda_status api_copy_from_symbol(struct runtime *runtime, void *to, const void *symbol,
                                      size_t bytes, size_t offset, enum cuda_copy_kind kind) {
    return copy_symbol(runtime, COPY_DEVICE_TO_HOST, symbol, offset, line(to, bytes), kind,
                       in_default_stream);
}

enum cuda_status api_copy_from_symbol_async(struct runtime *runtime, void *to, const void *symbol,
                                            size_t bytes, size_t offset, enum cuda_copy_kind kind,
                                            cuda_stream stream) {
    return copy_symbol(runtime, COPY_DEVICE_TO_HOST, symbol, offset, line(to, bytes), kind,
                       async_in(stream));
}

static enum cuda_status fill(struct runtime *runtime, struct rows to, int value,
                             struct order order) {
    struct stream *stream = streams_find(runtime, order.stream);
    if (!stream) return cudaErrorInvalidResourceHandle;
    if (!to.width || !to.height) return cudaSuccess;
    enum side side = side_of(runtime, to);
    if (side == SIDE_INVALID || side == SIDE_PAGEABLE || to.width > to.pitch)
        return cudaErrorInvalidValue;
    if (!runtime->fault) {
        for (size_t row = 0; row < to.height; row++)
            memset(to.start + row * to.pitch, value, to.width);
        if (is_on_card(side)) note_write(runtime, to);
        timeline_transfer(&runtime->timeline, &stream->time,
                          is_on_card(side) ? ENGINE_DEVICE : ENGINE_COPY_OUT, to.width * to.height);
    }
    return order.async || side == SIDE_DEVICE ? cudaSuccess
                                              : runtime_wait(runtime, stream->time.done_ps);
}

enum cuda_status api_fill(struct runtime *runtime, void *to, int value, size_t bytes) {
    return fill(runtime, line(to, bytes), value, in_default_stream);
}

enum cuda_status api_fill_async(struct runtime *runtime, void *to, int value, size_t bytes,
                                cuda_stream stream) {
    return fill(runtime, line(to, bytes), value, async_in(stream));
}

enum cuda_status api_fill_2d(struct runtime *runtime, void *to, size_t pitch, int value,
                             size_t width, size_t height) {
    return fill(runtime, rectangle(to, pitch, width, height), value, in_default_stream);
}

enum cuda_status api_fill_2d_async(struct runtime *runtime, void *to, size_t pitch, int value,
                                   size_t width, size_t height, cuda_stream stream) {
    return fill(runtime, rectangle(to, pitch, width, height), value, async_in(stream));
}
