// The HTML report: the page that view/rules.mk puts together from view/page/, with its data. Every
// list in the data is bounded, and the page says what is left out.
#include <stdlib.h>
#include <string.h>

#include "view/page_timeline.h"
#include "view/spread.h"

enum { PAGE_DATA_VERSION = 1, SIGNIFICANT_DIGITS = 13 };
enum { MOST_KERNELS = 100, MOST_KERNELS_WITH_CODE = 32, MOST_CODE_ROWS = 1000 };
enum { MOST_REGIONS = 300, MOST_GROUPS_PER_SCOPE = 100 };

#define DATA_MARK "@DATA@"

__asm__(".pushsection .rodata\n"
        "page_template:\n"
        ".incbin \"report_page.html\"\n"
        ".byte 0\n"
        ".popsection");
extern const char page_template[] __attribute__((visibility("hidden")));

static double cost_of(const json_t *row) {
    double cost = number_at(row, "ops");
    const char *stall;
    json_t *slots;
    json_object_foreach(json_object_get(row, "caused"), stall, slots) {
        cost += json_number_value(slots);
    }
    return cost;
}

struct costed {
    double cost;
    size_t index;
};

static int by_index(const void *left, const void *right) {
    const struct costed *a = left, *b = right;
    return COMPARE(a->index, b->index);
}

static int by_cost(const void *left, const void *right) {
    const struct costed *a = left, *b = right;
    return a->cost == b->cost ? by_index(a, b) : a->cost < b->cost ? 1 : -1;
}

// They keep their order.
static json_t *costliest(const json_t *rows, size_t most) {
    size_t count = json_array_size(rows);
    struct costed *costs = calloc(count + 1, sizeof *costs);
    if (!costs) return NULL;
    for (size_t i = 0; i < count; i++)
        costs[i] = (struct costed){cost_of(json_array_get(rows, i)), i};
    qsort(costs, count, sizeof *costs, by_cost);
    count = min_u64(count, most);
    qsort(costs, count, sizeof *costs, by_index);
    json_t *kept = json_array();
    for (size_t i = 0; i < count; i++)
        json_push(&kept, json_incref(json_array_get(rows, costs[i].index)));
    free(costs);
    return kept;
}

static json_t *kernel_value(json_t *kernel, size_t most_rows) {
    json_t *value = json_copy(kernel);
    const json_t *lines = json_object_get(kernel, "lines"),
                 *instructions = json_object_get(kernel, "instructions");
    json_put(&value, "line_count", json_count(json_array_size(lines)));
    json_put(&value, "instruction_count", json_count(json_array_size(instructions)));
    json_put(&value, "lines", costliest(lines, most_rows));
    json_put(&value, "instructions", costliest(instructions, most_rows));
    return value;
}

static json_t *run_value(const struct stats_file *file) {
    const json_t *kernels = json_object_get(file->root, "kernels"),
                 *regions = json_object_get(file->root, "regions");
    json_t *run = json_copy(file->root), *kept_kernels = json_array(), *kept_regions = json_array();
    for (size_t i = 0; i < min_u64(json_array_size(kernels), MOST_KERNELS); i++)
        json_push(&kept_kernels, kernel_value(json_array_get(kernels, i),
                                              i < MOST_KERNELS_WITH_CODE ? MOST_CODE_ROWS : 0));
    for (size_t i = 0; i < min_u64(json_array_size(regions), MOST_REGIONS); i++) {
        json_t *region = json_copy(json_array_get(regions, i));
        json_put(&region, "process",
                 json_string(job_process_label(file, integer_at(region, "process")).text));
        json_push(&kept_regions, region);
    }
    json_object_del(run, "series");
    json_put(&run, "path", json_text(file->path));
    json_put(&run, "finished", json_boolean(file->is_finished));
    json_put(&run, "launch_ends", json_incref(file->launch_ends));
    json_put(&run, "kernel_count", json_count(json_array_size(kernels)));
    json_put(&run, "region_count", json_count(json_array_size(regions)));
    json_put(&run, "kernels", kept_kernels);
    json_put(&run, "regions", kept_regions);
    return run;
}

static json_t *job_value(const struct job *job) {
    json_t *all = spread_of(job, NULL), *groups = all ? json_array() : NULL, *group;
    json_t *members = json_array(), *unfinished = json_array();
    size_t index, first_of_scope = 0;
    json_array_foreach(all, index, group) {
        const char *scope = text_at(json_array_get(all, first_of_scope), "scope");
        if (strcmp(text_at(group, "scope"), scope) != 0) first_of_scope = index;
        if (index - first_of_scope < MOST_GROUPS_PER_SCOPE) json_push(&groups, json_incref(group));
    }
    for (size_t i = 0; i < job->member_count; i++) {
        json_push(&members, json_string(job->members[i].label.text));
        if (!job->members[i].file->is_finished)
            json_push(&unfinished, json_string(job->members[i].label.text));
    }
    json_t *value = json_pack("{sosososo}", "members", members, "unfinished", unfinished, "groups",
                              groups, "group_count", json_count(json_array_size(all)));
    json_decref(all);
    return value;
}

// Ranks go by their number, which is not the order that a shell gives their files in.
static size_t choose_runs(const struct report_source *source, const struct stats_file **runs) {
    bool by_rank = source->job && source->file_count > 1;
    size_t count = 0;
    for (size_t i = 0; i < source->file_count && count < MOST_PAGE_RUNS; i++) {
        const struct stats_file *file = by_rank ? source->job->members[i].file : &source->files[i];
        if (file->holds.code) runs[count++] = file;
    }
    return count;
}

static json_t *data_value(const struct report_source *source) {
    const struct stats_file *runs[MOST_PAGE_RUNS];
    size_t run_count = choose_runs(source, runs);
    json_t *list = json_array();
    for (size_t i = 0; i < run_count; i++) json_push(&list, run_value(runs[i]));
    json_t *data = json_pack("{sisososo}", "version", PAGE_DATA_VERSION, "file_count",
                             json_count(source->file_count), "runs", list, "timeline",
                             page_timeline(source, runs, run_count));
    if (source->job && source->job->member_count > 1)
        json_put(&data, "job", job_value(source->job));
    if (source->caveat) json_put(&data, "caveat", json_text(source->caveat));
    return data;
}

// With no '<' in it, no text can end the script element or start a comment there.
static int write_escaped(const char *text, size_t bytes, void *out) {
    for (size_t i = 0; i < bytes; i++)
        if (text[i] == '<')
            fputs("\\u003c", out);
        else
            putc_unlocked(text[i], (FILE *)out);
    return 0;
}

bool page_write(const struct report_source *source, FILE *out) {
    json_t *data = data_value(source);
    if (!data) return false;
    const char *mark = strstr(page_template, DATA_MARK);
    fwrite(page_template, 1, mark - page_template, out);
    bool is_whole = json_dump_callback(data, write_escaped, out,
                                       JSON_COMPACT | JSON_REAL_PRECISION(SIGNIFICANT_DIGITS)) == 0;
    fputs(mark + strlen(DATA_MARK), out);
    json_decref(data);
    return is_whole;
}
