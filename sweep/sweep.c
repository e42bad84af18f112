#include "sweep/sweep.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/files.h"
#include "sweep/outputs.h"
#include "sweep/process.h"
#include "tools/commands.h"
#include "tools/supervise.h"

static bool has_entries(const char *folder) {
    DIR *entries = opendir(folder);
    size_t count = 0;
    while (entries && count <= 2 && readdir(entries)) count++;
    if (entries) closedir(entries);
    return count > 2; // . and ..
}

// The first byte's lock is this process's alone. The second's passes to its runs, so that those of
// a sweep that was killed are waited for, in the moment that they take to end.
static bool lock(const char *mark, const char *folder, struct error *error) {
    struct flock own = {.l_type = F_WRLCK, .l_len = 1},
                 shared = {.l_type = F_WRLCK, .l_start = 1, .l_len = 1};
    int descriptor = open(mark, O_RDWR | O_CREAT | O_CLOEXEC, DEFFILEMODE);
    if (descriptor >= 0 && fcntl(descriptor, F_SETLK, &own) == 0 &&
        fcntl(descriptor, F_OFD_SETLKW, &shared) == 0)
        return true;
    return descriptor >= 0 && (errno == EAGAIN || errno == EACCES)
               ? error_set(error, ERROR_INVALID_VALUE, "another sweep is at work in %s", folder)
               : file_error(error, "lock", mark);
}

static bool claim_folder(struct plan *plan, const char *folder, struct error *error) {
    enum { ROOM_FOR_RUNS_BYTES = 1024 };
    char *full = arena_alloc(plan->arena, PATH_MAX, 1);
    if (has_entries(folder) && !is_sweep_folder(folder))
        return error_set(error, ERROR_INVALID_VALUE,
                         "%s holds files that are not a sweep's; give -o a new or empty folder",
                         folder);
    if (!make_folders(folder, error)) return false;
    if (!(plan->folder = realpath(folder, full))) return file_error(error, "write in", folder);
    if (strlen(full) > PATH_MAX - ROOM_FOR_RUNS_BYTES)
        return error_set(error, ERROR_INVALID_VALUE, "the path of %s is too long", folder);
    return lock(path_from(plan->arena, full, SWEEP_MARK), folder, error);
}

static bool is_to_repeat(const struct sweep *sweep, const struct result *result) {
    double timeout = sweep->plan.timeout_seconds;
    bool has_failed = result->stored_state == RUN_FAILED || result->stored_state == RUN_TIMEOUT;
    if (has_failed && sweep->options->retries_failed) return true;
    if (result->state == RUN_TIMEOUT)
        return !timeout || timeout > result->timeout_seconds * (1 + 1e-9);
    if (result->state == RUN_STALE) return sweep->options->replaces_stale;
    return !is_finished(result->state) && result->state != RUN_QUEUED;
}

static bool check_none_is_stale(const struct sweep *sweep, struct error *error) {
    const struct plan *plan = &sweep->plan;
    size_t count = 0, first = 0;
    for (size_t run = plan_run_count(plan); run-- > 0;)
        if (sweep->results[run].state == RUN_STALE && !is_to_repeat(sweep, &sweep->results[run])) {
            count++;
            first = run;
        }
    return !count ||
           error_set(error, ERROR_INVALID_VALUE,
                     "%zu of the finished runs in %s %s stale, such as %s at %s: %s.\nNothing was "
                     "changed. Give --force to replace them, or -o another folder",
                     count, sweep->options->folder, count == 1 ? "is" : "are",
                     plan_program_of(plan, first)->name,
                     plan->points[plan_point_of(plan, first)].label, sweep->results[first].detail);
}

// The queue is asked first: a run that ends in between then has its result.
static bool take_stock(struct sweep *sweep, struct error *error) {
    const struct plan *plan = &sweep->plan;
    sweep->results = ARENA_NEW(plan->arena, struct result, plan_run_count(plan));
    if (!slurm_find_queued(sweep, error)) return false;
    for (size_t run = 0; run < plan_run_count(plan); run++)
        if (sweep->results[run].state != RUN_QUEUED) sweep->results[run] = result_read(plan, run);
    return check_none_is_stale(sweep, error);
}

// A run never replaces a finished result, so those that the user has given up are removed here.
static bool make_way(struct sweep *sweep, struct error *error) {
    for (size_t run = 0; run < plan_run_count(&sweep->plan); run++) {
        if (sweep->results[run].state == RUN_QUEUED || !is_to_repeat(sweep, &sweep->results[run]))
            continue;
        struct path path = plan_run_file(&sweep->plan, run, RESULT_FILE);
        if (unlink(path.text) != 0 && errno != ENOENT)
            return file_error(error, "remove", path.text);
        sweep->results[run] = (struct result){.state = RUN_MISSING};
    }
    return true;
}

void sweep_take_result(struct sweep *sweep, size_t run, const char *if_missing) {
    struct result *result = &sweep->results[run];
    *result = result_read(&sweep->plan, run);
    if (result->state == RUN_MISSING && !sweep->signal)
        result_set(result, RUN_MISSING, "%s", if_missing);
    sweep_progress_ended(&sweep->progress, run);
}

// The tables are written first too, so that no earlier sweep's are left if this one is killed.
static bool run_the_rest(struct sweep *sweep, struct error *error) {
    signals_take();
    sweep_progress_start(&sweep->progress, &sweep->plan, sweep->results);
    if (!sweep->progress.left_count) return true;
    if (!outputs_write(&sweep->plan, sweep->results, error)) return false;
    bool has_run = (sweep->options->uses_slurm ? slurm_run : local_run)(sweep, error);
    sweep_progress_erase(&sweep->progress);
    return has_run;
}

static bool has_all_gone_well(const struct sweep *sweep) {
    for (size_t run = 0; run < plan_run_count(&sweep->plan); run++)
        if (!has_figures(sweep->results[run].state) && sweep->results[run].state != RUN_QUEUED)
            return false;
    return true;
}

int sweep_carry_out(struct sweep *sweep) {
    struct plan *plan = &sweep->plan;
    struct error error = {0};
    if (!claim_folder(plan, sweep->options->folder, &error) || !take_stock(sweep, &error) ||
        !plan_store(plan, &error) || !make_way(sweep, &error) || !run_the_rest(sweep, &error) ||
        !outputs_write(plan, sweep->results, &error))
        return command_fail(&error);
    outputs_print_summary(plan, sweep->results, sweep->options->folder);
    if (sweep->signal) {
        fflush(stdout);
        die_by_signal(sweep->signal);
    }
    return has_all_gone_well(sweep) ? 0 : EXIT_TROUBLE;
}
