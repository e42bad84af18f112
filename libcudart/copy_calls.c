// The calls that copy or fill by pointer and by symbol. Each becomes one command.
#include "libcudart/api.h"
#include "libcudart/copy.h"
#include "libcudart/registry.h"

struct cuda_copy_3d copy_of_line(void *to, const void *from, size_t bytes,
                                 enum cuda_copy_kind kind) {
    return (struct cuda_copy_3d){copy_side_at(from, bytes, bytes, 1),
                                 copy_side_at(to, bytes, bytes, 1),
                                 {bytes, 1, 1},
                                 kind};
}

enum cuda_status api_copy(struct runtime *runtime, void *to, const void *from, size_t bytes,
                          enum cuda_copy_kind kind) {
    return copy_submit(runtime, copy_of_line(to, from, bytes, kind), IN_DEFAULT_STREAM);
}

enum cuda_status api_copy_async(struct runtime *runtime, void *to, const void *from, size_t bytes,
                                enum cuda_copy_kind kind, cuda_stream stream) {
    return copy_submit(runtime, copy_of_line(to, from, bytes, kind), async_in(stream));
}

static enum cuda_status copy_2d(struct runtime *runtime, void *to, size_t to_pitch,
                                const void *from, size_t from_pitch, struct cuda_extent size,
                                enum cuda_copy_kind kind, struct order order) {
    if (!pitch_is_valid(to_pitch, size.width) || !pitch_is_valid(from_pitch, size.width))
        return cudaErrorInvalidPitchValue;
    struct cuda_copy_3d copy = {copy_side_at(from, from_pitch, size.width, size.height),
                                copy_side_at(to, to_pitch, size.width, size.height), size, kind};
    return copy_submit(runtime, copy, order);
}

enum cuda_status api_copy_2d(struct runtime *runtime, void *to, size_t to_pitch, const void *from,
                             size_t from_pitch, size_t width, size_t height,
                             enum cuda_copy_kind kind) {
    return copy_2d(runtime, to, to_pitch, from, from_pitch, (struct cuda_extent){width, height, 1},
                   kind, IN_DEFAULT_STREAM);
}

enum cuda_status api_copy_2d_async(struct runtime *runtime, void *to, size_t to_pitch,
                                   const void *from, size_t from_pitch, size_t width, size_t height,
                                   enum cuda_copy_kind kind, cuda_stream stream) {
    return copy_2d(runtime, to, to_pitch, from, from_pitch, (struct cuda_extent){width, height, 1},
                   kind, async_in(stream));
}

enum cuda_status api_copy_3d(struct runtime *runtime, const struct cuda_copy_3d *copy) {
    return copy ? copy_submit(runtime, *copy, IN_DEFAULT_STREAM) : cudaErrorInvalidValue;
}

enum cuda_status api_copy_3d_async(struct runtime *runtime, const struct cuda_copy_3d *copy,
                                   cuda_stream stream) {
    return copy ? copy_submit(runtime, *copy, async_in(stream)) : cudaErrorInvalidValue;
}

// The addresses say which devices they are on.
static enum cuda_status copy_between_peers(struct runtime *runtime, struct cuda_copy_3d copy,
                                           int to_device, int from_device, struct order order) {
    if (!runtime_context_at(runtime, to_device) || !runtime_context_at(runtime, from_device))
        return cudaErrorInvalidDevice;
    return copy_submit(runtime, copy, order);
}

enum cuda_status api_copy_peer(struct runtime *runtime, void *to, int to_device, const void *from,
                               int from_device, size_t bytes) {
    return copy_between_peers(runtime, copy_of_line(to, from, bytes, COPY_DEVICE_TO_DEVICE),
                              to_device, from_device, IN_DEFAULT_STREAM);
}

enum cuda_status api_copy_peer_async(struct runtime *runtime, void *to, int to_device,
                                     const void *from, int from_device, size_t bytes,
                                     cuda_stream stream) {
    return copy_between_peers(runtime, copy_of_line(to, from, bytes, COPY_DEVICE_TO_DEVICE),
                              to_device, from_device, async_in(stream));
}

static enum cuda_status copy_3d_between_peers(struct runtime *runtime,
                                              const struct cuda_peer_copy_3d *peers,
                                              struct order order) {
    if (!peers) return cudaErrorInvalidValue;
    struct cuda_copy_3d copy = {peers->from, peers->to, peers->extent, COPY_DEVICE_TO_DEVICE};
    return copy_between_peers(runtime, copy, peers->dstDevice, peers->srcDevice, order);
}

enum cuda_status api_copy_3d_peer(struct runtime *runtime, const struct cuda_peer_copy_3d *copy) {
    return copy_3d_between_peers(runtime, copy, IN_DEFAULT_STREAM);
}

enum cuda_status api_copy_3d_peer_async(struct runtime *runtime,
                                        const struct cuda_peer_copy_3d *copy, cuda_stream stream) {
    return copy_3d_between_peers(runtime, copy, async_in(stream));
}

// Points `side` into the symbol. `direction` is the kind that has the host on the other side.
static enum cuda_status aim_at_symbol(struct runtime *runtime, const void *symbol, size_t offset,
                                      enum cuda_copy_kind direction,
                                      const struct cuda_copy_3d *copy,
                                      struct cuda_copy_side *side) {
    struct allocation variable;
    enum cuda_status status = registry_variable(runtime, symbol, &variable);
    if (status) return status;
    if (offset > variable.bytes || copy->extent.width > variable.bytes - offset) {
        checker_note_bad_transfer(runtime->checker, variable.start, offset + copy->extent.width);
        return cudaErrorInvalidValue;
    }
    if (copy->kind != direction && copy->kind != COPY_DEVICE_TO_DEVICE &&
        copy->kind != COPY_DEFAULT)
        return cudaErrorInvalidMemcpyDirection;
    side->pointer.ptr = variable.start + offset;
    return cudaSuccess;
}

enum cuda_status copy_of_to_symbol(struct runtime *runtime, const void *symbol, const void *from,
                                   size_t bytes, size_t offset, enum cuda_copy_kind kind,
                                   struct cuda_copy_3d *copy) {
    *copy = copy_of_line(NULL, from, bytes, kind);
    return aim_at_symbol(runtime, symbol, offset, COPY_HOST_TO_DEVICE, copy, &copy->to);
}

enum cuda_status copy_of_from_symbol(struct runtime *runtime, void *to, const void *symbol,
                                     size_t bytes, size_t offset, enum cuda_copy_kind kind,
                                     struct cuda_copy_3d *copy) {
    *copy = copy_of_line(to, NULL, bytes, kind);
    return aim_at_symbol(runtime, symbol, offset, COPY_DEVICE_TO_HOST, copy, &copy->from);
}

enum cuda_status api_copy_to_symbol(struct runtime *runtime, const void *symbol, const void *from,
                                    size_t bytes, size_t offset, enum cuda_copy_kind kind) {
    struct cuda_copy_3d copy;
    enum cuda_status status = copy_of_to_symbol(runtime, symbol, from, bytes, offset, kind, &copy);
    return status ? status : copy_submit(runtime, copy, IN_DEFAULT_STREAM);
}

enum cuda_status api_copy_to_symbol_async(struct runtime *runtime, const void *symbol,
                                          const void *from, size_t bytes, size_t offset,
                                          enum cuda_copy_kind kind, cuda_stream stream) {
    struct cuda_copy_3d copy;
    enum cuda_status status = copy_of_to_symbol(runtime, symbol, from, bytes, offset, kind, &copy);
    return status ? status : copy_submit(runtime, copy, async_in(stream));
}

enum cuda_status api_copy_from_symbol(struct runtime *runtime, void *to, const void *symbol,
                                      size_t bytes, size_t offset, enum cuda_copy_kind kind) {
    struct cuda_copy_3d copy;
    enum cuda_status status = copy_of_from_symbol(runtime, to, symbol, bytes, offset, kind, &copy);
    return status ? status : copy_submit(runtime, copy, IN_DEFAULT_STREAM);
}

enum cuda_status api_copy_from_symbol_async(struct runtime *runtime, void *to, const void *symbol,
                                            size_t bytes, size_t offset, enum cuda_copy_kind kind,
                                            cuda_stream stream) {
    struct cuda_copy_3d copy;
    enum cuda_status status = copy_of_from_symbol(runtime, to, symbol, bytes, offset, kind, &copy);
    return status ? status : copy_submit(runtime, copy, async_in(stream));
}

static enum cuda_status fill(struct runtime *runtime, struct box to, int value,
                             struct cuda_extent size, struct order order) {
    struct command command = {COMMAND_FILL,
                              .fill = {to, size.width, size.height, size.depth, (uint8_t)value, 1}};
    return command_submit(runtime, order.stream, &command, order.manner);
}

enum cuda_status api_fill(struct runtime *runtime, void *to, int value, size_t bytes) {
    return api_fill_2d(runtime, to, bytes, value, bytes, 1);
}

enum cuda_status api_fill_async(struct runtime *runtime, void *to, int value, size_t bytes,
                                cuda_stream stream) {
    return api_fill_2d_async(runtime, to, bytes, value, bytes, 1, stream);
}

enum cuda_status api_fill_2d(struct runtime *runtime, void *to, size_t pitch, int value,
                             size_t width, size_t height) {
    return fill(runtime, (struct box){to, pitch, 0}, value, (struct cuda_extent){width, height, 1},
                IN_DEFAULT_STREAM);
}

enum cuda_status api_fill_2d_async(struct runtime *runtime, void *to, size_t pitch, int value,
                                   size_t width, size_t height, cuda_stream stream) {
    return fill(runtime, (struct box){to, pitch, 0}, value, (struct cuda_extent){width, height, 1},
                async_in(stream));
}

static enum cuda_status fill_3d(struct runtime *runtime, struct cuda_pitched_pointer to, int value,
                                struct cuda_extent size, struct order order) {
    struct box box = {to.ptr, to.pitch, 0};
    if (size.depth > 1 && __builtin_mul_overflow(to.pitch, to.ysize, &box.slice_pitch_bytes))
        return cudaErrorInvalidValue;
    return fill(runtime, box, value, size, order);
}

enum cuda_status api_fill_3d(struct runtime *runtime, struct cuda_pitched_pointer to, int value,
                             struct cuda_extent size) {
    return fill_3d(runtime, to, value, size, IN_DEFAULT_STREAM);
}

enum cuda_status api_fill_3d_async(struct runtime *runtime, struct cuda_pitched_pointer to,
                                   int value, struct cuda_extent size, cuda_stream stream) {
    return fill_3d(runtime, to, value, size, async_in(stream));
}
