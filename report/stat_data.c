// `warpsim stat` for programs. The CSV is the JSON laid flat, with a row for each figure.
#include <stdlib.h>
#include <string.h>

#include "report/csv.h"
#include "report/json_figures.h"
#include "report/stat_view.h"

static json_t *total_value(const struct tally *tally) {
    bool timed = !tally->run->gpu->functional;
    size_t count = timed ? tally->timed_kernel_count : tally->kernel_count;
    struct kernel_tally total =
        count ? tally_total(tally, tally->kernels, count) : (struct kernel_tally){0};
    json_t *value = json_pack("{so}", "launches", json_count(total.launch_count));
    json_put_measurements(&value, tally->run->gpu, &total.counters, timed);
    json_put_slots(&value, &total.counters);
    return value;
}

static void keep_chosen(json_t *owner, const struct stat_options *options) {
    for (size_t i = 0; options->has_chosen && i < READING_COUNT; i++)
        if (!options->is_chosen[i])
            json_object_del(json_object_get(owner, counter_is_of_host(i) ? "host" : "counters"),
                            counter_info(i)->name);
}

static json_t *document_of(const struct tally *tally, const struct stat_options *options) {
    const struct run_info *run = tally->run;
    json_t *kernels = json_kernels(tally, false), *regions = json_regions(tally),
           *total = total_value(tally), *item;
    size_t index;
    json_array_foreach(kernels, index, item) keep_chosen(item, options);
    json_array_foreach(regions, index, item) keep_chosen(item, options);
    keep_chosen(total, options);
    json_t *document = json_pack("{sssisosososo}", "format", "warpsim-stat", "version",
                                 STAT_VERSION, "gpu", json_text(run->gpu->name), "kernels", kernels,
                                 "total", total, "regions", regions);
    if (run->rank.count) json_put(&document, "rank", json_integer(run->rank.number));
    return document;
}

struct csv_writer {
    FILE *out;
    const json_t *definitions;
    const char *scope, *name, *place;
};

static void print_row(const struct csv_writer *writer, const char *prefix, const char *metric,
                      const json_t *value, const char *unit) {
    FILE *out = writer->out;
    fprintf(out, "%d,%s", STAT_VERSION, writer->scope);
    csv_print_next_text(out, writer->name);
    csv_print_next_text(out, writer->place);
    fprintf(out, ",%s%s,", prefix, metric);
    if (json_is_string(value))
        csv_print_text(out, json_string_value(value));
    else if (json_is_integer(value))
        fprintf(out, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    else
        fprintf(out, "%.10g", json_real_value(value));
    if (!unit) unit = text_at(json_object_get(writer->definitions, metric), "unit");
    csv_print_next_text(out, unit ? unit : "");
    fputc('\n', out);
}

static void print_group(const struct csv_writer *writer, json_t *group, const char *prefix,
                        const char *unit) {
    const char *metric;
    json_t *value;
    json_object_foreach(group, metric, value) print_row(writer, prefix, metric, value, unit);
}

static void print_figures(const struct csv_writer *writer, const json_t *owner) {
    static const char *const OWN[] = {"launches",
                                      "passes",
                                      "most_occupancy",
                                      "text",
                                      "ptx",
                                      "ops",
                                      "lanes",
                                      "sectors",
                                      "needed_sectors",
                                      "conflict_passes",
                                      "divergent_branches"};
    for (size_t i = 0; i < COUNT_OF(OWN); i++)
        if (json_object_get(owner, OWN[i]))
            print_row(writer, "", OWN[i], json_object_get(owner, OWN[i]), NULL);
    print_group(writer, json_object_get(owner, "counters"), "", NULL);
    print_group(writer, json_object_get(owner, "rates"), "", NULL);
    print_group(writer, json_object_get(owner, "slots"), "slots.", "fraction");
    print_group(writer, json_object_get(owner, "host"), "", NULL);
    print_group(writer, json_object_get(owner, "waited"), "waited.", "slots");
    print_group(writer, json_object_get(owner, "caused"), "caused.", "slots");
}

// The place of each is `before`, or else its file, and then the number under `key`.
static bool print_each(struct csv_writer writer, const json_t *items, const char *before,
                       const char *key) {
    size_t index;
    json_t *item;
    json_array_foreach(items, index, item) {
        char *place;
        if (asprintf(&place, "%s%s%" JSON_INTEGER_FORMAT, before ? before : text_at(item, "file"),
                     before ? "" : ":", integer_at(item, key)) < 0)
            return false;
        struct csv_writer of_item = writer;
        of_item.place = place;
        if (!writer.name) of_item.name = text_at(item, "path");
        print_figures(&of_item, item);
        free(place);
    }
    return true;
}

static bool print_kernel(struct csv_writer writer, const json_t *kernel) {
    writer.name = text_at(kernel, "name");
    writer.scope = strcmp(text_at(kernel, "mode"), "timing") == 0 ? "kernel" : "untimed kernel";
    print_figures(&writer, kernel);
    const json_t *verdict = json_object_get(kernel, "verdict"), *item;
    size_t index;
    json_array_foreach(json_object_get(kernel, "occupancy_limits"), index, item)
        print_row(&writer, "", "occupancy_limit", item, "");
    if (verdict) print_row(&writer, "", "limit", json_object_get(verdict, "limit"), "");
    json_array_foreach(json_object_get(verdict, "text"), index, item)
        print_row(&writer, "", "verdict", item, "");
    writer.scope = "line";
    if (!print_each(writer, json_object_get(kernel, "lines"), NULL, "line")) return false;
    writer.scope = "instruction";
    const json_t *instructions = json_object_get(kernel, "instructions");
    bool is_traced = json_object_get(json_array_get(instructions, 0), "traced");
    return print_each(writer, instructions, is_traced ? "instruction " : "PTX line ", "ptx_line");
}

static bool print_csv(const json_t *document, FILE *out) {
    json_t *definitions = json_definitions(), *kernel;
    struct csv_writer writer = {out, definitions, "total", "", ""};
    bool is_whole = definitions;
    size_t index;
    fputs("version,scope,name,place,metric,value,unit\n", out);
    json_array_foreach(json_object_get(document, "kernels"), index, kernel) {
        is_whole &= print_kernel(writer, kernel);
    }
    print_figures(&writer, json_object_get(document, "total"));
    is_whole &= print_each((struct csv_writer){out, definitions, "region", NULL, NULL},
                           json_object_get(document, "regions"), "process ", "process");
    json_decref(definitions);
    return is_whole;
}

bool stat_print_data(const struct tally *tally, const struct stat_options *options, FILE *out) {
    json_t *document = document_of(tally, options);
    bool is_whole =
        document && (options->form == STAT_CSV
                         ? print_csv(document, out)
                         : json_dumpf(document, out, JSON_COMPACT | JSON_REAL_PRECISION(10)) == 0 &&
                               fputc('\n', out) != EOF);
    json_decref(document);
    return is_whole;
}
