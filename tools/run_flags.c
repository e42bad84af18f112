#include "tools/run_flags.h"

#include <stdlib.h>

#include "tools/commands.h"

// Each of these stands for an option. One that is repeated adds to a list, if it has a separator.
static const struct selection_flag {
    const char *option, *separator;
} selection_flags[SELECTION_FLAG_COUNT] = {
    [BY_NUMBER] = {"timed_launches", ","},
    [BY_KERNEL] = {"timed_kernels", KERNEL_SEPARATOR},
    [BY_KERNEL_LAUNCH] = {"timed_kernel_launches", ","},
    [BY_PROFILER] = {"timed_profiler_range", NULL},
    [STOP] = {"stop_after_timed", NULL},
    [SKIP] = {"skip_untimed", NULL},
    [CACHES] = {"timed_caches", NULL},
};

static bool add_selection(struct run_flags *flags, size_t index, const char *value,
                          struct error *error) {
    const struct selection_flag *flag = &selection_flags[index];
    char *before = flags->selection[index], *setting;
    bool extends = before && flag->separator;
    if (asprintf(&setting, "%s%s%s", extends ? before : flag->option,
                 extends ? flag->separator : "=", value ? value : "1") < 0)
        return error_out_of_memory(error);
    free(before);
    flags->selection[index] = setting;
    return true;
}

bool run_flags_add(struct run_flags *flags, int code, char **argv, struct error *error) {
    switch (code) {
    case FLAG_FUNCTIONAL: flags->functional = true; return true;
    case FLAG_THREADS: flags->threads = optarg; return true;
    case FLAG_LOG: flags->reports.log_path = optarg; return true;
    case FLAG_STATS: flags->reports.stats_path = optarg; return true;
    case 'h': flags->help = true; return true;
    case ':':
    case '?': return command_bad_flag(code, argv, error);
    default:
        return code >= FLAG_SELECTION ? add_selection(flags, code - FLAG_SELECTION, optarg, error)
                                      : gpu_flags_add(&flags->gpu, code, optarg, error);
    }
}

bool run_flags_take_command(struct run_flags *flags, int argc, char **argv, struct error *error) {
    flags->command = argv + optind;
    return flags->help || optind < argc ||
           error_set(error, ERROR_INVALID_VALUE, "no program to run; see `warpsim %s --help`",
                     argv[0]);
}

void run_flags_free(struct run_flags *flags) {
    for (size_t i = 0; i < SELECTION_FLAG_COUNT; i++) free(flags->selection[i]);
    gpu_flags_free(&flags->gpu);
}
