// `warpsim trace`: records a program's launches as Accel-Sim traces.
#include <string.h>

#include "tools/commands.h"
#include "tools/run_flags.h"

static const char help[] =
    "usage: warpsim trace -o DIR [--force] [FLAGS] -- PROGRAM [ARGS]\n"
    "       warpsim trace group [-o DIR] [--force] TRACES\n"
    "       warpsim trace info TRACES\n\n"
    "Runs a CUDA program with no timing, and writes what NVBit's tracer and its post-processing\n"
    "would: kernelslist.g, kernel-N.traceg.xz and stats.csv. The flags that choose launches\n"
    "choose those that are recorded. `group` makes such files of raw traces, and `info` says\n"
    "what traces hold.\n\n"
    "  -o, --output DIR  the folder, which is made if need be\n"
    "  --force           replace the traces that are there\n\n" RUN_FLAG_HELP PROGRAM_GPU_HELP;

static bool parse_flags(struct run_flags *flags, int argc, char **argv, struct error *error) {
    enum { FLAG_FORCE = FLAG_AFTER_RUN };
    static const struct option options[] = {RUN_FLAG_OPTIONS,
                                            {"output", required_argument, NULL, 'o'},
                                            {"force", no_argument, NULL, FLAG_FORCE},
                                            {0}};
    for (int code;
         !flags->help && (code = getopt_long(argc, argv, "+:ho:", options, NULL)) != -1;) {
        if (code == 'o')
            flags->recording.folder = optarg;
        else if (code == FLAG_FORCE)
            flags->recording.replaces = true;
        else if (!run_flags_add(flags, code, argv, error))
            return false;
    }
    return run_flags_take_command(flags, argc, argv, error) &&
           (flags->help || flags->recording.folder ||
            error_set(error, ERROR_INVALID_VALUE, "give -o DIR, the folder for the traces"));
}

int trace_command(int argc, char **argv) {
    bool groups = argc > 1 && strcmp(argv[1], "group") == 0;
    if (groups || (argc > 1 && strcmp(argv[1], "info") == 0)) {
        argv[1] = groups ? "trace group" : "trace info"; // for messages
        return (groups ? trace_group_command : trace_info_command)(argc - 1, argv + 1);
    }
    struct run_flags flags = {.functional = true};
    struct error error = {0};
    parse_flags(&flags, argc, argv, &error);
    return simulate_or_explain(&flags, help, &error);
}
