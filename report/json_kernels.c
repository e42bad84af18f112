// Each kernel's totals, with its verdict, its instructions and lines, and its heat maps.
#include <stdlib.h>
#include <string.h>

#include "base/demangle.h"
#include "report/json_figures.h"
#include "report/source_text.h"
#include "report/verdict.h"

// Maps are large, so only the slowest kernels keep theirs.
enum { MOST_KERNELS_WITH_MAPS = 16 };
// Lines that cost nothing are given too where so few lie between two that do.
enum { LONGEST_GAP_LINES = 8 };

static json_t *stalls_value(const uint64_t slots[STALL_COUNT]) {
    json_t *value = json_object();
    for (enum stall stall = 0; stall < STALL_COUNT; stall++)
        if (slots[stall]) json_put(&value, stall_name(stall), json_count(slots[stall]));
    return value;
}

static void put_charges(json_t **object, const struct op_charges *charges) {
#define PUT(member) \
    if (charges->member) json_put(object, #member, json_count(charges->member))
    PUT(ops);
    PUT(lanes);
    PUT(sectors);
    PUT(needed_sectors);
    PUT(conflict_passes);
    PUT(divergent_branches);
#undef PUT
    json_put(object, "waited", stalls_value(charges->waited_slots));
    json_put(object, "caused", stalls_value(charges->caused_slots));
}

static json_t *place_value(const struct code_place *place) {
    json_t *value = json_pack("{siso}", "ptx_line", place->ptx_line, "ptx", json_text(place->ptx));
    if (place->is_traced) json_put(&value, "traced", json_true());
    if (!place->file) return value;
    json_put(&value, "file", json_text(place->file));
    json_put(&value, "line", json_integer(place->line));
    return value;
}

static json_t *instructions_value(const struct kernel_tally *kernel) {
    json_t *all = json_array();
    for (uint32_t i = 0; i < kernel->instruction_count; i++) {
        json_t *value = place_value(&kernel->instructions[i]->place);
        put_charges(&value, &kernel->instructions[i]->charges);
        json_push(&all, value);
    }
    return all;
}

static void push_line(json_t **all, struct source_reader *reader, const struct line_tally *line,
                      bool needs_text) {
    const char *text = source_line(reader, line->file, line->line);
    if (!text && needs_text) return;
    json_t *value = json_pack("{sosi}", "file", json_text(line->file), "line", line->line);
    if (text) json_put(&value, "text", json_text(text));
    put_charges(&value, &line->charges);
    json_push(all, value);
}

static json_t *lines_value(const struct kernel_tally *kernel) {
    json_t *all = json_array();
    struct source_reader reader = {0};
    size_t count;
    struct line_tally *lines = tally_lines(kernel, &count);
    for (size_t i = 0; i < count; i++) {
        bool is_near = i && strcmp(lines[i - 1].file, lines[i].file) == 0 &&
                       lines[i].line - lines[i - 1].line <= LONGEST_GAP_LINES + 1;
        for (uint32_t line = is_near ? lines[i - 1].line + 1 : lines[i].line; line < lines[i].line;
             line++)
            push_line(&all, &reader, &(struct line_tally){lines[i].file, .line = line}, true);
        push_line(&all, &reader, &lines[i], false);
    }
    source_reader_clear(&reader);
    free(lines);
    return all;
}

static json_t *axis_value(const char *name, struct heat_axis axis) {
    return json_pack("{sssoso}", "name", name, "first", json_count(axis.first_bin << axis.shift),
                     "step", json_count(UINT64_C(1) << axis.shift));
}

static json_t *map_value(const struct heat_picture *map, const char *counts, const char *x,
                         const char *y) {
    json_t *rows = json_array();
    for (const uint32_t *cell = map->cells;
         cell < map->cells + (size_t)map->y.count * map->x.count;) {
        json_t *row = json_array();
        for (uint32_t column = 0; column < map->x.count; column++)
            json_push(&row, json_integer(*cell++));
        json_push(&rows, row);
    }
    return json_pack("{sssososo}", "counts", counts, "x", axis_value(x, map->x), "y",
                     axis_value(y, map->y), "rows", rows);
}

static void put_maps(json_t **object, const struct kernel_tally *kernel) {
    json_t *maps = json_object(), *places = json_array();
#define X(name, counts, x, y)     \
    if (kernel->maps[MAP_##name]) \
        json_put(&maps, #name, map_value(kernel->maps[MAP_##name], counts, x, y));
    HEAT_MAPS(X)
#undef X
    for (size_t i = 0; i < kernel->map_instruction_count; i++)
        json_push(&places, place_value(&kernel->map_instructions[i]));
    json_put(object, "mapped_launch", json_count(kernel->mapped_launch));
    json_put(object, "maps", maps);
    json_put(object, "map_instructions", places);
}

static json_t *verdict_value(const struct kernel_tally *kernel, const struct gpu_config *gpu) {
    struct verdict verdict = verdict_of(kernel, gpu);
    json_t *lines = json_array();
    for (unsigned i = 0; i < verdict.line_count; i++)
        json_push(&lines, json_text(verdict.lines[i]));
    json_t *value = json_pack("{ssso}", "limit", verdict.limit, "text", lines);
    if (verdict.place) json_put(&value, "place", place_value(verdict.place));
    return value;
}

static json_t *kernel_value(const struct kernel_tally *kernel, const struct gpu_config *gpu,
                            bool with_maps) {
    char *name = demangle_function(kernel->symbol);
    json_t *value =
        json_pack("{sosossso}", "kernel", json_text(kernel->symbol), "name",
                  json_text(name ? name : kernel->symbol), "mode", mode_name(kernel->timed),
                  "launches", json_count(kernel->launch_count));
    free(name);
    json_put_measurements(&value, gpu, &kernel->counters, kernel->timed);
    if (!kernel->timed || !kernel->counters.cycles) return value;
    json_t *limits = json_occupancy_limits(kernel->limits);
    if (kernel->had_small_grid) json_push(&limits, json_string("grid size"));
    json_put(&value, "occupancy_limits", limits);
    json_put(&value, "most_occupancy",
             json_real((double)kernel->most_warps * WARP_LANES / gpu->threads_per_sm));
    json_put_slots(&value, &kernel->counters);
    json_put(&value, "verdict", verdict_value(kernel, gpu));
    json_put(&value, "lines", lines_value(kernel));
    json_put(&value, "instructions", instructions_value(kernel));
    if (with_maps && kernel->mapped_launch) put_maps(&value, kernel);
    return value;
}

json_t *json_kernels(const struct tally *tally, bool with_maps) {
    json_t *all = json_array();
    for (uint32_t i = 0; i < tally->kernel_count; i++)
        json_push(&all, kernel_value(tally->kernels[i], tally->run->gpu,
                                     with_maps && i < MOST_KERNELS_WITH_MAPS));
    return all;
}
