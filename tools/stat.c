// `warpsim stat`: runs a program, and says where its kernels' time went and why.
#include "base/grow.h"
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
    "  --lines N            show each kernel's N costliest lines (default: 3)\n"
    "  --csv, --json        give every figure, in that form\n"
    "  -o, --output FILE    write there, and not to stderr\n\n" RUN_FLAG_HELP PROGRAM_GPU_HELP;

static bool add_names(struct stat_options *stat, char *names, struct error *error) {
    if (!GROW(&stat->name_lists, stat->name_list_count)) return error_out_of_memory(error);
    stat->name_lists[stat->name_list_count++] = names;
    return true;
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
        case 'e': is_sound = add_names(stat, optarg, error); break;
        case 'o': flags->reports.summary_path = optarg; break;
        case FLAG_LINES:
            is_sound = parse_bounded(optarg, "--lines", 0, MOST_LINES, &stat->line_count, error);
            break;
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
    parse_flags(&flags, &stat, argc, argv, &error);
    int status = simulate_or_explain(&flags, help, &error);
    free(stat.name_lists);
    return status;
}
