#include "view/stats_file.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/demangle.h"
#include "base/files.h"
#include "report/stats.h"
#include "view/json_stream.h"
#include "view/stats_part.h"
#include "view/stats_shape.h"

#define WHERE_FROM "`warpsim run --stats FILE` writes those"

struct launch_counters {
    struct counters values;
    bool has[COUNTER_COUNT];
};

struct reader {
    struct stats_file *file;
    struct json_stream stream;
    struct error *error;
    json_t *sum_indices;           // by process, mode and symbol
    size_t last_at[COUNTER_COUNT]; // the counter that the last launch had at each position
    bool had[2][COUNTER_COUNT];    // by whether timed: those of the first such launch
    bool has_ending;
};

static bool out_of_memory(struct reader *reader) {
    return error_set(reader->error, ERROR_OUT_OF_MEMORY, "does not fit in the host's memory");
}

static bool is_foreign(struct reader *reader) {
    return error_set(reader->error, ERROR_IO, "is not a stats file; " WHERE_FROM);
}

static const char *keep_text(struct reader *reader, const char *text) {
    return arena_string(&reader->file->arena, text, strlen(text));
}

static bool is_word(const json_t *object, const char *key, const char *word) {
    return text_at(object, key) && strcmp(text_at(object, key), word) == 0;
}

// COUNTER_COUNT for one that a later warpsim added.
static size_t find_counter(struct reader *reader, const char *name, size_t position) {
    size_t *last = &reader->last_at[position % COUNTER_COUNT];
    if (strcmp(counter_info(*last)->name, name) == 0) return *last;
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        if (strcmp(counter_info(i)->name, name) == 0) return *last = i;
    return COUNTER_COUNT;
}

// With no `counters` they are rates, which follow from those and are passed over.
static bool read_figures(struct reader *reader, size_t launch, struct launch_counters *counters) {
    struct json_stream *stream = &reader->stream;
    const char *group = counters ? "counters" : "rates";
    char key[JSON_KEY_BYTES];
    if (!json_stream_accept(stream, "{"))
        return json_stream_fail(stream, "launches[%zu].%s should be an object", launch, group);
    for (size_t i = 0; json_stream_next_member(stream, i, key); i++) {
        uint64_t count;
        if (counters ? !json_stream_count(stream, &count) : !json_stream_skip_number(stream))
            return json_stream_fail(stream, "launches[%zu].%s.%s should be a %s", launch, group,
                                    key, counters ? "count" : "number from 0 up");
        size_t index = counters ? find_counter(reader, key, i) : COUNTER_COUNT;
        if (index == COUNTER_COUNT) continue;
        ((uint64_t *)&counters->values)[index] = count;
        counters->has[index] = true;
    }
    return json_stream_is_sound(stream);
}

// All the launches of one mode have the same counters.
static bool check_counters(struct reader *reader, size_t launch, bool timed, const bool *has) {
    bool *had = reader->had[timed];
    size_t always = timed ? COUNTER_INDEX(cycles) : COUNTER_INDEX(ptx_warp_insts);
    if (!had[always]) memcpy(had, has, sizeof reader->had[0]);
    had[always] = true;
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        if (has[i] != had[i])
            return error_set(reader->error, ERROR_IO, "is damaged: launches[%zu].counters.%s is %s",
                             launch, counter_info(i)->name,
                             had[i] ? "missing" : "missing from the launches before it");
    return true;
}

static struct stats_sum *sum_for(struct reader *reader, const json_t *launch, bool timed) {
    struct stats_file *file = reader->file;
    const char *symbol = text_at(launch, "kernel");
    unsigned process = integer_at(launch, "process");
    char *key;
    if (asprintf(&key, "%u %d %s", process, timed, symbol) < 0) return NULL;
    const json_t *index = json_object_get(reader->sum_indices, key);
    if (!index) json_put(&reader->sum_indices, key, json_count(file->sum_count));
    free(key);
    if (index) return file->sums[json_integer_value(index)];
    file->sums = arena_grow(&file->arena, file->sums, file->sum_count, sizeof(void *));
    struct stats_sum *sum = ARENA_NEW(&file->arena, struct stats_sum, 1);
    if (!sum || !file->sums || !reader->sum_indices) return NULL;
    char *name = demangle_function(symbol);
    *sum = (struct stats_sum){keep_text(reader, symbol), keep_text(reader, name ? name : symbol),
                              process, .timed = timed};
    free(name);
    return sum->symbol && sum->name ? file->sums[file->sum_count++] = sum : NULL;
}

static bool add_span(struct reader *reader, struct stats_span span, const json_t *item) {
    struct stats_file *file = reader->file;
    file->spans = arena_grow(&file->arena, file->spans, file->span_count, sizeof span);
    if (!file->spans || !span.name) return out_of_memory(reader);
    span.process = integer_at(item, "process");
    span.start_ns = llround(number_at(item, "start_ns"));
    span.end_ns = llround(number_at(item, "end_ns"));
    file->spans[file->span_count++] = span;
    return true;
}

static bool check_span(struct reader *reader, const struct shape *shape, json_t *item,
                       const char *list, size_t index) {
    return shape_check(shape, item, list, index, reader->error) &&
           (number_at(item, "start_ns") <= number_at(item, "end_ns") ||
            error_set(reader->error, ERROR_IO, "is damaged: %s[%zu] ends before it starts", list,
                      index));
}

static bool add_launch(struct reader *reader, size_t index, json_t *launch,
                       const struct launch_counters *counters) {
    struct stats_file *file = reader->file;
    bool timed = is_word(launch, "mode", "timing");
    if (!check_span(reader, &LAUNCH_SHAPE, launch, "launches", index) ||
        !check_counters(reader, index, timed, counters->has))
        return false;
    const char *end = text_at(launch, "end");
    json_put(&file->launch_ends, end, json_integer(integer_at(file->launch_ends, end) + 1));
    struct stats_sum *sum = sum_for(reader, launch, timed);
    if (!sum || !file->launch_ends) return out_of_memory(reader);
    sum->launch_count++;
    counters_add(&sum->counters, &counters->values);
    int64_t overlap = integer_at(launch, "overlap_cycles");
    sum->overlap_cycles = (int64_t)((uint64_t)sum->overlap_cycles + overlap);
    if (!file->holds.spans) return true;

    struct stats_span span = {SPAN_LAUNCH, .name = sum->name,
                              .launch = {integer_at(launch, "device"), integer_at(launch, "stream"),
                                         integer_at(launch, "number"), counters->values.cycles,
                                         .sum = sum}};
    if (strcmp(end, "completed") != 0 && !(span.launch.end = keep_text(reader, end)))
        return out_of_memory(reader);
    for (size_t i = 0; i < COUNT_OF(span.launch.grid); i++) {
        span.launch.grid[i] =
            json_integer_value(json_array_get(json_object_get(launch, "grid"), i));
        span.launch.block[i] =
            json_integer_value(json_array_get(json_object_get(launch, "block"), i));
    }
    return add_span(reader, span, launch);
}

static bool read_launch(struct reader *reader, size_t index) {
    struct json_stream *stream = &reader->stream;
    if (!json_stream_accept(stream, "{"))
        return json_stream_fail(stream, "launches[%zu] should be an object", index);
    struct launch_counters counters = {0};
    json_t *launch = json_object();
    char key[JSON_KEY_BYTES];
    for (size_t i = 0; json_stream_next_member(stream, i, key); i++) {
        bool is_counters = strcmp(key, "counters") == 0;
        bool is_figures = is_counters || strcmp(key, "rates") == 0;
        if (is_figures) read_figures(reader, index, is_counters ? &counters : NULL);
        json_put(&launch, key, is_figures ? json_null() : json_stream_value(stream));
    }
    bool is_sound = json_stream_is_sound(stream) &&
                    (launch ? add_launch(reader, index, launch, &counters) : out_of_memory(reader));
    json_decref(launch);
    return is_sound;
}

static bool take_span(struct reader *reader, size_t index, json_t *item) {
    bool is_region = is_word(item, "kind", "region");
    if (!check_span(reader, is_region ? &REGION_SPAN_SHAPE : &TRANSFER_SPAN_SHAPE, item, "spans",
                    index))
        return false;
    if (!reader->file->holds.spans) return true;
    const char *name = keep_text(reader, text_at(item, is_region ? "name" : "kind"));
    struct stats_span region = {SPAN_REGION, .name = name,
                                .region = {integer_at(item, "thread"), integer_at(item, "depth")}},
                      transfer = {
                          SPAN_TRANSFER, .name = name,
                          .transfer = {integer_at(item, "device"), integer_at(item, "bytes")}};
    return add_span(reader, is_region ? region : transfer, item);
}

static bool take_kernel(struct reader *reader, size_t index, json_t *kernel) {
    static const char *const CODE[] = {"instructions", "lines", "maps", "map_instructions"};
    if (!shape_check(&KERNEL_SHAPE, kernel, "kernels", index, reader->error)) return false;
    for (size_t i = 0; !reader->file->holds.code && i < COUNT_OF(CODE); i++)
        json_object_del(kernel, CODE[i]);
    return json_array_append(json_object_get(reader->file->root, "kernels"), kernel) == 0 ||
           out_of_memory(reader);
}

static bool read_item(struct reader *reader, const char *list, size_t index) {
    if (strcmp(list, "launches") == 0) return read_launch(reader, index);
    json_t *item = json_stream_value(&reader->stream);
    json_t *kept = json_object_get(reader->file->root, list);
    bool is_sound = item;
    if (item && strcmp(list, "spans") == 0)
        is_sound = take_span(reader, index, item);
    else if (item && strcmp(list, "kernels") == 0)
        is_sound = take_kernel(reader, index, item);
    else if (item && kept)
        is_sound = json_array_append(kept, item) == 0 || out_of_memory(reader);
    json_decref(item);
    return is_sound;
}

// As soon as they are known, so that nothing else is blamed.
static bool check_format_and_version(struct reader *reader) {
    const json_t *root = reader->file->root;
    if (!json_object_get(root, "format")) return true;
    if (is_word(root, "format", "warpsim-stat"))
        return error_set(reader->error, ERROR_IO,
                         "is the summary of `warpsim stat --json`, not a stats file; give "
                         "`warpsim stat` the flag `--stats FILE` for one");
    if (!is_word(root, "format", "warpsim-stats")) return is_foreign(reader);
    return integer_at(root, "version") <= STATS_VERSION ||
           error_set(reader->error, ERROR_UNSUPPORTED,
                     "is in version %" JSON_INTEGER_FORMAT
                     " of the format, and this warpsim reads version %d; use a newer warpsim",
                     integer_at(root, "version"), STATS_VERSION);
}

// Plug-ins' counters are known only from the file's own definitions.
static bool adopt_counters(struct reader *reader, json_t *definitions) {
    const char *name;
    const json_t *definition;
    json_object_foreach(definitions, name, definition) {
        struct warpsim_counter counter = {name, text_at(definition, "unit"),
                                          text_at(definition, "meaning")};
        if (is_name_of_plugin_item(name) && !counter_adopt(&counter, &(size_t){0}))
            return error_set(
                reader->error, ERROR_UNSUPPORTED,
                "brings the counters of these runs' plug-ins to over %d; give fewer runs at once",
                WARPSIM_MOST_COUNTERS);
    }
    return true;
}

static bool read_member(struct reader *reader, const char *key) {
    struct json_stream *stream = &reader->stream;
    json_t **root = &reader->file->root;
    bool is_of_ending = shape_has_key(&ENDING_SHAPE, key);
    reader->has_ending |= is_of_ending;
    if (json_object_get(*root, key)) return json_stream_fail(stream, "%s comes twice", key);
    bool is_list = json_stream_accept(stream, "[");
    json_t *value = is_list ? json_array() : json_stream_value(stream);
    if (!json_stream_is_sound(stream)) return false;
    if (is_of_ending || shape_has_key(&HEADER_SHAPE, key))
        json_put(root, key, value);
    else
        json_decref(value);
    if (!*root) return out_of_memory(reader);
    if (strcmp(key, "definitions") == 0 && !adopt_counters(reader, value)) return false;
    for (size_t i = 0; is_list && json_stream_next_item(stream, i); i++)
        if (!read_item(reader, key, i)) return false;
    return json_stream_is_sound(stream) && check_format_and_version(reader);
}

static bool read_opening(struct reader *reader) {
    struct json_stream *stream = &reader->stream;
    json_stream_accept(stream, BYTE_ORDER_MARK);
    if (json_stream_accept(stream, "\xff\xfe") || json_stream_accept(stream, "\xfe\xff"))
        return error_set(reader->error, ERROR_IO, "is in UTF-16; save it as UTF-8");
    if (json_stream_accept(stream, "\x1f\x8b"))
        return error_set(reader->error, ERROR_IO, "is compressed; give `<(zcat FILE)`");
    if (json_stream_accept(stream, "{")) return true;
    if (json_stream_peek(stream) != EOF) return is_foreign(reader);
    return json_stream_is_sound(stream) && error_set(reader->error, ERROR_IO, "is empty");
}

static bool read_document(struct reader *reader) {
    struct stats_file *file = reader->file;
    struct json_stream *stream = &reader->stream;
    if (!read_opening(reader)) return false;
    char key[JSON_KEY_BYTES];
    for (size_t i = 0; json_stream_next_member(stream, i, key); i++)
        if (!read_member(reader, key)) return false;
    if (!json_stream_is_sound(stream)) return false;
    if (!json_object_get(file->root, "format")) return is_foreign(reader);
    if (json_stream_peek(stream) != EOF)
        return json_stream_fail(stream, "more follows the end of its object");
    file->is_finished = reader->has_ending;
    return json_stream_is_sound(stream) &&
           shape_check(&HEADER_SHAPE, file->root, NULL, 0, reader->error) &&
           (!file->is_finished || shape_check(&ENDING_SHAPE, file->root, NULL, 0, reader->error));
}

static bool make_ending(struct stats_file *file, struct error *error) {
    json_t *part = stats_part(file, NULL, error);
    if (!part) return false;
    json_put(&part, "ranks", json_array());
    json_put(&part, "series", json_array());
    return json_object_update_new(file->root, part) == 0 || error_out_of_memory(error);
}

bool stats_file_read(struct stats_file *file, const char *path, struct stats_wishes wishes,
                     struct error *error) {
    *file = (struct stats_file){path, wishes, json_object(), .launch_ends = json_object()};
    FILE *in = fopen(path, "re");
    if (!in) return file_error(error, "read", path);
    struct error clause = {0};
    struct reader reader = {file, {in, .error = &clause}, &clause, .sum_indices = json_object()};
    bool is_sound = read_document(&reader);
    if (!is_sound) error_set(error, clause.kind, "%s %s", path, error_message(&clause));
    error_clear(&clause);
    json_decref(reader.sum_indices);
    json_stream_clear(&reader.stream);
    fclose(in);
    return is_sound && (file->is_finished || make_ending(file, error));
}

void stats_file_clear(struct stats_file *file) {
    json_decref(file->root);
    json_decref(file->launch_ends);
    arena_free(&file->arena);
}

bool is_stats_file(const char *path) {
    char start[64];
    FILE *in = fopen(path, "re");
    if (!in) return false;
    start[fread(start, 1, sizeof start - 1, in)] = '\0';
    fclose(in);
    return strstr(start, "\"warpsim-stats\"");
}

const json_t *stats_file_rank(const struct stats_file *file, unsigned process) {
    const json_t *rank = json_object_get(file->root, "rank");
    if (rank) return rank;
    size_t index;
    json_array_foreach(json_object_get(file->root, "ranks"), index, rank) {
        if (integer_at(rank, "process") == process) return rank;
    }
    return NULL;
}
