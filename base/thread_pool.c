#include "base/thread_pool.h"

#include <fenv.h>
#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/cpu_quota.h"
#include "base/stopwatch.h"
#include "base/util.h"

// Waking a thread takes as long as a small window, so a wait begins by spinning. A worker's spin
// outlasts the serial part of a window, but it offers its CPU to others as it goes, since its
// share will be done without it. The caller, whom all wait for, keeps its CPU for less time.
struct patience {
    uint64_t spin_ns;
    bool yields;
};
static const struct patience OF_WORKER = {1000000, true}, OF_CALLER = {200000, false};
enum { PAUSES_PER_LOOK_AT_CLOCK = 128 };

// A number that threads wait on.
struct beacon {
    _Alignas(HOST_LINE_BYTES) atomic_uint value;
    atomic_uint sleepers;
};

// One for each share. The first `thread_count` of them also describe a thread.
struct worker {
    _Alignas(HOST_LINE_BYTES) atomic_uint claimed_round;
    struct thread_pool *pool;
    pthread_t thread;
    bool running;
};

struct thread_pool {
    struct beacon round, shares_done;
    _Alignas(HOST_LINE_BYTES) thread_pool_job *job;
    void *context;
    struct share_times *times; // NULL unless shares take turns
    unsigned size, thread_count, started_count;
    pid_t owner; // 0 until the workers start; a forked child has none to join
    atomic_bool closing;
    struct worker workers[];
};

static bool changes_soon(const struct beacon *beacon, unsigned seen) {
    for (unsigned i = 0; i < PAUSES_PER_LOOK_AT_CLOCK; i++) {
        if (atomic_load_explicit(&beacon->value, memory_order_relaxed) != seen) return true;
        __builtin_ia32_pause();
    }
    return false;
}

static void spin(const struct beacon *beacon, unsigned seen, struct patience patience) {
    for (uint64_t end_ns = 0; !changes_soon(beacon, seen);) {
        uint64_t now_ns = host_clock_ns(CLOCK_MONOTONIC);
        if (!end_ns) end_ns = now_ns + patience.spin_ns;
        if (now_ns >= end_ns) return;
        if (patience.yields) sched_yield();
    }
}

static unsigned beacon_wait(struct beacon *beacon, unsigned seen, struct patience patience) {
    spin(beacon, seen, patience);
    unsigned value;
    while ((value = atomic_load(&beacon->value)) == seen) {
        atomic_fetch_add(&beacon->sleepers, 1);
        syscall(SYS_futex, &beacon->value, FUTEX_WAIT_PRIVATE, seen, NULL, NULL, 0);
        atomic_fetch_sub(&beacon->sleepers, 1);
    }
    return value;
}

static unsigned beacon_advance(struct beacon *beacon) {
    unsigned value = atomic_fetch_add(&beacon->value, 1) + 1;
    if (atomic_load(&beacon->sleepers))
        syscall(SYS_futex, &beacon->value, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
    return value;
}

static void take_shares(struct thread_pool *pool, unsigned thread, unsigned round) {
    unsigned first = thread * pool->size / pool->thread_count;
    for (unsigned i = 0; i < pool->size; i++) {
        unsigned share = (first + i) % pool->size, unclaimed = round - 1;
        atomic_uint *claimed_round = &pool->workers[share].claimed_round;
        // An exchange takes the line from every other core, even when it fails.
        if (atomic_load_explicit(claimed_round, memory_order_relaxed) != unclaimed ||
            !atomic_compare_exchange_strong(claimed_round, &unclaimed, round))
            continue;
        pool->job(pool->context, share, pool->size);
        beacon_advance(&pool->shares_done);
    }
}

static void *work(void *argument) {
    struct worker *worker = argument;
    struct thread_pool *pool = worker->pool;
    fesetenv(FE_DFL_ENV);
    for (unsigned round = 0;;) {
        round = beacon_wait(&pool->round, round, OF_WORKER);
        if (atomic_load(&pool->closing)) return NULL;
        take_shares(pool, worker - pool->workers, round);
    }
}

bool thread_start(pthread_t *thread, void *(*function)(void *), void *argument) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = pthread_create(thread, NULL, function, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

// A worker that cannot start costs only speed.
static void start_workers(struct thread_pool *pool) {
    pool->owner = getpid();
    for (unsigned i = 1; i < pool->thread_count; i++) {
        struct worker *worker = &pool->workers[i];
        worker->pool = pool;
        worker->running = thread_start(&worker->thread, work, worker);
        pool->started_count += worker->running;
    }
}

unsigned thread_pool_usable_cpus(void) {
    cpu_set_t allowed[8]; // one set is too small for a host of over 1,024 CPUs
    if (sched_getaffinity(0, sizeof allowed, allowed)) return 1;
    return min_u64(CPU_COUNT_S(sizeof allowed, allowed), cpu_quota(""));
}

// Beyond the most, the serial part of a window leaves little to gain. On a large host, half of the
// CPUs are likely to be a core's second hardware thread.
unsigned thread_pool_default_size(unsigned cpus) {
    enum { SMALL_HOST_CPUS = 8, MOST_DEFAULT_THREADS = 16 };
    return min_u64(max_u64(min_u64(cpus, SMALL_HOST_CPUS), cpus / 2), MOST_DEFAULT_THREADS);
}

struct thread_pool *thread_pool_new(unsigned size) {
    size_t bytes = sizeof(struct thread_pool) + size * sizeof(struct worker);
    struct thread_pool *pool = aligned_alloc(HOST_LINE_BYTES, bytes);
    if (!pool) return NULL;
    memset(pool, 0, bytes);
    pool->size = size;
    pool->thread_count = size > 1 ? min_u64(size, thread_pool_usable_cpus()) : size;
    return pool;
}

void thread_pool_free(struct thread_pool *pool) {
    if (!pool) return;
    atomic_store(&pool->closing, true);
    beacon_advance(&pool->round);
    for (unsigned i = 1; i < pool->size && pool->owner == getpid(); i++)
        if (pool->workers[i].running) pthread_join(pool->workers[i].thread, NULL);
    free(pool);
}

unsigned thread_pool_size(const struct thread_pool *pool) { return pool->size; }

unsigned thread_pool_started(const struct thread_pool *pool) { return pool->started_count; }

void thread_pool_take_turns(struct thread_pool *pool, struct share_times *times) {
    pool->times = times;
}

// The clock of CPU time is too slow to read for each share. So whatever time the round has lost to
// other processes is taken off its longest share, which is where a time slice would show.
static void run_in_turn(const struct thread_pool *pool, thread_pool_job *job, void *context) {
    uint64_t first_cpu_ns = host_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    uint64_t first_ns = host_clock_ns(CLOCK_MONOTONIC), last_ns = first_ns;
    uint64_t longest_ns = 0, second_ns = 0;
    for (unsigned share = 0; share < pool->size; share++) {
        job(context, share, pool->size);
        uint64_t share_ns = host_clock_ns(CLOCK_MONOTONIC) - last_ns;
        last_ns += share_ns;
        second_ns = max_u64(second_ns, min_u64(longest_ns, share_ns));
        longest_ns = max_u64(longest_ns, share_ns);
    }
    uint64_t wall_ns = last_ns - first_ns;
    uint64_t all_ns = min_u64(wall_ns, host_clock_ns(CLOCK_THREAD_CPUTIME_ID) - first_cpu_ns);
    longest_ns = max_u64(longest_ns - min_u64(longest_ns, wall_ns - all_ns), second_ns);
    uint64_t mean_ns = divide_up(all_ns, max_u64(pool->size, 1));
    pool->times->rounds++;
    pool->times->all_ns += all_ns;
    pool->times->longest_ns += min_u64(max_u64(longest_ns, mean_ns), all_ns);
}

void thread_pool_run(struct thread_pool *pool, thread_pool_job *job, void *context) {
    if (pool->times) {
        run_in_turn(pool, job, context);
        return;
    }
    if (pool->size == 1) {
        job(context, 0, 1);
        return;
    }
    if (!pool->owner) start_workers(pool);
    pool->job = job;
    pool->context = context;
    unsigned done = atomic_load(&pool->shares_done.value), all_done = done + pool->size;
    take_shares(pool, 0, beacon_advance(&pool->round));
    while (done != all_done) done = beacon_wait(&pool->shares_done, done, OF_CALLER);
}
