// `warpsim report`: makes a web page, or a trace for Perfetto, from stats files.
#include <getopt.h>

#include "tools/commands.h"
#include "tools/output_file.h"
#include "tools/stats_inputs.h"
#include "view/report_source.h"

static const char help[] =
    "usage: warpsim report [--perfetto] STATS... -o FILE\n\n"
    "Makes one HTML page, which works offline, from what `--stats` wrote. Given several runs, it\n"
    "shows what differs. Given the ranks of one job, it shows them side by side.\n\n"
    "  -o, --output FILE  write there; - is stdout\n"
    "  --perfetto         write the timeline alone, as a trace that Perfetto opens\n";

struct report_flags {
    struct stats_inputs inputs;
    const char *output;
    bool perfetto, help;
};

static bool parse_flags(struct report_flags *flags, int argc, char **argv, struct error *error) {
    enum { FLAG_PERFETTO = 256 };
    static const struct option options[] = {
        {"output", required_argument, NULL, 'o'},
        {"perfetto", no_argument, NULL, FLAG_PERFETTO},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    for (int code; (code = getopt_long(argc, argv, ":ho:", options, NULL)) != -1;) {
        switch (code) {
        case 'o': flags->output = optarg; break;
        case FLAG_PERFETTO: flags->perfetto = true; break;
        case 'h': flags->help = true; return true;
        default: return command_bad_flag(code, argv, error);
        }
    }
    return stats_inputs_take(&flags->inputs, argc, argv, error) &&
           (flags->output || error_set(error, ERROR_INVALID_VALUE, "give -o FILE to write to"));
}

static bool write_report(const struct report_flags *flags, const struct report_source *source,
                         struct error *error) {
    struct output_file file;
    return output_file_open(&file, flags->output, error) &&
           output_file_close(
               &file, (flags->perfetto ? perfetto_write : page_write)(source, file.stream), error);
}

// Files that are not one job are compared as runs.
static bool report_on(const struct report_flags *flags, struct error *error) {
    const struct stats_inputs *inputs = &flags->inputs;
    struct report_source source = {inputs->files, .file_count = inputs->count};
    struct job job = {0};
    struct error caveat = {0};
    bool is_sound = true;
    if (job_check_files(inputs->files, inputs->count, &caveat)) {
        source.job = &job;
        is_sound = job_gather(&job, inputs->files, inputs->count, error);
        if (is_sound && job.member_count > 1) job_check_ranks(&job, &caveat);
    } else if (inputs->count > MOST_PAGE_RUNS && !flags->perfetto) {
        is_sound = error_set(error, ERROR_INVALID_VALUE,
                             "a page compares at most %d runs, and these are not one job: %s",
                             MOST_PAGE_RUNS, error_message(&caveat));
    }
    if (is_sound && caveat.kind && caveat.kind != ERROR_NOT_FOUND) {
        source.caveat = error_message(&caveat);
        fprintf(stderr, "warpsim: %s\n", source.caveat);
    }
    is_sound = is_sound && write_report(flags, &source, error);
    error_clear(&caveat);
    job_clear(&job);
    return is_sound;
}

int report_command(int argc, char **argv) {
    struct report_flags flags = {0};
    struct stats_inputs *inputs = &flags.inputs;
    struct error error = {0};
    bool is_sound = parse_flags(&flags, argc, argv, &error);
    if (flags.help)
        fputs(help, stdout);
    else
        is_sound = is_sound &&
                   output_file_check(flags.output, inputs->paths, inputs->count, &error) &&
                   stats_inputs_read(inputs, (struct stats_wishes){true, !flags.perfetto},
                                     flags.perfetto ? SIZE_MAX : MOST_PAGE_RUNS, &error) &&
                   report_on(&flags, &error);
    stats_inputs_free(inputs);
    return is_sound ? 0 : command_fail(&error);
}
