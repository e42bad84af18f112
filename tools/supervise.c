#include "tools/supervise.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/util.h"
#include "report/channel.h"
#include "report/output.h"
#include "tools/commands.h"

// In the array for poll, a connection to each live simulating process follows these two.
enum { WATCH_SIGNALS, WATCH_LISTENER, WATCH_CONNECTIONS };
// More processes than this at once wait for their turn.
enum { MAX_WATCHED = 1000 };
// Read from one process before the others, and signals, get attention.
enum { RECORDS_PER_TURN = 64 };

struct supervisor {
    struct reports *reports;
    struct outcome outcome;
    pid_t child;    // 0 once it has ended
    bool impatient; // a signal asked the run to end
    size_t watched_count;
    struct pollfd watched[MAX_WATCHED];
    struct process {
        unsigned number; // from its first record on
        bool has_launched;
        struct channel_inbox inbox;
    } processes[MAX_WATCHED];
    unsigned numbered_count;
};

static void watch(struct supervisor *supervisor, int descriptor) {
    supervisor->watched[supervisor->watched_count++] = (struct pollfd){descriptor, POLLIN, 0};
}

static void lose_records(struct supervisor *supervisor, struct error *error) {
    if (!supervisor->outcome.lost_records) command_fail(error);
    supervisor->outcome.lost_records = true;
    error_clear(error);
}

static void accept_process(struct supervisor *supervisor) {
    struct pollfd *listener = &supervisor->watched[WATCH_LISTENER];
    struct error error = {0};
    int connection = channel_accept(listener->fd, &error);
    if (connection >= 0) {
        supervisor->processes[supervisor->watched_count] = (struct process){0};
        supervisor->outcome.process_count++;
        watch(supervisor, connection);
        if (supervisor->watched_count == MAX_WATCHED) listener->events = 0;
    } else if (error.kind != ERROR_NONE) {
        lose_records(supervisor, &error);
        close(listener->fd);
        listener->fd = -1;
    }
}

// The connection was made only to say this.
static void note_bypass(struct outcome *outcome, enum bypass bypass) {
    outcome->process_count--;
    if (bypass > outcome->bypass) outcome->bypass = bypass;
}

static void take_message(struct supervisor *supervisor, struct process *process,
                         struct message message) {
    if (message.kind == MESSAGE_BYPASS) {
        note_bypass(&supervisor->outcome, *message.bypass);
        return;
    }
    if (!process->number) process->number = ++supervisor->numbered_count;
    supervisor->outcome.launching_count += message.kind == MESSAGE_LAUNCH && !process->has_launched;
    process->has_launched |= message.kind == MESSAGE_LAUNCH;
    reports_add(supervisor->reports, message, process->number);
}

// False once the connection has ended.
static bool receive_records(struct supervisor *supervisor, size_t index) {
    struct process *process = &supervisor->processes[index];
    for (int i = 0; i < RECORDS_PER_TURN; i++) {
        struct error error = {0};
        struct message message;
        enum channel_event event =
            channel_receive(supervisor->watched[index].fd, &process->inbox, &message, &error);
        if (event == CHANNEL_BROKEN) lose_records(supervisor, &error);
        if (event != CHANNEL_MESSAGE) return event == CHANNEL_EMPTY;
        take_message(supervisor, process, message);
    }
    return true;
}

// Oldest first, and a process is heard out before a later one: a script's programs then keep
// their order in the reports.
static void serve_connections(struct supervisor *supervisor) {
    size_t kept = WATCH_CONNECTIONS;
    for (size_t i = WATCH_CONNECTIONS; i < supervisor->watched_count; i++) {
        struct pollfd connection = supervisor->watched[i];
        bool open = !connection.revents || receive_records(supervisor, i);
        while (open && connection.revents & POLLHUP) open = receive_records(supervisor, i);
        if (open) {
            supervisor->processes[kept] = supervisor->processes[i];
            supervisor->watched[kept++] = connection;
        } else {
            close(connection.fd);
            channel_inbox_clear(&supervisor->processes[i].inbox);
            supervisor->watched[WATCH_LISTENER].events = POLLIN;
        }
    }
    supervisor->watched_count = kept;
}

static void take_signal(struct supervisor *supervisor) {
    struct signalfd_siginfo signal;
    if (read(supervisor->watched[WATCH_SIGNALS].fd, &signal, sizeof signal) < 0) return;
    int number = (int)signal.ssi_signo;
    if (number == SIGCHLD) {
        if (supervisor->child &&
            waitpid(supervisor->child, &supervisor->outcome.wait_status, WNOHANG) > 0)
            supervisor->child = 0;
        return;
    }
    supervisor->impatient |= number != SIGUSR1 && number != SIGUSR2;
    // The terminal's keys reach the program by themselves.
    bool from_keyboard = signal.ssi_code == SI_KERNEL && number != SIGHUP;
    if (supervisor->child && !from_keyboard) kill(supervisor->child, number);
}

// Simulating processes that outlive the program are waited for, unless a signal said to stop.
static void follow(struct supervisor *supervisor) {
    for (;;) {
        bool lingering = supervisor->watched_count > WATCH_CONNECTIONS && !supervisor->impatient;
        bool waits = supervisor->child || lingering;
        if (poll(supervisor->watched, supervisor->watched_count, waits ? -1 : 0) == 0) return;
        if (!supervisor->child && supervisor->impatient) // so that what is queued comes to an end
            for (size_t i = WATCH_CONNECTIONS; i < supervisor->watched_count; i++)
                channel_hang_up(supervisor->watched[i].fd);
        serve_connections(supervisor);
        if (supervisor->watched[WATCH_LISTENER].revents) accept_process(supervisor);
        if (supervisor->watched[WATCH_SIGNALS].revents) take_signal(supervisor);
    }
}

static bool cannot_start(const char *path, struct error *error) {
    return error_set(error, errno == ENOENT ? ERROR_NOT_FOUND : ERROR_IO, "cannot run %s: %s%s",
                     path, strerror(errno), errno == ENOENT ? " (for its interpreter)" : "");
}

// The child reports a failed exec through a pipe that a successful one closes.
static bool start_child(struct supervisor *supervisor, const char *path, char *const *command,
                        const sigset_t *mask, struct error *error) {
    int failure[2];
    if (pipe2(failure, O_CLOEXEC) != 0) return cannot_start(path, error);
    supervisor->child = fork();
    int cause = errno;
    if (supervisor->child == 0) {
        // Nobody would keep the records of a program that outlived this process.
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        sigprocmask(SIG_SETMASK, mask, NULL);
        execvp(path, command);
        cause = errno;
        write_all(failure[1], (const char *)&cause, sizeof cause);
        _exit(EXIT_TROUBLE);
    }
    close(failure[1]);
    bool started = supervisor->child > 0 && read(failure[0], &cause, sizeof cause) == 0;
    close(failure[0]);
    errno = cause;
    return started || cannot_start(path, error);
}

static bool watch_signals(struct supervisor *supervisor, sigset_t *old_mask, struct error *error) {
    static const int taken[] = {SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2};
    sigset_t mask;
    sigemptyset(&mask);
    for (size_t i = 0; i < COUNT_OF(taken); i++) sigaddset(&mask, taken[i]);
    watch(supervisor, signalfd(-1, &mask, SFD_CLOEXEC | SFD_NONBLOCK));
    if (supervisor->watched[WATCH_SIGNALS].fd < 0)
        return error_set(error, ERROR_IO, "cannot watch for signals: %s", strerror(errno));
    // With these blocked, a report that cannot be written is an error to describe.
    sigaddset(&mask, SIGPIPE);
    sigaddset(&mask, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &mask, old_mask);
    signal(SIGCHLD, SIG_DFL); // ignored, it would discard the program's status
    return true;
}

static bool watch_channel(struct supervisor *supervisor, struct error *error) {
    char name[CHANNEL_NAME_BYTES];
    watch(supervisor, channel_listen(name, error));
    if (supervisor->watched[WATCH_LISTENER].fd < 0) return false;
    return setenv(CHANNEL_VARIABLE, name, true) == 0 || error_out_of_memory(error);
}

bool supervise(const char *path, char *const *command, struct reports *reports,
               struct outcome *outcome, struct error *error) {
    struct supervisor *supervisor = calloc(1, sizeof *supervisor);
    if (!supervisor) return error_out_of_memory(error);
    supervisor->reports = reports;
    sigset_t program_mask;
    bool started = watch_signals(supervisor, &program_mask, error) &&
                   watch_channel(supervisor, error) &&
                   start_child(supervisor, path, command, &program_mask, error);
    if (started) follow(supervisor);
    *outcome = supervisor->outcome;
    for (size_t i = 0; i < supervisor->watched_count; i++) {
        close(supervisor->watched[i].fd);
        channel_inbox_clear(&supervisor->processes[i].inbox);
    }
    free(supervisor);
    return started;
}

void die_by_signal(int number) {
    prctl(PR_SET_DUMPABLE, 0); // the core file is the program's
    signal(number, SIG_DFL);
    sigset_t mask;
    sigemptyset(&mask);
    sigaddset(&mask, number);
    sigprocmask(SIG_UNBLOCK, &mask, NULL);
    raise(number);
}
