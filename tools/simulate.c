// Starts a program on warpsim's libcudart, or a replay of traces, and reports on its launches.
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/thread_pool.h"
#include "check/report.h"
#include "report/channel.h"
#include "report/environment.h"
#include "tools/commands.h"
#include "tools/program.h"
#include "tools/run_flags.h"
#include "tools/supervise.h"
#include "tools/trace_gpu.h"

// A NULL `value` takes the variable away, as an outer run may have set it.
static bool pass_on(const char *variable, const char *value, struct error *error) {
    return (value ? setenv(variable, value, true) : unsetenv(variable)) == 0 ||
           error_out_of_memory(error);
}

static bool pass_on_threads(const char *flag, struct error *error) {
    unsigned threads;
    if (!flag) return environment_threads(&threads, error);
    return parse_bounded(flag, "--threads", 1, MAX_THREADS, &threads, error) &&
           pass_on(THREADS_VARIABLE, flag, error);
}

static bool pass_on_config(const struct config *config, struct error *error) {
    char *text = config_text(config);
    bool passed = text && setenv(CHANNEL_CONFIG_VARIABLE, text, true) == 0;
    free(text);
    unsetenv(MODE_VARIABLE); // the config holds the mode now, and --functional outranks this
    return passed || error_out_of_memory(error);
}

static bool pass_on_wishes(const struct report_wishes *wishes, struct error *error) {
    const char *check = !wishes->check               ? NULL
                        : wishes->check->finds_leaks ? CHANNEL_CHECK_LEAKS
                                                     : "1";
    return pass_on(CHANNEL_DETAIL_VARIABLE, wishes->stats_path || wishes->stat ? "1" : NULL,
                   error) &&
           pass_on(CHANNEL_CHECK_VARIABLE, check, error);
}

// Checks every setting, and leaves them in the environment for the program.
static bool settle(const struct run_flags *flags, struct config *config, struct run_info *run,
                   struct error *error) {
    for (size_t i = 0; i < SELECTION_FLAG_COUNT; i++)
        if (flags->selection[i] && !config_set(config, flags->selection[i], error)) return false;
    if (!(flags->functional ? config_choose_mode(config, true, error)
                            : environment_apply_mode(config, error)))
        return false;
    *run = (struct run_info){.config = config,
                             .gpu = config_resolve(config, error),
                             .origin = flags->gpu.origin,
                             .start_seconds = wall_seconds(),
                             .rank = environment_rank(),
                             .replays = flags->traces};
    if (!run->gpu) return false;
    counters_name_policies(run->gpu);
    return (!flags->reports.stat || stat_choose(flags->reports.stat, error)) &&
           selection_check(&run->gpu->selection, error) && pass_on_threads(flags->threads, error) &&
           pass_on_config(config, error) && pass_on_wishes(&flags->reports, error);
}

static int fail_to_start(struct error *error) {
    int status = error->kind == ERROR_NOT_FOUND ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;
    command_fail(error);
    return status;
}

// Says what was not simulated. False if the run must not pass for a success.
static bool explain_gaps(const struct program *program, const struct outcome *outcome) {
    if (outcome->bypass == BYPASS_LOST_WORK || (outcome->bypass && !outcome->launching_count)) {
        fprintf(stderr, "warpsim: %s simulated, for the reason above\n",
                outcome->launching_count ? "part of the program was not" : "nothing was");
        return false;
    }
    if (outcome->process_count || !program) return true;
    struct error explanation = {0};
    bool never_could = program_explain_absence(program, &explanation);
    command_fail(&explanation);
    return !never_could;
}

// Ends the reports, and ends as the program did unless that would hide a failure.
static int finish_run(const struct run_info *run, const struct program *program,
                      struct reports *reports, const struct outcome *outcome) {
    reports_finish(reports, outcome->wait_status);
    int signal = WIFSIGNALED(outcome->wait_status) ? WTERMSIG(outcome->wait_status) : 0;
    if (signal == SIGINT && isatty(STDERR_FILENO)) fputc('\n', stderr); // after the echoed ^C
    if (outcome->process_count) reports_print_summary(reports);
    bool sound =
        explain_gaps(program, outcome) && reports_are_whole(reports) && !outcome->lost_records;
    if (signal) {
        fprintf(stderr,
                "warpsim: signal %d (%s) ended the program; the reports hold the launches "
                "that finished\n",
                signal, strsignal(signal));
        if (run->gpu->policy_count && (signal == SIGSEGV || signal == SIGFPE))
            fputs("warpsim: a plug-in's hook may be the cause; its state is NULL in a place for "
                  "which it asks for no bytes\n",
                  stderr);
        die_by_signal(signal);
        return 128 + signal;
    }
    int status = WEXITSTATUS(outcome->wait_status);
    return status || sound ? status : EXIT_TROUBLE;
}

// With no `program`, the command is one of our own.
static int run_found_program(struct run_flags *flags, const struct run_info *run,
                             const struct program *program) {
    struct error error = {0};
    if ((program && !program_swap_runtime(program, &error)) ||
        !trace_folder_prepare(&flags->recording, run->rank, &error))
        return command_fail(&error);
    struct reports *reports = reports_open(run, &flags->reports, flags->command, &error);
    if (!reports) return command_fail(&error);
    struct outcome outcome;
    bool has_run = supervise(program ? program->path : "/proc/self/exe", flags->command, reports,
                             &outcome, &error);
    trace_folder_tidy(&flags->recording);
    int status = has_run
                     ? finish_run(run, flags->may_run_nothing ? NULL : program, reports, &outcome)
                     : fail_to_start(&error);
    if (!status && flags->reports.check && !outcome.process_count) status = EXIT_TROUBLE;
    reports_free(reports);
    trace_folder_tell(&flags->recording);
    return status;
}

int simulate(struct run_flags *flags) {
    struct error error = {0};
    struct run_info run;
    struct program program = {0};
    struct trace_gpu trace_gpu = {0};
    char *replay[] = {"warpsim", "replay", "--", flags->traces, NULL};
    if (flags->traces && !trace_gpu_of(flags->traces, &trace_gpu, &error))
        return command_fail(&error);
    if (flags->traces) flags->command = replay;
    flags->gpu.default_name = trace_gpu.name;
    flags->gpu.default_reason = trace_gpu.reason;
    struct config *config = gpu_flags_load(&flags->gpu, &error);
    if (!config) return command_fail(&error);
    int status;
    if (!settle(flags, config, &run, &error))
        status = command_fail(&error);
    else if (flags->traces)
        status = run_found_program(flags, &run, NULL);
    else if (!program_find(&program, flags->command[0], &error))
        status = fail_to_start(&error);
    else
        status = run_found_program(flags, &run, &program);
    program_free(&program);
    config_free(config);
    return status;
}

int simulate_or_explain(struct run_flags *flags, const char *help, struct error *error) {
    int status = error->kind   ? command_fail(error)
                 : flags->help ? fputs(help, stdout) == EOF
                               : simulate(flags);
    run_flags_free(flags);
    return status;
}
