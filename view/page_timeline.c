#include "view/page_timeline.h"

#include <stdlib.h>
#include <string.h>

#include "view/tracks.h"

// Further lanes, levels and streams are drawn over the last.
enum { MOST_LANES = 8, MOST_LEVELS = 12, LAST_STREAM = 32, ROW_SLOTS = MOST_LANES * MOST_LEVELS };
enum { MOST_BARS = 20000, MOST_TRACKS = 128, MOST_SERIES = 16 };

struct bar {
    const struct stats_span *first;
    int64_t end_ns;
    uint64_t count, bytes;
    bool is_mixed;
};

struct builder {
    int64_t joined_ns;
    json_t *labels, *label_indices;
};

static json_t *label_index(struct builder *builder, const struct stats_span *span) {
    const struct stats_sum *sum = span->kind == SPAN_LAUNCH ? span->launch.sum : NULL;
    const char *symbol = sum ? sum->symbol : NULL;
    const char *mode = !sum ? NULL : mode_name(sum->timed);
    char *key;
    if (asprintf(&key, "%s %s", mode ? mode : span_kind_name(span->kind),
                 sum ? symbol : span->name) < 0)
        return NULL;
    if (!json_object_get(builder->label_indices, key)) {
        json_put(&builder->label_indices, key, json_count(json_array_size(builder->labels)));
        json_push(&builder->labels,
                  json_pack("{sssoss*ss*}", "kind", span_kind_name(span->kind), "name",
                            json_text(span->name), "symbol", symbol, "mode", mode));
    }
    json_t *index = json_incref(json_object_get(builder->label_indices, key));
    free(key);
    return index;
}

static json_t *size_text(const uint32_t size[3]) {
    return json_sprintf("%u, %u, %u", size[0], size[1], size[2]);
}

static json_t *bar_value(struct builder *builder, const struct bar *bar) {
    const struct stats_span *span = bar->first;
    json_t *value = json_pack("[IIoo]", (json_int_t)span->start_ns, (json_int_t)bar->end_ns,
                              bar->is_mixed ? json_integer(-1) : label_index(builder, span),
                              json_count(bar->count));
    if (span->kind == SPAN_TRANSFER) json_push(&value, json_count(bar->bytes));
    if (span->kind != SPAN_LAUNCH || bar->count > 1) return value;
    json_push(&value, json_count(span->launch.number));
    json_push(&value, json_count(span->launch.cycles));
    json_push(&value, size_text(span->launch.grid));
    json_push(&value, size_text(span->launch.block));
    if (span->launch.end) json_push(&value, json_string(span->launch.end));
    return value;
}

// Gives the number of the track's bars, and with `rows` puts them there.
static size_t make_bars(struct builder *builder, const struct track *track, json_t **rows) {
    struct bar open[ROW_SLOTS] = {0};
    size_t count = 0;
    for (const struct slice *slice = track->slices; slice < track->slices + track->slice_count;
         slice++) {
        const struct stats_span *span = slice->span;
        size_t row = min_u64(slice->lane, MOST_LANES - 1) * MOST_LEVELS +
                     min_u64(slice->level, MOST_LEVELS - 1);
        struct bar *bar = &open[row];
        if (!bar->first || span->end_ns - bar->first->start_ns > builder->joined_ns) {
            if (bar->first && rows) json_push(&rows[row], bar_value(builder, bar));
            *bar = (struct bar){.first = span};
            count++;
        }
        bar->end_ns = (int64_t)max_u64(bar->end_ns, span->end_ns);
        bar->count++;
        bar->bytes += span->kind == SPAN_TRANSFER ? span->transfer.bytes : 0;
        bar->is_mixed |= rows && strcmp(span->name, bar->first->name) != 0;
    }
    for (size_t row = 0; rows && row < ROW_SLOTS; row++)
        if (open[row].first) json_push(&rows[row], bar_value(builder, &open[row]));
    return count;
}

static json_t *rows_value(struct builder *builder, const struct track *track) {
    json_t *rows[ROW_SLOTS], *used = json_array();
    for (size_t row = 0; row < ROW_SLOTS; row++) rows[row] = json_array();
    make_bars(builder, track, rows);
    for (size_t row = 0; row < ROW_SLOTS; row++)
        if (!rows[row] || json_array_size(rows[row]))
            json_push(&used, rows[row]);
        else
            json_decref(rows[row]);
    return used;
}

// With a bar for each row, as there is in the end, there are few enough.
_Static_assert(MOST_TRACKS *ROW_SLOTS <= MOST_BARS, "joining must end");

static void choose_joining(struct builder *builder, const struct tracks *tracks, size_t run_count) {
    for (builder->joined_ns = -1;; builder->joined_ns += 2 + llabs(builder->joined_ns) / 2) {
        size_t bars = 0;
        for (size_t run = 0; run < run_count; run++)
            for (size_t i = 0; i < tracks[run].count; i++)
                bars += make_bars(builder, &tracks[run].items[i], NULL);
        if (bars <= MOST_BARS) return;
    }
}

static void put_tracks(json_t **timeline, const struct report_source *source,
                       const struct stats_file *const *runs, size_t run_count) {
    struct tracks tracks[MOST_PAGE_RUNS];
    size_t left_out = 0;
    json_t *list = json_array();
    for (size_t run = 0; run < run_count; run++) {
        if (!tracks_lay_out(&tracks[run], runs[run], LAST_STREAM)) {
            tracks[run].count = 0;
            json_push(&list, NULL);
        }
        size_t shown = min_u64(tracks[run].count, MOST_TRACKS / run_count);
        left_out += tracks[run].count - shown;
        tracks[run].count = shown;
    }
    struct builder builder = {.labels = json_array(), .label_indices = json_object()};
    choose_joining(&builder, tracks, run_count);
    for (size_t run = 0; run < run_count; run++) {
        for (size_t i = 0; i < tracks[run].count; i++) {
            const struct track *track = &tracks[run].items[i];
            json_push(&list, json_pack("{sososssbso}", "run", json_count(run), "process",
                                       report_process_name(source, runs[run], track->process),
                                       "label", track->label.text, "of_kernels",
                                       track->slices->span->kind == SPAN_LAUNCH, "rows",
                                       rows_value(&builder, track)));
        }
        arena_free(&tracks[run].arena);
    }
    json_put(timeline, "tracks", list);
    json_put(timeline, "labels", builder.labels);
    json_put(timeline, "joined_ns", json_integer(builder.joined_ns));
    json_put(timeline, "tracks_left_out", json_count(left_out));
    json_decref(builder.label_indices);
}

static void put_series(json_t **timeline, const struct report_source *source,
                       const struct stats_file *const *runs, size_t run_count) {
    json_t *list = json_array(), *series;
    size_t left_out = 0, index;
    for (size_t run = 0; run < run_count; run++) {
        json_array_foreach(json_object_get(runs[run]->root, "series"), index, series) {
            if (index >= MOST_SERIES / run_count) {
                left_out++;
                continue;
            }
            json_push(&list, json_pack("{sososOso}", "run", json_count(run), "process",
                                       report_process_name(source, runs[run],
                                                           integer_at(series, "process")),
                                       "device", json_object_get(series, "device"), "points",
                                       tracks_rates(runs[run], series)));
        }
    }
    json_put(timeline, "series", list);
    json_put(timeline, "series_left_out", json_count(left_out));
}

json_t *page_timeline(const struct report_source *source, const struct stats_file *const *runs,
                      size_t run_count) {
    json_t *timeline = json_object();
    put_tracks(&timeline, source, runs, run_count);
    put_series(&timeline, source, runs, run_count);
    return timeline;
}
