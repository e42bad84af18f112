#include "view/tracks.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "view/stats_shape.h"

// A process's regions come first, then each device's streams, and its copies.
static struct slice slice_of(const struct stats_span *span, uint64_t last_stream) {
    struct slice slice = {span, .track_key = {span->process}};
    if (span->kind == SPAN_REGION) {
        slice.track_key[2] = span->region.thread;
    } else {
        bool is_launch = span->kind == SPAN_LAUNCH;
        slice.track_key[1] =
            1 + (uint64_t)(is_launch ? span->launch.device : span->transfer.device);
        slice.track_key[2] = is_launch ? min_u64(span->launch.stream, last_stream) : UINT64_MAX;
    }
    return slice;
}

static int by_track(const struct slice *a, const struct slice *b) {
    for (size_t i = 0; i < COUNT_OF(a->track_key); i++)
        if (a->track_key[i] != b->track_key[i]) return COMPARE(a->track_key[i], b->track_key[i]);
    return 0;
}

// A region comes before those within it.
static int by_track_and_time(const void *left, const void *right) {
    const struct stats_span *a = ((const struct slice *)left)->span,
                            *b = ((const struct slice *)right)->span;
    int order = by_track(left, right);
    if (!order) order = COMPARE(a->start_ns, b->start_ns);
    if (!order) order = COMPARE(b->end_ns, a->end_ns);
    if (!order && a->kind == SPAN_REGION) order = COMPARE(a->region.depth, b->region.depth);
    return order ? order : COMPARE(a, b);
}

static struct label label_of(const struct stats_span *span, uint64_t last_stream) {
    struct label label = {"regions"};
    if (span->kind == SPAN_TRANSFER)
        snprintf(label.text, sizeof label.text, "GPU %u, copies", span->transfer.device);
    else if (span->kind == SPAN_LAUNCH)
        snprintf(label.text, sizeof label.text, "GPU %u, stream %" PRIu64 "%s", span->launch.device,
                 min_u64(span->launch.stream, last_stream),
                 span->launch.stream >= last_stream ? " and up" : "");
    else if (span->region.thread)
        snprintf(label.text, sizeof label.text, "regions, thread %u", span->region.thread);
    return label;
}

struct lanes {
    const struct slice **innermost;                    // of each lane, the last that was placed
    const struct slice *latest[MOST_REGION_DEPTH + 1]; // region at each depth
};

// The innermost slice of a lane that is not over when `span` starts.
static const struct slice *open_slice(struct lanes *lanes, uint32_t lane,
                                      const struct stats_span *span) {
    const struct slice **slice = &lanes->innermost[lane];
    while (*slice && (*slice)->span->end_ns <= span->start_ns) *slice = (*slice)->around;
    return *slice;
}

// A region lasts until its work is done, so it may outlast the start of the next one.
static void place(struct track *track, struct lanes *lanes, struct slice *slice) {
    const struct stats_span *span = slice->span;
    const struct slice *outer = span->kind == SPAN_REGION && span->region.depth
                                    ? lanes->latest[span->region.depth - 1]
                                    : NULL;
    if (outer && by_track(outer, slice) == 0 && outer->span->end_ns >= span->end_ns &&
        open_slice(lanes, outer->lane, span) == outer) {
        slice->around = outer;
        slice->lane = outer->lane;
        slice->level = outer->level + 1;
    } else {
        while (slice->lane < track->lane_count && open_slice(lanes, slice->lane, span))
            slice->lane++;
        track->lane_count += slice->lane == track->lane_count;
    }
    lanes->innermost[slice->lane] = slice;
    if (span->kind == SPAN_REGION) lanes->latest[span->region.depth] = slice;
}

bool tracks_lay_out(struct tracks *tracks, const struct stats_file *file, uint64_t last_stream) {
    *tracks = (struct tracks){0};
    size_t count = file->span_count;
    struct slice *slices = ARENA_NEW(&tracks->arena, struct slice, count + 1);
    struct lanes lanes = {.innermost = arena_alloc(&tracks->arena, count + 1, sizeof(void *))};
    if (!slices || !lanes.innermost) return false;
    for (size_t i = 0; i < count; i++) slices[i] = slice_of(&file->spans[i], last_stream);
    qsort(slices, count, sizeof *slices, by_track_and_time);
    for (struct slice *slice = slices; slice < slices + count; slice++) {
        if (slice == slices || by_track(slice - 1, slice) != 0) {
            tracks->items =
                arena_grow(&tracks->arena, tracks->items, tracks->count, sizeof *tracks->items);
            if (!tracks->items) return false;
            tracks->items[tracks->count++] = (struct track){
                slice->span->process, label_of(slice->span, last_stream), .slices = slice};
        }
        struct track *track = &tracks->items[tracks->count - 1];
        track->slice_count++;
        place(track, &lanes, slice);
    }
    return true;
}

static double column_of(const json_t *point, size_t column) {
    return json_number_value(json_array_get(point, column));
}

json_t *tracks_rates(const struct stats_file *file, const json_t *series) {
    enum { NS, OPS, L2_BYTES, DRAM_BYTES };
    double sm_cycles_per_ns = number_at(json_object_get(file->root, "config"), "core_clock") / 1e3 *
                              number_at(json_object_get(file->root, "peaks"), "sms");
    const json_t *points = json_object_get(series, "points"), *from = json_array_get(points, 0),
                 *to;
    json_t *rates = json_array();
    size_t index;
    json_array_foreach(points, index, to) {
        // The first point already has some work behind it, which goes into the first interval.
        const json_t *done = json_array_size(rates) ? from : NULL;
#define GAIN(column) (column_of(to, column) - column_of((column) == NS ? from : done, column))
        if (round(column_of(to, NS)) <= round(column_of(from, NS)) || GAIN(NS) < 1e-3) continue;
        json_push(&rates,
                  json_pack("[Ifff]", llround(column_of(from, NS)),
                            GAIN(OPS) / GAIN(NS) / sm_cycles_per_ns,
                            GAIN(L2_BYTES) / GAIN(NS) * 1e9, GAIN(DRAM_BYTES) / GAIN(NS) * 1e9));
#undef GAIN
        from = to;
    }
    if (from) json_push(&rates, json_pack("[Iiii]", llround(column_of(from, NS)), 0, 0, 0));
    return rates;
}
