#include "sweep/run.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "report/environment.h"
#include "report/loaded_files.h"
#include "report/output.h"
#include "sweep/judge.h"
#include "sweep/process.h"
#include "sweep/work_folder.h"
#include "tools/commands.h"

#define RUN_LOADED "loaded.txt"

// What `warpsim run` gets to end its reports in, after a timeout.
static const double GRACE_SECONDS = 2;

struct runner {
    const struct plan *plan;
    struct arena *arena;
    size_t run;
    const struct plan_program *program;
    struct result result;
    struct error error;
};

static const char *file_of(const struct runner *runner, const char *name) {
    return arena_format(runner->arena, "%s", plan_run_file(runner->plan, runner->run, name).text);
}

static int open_file(struct runner *runner, const char *path, int flags) {
    int descriptor = open(path, flags | O_CLOEXEC, DEFFILEMODE);
    if (descriptor < 0) file_error(&runner->error, "open", path);
    return descriptor;
}

static bool write_config(struct runner *runner) {
    const char *text = plan_config_of(runner->plan, runner->run)->text,
               *path = file_of(runner, RUN_CONFIG);
    int descriptor = open_file(runner, path, O_WRONLY | O_CREAT);
    return descriptor >= 0 &&
           ((write_all(descriptor, text, strlen(text)) && close(descriptor) == 0) ||
            file_error(&runner->error, "write", path));
}

// Otherwise a sweep could mix the results of two programs, or of runs that share a file.
static bool check_inputs(struct runner *runner) {
    const struct plan *plan = runner->plan;
    const struct input_list *const lists[] = {&plan->warpsim, &runner->program->inputs,
                                              &plan_config_of(plan, runner->run)->plugins, NULL};
    for (size_t i = 0; lists[i]; i++) {
        const struct input *changed = inputs_find_changed(runner->arena, lists[i]);
        if (changed)
            return error_set(&runner->error, ERROR_IO, "%s" CHANGED_MEANWHILE, changed->path);
    }
    return true;
}

static void set_environment(const struct runner *runner) {
    const struct words *environment = &runner->plan->environment;
    for (size_t i = 0; i < environment->count; i++)
        if (strchr(environment->items[i], '='))
            putenv(environment->items[i]);
        else
            unsetenv(environment->items[i]);
    unsetenv(MODE_VARIABLE);
    setenv(LOADED_FILES_VARIABLE, file_of(runner, RUN_LOADED), true);
}

static struct words command_of(const struct runner *runner, unsigned threads) {
    const struct plan *plan = runner->plan;
    const struct plan_program *program = runner->program;
    struct arena *arena = runner->arena;
    const char *const start[] = {
        plan->warpsim.items[0].path,
        plan->records        ? "trace"
        : program->is_traces ? "replay"
                             : "run",
        arena_format(arena, "--config=%s", file_of(runner, RUN_CONFIG)),
        arena_format(arena, "--stats=%s", file_of(runner, RUN_STATS)),
        plan->records ? arena_format(arena, "--output=%s", file_of(runner, RUN_TRACES))
                      : arena_format(arena, "--log=%s", file_of(runner, RUN_LOG)),
        arena_format(arena, "--threads=%u", threads),
        "--",
        program->inputs.items[0].path,
        NULL};
    struct words words = {0};
    for (size_t i = 0; start[i]; i++) words_add(arena, &words, start[i]);
    for (size_t i = 1; i < program->command.count; i++)
        words_add(arena, &words, program->command.items[i]);
    return words;
}

static pid_t start(struct runner *runner, unsigned threads) {
    const char *in = runner->program->stdin_path;
    int descriptors[] = {open_file(runner, in ? in : "/dev/null", O_RDONLY),
                         open_file(runner, file_of(runner, RUN_STDOUT), O_WRONLY | O_CREAT),
                         open_file(runner, file_of(runner, RUN_STDERR), O_WRONLY | O_CREAT)};
    if (runner->error.kind) return -1;
    pid_t child = process_start(command_of(runner, threads).items, descriptors);
    if (child < 0) error_set(&runner->error, ERROR_IO, "cannot start it: %s", strerror(errno));
    return child;
}

// False if the time ran out, or a signal came.
static bool wait_for(pid_t child, double seconds, int *wait_status, int *signal) {
    enum { LONGEST_NAP_SECONDS = 3600 };
    double deadline = monotonic_seconds() + seconds;
    for (;;) {
        for (pid_t ended; (ended = waitpid(-1, wait_status, WNOHANG)) > 0;) // orphans among them
            if (ended == child) return true;
        double left = deadline - monotonic_seconds();
        if (left <= 0 || (*signal = signals_wait(fmin(left, LONGEST_NAP_SECONDS)))) return false;
    }
}

// False if it did not end by itself; the result then says why.
static bool follow(struct runner *runner, pid_t child, int *wait_status) {
    double limit = runner->plan->timeout_seconds;
    int signal = 0;
    bool has_ended = wait_for(child, limit ? limit : INFINITY, wait_status, &signal);
    if (!has_ended && !signal) {
        result_set(&runner->result, RUN_TIMEOUT, "over %g s", limit);
        kill(-child, SIGTERM);
        wait_for(child, GRACE_SECONDS, wait_status, &(int){0});
    }
    kill(-child, SIGKILL);
    process_kill_descendants();
    // Slurm signals all of a job at once, and a program that catches that may end with a status.
    if (has_ended && *wait_status) signal = signals_wait(0);
    if (signal) result_set(&runner->result, RUN_KILLED, "it was cancelled");
    return has_ended && !signal;
}

static bool is_named(const struct input_list *list, const char *real_path) {
    char path[PATH_MAX];
    for (size_t i = 0; i < list->count; i++)
        if (realpath(list->items[i].path, path) && is_same_text(path, real_path)) return true;
    return false;
}

// The executables and libraries of the processes that used the GPU, as far as the plan lacks them.
static struct input_list loaded_files(struct runner *runner) {
    struct input_list loaded = {0};
    const char *own = file_of(runner, "");
    FILE *in = fopen(file_of(runner, RUN_LOADED), "re");
    for (char path[PATH_MAX]; in && !runner->error.kind && fgets(path, sizeof path, in);) {
        path[strcspn(path, "\n")] = '\0';
        if (strncmp(path, own, strlen(own)) != 0 && access(path, R_OK) == 0 &&
            !is_named(&loaded, path) && !is_named(&runner->program->inputs, path) &&
            !is_named(&runner->plan->warpsim, path))
            inputs_add(runner->arena, &loaded,
                       (struct input){.path = arena_format(runner->arena, "%s", path)},
                       &runner->error);
    }
    if (in) fclose(in);
    unlink(file_of(runner, RUN_LOADED));
    return loaded;
}

// A program that fails on a full disk deserves another try.
static void check_disk_has_room(struct runner *runner) {
    enum { LEAST_ROOM_BYTES = 1 << 20 };
    const char *path = file_of(runner, "room");
    int descriptor = open_file(runner, path, O_WRONLY | O_CREAT);
    if (descriptor < 0) return;
    int cause = posix_fallocate(descriptor, 0, LEAST_ROOM_BYTES);
    if (close(descriptor) != 0) cause = errno;
    unlink(path);
    if (cause)
        error_set(&runner->error, ERROR_IO, "it failed, and its folder takes no more: %s",
                  strerror(cause));
}

// Gives the figures, if there are any.
static json_t *carry_out(struct runner *runner, unsigned threads) {
    if (!write_config(runner) || !check_inputs(runner) ||
        !work_folder_enter(runner->arena, file_of(runner, "work"), runner->program, &runner->error))
        return NULL;
    set_environment(runner);
    double start_seconds = monotonic_seconds();
    pid_t child = start(runner, threads);
    int wait_status = 0;
    bool has_ended = child > 0 && follow(runner, child, &wait_status);
    runner->result.host_seconds = monotonic_seconds() - start_seconds;
    if (has_ended && wait_status) check_disk_has_room(runner);
    work_folder_tidy(runner->arena, runner->program);
    if (runner->error.kind || !check_inputs(runner) || !has_ended) return NULL;
    return judge_run(runner->plan, runner->run, wait_status, &runner->result);
}

int run_of_plan(const struct plan *plan, size_t run, unsigned threads) {
    struct runner runner = {plan, plan->arena, run, plan_program_of(plan, run), {0}, {0}};
    struct result earlier = result_read(plan, run);
    if (is_finished(earlier.state) || earlier.state == RUN_STALE)
        return !has_figures(earlier.state);
    signals_take();
    process_adopt_orphans();
    const char *folder = path_from(plan->arena, plan->folder, plan_run_folder(plan, run).text);
    if (!remove_tree(folder, &runner.error) || !make_folders(folder, &runner.error))
        return command_fail(&runner.error);

    gethostname(runner.result.host, sizeof runner.result.host - 1);
    json_t *figures = carry_out(&runner, threads);
    struct input_list loaded = loaded_files(&runner);
    if (runner.error.kind)
        result_set(&runner.result, RUN_DISCARDED, "%s", error_message(&runner.error));
    error_clear(&runner.error);
    if (!result_store(plan, run, &runner.result, figures, &loaded, &runner.error))
        return command_fail(&runner.error);
    return !has_figures(runner.result.state);
}
