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
    "A launch's number is its kernel id. Those that are not chosen are not read.\n\n" RUN_FLAG_HELP
        REPLAY_GPU_HELP;

static int join_run(const char *traces) {
    struct error error = {0};
    struct session *session = session_open(&error);
    return session ? replay_in_session(session, traces) : command_fail(&error);
}

int replay_command(int argc, char **argv) {
    static const struct option options[] = {RUN_FLAG_OPTIONS, {0}};
    struct run_flags flags = {0};
    struct error error = {0};
    bool has_flags = false;
    for (int code; !error.kind && (code = getopt_long(argc, argv, ":h", options, NULL)) != -1;
         has_flags = true)
        run_flags_add(&flags, code, argv, &error);
    if (!error.kind && !flags.help) flags.traces = command_traces(argc, argv, &error);
    if (flags.traces && !has_flags && getenv(CHANNEL_VARIABLE)) return join_run(flags.traces);
    return simulate_or_explain(&flags, help, &error);
}
