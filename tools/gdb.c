// `warpsim gdb`: starts the user's gdb with the extension of debug/, and a program's settings.
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tools/commands.h"
#include "tools/program.h"
#include "tools/run_flags.h"

#define START_SCRIPT "/warpsim_gdb/start.py"

static const char help[] =
    "usage: warpsim gdb [FLAGS] [GDB'S ARGUMENTS] --args PROGRAM [ARGS]\n"
    "       warpsim gdb [GDB'S ARGUMENTS] --pid PID\n\n"
    "Runs gdb, which then debugs kernels as cuda-gdb does. Build the program with nvcc -g -G.\n"
    "In gdb, see `help cuda` and `help info cuda`. These flags come before gdb's "
    "own:\n\n" GPU_FLAG_HELP
    "  --functional      compute the results without timing them; few blocks are then resident\n"
    "  --log FILE        write the GPGPU-Sim log\n"
    "  --stats FILE      write JSON, with a record for each launch\n\n"
    "So do those of `warpsim run` that choose which launches to time.\n" PROGRAM_GPU_HELP;

static const struct option options[] = {RUN_FLAG_OPTIONS, {0}};

static bool is_flag(const char *word, const char *name) {
    size_t length = strcspn(word, "=");
    return length == strlen(name) && strncmp(word, name, length) == 0;
}

// Only by its whole name, since gdb has many of its own.
static bool is_ours(const char *word) {
    for (const struct option *option = options; option->name; option++)
        if (strncmp(word, "--", 2) == 0 && is_flag(word + 2, option->name)) return true;
    return strcmp(word, "-h") == 0;
}

static bool attaches(char **words) {
    for (; *words && !is_flag(*words, "--args") && !is_flag(*words, "-args"); words++)
        if (is_flag(*words, "--pid") || is_flag(*words, "-pid") || is_flag(*words, "-p"))
            return true;
    return false;
}

static bool parse_flags(struct run_flags *flags, int argc, char **argv, struct error *error) {
    while (optind < argc && is_ours(argv[optind]))
        if (!run_flags_add(flags, getopt_long(argc, argv, "+:h", options, NULL), argv, error))
            return false;
    if (flags->threads)
        return error_set(error, ERROR_INVALID_VALUE,
                         "a program is debugged on one thread; leave out --threads");
    if (!flags->help && optind > 1 && attaches(argv + optind))
        return error_set(error, ERROR_INVALID_VALUE,
                         "a running program has its settings already; with --pid, leave out %s",
                         argv[1]);
    return true;
}

// gdb passes its environment on to the program, whose launches are reported as by `warpsim run`.
static int run_gdb(struct run_flags *flags, int count, char **words, struct error *error) {
    char folder[PATH_MAX], script[PATH_MAX + sizeof START_SCRIPT];
    if (!program_library_folder(folder, error)) return command_fail(error);
    snprintf(script, sizeof script, "%s" START_SCRIPT, folder);
    char *start[] = {"gdb", "-x", script}, **command = calloc(count + 4, sizeof *command);
    if (!command) {
        error_out_of_memory(error);
        return command_fail(error);
    }
    memcpy(mempcpy(command, start, sizeof start), words, count * sizeof *words);
    int status;
    if (attaches(words)) {
        execvp(*command, command);
        error_set(error, ERROR_IO, "cannot run gdb: %s", strerror(errno));
        status = command_fail(error);
    } else {
        flags->command = command;
        flags->threads = "1";
        flags->may_run_nothing = true;
        status = simulate(flags);
    }
    free(command);
    return status;
}

int gdb_command(int argc, char **argv) {
    struct run_flags flags = {0};
    struct error error = {0};
    int status = 0;
    if (!parse_flags(&flags, argc, argv, &error))
        status = command_fail(&error);
    else if (flags.help)
        fputs(help, stdout);
    else
        status = run_gdb(&flags, argc - optind, argv + optind, &error);
    run_flags_free(&flags);
    return status;
}
