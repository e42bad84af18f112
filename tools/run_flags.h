// The flags that `warpsim run`, `stat`, `replay` and `trace` share.
#pragma once
#include "tools/gpu_flags.h"
#include "tools/run_reports.h"
#include "tools/trace_folder.h"

enum {
    BY_NUMBER,
    BY_KERNEL,
    BY_KERNEL_LAUNCH,
    BY_PROFILER,
    STOP,
    SKIP,
    CACHES,
    SELECTION_FLAG_COUNT
};

// Starts as {0}.
struct run_flags {
    struct gpu_flags gpu;
    bool functional, help;
    bool may_run_nothing; // the command is a debugger
    const char *threads;
    struct report_wishes reports;
    char *selection[SELECTION_FLAG_COUNT]; // settings, as for --set
    char **command;
    char *traces; // to replay, in place of a command
    struct trace_folder recording;
};

// A subcommand's own codes for getopt_long start at FLAG_AFTER_RUN.
enum {
    FLAG_FUNCTIONAL = FLAG_OWN,
    FLAG_THREADS,
    FLAG_LOG,
    FLAG_STATS,
    FLAG_SELECTION,
    FLAG_AFTER_RUN = FLAG_SELECTION + SELECTION_FLAG_COUNT
};

// clang-format off
#define CHOICE_FLAG_OPTIONS                                                           \
    {"launches", required_argument, NULL, FLAG_SELECTION + BY_NUMBER},                \
    {"kernel", required_argument, NULL, FLAG_SELECTION + BY_KERNEL},                  \
    {"kernel-launches", required_argument, NULL, FLAG_SELECTION + BY_KERNEL_LAUNCH},  \
    {"profiler-range", no_argument, NULL, FLAG_SELECTION + BY_PROFILER},              \
    {"stop", no_argument, NULL, FLAG_SELECTION + STOP}
#define RUN_FLAG_OPTIONS                                                              \
    GPU_FLAG_OPTIONS,                                                                 \
    {"functional", no_argument, NULL, FLAG_FUNCTIONAL},                               \
    {"threads", required_argument, NULL, FLAG_THREADS},                               \
    {"log", required_argument, NULL, FLAG_LOG},                                       \
    {"stats", required_argument, NULL, FLAG_STATS},                                   \
    CHOICE_FLAG_OPTIONS,                                                              \
    {"skip-untimed", no_argument, NULL, FLAG_SELECTION + SKIP},                       \
    {"caches", required_argument, NULL, FLAG_SELECTION + CACHES},                     \
    {"help", no_argument, NULL, 'h'}
// clang-format on

#define CHOICE_FLAG_HELP                                                                    \
    "  --launches LIST         by number, from 1: such as 3,10-20,100-\n"                   \
    "  --kernel NAME           by kernel: scan, 'scan<int>', 'scan_*' or a symbol; may be " \
    "repeated\n"                                                                            \
    "  --kernel-launches LIST  of each kernel, only these: 1 is its first\n"                \
    "  --profiler-range        between cudaProfilerStart and cudaProfilerStop\n"            \
    "  --stop                  end the program after the last chosen launch\n"
#define RUN_FLAG_HELP                                                                            \
    GPU_FLAG_HELP                                                                                \
    "  --functional      compute the results without timing them\n"                              \
    "  --threads N       simulate on N host threads; timing does not depend on it\n"             \
    "  --log FILE        write the GPGPU-Sim log\n"                                              \
    "  --stats FILE      write JSON, with a record for each launch\n\n"                          \
    "To time only some launches, and run the rest functionally. A launch must pass all that is " \
    "given:\n" CHOICE_FLAG_HELP                                                                  \
    "  --skip-untimed          do not run the rest at all, which spoils their results\n"         \
    "  --caches keep|flush     what becomes of the caches before a timed launch (default: "      \
    "keep)\n\n"
#define PROGRAM_GPU_HELP                                                             \
    "With neither --gpu nor --config the GPU is that of ./gpgpusim.config, or else " \
    "the " CONFIG_DEFAULT_GPU ".\n"
#define REPLAY_GPU_HELP                                                                           \
    "With neither --gpu nor --config the GPU is that of ./gpgpusim.config, or else the one that " \
    "a\nrecording names, or else the nearest to the trace's architecture.\n"

// Takes whatever getopt_long has returned that is not the subcommand's own.
bool run_flags_add(struct run_flags *flags, int code, char **argv, struct error *error);
// After the last flag.
bool run_flags_take_command(struct run_flags *flags, int argc, char **argv, struct error *error);
void run_flags_free(struct run_flags *flags);

// simulate.c. Runs the command, and gives the exit status.
int simulate(struct run_flags *flags);
// Likewise, unless parsing has left an error or was asked for help. It frees the flags.
int simulate_or_explain(struct run_flags *flags, const char *help, struct error *error);
