#include "tools/replay_session.h"

#include <signal.h>

#include "device/replay.h"

int replay_in_session(struct session *session, const char *traces) {
    struct error error = {0};
    struct unknown_opcodes unknown = {0};
    struct system_setup setup = {.gpu = session_gpu(session),
                                 .threads = session_threads(session),
                                 .listener = session_listener(session),
                                 .profile = session_profile(session)};
    signal(SIGXFSZ, SIG_IGN); // a limit on a file's size is then told as a full disk is
    struct system *system = system_new(&setup, &error);
    bool is_whole = system && replay(system, traces, REPLAY_MEMORY_BYTES, &unknown, &error);
    if (system && device_series(system_device(system, 0)))
        session_add_series(session, device_series(system_device(system, 0)));
    if (unknown.count) session_add_unknown_opcodes(session, &unknown);
    system_free(system);
    if (!is_whole) session_fail(session, &error);
    session_close(session);
    return !is_whole;
}
