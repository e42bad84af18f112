// Who runs the GPUs, and how far. A call runs them up to the host's simulated clock, and a wait
// runs them until its work is done, so the wall clock changes nothing. It comes in only for a host
// that does not call: one that watches memory, or whose host function blocks.
#include <fenv.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/thread_pool.h"
#include "libcudart/debugger.h"
#include "libcudart/runtime.h"
#include "libcudart/turn.h"

enum {
    POLL_PS = 1000000,         // what a query that finds work unfinished adds, so that polling ends
    MAX_OPEN_WORKS = 4096,     // as on a GPU, a call waits while the queues are full
    MAX_OPEN_BYTES = 64 << 20, // mostly what copies have set aside
    FIRST_SILENCE_MS = 512,
    HOST_FUNCTION_PATIENCE_US = 250000,
    // For a kernel that waits for the program, while the program is still able to answer.
    DEADLOCK_PATIENCE_US = 30000000,
    LONGEST_LOOK_AWAY_US = 1000000, // a program that polls less often is busy with something else
};

// ThreadSanitizer starts a thread of its own along with the first other one.
#ifdef __SANITIZE_THREAD__
enum { SANITIZER_THREADS = 1 };
#else
enum { SANITIZER_THREADS = 0 };
#endif

static bool has_other_threads(const struct runtime *runtime) {
    struct stat tasks; // it has a link for each thread, and two more
    return stat("/proc/self/task", &tasks) == 0 &&
           tasks.st_nlink >
               3 + SANITIZER_THREADS + runtime->own_threads + system_threads(runtime->system);
}

// A host function takes no simulated time, so time stands still until it returns. But it may be
// waiting for the program to go on.
static void await_host_functions(struct runtime *runtime) {
    for (uint64_t since_us; (since_us = host_functions_busy_since_us(runtime));) {
        if (wall_clock_us() - since_us >= HOST_FUNCTION_PATIENCE_US) {
            system_note_running_ahead(runtime->system);
            return;
        }
        turn_sleep(1);
    }
}

void waiting_handle_trouble(struct runtime *runtime) {
    struct error error = {0};
    for (struct device *device; (device = system_take_fault(runtime->system, &error));)
        runtime_fault(runtime, runtime_context_of(runtime, device_number(device)), &error);
    if (runtime->exits) return;
    if (runtime->timeline->exhausted) {
        error_out_of_memory(&error);
        runtime_tell(runtime, &error);
    } else if (!system_hit_limit(runtime->system)) {
        return;
    }
    runtime->exits = true;
    if (!system_has_stopped(runtime->system)) runtime_exit(runtime, EXIT_FAILURE);
    if (!runtime->program_has_ended) runtime_exit(runtime, EXIT_SUCCESS);
}

// Between steps. Afterwards anything may have changed.
static void let_others_in(struct runtime *runtime) {
    turn_share();
    await_host_functions(runtime);
    if (UNLIKELY(warpsim_debugger.is_wanted)) debugger_serve(runtime->system);
}

static void step(struct runtime *runtime) {
    warpsim_debugger.simulating_count++;
    system_step(runtime->system);
    warpsim_debugger.simulating_count--;
    waiting_handle_trouble(runtime);
}

static void catch_up(struct runtime *runtime) {
    for (uint64_t host_ps = runtime->timeline->host_ps;; step(runtime)) {
        let_others_in(runtime);
        if (system_next_ps(runtime->system) > host_ps) return;
    }
}

// For how long kernels have been watched, and stuck all the while.
static uint64_t note_stuck_us(struct runtime *runtime) {
    uint64_t now_us = wall_clock_us(), activity = system_activity(runtime->system);
    if (activity != runtime->stuck.activity ||
        now_us - runtime->stuck.last_us > LONGEST_LOOK_AWAY_US)
        runtime->stuck.first_us = now_us;
    runtime->stuck.activity = activity;
    runtime->stuck.last_us = now_us;
    return now_us - runtime->stuck.first_us;
}

// Gives whether kernels are stuck. They are deadlocked once the program cannot answer them.
static bool watch_for_deadlock(struct runtime *runtime, bool caller_may_answer, bool others_may) {
    if (!system_is_stuck(runtime->system) || host_functions_busy_since_us(runtime)) return false;
    if (caller_may_answer || (others_may && has_other_threads(runtime))) {
        if (note_stuck_us(runtime) < DEADLOCK_PATIENCE_US) return true;
    } else if (runtime->stuck.last_look_activity != system_activity(runtime->system)) {
        // A thread may have answered through memory, and ended, since the kernels last looked.
        system_note_host_activity(runtime->system);
        runtime->stuck.last_look_activity = system_activity(runtime->system);
        return false;
    }
    system_declare_deadlock(runtime->system);
    waiting_handle_trouble(runtime);
    return false;
}

// The host's clock moves with the GPUs' while it waits.
static void wait_a_step(struct runtime *runtime, bool others_may_answer) {
    uint64_t next_ps = system_next_ps(runtime->system);
    if (next_ps != NEVER_PS) {
        runtime->timeline->host_ps = max_u64(runtime->timeline->host_ps, next_ps);
        step(runtime);
    }
    if (watch_for_deadlock(runtime, false, others_may_answer) ||
        (next_ps == NEVER_PS && host_functions_busy_since_us(runtime)))
        turn_sleep(1);
    let_others_in(runtime);
}

enum cuda_status runtime_wait(struct runtime *runtime, struct context *context, struct work *work) {
    if (work) {
        work_retain(work);
        system_note_host_activity(runtime->system);
        warpsim_debugger.simulating_count++;
        while (work->state != WORK_DONE) wait_a_step(runtime, true);
        warpsim_debugger.simulating_count--;
        runtime->timeline->host_ps = max_u64(runtime->timeline->host_ps, work->time_ps);
        work_note_seen(work);
        work_release(work);
    }
    system_flush_output(runtime->system, stdout);
    ordered_note_synchronization(runtime);
    context->reported_fault = context->fault;
    return context->fault;
}

enum cuda_status runtime_wait_for_device(struct runtime *runtime, struct context *context) {
    return runtime_wait(runtime, context, work_group_end(&context->all_works));
}

enum cuda_status runtime_poll(struct runtime *runtime, struct context *context, struct work *work) {
    work_retain(work);
    catch_up(runtime);
    bool is_done = !work || work_is_done_by(work, runtime->timeline->host_ps);
    if (work && is_done) work_note_seen(work);
    work_release(work);
    if (is_done || context->fault) return runtime_wait(runtime, context, NULL);
    runtime->timeline->host_ps += POLL_PS;
    watch_for_deadlock(runtime, true, true);
    return cudaErrorNotReady;
}

// Neither a host function that blocks for good, nor a thread that keeps adding work, may keep the
// process from ending.
void waiting_finish_all(struct runtime *runtime, bool others_may_answer) {
    struct work_group so_far = {0};
    for (int i = 0; i < runtime->context_count; i++) {
        struct work *last = work_group_end(&runtime->contexts[i].all_works);
        if (last) work_group_add(&so_far, last);
    }
    const struct work *end = work_group_end(&so_far);
    uint64_t calls = runtime->calls;
    system_note_host_activity(runtime->system);
    let_others_in(runtime);
    warpsim_debugger.simulating_count++;
    while (runtime->calls == calls ? runtime->timeline->open_works
                                   : end && end->state != WORK_DONE) {
        wait_a_step(runtime, others_may_answer);
        uint64_t since_us = host_functions_busy_since_us(runtime);
        if (since_us && wall_clock_us() - since_us > DEADLOCK_PATIENCE_US) break;
    }
    warpsim_debugger.simulating_count--;
    work_group_clear(&so_far);
}

static bool is_full(const struct timeline *timeline) {
    return timeline->open_works > MAX_OPEN_WORKS || timeline->open_bytes > MAX_OPEN_BYTES;
}

void waiting_begin_call(struct runtime *runtime) {
    struct timeline *timeline = runtime->timeline;
    timeline->host_ps += runtime->contexts[0].gpu->api_call_ns * (uint64_t)PS_PER_NS;
    catch_up(runtime);
    while (is_full(timeline) && !system_is_stuck(runtime->system) &&
           system_next_ps(runtime->system) != NEVER_PS) {
        timeline->host_ps = max_u64(timeline->host_ps, system_next_ps(runtime->system));
        catch_up(runtime);
    }
}

static bool has_been_silent(const struct runtime *runtime, uint64_t calls) {
    return runtime->state == RUNTIME_OPEN && runtime->calls == calls && !runtime->open_calls;
}

// A program that was silent once is likely to be polling, so the next wait is shorter.
static void *run_ahead(void *argument) {
    struct runtime *runtime = argument;
    fesetenv(FE_DFL_ENV);
    turn_take();
    for (uint64_t silence_ms = FIRST_SILENCE_MS; runtime->state == RUNTIME_OPEN;) {
        uint64_t calls = runtime->calls, end_us = wall_clock_us() + silence_ms * 1000;
        while (wall_clock_us() < end_us) turn_sleep(silence_ms);
        if (!has_been_silent(runtime, calls) || !runtime->timeline->open_works) continue;
        silence_ms = divide_up(silence_ms, 2);
        runtime->is_running_ahead = true;
        let_others_in(runtime);
        while (has_been_silent(runtime, calls) && system_next_ps(runtime->system) != NEVER_PS) {
            step(runtime);
            system_note_running_ahead(runtime->system);
            if (system_is_stuck(runtime->system)) turn_sleep(1);
            let_others_in(runtime);
        }
        runtime->is_running_ahead = false;
    }
    turn_leave();
    return NULL;
}

void waiting_end_call(struct runtime *runtime) {
    if (runtime->has_thread_to_run_ahead || !runtime->host_can_watch ||
        !runtime->timeline->open_works)
        return;
    pthread_t thread;
    if (!thread_start(&thread, run_ahead, runtime)) return;
    pthread_detach(thread);
    runtime->has_thread_to_run_ahead = true;
    runtime->own_threads++;
}
