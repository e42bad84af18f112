// Runs as job arrays. Slurm's queue is the only record of what was submitted, so none can be lost:
// a job's name is warpsim-FOLDER-PLAN-FIRST, with hashes of the first two, and its task I is the
// run FIRST + I.
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/files.h"
#include "base/util.h"
#include "sweep/process.h"
#include "sweep/slurm_commands.h"
#include "sweep/sweep.h"
#include "tools/output_file.h"

#define SLURM_FOLDER "slurm"
// It is there for as long as tasks may be queued.
#define SCRIPT_FILE SLURM_FOLDER "/task.sh"

// Paths reach it as arguments, so no user's text is ever part of it.
static const char SCRIPT[] = "#!/bin/sh\n"
                             "# The arguments are warpsim, the sweep's folder and the first run.\n"
                             "exec \"$1\" sweep --threads \"${SLURM_CPUS_PER_TASK:-1}\" \\\n"
                             "    --run \"$(($3 + SLURM_ARRAY_TASK_ID))\" --output \"$2\"\n";

enum { NAME_HASH_DIGITS = 12, MOST_TASKS_IN_ONE = 10000, MOST_FAILED_POLLS = 10 };
static const double SHORTEST_POLL_SECONDS = 0.25, LONGEST_POLL_SECONDS = 30, ENDING_SECONDS = 60;

static const char *name_prefix(struct arena *arena, const struct plan *plan) {
    return arena_format(arena, "warpsim-%.*s-", NAME_HASH_DIGITS, digest_of(plan->folder).text);
}

static const char *plan_tag(const struct plan *plan) {
    struct digest digest = {0};
    for (size_t run = 0; run < plan_run_count(plan); run++) {
        struct fingerprint print = plan_fingerprint(plan, run);
        digest_add(&digest, &print, sizeof print);
        digest_add_text(&digest, plan_run_folder(plan, run).text);
    }
    return arena_format(plan->arena, "%.*s-", NAME_HASH_DIGITS, digest.text);
}

static const char *script_path(const struct plan *plan) {
    return path_from(plan->arena, plan->folder, SCRIPT_FILE);
}

// Gives a number past the last run for another plan's task.
static size_t run_of_task(const struct slurm_task *task, const char *tag) {
    return strncmp(task->name_tail, tag, strlen(tag)) == 0
               ? strtoul(task->name_tail + strlen(tag), NULL, 10) + task->index
               : SIZE_MAX;
}

// A task that was cancelled stays listed for a moment, and must not pass for one that is queued.
static bool list_settled(const struct plan *plan, struct slurm_queue *queue, struct error *error) {
    for (double deadline = monotonic_seconds() + ENDING_SECONDS;;) {
        if (!slurm_list(plan->arena, name_prefix(plan->arena, plan), queue, error)) return false;
        bool is_settled = true;
        for (size_t i = 0; i < queue->count; i++) is_settled &= !queue->tasks[i].is_ending;
        if (is_settled || monotonic_seconds() > deadline) return true;
        usleep((useconds_t)(SHORTEST_POLL_SECONDS * 1e6));
    }
}

bool slurm_find_queued(struct sweep *sweep, struct error *error) {
    const struct plan *plan = &sweep->plan;
    struct slurm_queue queue;
    if (access(script_path(plan), F_OK) != 0) return true;
    if (!list_settled(plan, &queue, error))
        return error_append(error,
                            ", so it is not known which runs are queued. If none is, remove %s",
                            script_path(plan));
    if (!queue.count) unlink(script_path(plan));
    const char *tag = plan_tag(plan);
    for (size_t i = 0; i < queue.count; i++) {
        size_t run = run_of_task(&queue.tasks[i], tag);
        bool is_ours = run < plan_run_count(plan);
        if (is_ours && sweep->options->uses_slurm) {
            sweep->results[run].state = RUN_QUEUED;
            continue;
        }
        struct words ids = slurm_array_ids(plan->arena, &queue);
        return error_set(error, ERROR_INVALID_VALUE,
                         "Slurm still has runs of %s sweep in %s; %s, or say: scancel %s",
                         is_ours ? "this" : "a different", sweep->options->folder,
                         is_ours ? "give --slurm to wait for them" : "wait for them",
                         words_quoted(plan->arena, &ids));
    }
    return true;
}

static bool write_script(const struct plan *plan, struct error *error) {
    struct output_file file;
    if (!make_folders(path_from(plan->arena, plan->folder, SLURM_FOLDER), error) ||
        !output_file_open(&file, script_path(plan), error))
        return false;
    fputs(SCRIPT, file.stream);
    return output_file_close(&file, true, error);
}

// The runs from `first` to before `end` that are to start, as sbatch takes them: such as "0-3,7-7".
static const char *index_ranges(const struct sweep *sweep, size_t first, size_t end) {
    char *text = arena_alloc(sweep->plan.arena, end - first + 1, sizeof ",10000-10000"), *at = text;
    for (size_t run = first; run < end; run++) {
        if (!is_to_start(sweep, run)) continue;
        size_t start = run;
        while (run + 1 < end && is_to_start(sweep, run + 1)) run++;
        at += sprintf(at, "%s%zu-%zu", at == text ? "" : ",", start - first, run - first);
    }
    return text;
}

// Slurm takes a % for a pattern, even one in the working directory.
static const char *output_argument(const struct plan *plan) {
    char *folder = arena_alloc(plan->arena, strlen(plan->folder) + 1, 2), *end = folder;
    for (const char *at = plan->folder; *at; *end++ = *at++)
        if (*at == '%') *end++ = '%';
    return arena_format(plan->arena, "--output=%s/" SLURM_FOLDER "/%%A_%%a.txt", folder);
}

static bool submit_array(struct sweep *sweep, const char *tag, size_t first, size_t end,
                         struct error *error) {
    const struct plan *plan = &sweep->plan;
    const struct sweep_options *options = sweep->options;
    struct arena *arena = plan->arena;
    struct words words = {0};
    if (options->threads)
        words_add(arena, &words, arena_format(arena, "--cpus-per-task=%u", options->threads));
    words_add(arena, &words, arena_format(arena, "--chdir=%s", plan->folder));
    words_add(arena, &words, output_argument(plan));
    for (size_t i = 0; i < options->sbatch_arguments.count; i++)
        words_add(arena, &words, options->sbatch_arguments.items[i]);
    words_add(arena, &words,
              arena_format(arena, "--job-name=%s%s%zu", name_prefix(arena, plan), tag, first));
    words_add(arena, &words,
              arena_format(
                  arena, "--array=%s%s", index_ranges(sweep, first, end),
                  options->side_by_side ? arena_format(arena, "%%%u", options->side_by_side) : ""));
    words_add(arena, &words, script_path(plan));
    words_add(arena, &words, plan->warpsim.items[0].path);
    words_add(arena, &words, plan->folder);
    words_add(arena, &words, arena_format(arena, "%zu", first));
    const char *id = slurm_submit(arena, &words, error);
    if (!id)
        return error_append(error,
                            "; what is queued stays, and the same command goes on from here");

    size_t count = 0;
    for (size_t run = first; run < end; run++)
        if (is_to_start(sweep, run)) {
            sweep->results[run].state = RUN_QUEUED;
            count++;
        }
    fprintf(stderr, "warpsim: submitted %zu run%s as Slurm job %s\n", count, count == 1 ? "" : "s",
            id);
    return true;
}

static bool submit(struct sweep *sweep, const char *tag, struct error *error) {
    size_t most, count = plan_run_count(&sweep->plan);
    if (strchr(sweep->plan.folder, '\\'))
        return error_set(error, ERROR_INVALID_VALUE,
                         "Slurm cannot write in %s, for its backslash; give -o another folder",
                         sweep->plan.folder);
    if (!slurm_most_array_tasks(sweep->plan.arena, &most, error) ||
        !write_script(&sweep->plan, error))
        return false;
    most = min_u64(most, MOST_TASKS_IN_ONE);
    for (size_t run = 0; run < count && !sweep->signal; run++) {
        if (!is_to_start(sweep, run)) continue;
        if (!submit_array(sweep, tag, run, min_u64(run + most, count), error)) return false;
        sweep->signal = signals_wait(0);
    }
    return true;
}

// NFS remembers that a name was absent until the folder above it is opened again.
static void refresh_folders(const struct plan *plan, size_t run) {
    struct path path = plan_run_file(plan, run, "");
    for (char *slash = path.text + strlen(plan->folder); (slash = strchr(slash, '/'));
         *slash++ = '/') {
        *slash = '\0';
        int descriptor = open(path.text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (descriptor >= 0) close(descriptor);
    }
}

// Takes the results of the runs that have left the queue. Gives how many have not.
static size_t take_ended(struct sweep *sweep, struct arena *scratch, const char *tag,
                         const struct slurm_queue *queue) {
    size_t count = plan_run_count(&sweep->plan), running_count = 0, queued_count = 0;
    bool *is_listed = ARENA_NEW(scratch, bool, count);
    for (size_t i = 0; i < queue->count; i++) {
        size_t run = run_of_task(&queue->tasks[i], tag);
        if (run < count) is_listed[run] = true;
        running_count += queue->tasks[i].is_running;
    }
    for (size_t run = 0; run < count; run++) {
        if (sweep->results[run].state != RUN_QUEUED) continue;
        queued_count += is_listed[run];
        if (is_listed[run]) continue;
        refresh_folders(&sweep->plan, run);
        sweep_take_result(sweep, run,
                          "its task left no result; see its file in " SLURM_FOLDER "/, if any");
    }
    sweep_progress_show(&sweep->progress, running_count);
    return queued_count;
}

// It asks more rarely as time passes, and bears with a controller that is busy for a while.
static bool wait_for_queue(struct sweep *sweep, const char *tag, struct error *error) {
    double start_seconds = monotonic_seconds();
    for (unsigned failures = 0; !sweep->signal;) {
        struct arena scratch = {.escape = sweep->plan.arena->escape};
        struct slurm_queue queue;
        error_clear(error);
        bool is_listed = slurm_list(&scratch, name_prefix(&scratch, &sweep->plan), &queue, error);
        bool is_done = is_listed && !take_ended(sweep, &scratch, tag, &queue);
        arena_free(&scratch);
        if (is_done) {
            unlink(script_path(&sweep->plan));
            return true;
        }
        failures = is_listed ? 0 : failures + 1;
        if (failures == MOST_FAILED_POLLS)
            return error_append(error, "; the runs go on, and the same command collects them");
        double now = monotonic_seconds(),
               next = now + fmin(fmax((now - start_seconds) / 20, SHORTEST_POLL_SECONDS) *
                                     (1 << failures),
                                 LONGEST_POLL_SECONDS);
        while (!sweep->signal && monotonic_seconds() < next)
            sweep->signal = signals_wait(next - monotonic_seconds());
    }
    error_clear(error);
    return true;
}

static bool cancel(struct sweep *sweep, const char *tag, struct error *error) {
    const struct plan *plan = &sweep->plan;
    struct slurm_queue queue;
    sweep_progress_erase(&sweep->progress);
    fputs("warpsim: cancelling the sweep's Slurm jobs\n", stderr);
    if (!slurm_list(plan->arena, name_prefix(plan->arena, plan), &queue, error) ||
        !slurm_cancel(plan->arena, &queue, error) || !list_settled(plan, &queue, error))
        return error_append(error, ", so they may still be queued");
    if (!take_ended(sweep, plan->arena, tag, &queue)) unlink(script_path(plan));
    return true;
}

// Only Ctrl-C cancels. A connection that drops, or a login node that shuts down, leaves the jobs.
bool slurm_run(struct sweep *sweep, struct error *error) {
    const char *tag = plan_tag(&sweep->plan);
    return submit(sweep, tag, error) &&
           (sweep->options->leaves_queued || wait_for_queue(sweep, tag, error)) &&
           (sweep->signal != SIGINT || cancel(sweep, tag, error));
}
