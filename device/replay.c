// A few entries of the list are open at a time, so that files are read while those before them run.
#include "device/replay.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "base/trace_options.h"
#include "device/state.h"
#include "trace/feed.h"
#include "trace/list.h"

enum {
    UNSUBMITTED_ENTRIES = 2, // whose headers are still being read
    READ_AHEAD_KERNELS = 3,
    MOST_ENTRIES = MOST_ENTRIES_BESIDE + 1 + UNSUBMITTED_ENTRIES,
};

struct open_entry {
    struct feed *feed; // NULL for a copy
    struct list_entry listed;
    struct work *work; // once it is submitted
    uint64_t stream;
    bool is_worth_reading_ahead;
};

struct replay {
    struct system *system;
    struct device *device;
    struct trace_list list;
    struct module module;
    struct unknown_opcodes *unknown;
    struct error *error;
    uint64_t offset_bits;
    struct block_budget budget;
    struct open_entry entries[MOST_ENTRIES];
    uint64_t oldest, submitted, opened; // positions in the list
    uint64_t fence;   // all that is submitted next follows the entries before this
    uint64_t done_ps; // by when those before the oldest were
    uint32_t window;
    bool is_recording, list_has_ended, has_failed;
};

static struct open_entry *entry_at(struct replay *replay, uint64_t position) {
    return &replay->entries[position % MOST_ENTRIES];
}

static int compare_kernels(const void *left, const void *right) {
    const struct kernel *a = left, *b = right;
    int by_name = strcmp(a->name, b->name);
    return by_name
               ? by_name
               : (int)a->attributes.registers_per_thread - (int)b->attributes.registers_per_thread;
}

// Launches of one kernel share their place in the caches. NULL when out of memory.
static struct kernel *kernel_of(struct replay *replay, const struct trace_header *header) {
    struct kernel wanted = {.name = header->name,
                            .attributes = {.module = &replay->module,
                                           .registers_per_thread = header->registers,
                                           .local_bytes = header->local_bytes}};
    struct kernel **known = tfind(&wanted, &replay->module.kernels, compare_kernels);
    if (known) return *known;
    struct kernel *kernel = malloc(sizeof *kernel + strlen(header->name) + 1);
    if (!kernel) return NULL;
    *kernel = wanted;
    kernel->name = memcpy(kernel + 1, header->name, strlen(header->name) + 1);
    if (tsearch(kernel, &replay->module.kernels, compare_kernels)) return kernel;
    free(kernel);
    return NULL;
}

static void delay(struct work *work) { work->time_ps += *(const uint64_t *)work->data; }

// A real trace has no events, so its streams are taken to be free of each other, but for the
// default one.
static bool submit(struct replay *replay, struct open_entry *entry, struct work *first) {
    static const struct work_type DELAY = {.start = delay};
    struct list_wait wait = entry->listed.wait;
    struct work *gap = work_new(&replay->system->timeline, &DELAY, sizeof wait.delay_ps);
    bool is_alone =
        !replay->is_recording && (!entry->stream || !replay->device->gpu.traced_streams_overlap);
    if (!gap) return false;
    *(uint64_t *)gap->data = wait.delay_ps;
    if (is_alone || replay->is_recording)
        replay->fence = replay->submitted - min_u64(wait.beside, replay->submitted);
    for (uint64_t at = replay->oldest; at < replay->submitted; at++) {
        const struct open_entry *earlier = entry_at(replay, at);
        if (at < replay->fence) work_follow(gap, earlier->work);
        if (entry->feed && earlier->feed && earlier->stream == entry->stream)
            work_follow(first, earlier->work);
    }
    replay->fence += is_alone;
    work_submit(gap, replay->done_ps);
    work_follow(first, gap);
    work_submit(first, replay->system->now_ps);
    work_release(gap);
    return true;
}

static bool submit_kernel(struct replay *replay, struct open_entry *entry, struct error *error) {
    const struct trace_header *header = feed_header(entry->feed, error);
    struct chooser *chooser = &replay->system->chooser;
    if (!header) return false;
    struct launch_request request = {.kernel = kernel_of(replay, header),
                                     .feed = entry->feed,
                                     .grid = header->grid,
                                     .block = header->block,
                                     .dynamic_shared_bytes = header->shared_bytes,
                                     .stream = entry->stream = header->stream & INT64_MAX,
                                     .graph_run = header->in_graph ? replay : NULL,
                                     .in_profiler_range = true};
    if (!request.kernel) return error_out_of_memory(error);
    if (!(entry->work = launch_new(&request, error)))
        return error_append(error, "\n  in %s", entry->feed->path);
    // Users know a launch by the id in its file's name, and lists have gaps.
    chooser->launches = max_u64(chooser->launches + 1, header->id) - 1;
    if (!submit(replay, entry, entry->work)) return error_out_of_memory(error);
    entry->is_worth_reading_ahead = ((const struct launch *)entry->work->data)->choice.chosen;
    return true;
}

struct warming {
    struct device *device;
    uint64_t offset, bytes;
};

static void warm(struct work *work) {
    const struct warming *warming = work->data;
    if (!warming->device->has_faulted)
        device_warm_l2(warming->device, warming->offset, warming->bytes);
}

static bool submit_copy(struct replay *replay, struct open_entry *entry, struct error *error) {
    static const struct work_type WARMING = {.end = warm};
    static const uint8_t ENGINES[TRANSFER_KIND_COUNT] = {[TRANSFER_copy_in] = ENGINE_COPY_IN,
                                                         [TRANSFER_copy_out] = ENGINE_COPY_OUT,
                                                         [TRANSFER_copy_peer] = ENGINE_PEER};
    const struct list_entry *copy = &entry->listed;
    // With nowhere to go, it only takes time: within the device, twice as long if it has a source.
    struct transfer timed = {.from.start = copy->copy == TRANSFER_fill ? NULL : "",
                             .width_bytes = copy->bytes,
                             .height = 1,
                             .depth = 1,
                             .engine = ENGINES[copy->copy]};
    struct work *transfer = transfer_new(replay->device, &timed);
    entry->work =
        transfer ? work_new(&replay->system->timeline, &WARMING, sizeof(struct warming)) : NULL;
    bool is_submitted = entry->work && submit(replay, entry, transfer);
    if (is_submitted) {
        uint64_t offset = copy->address & replay->offset_bits;
        uint64_t bytes = copy->copy == TRANSFER_copy_out
                             ? 0
                             : min_u64(copy->bytes, replay->offset_bits - offset);
        *(struct warming *)entry->work->data = (struct warming){replay->device, offset, bytes};
        work_follow(entry->work, transfer);
        work_submit(entry->work, replay->system->now_ps);
    }
    work_release(transfer);
    return is_submitted || error_out_of_memory(error);
}

static void open_entries(struct replay *replay) {
    while (!replay->list_has_ended && replay->opened - replay->oldest < replay->window) {
        struct open_entry *entry = entry_at(replay, replay->opened);
        *entry = (struct open_entry){0};
        replay->list_has_ended =
            !trace_list_next(&replay->list, &entry->listed) ||
            (entry->listed.kernel &&
             !(entry->feed = feed_open(entry->listed.kernel, &replay->device->gpu, &replay->budget,
                                       replay->error)));
        replay->opened += !replay->list_has_ended;
    }
}

// Of two failures, that of the earlier entry is told.
static void submit_entries(struct replay *replay) {
    struct error error = {0};
    while (!replay->has_failed &&
           replay->submitted + (replay->list_has_ended ? 0 : UNSUBMITTED_ENTRIES) <
               replay->opened) {
        struct open_entry *entry = entry_at(replay, replay->submitted);
        replay->has_failed = !(entry->feed ? submit_kernel : submit_copy)(replay, entry, &error);
        replay->submitted += !replay->has_failed;
    }
    if (error.kind) error_move(replay->error, &error);
    replay->list_has_ended |= replay->has_failed;
    for (uint64_t at = replay->oldest, started = 0;
         at < replay->submitted && started < READ_AHEAD_KERNELS; at++) {
        if (entry_at(replay, at)->is_worth_reading_ahead) feed_start(entry_at(replay, at)->feed);
        started += entry_at(replay, at)->is_worth_reading_ahead;
    }
}

static void close_oldest(struct replay *replay) {
    struct open_entry *entry = entry_at(replay, replay->oldest++);
    if (entry->feed) unknown_opcodes_merge(replay->unknown, &entry->feed->unknown);
    if (entry->work) replay->done_ps = max_u64(replay->done_ps, entry->work->time_ps);
    feed_free(entry->feed);
    work_release(entry->work);
}

static void run(struct replay *replay) {
    struct system *system = replay->system;
    for (;;) {
        if (!system->hit_limit && !replay->device->has_faulted) {
            open_entries(replay);
            submit_entries(replay);
        }
        if (replay->oldest == replay->submitted) break;
        while (entry_at(replay, replay->oldest)->work->state != WORK_DONE) system_step(system);
        close_oldest(replay);
    }
    while (replay->oldest < replay->opened) close_oldest(replay);
    if (system->hit_limit) error_clear(replay->error); // of an entry that was never reached
    system_take_fault(system, replay->error);
    if (system->timeline.exhausted) error_out_of_memory(replay->error);
}

bool replay(struct system *system, const char *path, uint64_t memory_bytes,
            struct unknown_opcodes *unknown, struct error *error) {
    struct device *device = system_device(system, 0);
    struct replay replay = {.system = system,
                            .device = device,
                            .module.device = device,
                            .budget.most_bytes = memory_bytes,
                            .unknown = unknown,
                            .error = error};
    struct trace_header first = {0};
    trace_costs_apply(&device->gpu);
    system->chooser.waiting_kernels = 1; // a name may fit a kernel that is further down the list
    if (trace_list_first_header(path, &first, error) &&
        trace_list_open(&replay.list, path, false, error)) {
        replay.is_recording = first.recording_version;
        replay.offset_bits = offset_bits_of(&first);
        replay.window = first.recording_version || device->gpu.traced_streams_overlap
                            ? MOST_ENTRIES
                            : READ_AHEAD_KERNELS + UNSUBMITTED_ENTRIES;
        run(&replay);
    }
    trace_header_clear(&first);
    trace_list_close(&replay.list);
    tdestroy(replay.module.kernels, free);
    return !error->kind;
}
