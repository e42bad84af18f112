#include "sweep/progress.h"

#include <stdint.h>
#include <unistd.h>

#include "base/plain_text.h"
#include "base/util.h"
#include "report/progress.h"
#include "sweep/process.h"

static void print_time_left(const struct sweep_progress *progress, double now_seconds) {
    double seconds = progress->end_seconds - now_seconds;
    if (!progress->left_count || seconds <= 0) return;
    if (seconds < 90)
        fprintf(stderr, "; about %.0f s left", seconds < 1 ? 1 : seconds);
    else if (seconds < 90 * 60)
        fprintf(stderr, "; about %.0f min left", seconds / 60);
    else
        fprintf(stderr, "; about %.1f h left", seconds / 3600);
}

// A run takes as long as its program's others did, or else as long as all others did.
static void estimate(struct sweep_progress *progress) {
    double known_seconds = 0, all_seconds = 0;
    size_t unknown_count = 0, finished_count = 0;
    for (size_t i = 0; i < progress->plan->program_count; i++) {
        const struct program_times *times = &progress->programs[i];
        all_seconds += times->host_seconds;
        finished_count += times->finished_count;
        if (times->finished_count)
            known_seconds += times->host_seconds / times->finished_count * times->left_count;
        else
            unknown_count += times->left_count;
    }
    size_t width = max_u64(min_u64(progress->running_count, progress->left_count), 1);
    if (finished_count)
        progress->end_seconds =
            monotonic_seconds() +
            (known_seconds + all_seconds / finished_count * unknown_count) / width;
}

static struct program_times *take_time(struct sweep_progress *progress, size_t run) {
    struct program_times *times = &progress->programs[run % progress->plan->program_count];
    if (is_finished(progress->results[run].state)) {
        times->host_seconds += progress->results[run].host_seconds;
        times->finished_count++;
    }
    return times;
}

void sweep_progress_start(struct sweep_progress *progress, const struct plan *plan,
                          const struct result *results) {
    *progress = (struct sweep_progress){
        plan, results, ARENA_NEW(plan->arena, struct program_times, plan->program_count),
        .is_on_terminal = progress_new().enabled};
    size_t count = plan_run_count(plan);
    for (size_t run = 0; run < count; run++) {
        take_time(progress, run)->left_count += !is_finished(results[run].state);
        progress->left_count += !is_finished(results[run].state);
    }
    fprintf(stderr, "warpsim: %zu run%s: %zu finished earlier, %zu to go\n", count,
            count == 1 ? "" : "s", count - progress->left_count, progress->left_count);
}

void sweep_progress_erase(struct sweep_progress *progress) {
    if (progress->is_visible) fputs("\r\033[K", stderr);
    progress->is_visible = false;
}

void sweep_progress_show(struct sweep_progress *progress, size_t running_count) {
    size_t count = plan_run_count(progress->plan);
    bool has_changed = running_count != progress->running_count;
    progress->running_count = running_count;
    if (has_changed) estimate(progress);
    if (!progress->is_on_terminal || tcgetpgrp(STDERR_FILENO) != getpgrp()) return;
    fprintf(stderr, "\r\033[K%zu of %zu done, %zu running", count - progress->left_count, count,
            running_count);
    print_time_left(progress, monotonic_seconds());
    progress->is_visible = true;
}

void sweep_progress_ended(struct sweep_progress *progress, size_t run) {
    const struct plan *plan = progress->plan;
    const struct result *result = &progress->results[run];
    size_t count = plan_run_count(plan);
    take_time(progress, run)->left_count--;
    progress->left_count--;
    double now_seconds = monotonic_seconds();
    estimate(progress);
    sweep_progress_erase(progress);
    fprintf(stderr, "[%zu/%zu] ", count - progress->left_count, count);
    print_plainly(stderr, plan_program_of(plan, run)->name, SIZE_MAX);
    fputs(" at ", stderr);
    print_plainly(stderr, plan->points[plan_point_of(plan, run)].label, SIZE_MAX);
    fprintf(stderr, ": %s%s", run_state_name(result->state), *result->detail ? ", " : "");
    print_plainly(stderr, result->detail, SIZE_MAX);
    fprintf(stderr, " (%.1f s)", result->host_seconds);
    if (result->state != RUN_KILLED) print_time_left(progress, now_seconds);
    fputc('\n', stderr);
}
