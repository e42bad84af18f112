// Copies and fills. Each holds an engine for as long as its bytes take, and moves them at the end.
#include <math.h>
#include <string.h>

#include "base/config/config.h"
#include "base/util.h"
#include "device/state.h"

#define PS_PER_SECOND 1e12
#define BYTES_PER_GB 1e9

struct queued_transfer {
    struct device *device;
    struct transfer transfer;
    uint64_t start_ps;
    char staged[];
};

static uint64_t total_bytes(const struct transfer *transfer) {
    return transfer->width_bytes * transfer->height * transfer->depth;
}

// Within a device, a copy both reads and writes DRAM.
static double seconds_of(const struct gpu_config *gpu, const struct transfer *transfer) {
    double bytes = (double)total_bytes(transfer);
    if (transfer->engine == ENGINE_DEVICE)
        return bytes * (transfer->from.start ? 2 : 1) / gpu_totals(gpu).dram_bytes_per_second;
    return bytes / BYTES_PER_GB /
           (transfer->engine == ENGINE_PEER ? gpu->peer_gb_per_second : gpu->copy_gb_per_second);
}

static void take_engine(struct work *work) {
    struct queued_transfer *queued = work->data;
    struct device *device = queued->device;
    uint64_t *free_ps = &device->engine_free_ps[queued->transfer.engine];
    if (device->has_faulted) return;
    queued->start_ps = max_u64(*free_ps, work->time_ps);
    work->time_ps = *free_ps =
        queued->start_ps +
        max_u64(1, llround(seconds_of(&device->gpu, &queued->transfer) * PS_PER_SECOND));
}

static char *row_of(struct box box, size_t row, size_t slice) {
    return box.start + row * box.row_pitch_bytes + slice * box.slice_pitch_bytes;
}

static void fill_row(struct memory *memory, char *to, const struct transfer *transfer) {
    if (!transfer->value) {
        memory_clear(memory, to, transfer->width_bytes);
        return;
    }
    if (transfer->value_bytes == 1) {
        memset(to, (int)transfer->value, transfer->width_bytes);
        return;
    }
    for (size_t at = 0; at < transfer->width_bytes; at += transfer->value_bytes)
        memcpy(to + at, &transfer->value, transfer->value_bytes);
}

void device_warm_l2(struct device *device, uint64_t offset, uint64_t bytes) {
    bool will_be_flushed = device->gpu.selection.caches == CACHES_FLUSH && !device->timed_count;
    if (!device->gpu.functional && !will_be_flushed && device_timing(device))
        timing_note_write(device->timing, offset, bytes);
}

static uint64_t offset_of(const struct device *device, const char *address) {
    return address - memory_space(device->system->memory, device->number)->base;
}

struct row_copy {
    char *to;
    const char *from;
    size_t bytes;
};

static void copy_share(void *context, unsigned share, unsigned share_count) {
    const struct row_copy *copy = context;
    size_t share_bytes = round_up(divide_up(copy->bytes, share_count), DEVICE_PAGE_BYTES);
    size_t start = min_u64(share * share_bytes, copy->bytes);
    memcpy(copy->to + start, copy->from + start, min_u64(share_bytes, copy->bytes - start));
}

// In functional mode, a large copy and the first touch of its pages can take as long as a kernel.
static void copy_row(const struct transfer *transfer, char *to, const char *from) {
    enum { LEAST_BYTES_TO_SHARE = 2 * DEVICE_PAGE_BYTES };
    const struct device *device = transfer->written;
    struct row_copy copy = {to, from, transfer->width_bytes};
    bool overlaps = (uintptr_t)to - (uintptr_t)from < copy.bytes ||
                    (uintptr_t)from - (uintptr_t)to < copy.bytes;
    if (device && device->gpu.functional && copy.bytes >= LEAST_BYTES_TO_SHARE && !overlaps)
        thread_pool_run(device->system->pool, copy_share, &copy);
    else
        memmove(to, from, copy.bytes);
}

static void move(struct memory *memory, const struct transfer *transfer) {
    for (size_t slice = 0; slice < transfer->depth; slice++)
        for (size_t row = 0; row < transfer->height; row++) {
            char *to = row_of(transfer->to, row, slice);
            if (transfer->from.start)
                copy_row(transfer, to, row_of(transfer->from, row, slice));
            else
                fill_row(memory, to, transfer);
            if (transfer->written)
                device_warm_l2(transfer->written, offset_of(transfer->written, to),
                               transfer->width_bytes);
        }
}

static size_t extent_bytes(const struct transfer *transfer, struct box box) {
    return row_of(box, transfer->height - 1, transfer->depth - 1) + transfer->width_bytes -
           box.start;
}

static bool was_freed(const struct memory *memory, const struct transfer *transfer,
                      struct box box) {
    return box.start && memory_is_unmapped(memory, box.start, extent_bytes(transfer, box));
}

static enum transfer_kind kind_of(const struct transfer *transfer) {
    static const uint8_t KINDS[ENGINE_COUNT] = {[ENGINE_DEVICE] = TRANSFER_copy_within,
                                                [ENGINE_COPY_IN] = TRANSFER_copy_in,
                                                [ENGINE_COPY_OUT] = TRANSFER_copy_out,
                                                [ENGINE_PEER] = TRANSFER_copy_peer};
    // A prefetch has neither end, like a fill that is replayed, but it crosses a link.
    bool is_fill =
        !transfer->from.start && (transfer->to.start || transfer->engine == ENGINE_DEVICE);
    return is_fill ? TRANSFER_fill : KINDS[transfer->engine];
}

static void finish(struct work *work) {
    const struct queued_transfer *queued = work->data;
    const struct transfer *transfer = &queued->transfer;
    struct memory *memory = queued->device->system->memory;
    if (queued->device->has_faulted) return;
    struct transfer_record record = {queued->start_ps, work->time_ps, total_bytes(transfer),
                                     queued->device->number, kind_of(transfer)};
    totals_add_transfer(queued->device, work, &record);
    if (!transfer->to.start) return;
    struct inspection *inspection = queued->device->system->inspection;
    if (inspection && inspection->transfer_ends)
        inspection->transfer_ends(inspection, work, transfer);
    if (was_freed(memory, transfer, transfer->to) || was_freed(memory, transfer, transfer->from)) {
        struct error fault = {0};
        error_set(&fault, ERROR_ILLEGAL_ADDRESS,
                  "illegal address: a copy or a fill at %p uses memory that has been freed",
                  transfer->to.start);
        run_stop(queued->device, &fault);
        return;
    }
    move(memory, transfer);
    struct device *written = transfer->written;
    record.bytes = extent_bytes(transfer, transfer->to);
    if (written && written->recording.folder)
        recorded_note_write(written, &record, offset_of(written, transfer->to.start));
}

struct work *transfer_new(struct device *device, const struct transfer *transfer) {
    static const struct work_type TRANSFER = {.start = take_engine, .end = finish};
    size_t staged_bytes = transfer->stages ? total_bytes(transfer) : 0;
    struct work *work = work_new(&device->system->timeline, &TRANSFER,
                                 sizeof(struct queued_transfer) + staged_bytes);
    if (!work) return NULL;
    struct queued_transfer *queued = work->data;
    queued->device = device;
    queued->transfer = *transfer;
    if (!transfer->stages) return work;
    struct transfer staging = *transfer;
    staging.written = NULL;
    staging.to = queued->transfer.from = (struct box){queued->staged, transfer->width_bytes,
                                                      transfer->width_bytes * transfer->height};
    move(device->system->memory, &staging);
    return work;
}
