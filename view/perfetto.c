// The timeline in Chrome's Trace Event Format. Perfetto takes the slices of one thread only if they
// nest (perfetto.dev/docs/faq), so each lane of a track is a thread. Times are in microseconds.

#include "view/report_source.h"
#include "view/tracks.h"

enum { TRACE_VERSION = 1, TIME_DIGITS = 15 };

struct trace {
    const struct report_source *source;
    FILE *out;
    json_t *pids;       // of this file's processes, by their number
    json_int_t last_id; // processes and threads share the numbers, as in Linux
    bool has_event, is_whole;
};

static void emit(struct trace *trace, json_t *event) {
    trace->is_whole &= event != NULL;
    fputs(trace->has_event ? ",\n" : "\n", trace->out);
    trace->has_event = true;
    json_dumpf(event, trace->out, JSON_COMPACT | JSON_REAL_PRECISION(TIME_DIGITS));
    json_decref(event);
}

static void emit_metadata(struct trace *trace, json_int_t pid, json_int_t tid, const char *kind,
                          const char *key, json_t *value) {
    emit(trace, json_pack("{sssssIsIs{so}}", "ph", "M", "name", kind, "pid", pid, "tid", tid,
                          "args", key, value));
}

static json_int_t pid_of(struct trace *trace, const struct stats_file *file, unsigned process) {
    char key[16];
    snprintf(key, sizeof key, "%u", process);
    if (json_object_get(trace->pids, key)) return integer_at(trace->pids, key);
    json_int_t pid = ++trace->last_id;
    json_put(&trace->pids, key, json_integer(pid));
    emit_metadata(trace, pid, pid, "process_name", "name",
                  report_process_name(trace->source, file, process));
    return pid;
}

static json_t *arguments_of(const struct stats_span *span) {
    if (span->kind == SPAN_REGION) return json_pack("{si}", "depth", span->region.depth);
    if (span->kind == SPAN_TRANSFER)
        return json_pack("{so}", "bytes", json_count(span->transfer.bytes));
    const uint32_t *grid = span->launch.grid, *block = span->launch.block;
    bool timed = span->launch.sum->timed;
    json_t *arguments =
        json_pack("{sos[iii]s[iii]ssss*}", "launch", json_count(span->launch.number), "grid",
                  grid[0], grid[1], grid[2], "block", block[0], block[1], block[2], "mode",
                  mode_name(timed), "end", span->launch.end);
    if (timed) json_put(&arguments, "cycles", json_count(span->launch.cycles));
    return arguments;
}

static void emit_track(struct trace *trace, json_int_t pid, const struct track *track) {
    json_int_t first_tid = trace->last_id + 1;
    for (uint32_t lane = 0; lane < track->lane_count; lane++) {
        json_int_t tid = ++trace->last_id;
        emit_metadata(trace, pid, tid, "thread_name", "name",
                      lane ? json_sprintf("%s (%u)", track->label.text, lane + 1)
                           : json_string(track->label.text));
        emit_metadata(trace, pid, tid, "thread_sort_index", "sort_index", json_integer(tid));
    }
    for (size_t i = 0; i < track->slice_count; i++) {
        const struct stats_span *span = track->slices[i].span;
        emit(trace,
             json_pack("{sssosssIsIsfsfso}", "ph", "X", "name", json_text(span->name), "cat",
                       span_kind_name(span->kind), "pid", pid, "tid",
                       first_tid + track->slices[i].lane, "ts", (double)span->start_ns / 1e3, "dur",
                       (double)(span->end_ns - span->start_ns) / 1e3, "args", arguments_of(span)));
    }
}

// Perfetto names a counter's track by the event and then the argument.
static void emit_series(struct trace *trace, const struct stats_file *file, const json_t *series) {
    static const struct {
        const char *name, *unit, *rate;
        double scale;
    } COLUMNS[] = {{"IPC", "per SM", "ipc", 1},
                   {"L2", "GB/s", "l2_bytes_per_second", 1e-9},
                   {"DRAM", "GB/s", "dram_bytes_per_second", 1e-9}};
    const json_t *modelled = json_object_get(json_object_get(file->root, "total"), "rates");
    json_int_t pid = pid_of(trace, file, integer_at(series, "process"));
    json_t *points = tracks_rates(file, series), *point;
    size_t index;
    trace->is_whole &= points != NULL;
    json_array_foreach(points, index, point) {
        for (size_t i = 0; i < COUNT_OF(COLUMNS); i++) {
            if (!json_object_get(modelled, COLUMNS[i].rate)) continue;
            emit(trace,
                 json_pack("{sssosIsfs{sf}}", "ph", "C", "name",
                           json_sprintf("GPU %" JSON_INTEGER_FORMAT " %s",
                                        integer_at(series, "device"), COLUMNS[i].name),
                           "pid", pid, "ts", json_number_value(json_array_get(point, 0)) / 1e3,
                           "args", COLUMNS[i].unit,
                           json_number_value(json_array_get(point, i + 1)) * COLUMNS[i].scale));
        }
    }
    json_decref(points);
}

static void emit_file(struct trace *trace, const struct stats_file *file) {
    struct tracks tracks;
    const json_t *series;
    size_t index;
    trace->pids = json_object();
    trace->is_whole &= tracks_lay_out(&tracks, file, UINT64_MAX);
    for (size_t i = 0; trace->is_whole && i < tracks.count; i++)
        emit_track(trace, pid_of(trace, file, tracks.items[i].process), &tracks.items[i]);
    json_array_foreach(json_object_get(file->root, "series"), index, series) {
        emit_series(trace, file, series);
    }
    trace->is_whole &= trace->pids != NULL;
    json_decref(trace->pids);
    arena_free(&tracks.arena);
}

bool perfetto_write(const struct report_source *source, FILE *out) {
    struct trace trace = {source, out, .is_whole = true};
    fputs("{\"traceEvents\":[", out);
    for (size_t i = 0; i < source->file_count; i++) emit_file(&trace, &source->files[i]);
    fprintf(out,
            "\n],\"displayTimeUnit\":\"ns\","
            "\"otherData\":{\"writer\":\"warpsim\",\"version\":\"%d\"}}\n",
            TRACE_VERSION);
    return trace.is_whole;
}
