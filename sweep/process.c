#include "sweep/process.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/stopwatch.h"
#include "base/util.h"
#include "tools/program.h"

static sigset_t taken_signals(void) {
    static const int UNLESS_IGNORED[] = {SIGINT, SIGHUP};
    sigset_t taken;
    sigemptyset(&taken);
    sigaddset(&taken, SIGCHLD);
    sigaddset(&taken, SIGTERM);
    for (size_t i = 0; i < COUNT_OF(UNLESS_IGNORED); i++) {
        struct sigaction action;
        if (sigaction(UNLESS_IGNORED[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&taken, UNLESS_IGNORED[i]);
    }
    return taken;
}

void signals_take(void) {
    sigset_t taken = taken_signals();
    sigprocmask(SIG_BLOCK, &taken, NULL);
    signal(SIGCHLD, SIG_DFL); // ignored, it would discard the children's statuses
}

int signals_wait(double seconds) {
    sigset_t taken = taken_signals();
    uint64_t ns = seconds > 0 ? (uint64_t)(seconds * 1e9) : 0;
    int number = sigtimedwait(&taken, NULL, &(struct timespec){ns / 1000000000, ns % 1000000000});
    return number < 0 || number == SIGCHLD ? 0 : number;
}

double monotonic_seconds(void) { return (double)host_clock_ns(CLOCK_MONOTONIC) / 1e9; }

pid_t process_fork(int death_signal) {
    pid_t parent = getpid();
    fflush(NULL);
    pid_t child = fork();
    if (child >= 0) setpgid(child, 0); // on both sides, as either may run first
    if (child != 0) return child;
    prctl(PR_SET_PDEATHSIG, death_signal);
    if (getppid() != parent) _exit(EXIT_FAILURE);
    return 0;
}

pid_t process_start(char *const *words, const int descriptors[3]) {
    pid_t child = process_fork(SIGKILL);
    if (child != 0) return child;
    sigset_t taken = taken_signals();
    sigprocmask(SIG_UNBLOCK, &taken, NULL);
    signal(SIGXFSZ, SIG_DFL);
    signal(SIGTTOU, SIG_IGN); // its group is not the terminal's
    for (int i = 0; i < 3; i++) dup2(descriptors[i], i);
    execvp(words[0], words);
    fprintf(stderr, "warpsim: cannot run %s: %s\n", words[0], strerror(errno));
    _exit(EXIT_NOT_FOUND);
}

void process_adopt_orphans(void) { prctl(PR_SET_CHILD_SUBREAPER, 1); }

// False if there was none.
static bool kill_children(void) {
    char path[64];
    snprintf(path, sizeof path, "/proc/self/task/%d/children", getpid());
    FILE *children = fopen(path, "re");
    if (!children) return false;
    bool has_killed = false;
    for (pid_t child; fscanf(children, "%d", &child) == 1;) has_killed |= kill(child, SIGKILL) == 0;
    fclose(children);
    return has_killed;
}

// Each death may hand us a further generation.
void process_kill_descendants(void) {
    while (kill_children()) wait(NULL);
}
