// The `warpsim` command: finds the subcommand and runs it.
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/util.h"
#include "report/version.h"
#include "tools/commands.h"

static const struct command {
    const char *name, *purpose;
    int (*run)(int argc, char **argv);
} commands[] = {
    {"run", "run a CUDA program on a simulated GPU", run_command},
    {"stat", "run one, and say where its kernels' time went and why", stat_command},
    {"check", "run one, and find its memory errors and races", check_command},
    {"gdb", "debug one, with its kernels, in gdb", gdb_command},
    {"replay", "time Accel-Sim traces", replay_command},
    {"trace", "record a program as such traces, or group or describe them", trace_command},
    {"sweep", "run programs at many configs, and plot the speed-ups", sweep_command},
    {"report", "make a web page or a Perfetto trace from stats files", report_command},
    {"merge", "show how figures are spread over the ranks of a job", merge_command},
    {"counters", "list the counters, and what each means", counters_command},
    {"disasm", "show the machine ops that are timed, beside their PTX", disasm_command},
    {"config", "list the built-in GPUs, or print a resolved config", config_command},
};

static void print_usage(FILE *out) {
    fputs("warpsim runs CUDA programs on a simulated GPU, cycle by cycle.\n\n"
          "usage: warpsim COMMAND [FLAGS]\n"
          "       warpsim help [COMMAND]\n"
          "       warpsim --version\n\n",
          out);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(out, "  %-10s%s\n", commands[i].name, commands[i].purpose);
}

static int run_subcommand(int argc, char **argv) {
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (strcmp(argv[0], commands[i].name) == 0) return commands[i].run(argc, argv);
    struct error error = {0};
    error_set(&error, ERROR_INVALID_VALUE, "unknown command '%s'; see `warpsim help`", argv[0]);
    return command_fail(&error);
}

static bool asks_for_help(const char *word) {
    return strcmp(word, "help") == 0 || strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

static int dispatch(int argc, char **argv) {
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_USAGE;
    }
    if (strcmp(argv[1], "--version") == 0) {
        puts("warpsim " WARPSIM_VERSION);
        return 0;
    }
    if (!asks_for_help(argv[1])) return run_subcommand(argc - 1, argv + 1);
    if (argc > 2 && !asks_for_help(argv[2]))
        return run_subcommand(2, (char *[]){argv[2], "--help", NULL});
    print_usage(stdout);
    return 0;
}

int main(int argc, char **argv) {
    int status = dispatch(argc, argv);
    if (fflush(stdout) == 0 && !ferror(stdout)) return status;
    struct error error = {0};
    error_set(&error, ERROR_IO, "cannot write to stdout: %s", strerror(errno));
    return command_fail(&error);
}
