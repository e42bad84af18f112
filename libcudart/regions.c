#include "libcudart/regions.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "device/regions.h"
#include "libcudart/runtime.h"
#include "report/session.h"
#include "report/utf8.h"

#define MAIN "main"

struct open_region {
    struct region region;
    struct runtime *runtime;
    struct open_region *older;
    uint64_t handle;
    struct host_sample at_start;
    char path[];
};

static _Thread_local uint32_t own_thread;

static uint32_t thread_number(struct regions *regions) {
    if (!own_thread) own_thread = ++regions->thread_count;
    return own_thread;
}

static uint64_t host_ps(const struct runtime *runtime) {
    return runtime->system ? runtime->timeline->host_ps : 0;
}

static int compare_paths(const void *left, const void *right) {
    const struct open_region *a = left, *b = right;
    int order = strcmp(a->path, b->path);
    return order ? order : (int)(a->region.record.depth - b->region.record.depth);
}

// No time has passed for any of them, so those of one name can share a record.
static void keep_early(struct regions *regions, struct open_region *finished) {
    struct open_region **node = tsearch(finished, &regions->early, compare_paths);
    if (node && *node == finished) return;
    if (node) region_record_add(&(*node)->region.record, &finished->region.record);
    free(finished);
}

static void report(struct runtime *runtime, struct region_record *record) {
    record->reading.elapsed_ns = record->end_ps / PS_PER_NS - record->start_ps / PS_PER_NS;
    if (runtime->state == RUNTIME_OPEN) session_add_region(runtime->session, record);
}

static void finish(struct region *region) {
    struct open_region *finished = (struct open_region *)region;
    if (finished->runtime->state == RUNTIME_UNOPENED) {
        keep_early(&finished->runtime->regions, finished);
        return;
    }
    report(finished->runtime, &region->record);
    free(finished);
}

static void report_node(const void *node, VISIT visit, int depth) {
    (void)depth;
    struct open_region *early = *(struct open_region *const *)node;
    if (visit == postorder || visit == leaf) report(early->runtime, &early->region.record);
}

void regions_forget_early_ones(struct runtime *runtime) {
    tdestroy(runtime->regions.early, free);
    runtime->regions.early = NULL;
}

void regions_report_early_ones(struct runtime *runtime) {
    twalk(runtime->regions.early, report_node);
    regions_forget_early_ones(runtime);
}

void regions_begin_main(struct runtime *runtime) {
    host_meter_start(&runtime->meter);
    runtime->regions.at_start = host_meter_read(&runtime->meter);
}

static warpsim_status refuse(struct runtime *runtime, const char *what, int limit) {
    runtime_warnf(runtime, "a region is left out: %s is limited to %d", what, limit);
    return WARPSIM_BEYOND_LIMIT;
}

warpsim_status regions_begin(struct runtime *runtime, const char *name, bool of_all_threads,
                             uint64_t *handle) {
    struct regions *regions = &runtime->regions;
    size_t name_bytes = strnlen(name, MOST_REGION_NAME_BYTES + 1);
    if (name_bytes > MOST_REGION_NAME_BYTES)
        return refuse(runtime, "the number of bytes in a name", MOST_REGION_NAME_BYTES);
    if (regions->open_count == MOST_OPEN_REGIONS)
        return refuse(runtime, "the number that are open", MOST_OPEN_REGIONS);
    uint32_t thread = of_all_threads ? 0 : thread_number(regions);
    const struct open_region *outer = thread ? regions->newest : NULL;
    while (outer && outer->region.record.thread != thread) outer = outer->older;
    const char *outer_path = outer ? outer->path : MAIN;
    size_t name_offset = strlen(outer_path) + 1;
    struct open_region *opened = malloc(sizeof *opened + name_offset + name_bytes + 1);
    if (!opened) return WARPSIM_BEYOND_LIMIT;
    struct region_record record = {
        opened->path, name_offset,      outer ? outer->region.record.depth + 1 : 1,
        .passes = 1,  .thread = thread, .start_ps = host_ps(runtime)};
    *opened = (struct open_region){{record, .references = 1, .finished = finish},
                                   runtime,
                                   regions->newest,
                                   *handle = ++regions->handles_given,
                                   host_meter_read(&runtime->meter)};
    sprintf(opened->path, "%s/%s", outer_path, name);
    utf8_mend(opened->path + name_offset);
    regions->newest = opened;
    regions->open_count++;
    return WARPSIM_OK;
}

warpsim_status regions_end(struct runtime *runtime, uint64_t handle) {
    struct open_region **link = &runtime->regions.newest;
    while (*link && (*link)->handle != handle) link = &(*link)->older;
    struct open_region *closed = *link;
    if (!closed) return WARPSIM_INVALID_VALUE;
    *link = closed->older;
    runtime->regions.open_count--;
    struct region_record *record = &closed->region.record;
    record->end_ps = max_u64(record->end_ps, host_ps(runtime));
    record->unmeasured = host_meter_fill(&runtime->meter, closed->at_start, &record->reading);
    if (runtime->system) timeline_use_regions(runtime->timeline, NULL);
    region_release(&closed->region);
    return WARPSIM_OK;
}

void regions_take_next_works(struct runtime *runtime) {
    const struct regions *regions = &runtime->regions;
    struct region_set *set = NULL;
    if (regions->open_count) {
        set = malloc(sizeof *set + regions->open_count * sizeof(struct region *));
        runtime->timeline->exhausted |= !set;
    }
    if (set) *set = (struct region_set){0};
    for (struct open_region *open = regions->newest; set && open; open = open->older) {
        if (open->region.record.thread && open->region.record.thread != own_thread) continue;
        open->region.references++;
        set->regions[set->count++] = &open->region;
    }
    timeline_use_regions(runtime->timeline, set);
}

void regions_end_all(struct runtime *runtime) {
    while (runtime->regions.newest) regions_end(runtime, runtime->regions.newest->handle);
    regions_report_early_ones(runtime);
    if (runtime->state != RUNTIME_OPEN) return;
    struct region_record whole = {MAIN, .passes = 1, .end_ps = host_ps(runtime)};
    for (int i = 0; i < runtime->context_count; i++) {
        const struct device *device = runtime->contexts[i].device;
        struct reading reading = device_reading(device);
        ADD_COUNTS(&whole.reading, &reading);
        whole.end_ps = max_u64(whole.end_ps, device_busy_until_ps(device));
        if (device_series(device)) session_add_series(runtime->session, device_series(device));
    }
    whole.unmeasured = host_meter_fill(&runtime->meter, runtime->regions.at_start, &whole.reading);
    report(runtime, &whole);
}
