// Advice about managed memory, and prefetches. The host and the GPUs share its pages, so nothing
// migrates: advice is only read back, and a prefetch only takes time.
#include <stdlib.h>
#include <string.h>

#include "libcudart/allocation.h"
#include "libcudart/api.h"

enum { ADVICE_PAGE_BYTES = 4096 };

enum advice {
    SET_READ_MOSTLY = 1,
    UNSET_READ_MOSTLY,
    SET_PREFERRED,
    UNSET_PREFERRED,
    SET_ACCESSED_BY,
    UNSET_ACCESSED_BY,
};

enum range_attribute {
    RANGE_READ_MOSTLY = 1,
    RANGE_PREFERRED,
    RANGE_ACCESSED_BY,
    RANGE_PREFETCHED,
    RANGE_PREFERRED_TYPE,
    RANGE_PREFERRED_ID,
    RANGE_PREFETCHED_TYPE,
    RANGE_PREFETCHED_ID,
};

// Pages that have been told the same. It starts where the one before ends.
struct stretch {
    size_t end_offset;
    bool read_mostly;
    unsigned accessors; // a bit for the CPU, and then one for each ordinal
    struct cuda_memory_location preferred, prefetched;
};

// The notes of an allocation, once a call has asked about it.
struct stretches {
    size_t count;
    struct stretch items[];
};

struct selection {
    struct stretch *first, *end;
};

static const struct cuda_memory_location NOWHERE = {LOCATION_NONE, INVALID_DEVICE_ID};

static bool find_managed(struct runtime *runtime, const char *start, size_t bytes,
                         struct allocation *found) {
    return bytes && memory_find(runtime->memory, start, found) && found->kind == MEMORY_MANAGED &&
           bytes <= found->bytes - (size_t)(start - found->start);
}

// Makes a stretch end at `offset`, and gives the index of the next. There must be room for one
// more.
static size_t cut(struct stretches *list, size_t offset) {
    if (!offset) return 0;
    size_t at = 0;
    while (list->items[at].end_offset < offset) at++;
    if (list->items[at].end_offset > offset) {
        memmove(list->items + at + 1, list->items + at, (list->count++ - at) * sizeof *list->items);
        list->items[at].end_offset = offset;
    }
    return at + 1;
}

static struct stretch unadvised(const struct allocation *allocation) {
    const struct memory_pool *pool = allocation->keeper;
    return (struct stretch){.end_offset = allocation->bytes,
                            .preferred = pool ? pool->location : NOWHERE,
                            .prefetched = NOWHERE};
}

// The stretches of the pages that a range touches.
static enum cuda_status select_range(struct runtime *runtime, const char *start, size_t bytes,
                                     struct selection *selection) {
    struct allocation found;
    if (!find_managed(runtime, start, bytes, &found)) return cudaErrorInvalidValue;
    void **notes = memory_notes(runtime->memory, found.start);
    struct stretches *list = *notes;
    size_t count = list ? list->count : 1;
    list = realloc(list, sizeof *list + (count + 2) * sizeof *list->items);
    if (!list) return cudaErrorMemoryAllocation;
    if (!*notes) list->items[0] = unadvised(&found);
    list->count = count;
    *notes = list;
    size_t offset = start - found.start;
    selection->first = list->items + cut(list, offset - offset % ADVICE_PAGE_BYTES);
    selection->end =
        list->items + cut(list, min_u64(round_up(offset + bytes, ADVICE_PAGE_BYTES), found.bytes));
    return cudaSuccess;
}

// As the calls that take no location name it.
static int device_of(struct cuda_memory_location location) {
    return location.type == LOCATION_NUMA_NODE ? CPU_DEVICE_ID : location.id;
}

static struct cuda_memory_location location_of(int device) {
    return (struct cuda_memory_location){device == CPU_DEVICE_ID ? LOCATION_HOST : LOCATION_DEVICE,
                                         device};
}

static unsigned accessor_bit(int device) { return 1U << (device - CPU_DEVICE_ID); }

static void take_advice(struct stretch *stretch, int advice, struct cuda_memory_location location) {
    switch (advice) {
    case SET_PREFERRED: stretch->preferred = location; break;
    case UNSET_PREFERRED: stretch->preferred = NOWHERE; break;
    case SET_ACCESSED_BY: stretch->accessors |= accessor_bit(location.id); break;
    case UNSET_ACCESSED_BY: stretch->accessors &= ~accessor_bit(location.id); break;
    default: stretch->read_mostly = advice == SET_READ_MOSTLY;
    }
}

enum cuda_status api_advise(struct runtime *runtime, const void *start, size_t bytes, int advice,
                            struct cuda_memory_location location) {
    bool names_accessor = advice >= SET_ACCESSED_BY;
    if (advice < SET_READ_MOSTLY || advice > UNSET_ACCESSED_BY ||
        (names_accessor && location.type > LOCATION_HOST))
        return cudaErrorInvalidValue;
    struct selection range;
    enum cuda_status status = select_range(runtime, start, bytes, &range);
    if (!status && (names_accessor || advice == SET_PREFERRED))
        status = location_resolve(runtime, &location);
    if (status) return status;
    for (struct stretch *stretch = range.first; stretch < range.end; stretch++)
        take_advice(stretch, advice, location);
    return cudaSuccess;
}

enum cuda_status api_advise_device(struct runtime *runtime, const void *start, size_t bytes,
                                   int advice, int device) {
    return api_advise(runtime, start, bytes, advice, location_of(device));
}

static struct cuda_memory_location common_location(struct cuda_memory_location a,
                                                   struct cuda_memory_location b) {
    return a.type == b.type && a.id == b.id ? a : NOWHERE;
}

// What holds for all of it.
static struct stretch summary_of(struct selection range) {
    struct stretch all = *range.first;
    for (const struct stretch *stretch = range.first; stretch < range.end; stretch++) {
        all.read_mostly &= stretch->read_mostly;
        all.accessors &= stretch->accessors;
        all.preferred = common_location(all.preferred, stretch->preferred);
        all.prefetched = common_location(all.prefetched, stretch->prefetched);
    }
    return all;
}

static enum cuda_status list_accessors(int *devices, size_t capacity, unsigned accessors) {
    for (size_t i = 0; i < capacity; i++, accessors &= accessors - 1)
        devices[i] = accessors ? (int)lowest_bit(accessors) + CPU_DEVICE_ID : INVALID_DEVICE_ID;
    return cudaSuccess;
}

enum cuda_status api_range_attribute(struct runtime *runtime, void *data, size_t data_bytes,
                                     int attribute, const void *start, size_t bytes) {
    int *value = data;
    if (!value || !data_bytes || data_bytes % sizeof *value ||
        (attribute != RANGE_ACCESSED_BY && data_bytes != sizeof *value))
        return cudaErrorInvalidValue;
    struct selection range;
    enum cuda_status status = select_range(runtime, start, bytes, &range);
    if (status) return status;
    struct stretch all = summary_of(range);
    switch (attribute) {
    case RANGE_READ_MOSTLY: return ANSWER(value, all.read_mostly);
    case RANGE_ACCESSED_BY: return list_accessors(value, data_bytes / sizeof *value, all.accessors);
    case RANGE_PREFERRED: return ANSWER(value, device_of(all.preferred));
    case RANGE_PREFERRED_TYPE: return ANSWER(value, all.preferred.type);
    case RANGE_PREFERRED_ID: return ANSWER(value, all.preferred.id);
    case RANGE_PREFETCHED: return ANSWER(value, device_of(all.prefetched));
    case RANGE_PREFETCHED_TYPE: return ANSWER(value, all.prefetched.type);
    case RANGE_PREFETCHED_ID: return ANSWER(value, all.prefetched.id);
    default: return cudaErrorInvalidValue;
    }
}

enum cuda_status api_range_attributes(struct runtime *runtime, void **data,
                                      const size_t *data_bytes, const int *attributes, size_t count,
                                      const void *start, size_t bytes) {
    enum cuda_status status =
        data && data_bytes && attributes && count ? cudaSuccess : cudaErrorInvalidValue;
    for (size_t i = 0; !status && i < count; i++)
        status = api_range_attribute(runtime, data[i], data_bytes[i], attributes[i], start, bytes);
    return status;
}

// Where the pages are is not known, so all are taken to cross the link.
enum cuda_status api_prefetch(struct runtime *runtime, const void *start, size_t bytes,
                              struct cuda_memory_location location, unsigned flags,
                              cuda_stream handle) {
    struct stream *stream = streams_find(runtime, handle);
    if (!stream) return cudaErrorInvalidResourceHandle;
    if (flags) return cudaErrorInvalidValue;
    struct selection range;
    enum cuda_status status = select_range(runtime, start, bytes, &range);
    if (!status) status = location_resolve(runtime, &location);
    if (status) return status;
    for (struct stretch *stretch = range.first; stretch < range.end; stretch++)
        stretch->prefetched = location;
    bool to_device = location.type == LOCATION_DEVICE;
    const struct context *mover =
        to_device ? runtime_context_at(runtime, location.id) : stream->context;
    struct transfer transfer = {.width_bytes = bytes,
                                .height = 1,
                                .depth = 1,
                                .engine = to_device ? ENGINE_COPY_IN : ENGINE_COPY_OUT};
    return stream_append(runtime, stream, transfer_new(mover->device, &transfer));
}

enum cuda_status api_prefetch_to_device(struct runtime *runtime, const void *start, size_t bytes,
                                        int device, cuda_stream stream) {
    return api_prefetch(runtime, start, bytes, location_of(device), 0, stream);
}

static enum cuda_status check_batch(struct runtime *runtime, void *const *starts,
                                    const size_t *sizes, size_t count, unsigned long long flags,
                                    cuda_stream stream) {
    if (!streams_find(runtime, stream)) return cudaErrorInvalidResourceHandle;
    if (!starts || !sizes || !count || flags) return cudaErrorInvalidValue;
    struct allocation found;
    for (size_t i = 0; i < count; i++)
        if (!find_managed(runtime, starts[i], sizes[i], &found)) return cudaErrorInvalidValue;
    return cudaSuccess;
}

// What is discarded may hold anything afterwards, and here it holds what it did.
enum cuda_status api_discard_batch(struct runtime *runtime, void *const *starts,
                                   const size_t *sizes, size_t count, unsigned long long flags,
                                   cuda_stream stream) {
    return check_batch(runtime, starts, sizes, count, flags, stream);
}

// Each location is for the ranges from its entry in `firsts` on.
enum cuda_status api_prefetch_batch(struct runtime *runtime, void *const *starts,
                                    const size_t *sizes, size_t count,
                                    const struct cuda_memory_location *locations,
                                    const size_t *firsts, size_t location_count,
                                    unsigned long long flags, cuda_stream stream) {
    if (!locations || !batch_starts_are_valid(firsts, location_count, count))
        return cudaErrorInvalidValue;
    enum cuda_status status = check_batch(runtime, starts, sizes, count, flags, stream);
    for (size_t i = 0; !status && i < location_count; i++) {
        struct cuda_memory_location location = locations[i];
        status = location_resolve(runtime, &location);
    }
    for (size_t i = 0, at = 0; !status && i < count; i++) {
        at += at + 1 < location_count && firsts[at + 1] == i;
        status = api_prefetch(runtime, starts[i], sizes[i], locations[at], 0, stream);
    }
    return status;
}

// All streams and the host may use managed memory at any time, so there is nothing to change.
enum cuda_status api_attach(struct runtime *runtime, cuda_stream stream, void *start, size_t bytes,
                            unsigned flags) {
    if (!streams_find(runtime, stream)) return cudaErrorInvalidResourceHandle;
    struct allocation found;
    bool is_known = flags == ATTACH_GLOBAL || flags == ATTACH_HOST || flags == ATTACH_SINGLE;
    bool is_whole = allocation_at(runtime, start, &found) && (!bytes || bytes == found.bytes);
    return is_known && is_whole && found.kind == MEMORY_MANAGED ? cudaSuccess
                                                                : cudaErrorInvalidValue;
}
