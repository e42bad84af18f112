// Runs side by side on this machine, each in a process of its own.
#include <errno.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/thread_pool.h"
#include "base/util.h"
#include "sweep/process.h"
#include "sweep/run.h"
#include "sweep/sweep.h"

struct pool {
    struct sweep *sweep;
    struct worker {
        pid_t process;
        size_t run;
    } * workers;
    size_t busy_count;
};

static bool start(struct pool *pool, size_t run, unsigned threads, struct error *error) {
    pid_t process = process_fork(SIGTERM);
    if (process == 0) _exit(run_of_plan(&pool->sweep->plan, run, threads));
    if (process < 0) return error_set(error, ERROR_IO, "cannot start a run: %s", strerror(errno));
    pool->workers[pool->busy_count++] = (struct worker){process, run};
    return true;
}

static void take_ended(struct pool *pool) {
    for (size_t i = pool->busy_count; i-- > 0;) {
        if (waitpid(pool->workers[i].process, NULL, WNOHANG) == 0) continue;
        sweep_take_result(pool->sweep, pool->workers[i].run, "its process left no result");
        pool->workers[i] = pool->workers[--pool->busy_count];
    }
}

bool local_run(struct sweep *sweep, struct error *error) {
    const struct sweep_options *options = sweep->options;
    unsigned cpus = thread_pool_usable_cpus();
    size_t width = min_u64(options->side_by_side ? options->side_by_side
                                                 : max_u64(cpus / max_u64(options->threads, 1), 1),
                           sweep->progress.left_count);
    unsigned threads =
        options->threads ? options->threads : thread_pool_default_size(max_u64(cpus / width, 1));
    struct pool pool = {sweep, ARENA_NEW(sweep->plan.arena, struct worker, width), 0};
    for (size_t next = 0, count = plan_run_count(&sweep->plan);;) {
        for (; next < count && pool.busy_count < width && !sweep->signal && !error->kind; next++)
            if (is_to_start(sweep, next)) start(&pool, next, threads, error);
        if (!pool.busy_count) return !error->kind;
        sweep_progress_show(&sweep->progress, pool.busy_count);
        int signal = signals_wait(1);
        if (signal) sweep->signal = signal;
        for (size_t i = 0; signal && i < pool.busy_count; i++)
            kill(pool.workers[i].process, SIGTERM);
        take_ended(&pool);
    }
}
