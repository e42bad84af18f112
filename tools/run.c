// `warpsim run`: starts a program on warpsim's libcudart, and reports on its launches.
#include "tools/commands.h"
#include "tools/run_flags.h"

static const char help[] =
    "usage: warpsim run [FLAGS] -- PROGRAM [ARGS]\n\n"
    "Runs a CUDA program on a simulated GPU. Stdout and the exit status are the program's own,\n"
    "and a summary goes to stderr.\n\n" RUN_FLAG_HELP PROGRAM_GPU_HELP;

static bool parse_flags(struct run_flags *flags, int argc, char **argv, struct error *error) {
    static const struct option options[] = {RUN_FLAG_OPTIONS, {0}};
    for (int code; !flags->help && (code = getopt_long(argc, argv, "+:h", options, NULL)) != -1;)
        if (!run_flags_add(flags, code, argv, error)) return false;
    return run_flags_take_command(flags, argc, argv, error);
}

int run_command(int argc, char **argv) {
    struct run_flags flags = {0};
    struct error error = {0};
    parse_flags(&flags, argc, argv, &error);
    return simulate_or_explain(&flags, help, &error);
}
