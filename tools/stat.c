// `warpsim stat`: runs a program, and says where its kernels' time went and why.
#include <stdlib.h>
#include <string.h>

#include "tools/commands.h"
#include "tools/run_flags.h"
#include "trace/list.h"

enum { DEFAULT_LINE_COUNT = 3, MOST_LINES = 1000000 };

static const char help[] =
    "usage: warpsim stat [FLAGS] -- PROGRAM [ARGS]\n       warpsim stat [FLAGS] TRACES\n\n"
    "Runs a CUDA program as `warpsim run` does. Then it says on stderr how each kernel used the "
    "GPU,\n"
    "what became of its issue slots, and what limits the slowest. Build with -lineinfo for source\n"
    "lines. The host's CPU is `perf stat`'s job.\n\n"
    "  -e, --counter NAMES  show these counters too, with commas between; see `warpsim counters`\n"
    "  --lines N         show each kernel's N costliest lines (default: 3)\n"
    "  --csv, --json     give every figure, in that form\n"
    "  -o, --output FILE  write there, and not to stderr\n\n";

static bool choose_counters(struct stat_options *stat, char *names, struct error *error) {
    char *rest;
    const char *name = strtok_r(names, ", ", &rest);
    if (!name)
        return error_set(error, ERROR_INVALID_VALUE,
                         "-e needs a counter; `warpsim counters` lists them");
    for (; name; name = strtok_r(NULL, ", ", &rest))
        if (!stat_choose(stat, name, error)) return false;
    return true;
}

static bool parse_line_count(struct stat_options *stat, const char *text, struct error *error) {
    char *end;
    long count = strtol(text, &end, 10);
    stat->line_count = count;
    return (*text && !*end && count >= 0 && count <= MOST_LINES) ||
           error_set(error, ERROR_INVALID_VALUE, "--lines is '%s'; give a number from 0 to %d",
                     text, MOST_LINES);
}

static bool choose_form(struct stat_options *stat, enum stat_form form, struct error *error) {
    if (stat->form != STAT_TEXT && stat->form != form)
        return error_set(error, ERROR_INVALID_VALUE, "give --csv or --json, not both");
    stat->form = form;
    return true;
}

static bool parse_flags(struct run_flags *flags, struct stat_options *stat, int argc, char **argv,
                        struct error *error) {
    enum { FLAG_LINES = FLAG_AFTER_RUN, FLAG_CSV, FLAG_JSON };
    static const struct option options[] = {
        RUN_FLAG_OPTIONS,
        {"counter", required_argument, NULL, 'e'},
        {"output", required_argument, NULL, 'o'},
        {"lines", required_argument, NULL, FLAG_LINES},
        {"csv", no_argument, NULL, FLAG_CSV},
        {"json", no_argument, NULL, FLAG_JSON},
        {0},
    };
    bool is_sound = true;
    for (int code; is_sound && !flags->help &&
                   (code = getopt_long(argc, argv, "+:he:o:", options, NULL)) != -1;) {
        switch (code) {
        case 'e': is_sound = choose_counters(stat, optarg, error); break;
        case 'o': flags->reports.summary_path = optarg; break;
        case FLAG_LINES: is_sound = parse_line_count(stat, optarg, error); break;
        case FLAG_CSV: is_sound = choose_form(stat, STAT_CSV, error); break;
        case FLAG_JSON: is_sound = choose_form(stat, STAT_JSON, error); break;
        default: is_sound = run_flags_add(flags, code, argv, error);
        }
    }
    if (!is_sound || !run_flags_take_command(flags, argc, argv, error)) return false;
    if (optind + 1 == argc && looks_like_traces(argv[optind])) flags->traces = argv[optind];
    return true;
}

int stat_command(int argc, char **argv) {
    struct stat_options stat = {.line_count = DEFAULT_LINE_COUNT};
    struct run_flags flags = {.reports.stat = &stat};
    struct error error = {0};
    int status = 0;
    if (!parse_flags(&flags, &stat, argc, argv, &error))
        status = command_fail(&error);
    else if (flags.help)
        printf("%s%s" PROGRAM_GPU_HELP, help, RUN_FLAG_HELP);
    else
        status = simulate(&flags);
    run_flags_free(&flags);
    return status;
}
