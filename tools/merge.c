// `warpsim merge`: shows how each figure is spread over a job's ranks, or a program's processes.
#include <getopt.h>
#include <string.h>

#include "base/rate_list.h"
#include "report/json_figures.h"
#include "tools/commands.h"
#include "tools/output_file.h"
#include "tools/stats_inputs.h"
#include "view/spread.h"
#include "view/spread_print.h"

static const char help[] =
    "usage: warpsim merge [FLAGS] STATS...\n\n"
    "Shows the least, mean, most and imbalance of the totals, kernels and regions, over the ranks\n"
    "of a job or the processes of a program that forked. STATS are what `--stats` wrote.\n\n"
    "  -e, --counter NAMES  show these counters or rates too, with commas between, or `all`\n"
    "  --csv                give the same rows as CSV\n"
    "  --force              merge though ranks are missing, repeated, or of other jobs or configs\n"
    "  -o, --output FILE    write there, and not to stdout\n";

struct merge_flags {
    struct stats_inputs inputs;
    json_t *chosen; // by name, and true for those that were named
    const char *output;
    bool chooses_all, csv, force, help;
};

// A plug-in's counters are not known until the files have been read.
static bool choose_metrics(struct merge_flags *flags, char *names, struct error *error) {
    for (const char *name; (name = strsep(&names, ","));) {
        if (strcmp(name, "all") == 0)
            flags->chooses_all = true;
        else if (rate_find(name) < RATE_COUNT || is_name_of_plugin_item(name) ||
                 counter_find(name, &(size_t){0}, error))
            json_put(&flags->chosen, name, json_true());
        else
            return false;
    }
    return flags->chosen || error_out_of_memory(error);
}

static bool choose_the_rest(struct merge_flags *flags, struct error *error) {
    return !flags->chooses_all ||
           json_object_update_missing_new(flags->chosen, json_definitions()) == 0 ||
           error_out_of_memory(error);
}

static bool parse_flags(struct merge_flags *flags, int argc, char **argv, struct error *error) {
    enum { FLAG_CSV = 256, FLAG_FORCE };
    static const struct option options[] = {
        {"counter", required_argument, NULL, 'e'}, {"csv", no_argument, NULL, FLAG_CSV},
        {"force", no_argument, NULL, FLAG_FORCE},  {"output", required_argument, NULL, 'o'},
        {"help", no_argument, NULL, 'h'},          {0},
    };
    for (int code; (code = getopt_long(argc, argv, ":he:o:", options, NULL)) != -1;) {
        switch (code) {
        case 'e':
            if (!choose_metrics(flags, optarg, error)) return false;
            break;
        case 'o': flags->output = optarg; break;
        case FLAG_CSV: flags->csv = true; break;
        case FLAG_FORCE: flags->force = true; break;
        case 'h': flags->help = true; return true;
        default: return command_bad_flag(code, argv, error);
        }
    }
    return stats_inputs_take(&flags->inputs, argc, argv, error);
}

// For a check that has failed. Whether to go on.
static bool is_forgiven(const struct merge_flags *flags, struct error *error) {
    if (error->kind == ERROR_NOT_FOUND)
        return error_append(error, "; `warpsim report` compares runs");
    if (!flags->force) return error_append(error, "; --force merges them all the same");
    command_fail(error);
    return true;
}

static bool has_metric(const json_t *groups, const char *metric) {
    const json_t *group, *row;
    size_t group_index, row_index;
    json_array_foreach(groups, group_index, group) {
        json_array_foreach(json_object_get(group, "rows"), row_index, row) {
            if (strcmp(text_at(row, "metric"), metric) == 0) return true;
        }
    }
    return false;
}

static bool print_spread(const struct merge_flags *flags, const struct job *job,
                         struct error *error) {
    struct output_file file;
    if (!output_file_open(&file, flags->output, error)) return false;
    json_t *groups = spread_of(job, flags->chosen), *was_named;
    const char *metric;
    json_object_foreach(flags->chosen, metric, was_named) {
        if (groups && json_is_true(was_named) && !has_metric(groups, metric))
            fprintf(stderr, "warpsim: %s was not counted in these runs\n", metric);
    }
    if (groups && flags->csv) spread_print_csv(groups, file.stream);
    if (groups && !flags->csv) spread_print_text(job, groups, file.stream);
    bool is_written = output_file_close(&file, groups != NULL, error);
    json_decref(groups);
    return is_written;
}

static bool merge(struct merge_flags *flags, struct error *error) {
    struct stats_inputs *inputs = &flags->inputs;
    struct job job = {0};
    bool is_sound =
        output_file_check(flags->output, inputs->paths, inputs->count, error) &&
        stats_inputs_read(inputs, (struct stats_wishes){0}, 0, error) &&
        choose_the_rest(flags, error) &&
        (job_check_files(inputs->files, inputs->count, error) || is_forgiven(flags, error)) &&
        job_gather(&job, inputs->files, inputs->count, error) &&
        (job_check_ranks(&job, error) || is_forgiven(flags, error)) &&
        print_spread(flags, &job, error);
    job_clear(&job);
    return is_sound;
}

int merge_command(int argc, char **argv) {
    struct merge_flags flags = {.chosen = json_object(), .output = "-"};
    struct error error = {0};
    bool is_sound =
        parse_flags(&flags, argc, argv, &error) && (flags.help || merge(&flags, &error));
    if (flags.help) fputs(help, stdout);
    stats_inputs_free(&flags.inputs);
    json_decref(flags.chosen);
    return is_sound ? 0 : command_fail(&error);
}
