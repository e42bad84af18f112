// One run of a plan, from an empty folder to its result. Local sweeps and Slurm's tasks both come
// here.
#pragma once
#include "sweep/plan.h"

// How the detail of a run ends that was discarded for that.
#define CHANGED_MEANWHILE " changed during the sweep"

#define RUN_CONFIG "gpgpusim.config"
#define RUN_STATS "stats.json"
#define RUN_LOG "log.txt"
#define RUN_STDOUT "stdout.txt"
#define RUN_STDERR "stderr.txt"
#define RUN_TRACES "traces"

// It changes the working directory, the environment and the signals, so it needs a process of its
// own. A finished result is left alone. Gives an exit status, which is 0 if the run has figures.
int run_of_plan(const struct plan *plan, size_t run, unsigned threads);
