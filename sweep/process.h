// Children that never outlive their parent, and the signals that end a sweep.
#pragma once
#include <stdbool.h>
#include <sys/types.h>

// From now on SIGCHLD, SIGINT, SIGTERM and SIGHUP are left for signals_wait. Either of SIGINT and
// SIGHUP that is being ignored, as under nohup, stays so.
void signals_take(void);
// Returns when a child has ended or the time is over, with 0, or else with the signal that came.
int signals_wait(double seconds);

double monotonic_seconds(void);

// As fork. The child has a process group of its own, and gets `death_signal` if this process dies.
pid_t process_fork(int death_signal);
// Runs a command with these as its stdin, stdout and stderr. If it cannot be run, its stderr says
// why and it ends with status 127.
pid_t process_start(char *const *words, const int descriptors[3]);

// Orphans below this process become its children, for process_kill_descendants to find.
void process_adopt_orphans(void);
void process_kill_descendants(void);
