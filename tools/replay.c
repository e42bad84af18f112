// `warpsim replay`: times traces, as `warpsim run` does a program. It starts itself again as that
// program.
#include <stdlib.h>

#include "report/channel.h"
#include "tools/commands.h"
#include "tools/replay_session.h"
#include "tools/run_flags.h"

static const char help[] =
    "usage: warpsim replay [FLAGS] TRACES\n\n"
    "Times Accel-Sim traces on a simulated GPU. TRACES is a folder, a list such as kernelslist.g, "
    "or one\n"
    "kernel's file: plain or xz, grouped or raw. `warpsim stat TRACES` says why they are slow.\n"
    "A launch's number is its kernel id. Those that are not chosen are not read.\n\n";

static int join_run(const char *traces) {
    struct error error = {0};
    struct session *session = session_open(&error);
    return session ? replay_in_session(session, traces) : command_fail(&error);
}

int replay_command(int argc, char **argv) {
    static const struct option options[] = {RUN_FLAG_OPTIONS, {0}};
    struct run_flags flags = {0};
    struct error error = {0};
    bool is_sound = true, has_flags = false;
    int status = 0;
    for (int code; is_sound && (code = getopt_long(argc, argv, ":h", options, NULL)) != -1;
         has_flags = true)
        is_sound = run_flags_add(&flags, code, argv, &error);
    flags.traces = argv[optind];
    if (is_sound && !flags.help && optind + 1 != argc)
        is_sound = error_set(&error, ERROR_INVALID_VALUE,
                             "give one folder, list or kernel's file; see `warpsim replay --help`");
    if (!is_sound)
        status = command_fail(&error);
    else if (flags.help)
        printf("%s%s" REPLAY_GPU_HELP, help, RUN_FLAG_HELP);
    else
        status = !has_flags && getenv(CHANNEL_VARIABLE) ? join_run(flags.traces) : simulate(&flags);
    run_flags_free(&flags);
    return status;
}
