// The runtime's life in someone else's process, from the first call to exit, and the way into
// and out of each call.
#include <dlfcn.h>
#include <errno.h>
#include <fenv.h>
#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "libcudart/api.h"
#include "libcudart/device_runtime/device_runtime.h"
#include "libcudart/identity.h"
#include "libcudart/papi.h"
#include "libcudart/turn.h"
#include "preload/loaded_object.h"
#include "report/channel.h"
#include "report/profile.h"
#include "report/session.h"

// The API has no handle to hang these on.
static struct runtime the_runtime;
static _Thread_local enum cuda_status last_error;
static _Thread_local int current_ordinal;

// The thread's call in progress.
static _Thread_local struct {
    bool is_open;
    unsigned flags;
    int caller_errno;
    fenv_t caller_environment;
} call;

struct runtime *runtime_lock(void) {
    if (!turn_take()) return NULL;
    checker_note_call(the_runtime.checker);
    return &the_runtime;
}

void runtime_unlock(void) { turn_leave(); }

unsigned runtime_call_flags(void) { return call.flags; }

struct context *runtime_context(struct runtime *runtime) {
    return &runtime->contexts[current_ordinal];
}

void runtime_use_context(const struct context *context) { current_ordinal = context->ordinal; }

struct context *runtime_context_at(struct runtime *runtime, int ordinal) {
    return ordinal >= 0 && ordinal < runtime->context_count ? &runtime->contexts[ordinal] : NULL;
}

struct context *runtime_context_of(struct runtime *runtime, unsigned number) {
    for (int i = 0; i < runtime->context_count; i++)
        if (runtime->contexts[i].number == number) return &runtime->contexts[i];
    return NULL;
}

enum cuda_status runtime_note_error(enum cuda_status status) {
    if (status != cudaSuccess && status != cudaErrorNotReady) last_error = status;
    return status;
}

static enum cuda_status peek_last_error(void) {
    enum cuda_status fault = runtime_context(&the_runtime)->reported_fault;
    return fault ? fault : last_error;
}

enum cuda_status cudaPeekAtLastError(void) { return peek_last_error(); }

enum cuda_status cudaGetLastError(void) {
    enum cuda_status status = peek_last_error();
    last_error = cudaSuccess;
    return status;
}

void runtime_forget_errors(struct context *context) {
    context->reported_fault = context->fault = last_error = cudaSuccess;
}

// As with CUDA, a child cannot use its parent's GPU: the threads that simulate it are not copied.
static void after_fork_in_child(void) {
    turn_forget_others();
    if (the_runtime.state == RUNTIME_OPEN) the_runtime.state = RUNTIME_FORKED;
    regions_forget_early_ones(&the_runtime);
}

static void open_context(struct runtime *runtime, unsigned number) {
    struct context *context = &runtime->contexts[runtime->context_count];
    context->ordinal = runtime->context_count++;
    context->number = number;
    context->device = system_device(runtime->system, number);
    context->gpu = device_gpu(context->device);
    stream_init(&context->legacy_stream, context, STREAM_LEGACY);
    settings_restore(runtime, context);
}

static void open_visible_contexts(struct runtime *runtime, unsigned device_count) {
    const char *list = getenv("CUDA_VISIBLE_DEVICES");
    unsigned numbers[MAX_DEVICES], count = identity_visible(list, device_count, numbers);
    for (unsigned i = 0; i < count; i++) open_context(runtime, numbers[i]);
    if (!count)
        runtime_tellf(
            runtime, ERROR_NOT_FOUND,
            "CUDA_VISIBLE_DEVICES=%s hides every simulated GPU; unset it, or name one below "
            "device_count, which is %u",
            list, device_count);
}

static void send_check(void *session, const char *json) { session_add_check(session, json); }

static void open_checker(struct runtime *runtime) {
    const char *setting = session_check_setting(runtime->session);
    if (setting)
        runtime->checker = checker_new(
            runtime->system, (struct checker_setup){send_check, runtime->session,
                                                    strcmp(setting, CHANNEL_CHECK_LEAKS) == 0});
}

static bool open_devices(struct runtime *runtime, struct error *error) {
    runtime->session = session_open(error);
    if (!runtime->session) return false;
    runtime->system_calls = device_runtime_calls(runtime);
    struct system_setup setup = {
        session_gpu(runtime->session),      session_threads(runtime->session),
        session_listener(runtime->session), &runtime->system_calls,
        session_profile(runtime->session),  session_trace_folder(runtime->session)};
    runtime->system = system_new(&setup, error);
    if (!runtime->system) return false;
    open_checker(runtime);
    if (setup.gpu->policy_counters) {
        papi_offer_counters(true);
        dlerror(); // as in begin_main
    }
    runtime->timeline = system_timeline(runtime->system);
    runtime->memory = system_memory(runtime->system);
    open_visible_contexts(runtime, setup.gpu->device_count);
    const char *blocking = getenv("CUDA_LAUNCH_BLOCKING");
    runtime->launches_block = blocking && strtol(blocking, NULL, 10) != 0;
    return true;
}

static void finish_at_exit(void) {
    struct runtime *runtime = runtime_lock();
    if (runtime) {
        runtime->program_has_ended = true;
        runtime_unlock();
    }
    runtime_finish_work(false);
}

// A program that went on without its GPU could pass for a finished experiment.
static void open_or_exit(struct runtime *runtime) {
    struct error error = {0};
    struct host_sample before = host_meter_read(&runtime->meter);
    if (!open_devices(runtime, &error)) {
        runtime_tell(runtime, &error);
        runtime->state = RUNTIME_CLOSED;
        runtime_exit(runtime, EXIT_FAILURE);
    }
    // This comes before the destructors of what the program has made so far.
    atexit(finish_at_exit);
    runtime->state = RUNTIME_OPEN;
    regions_report_early_ones(runtime);
    host_meter_disown_files(&runtime->meter, before);
}

static enum cuda_status refusal_of(struct runtime *runtime) {
    if (runtime->state == RUNTIME_FORKED) return cudaErrorInitializationError;
    if (runtime->state == RUNTIME_CLOSED) return cudaErrorCudartUnloading;
    if (!runtime->context_count) return cudaErrorNoDevice;
    return call.flags & CALL_AFTER_FAULT ? cudaSuccess : runtime_context(runtime)->reported_fault;
}

static void time_call(const struct runtime *runtime, void (*start_or_stop)(struct stopwatch *)) {
    struct profile *profile = runtime->session ? session_profile(runtime->session) : NULL;
    if (profile) start_or_stop(&profile->calls);
}

// The program's rounding mode and traps must not reach the simulator, nor our flags the program.
static struct runtime *begin_call(unsigned call_flags) {
    struct runtime *runtime = host_function_is_caller() ? NULL : runtime_lock();
    if (!runtime) return NULL;
    time_call(runtime, stopwatch_start);
    runtime->calls++;
    if (!runtime->open_calls++) host_meter_enter(&runtime->meter);
    call.is_open = true;
    call.flags = call_flags;
    call.caller_errno = errno;
    fegetenv(&call.caller_environment);
    fesetenv(FE_DFL_ENV);
    return runtime;
}

struct runtime *runtime_enter(unsigned call_flags, enum cuda_status *refusal) {
    struct runtime *runtime = begin_call(call_flags);
    if (!runtime) {
        *refusal = runtime_note_error(cudaErrorNotPermitted);
        return NULL;
    }
    if (runtime->state == RUNTIME_UNOPENED) open_or_exit(runtime);
    if (runtime->state == RUNTIME_OPEN && runtime->context_count) waiting_begin_call(runtime);
    *refusal = refusal_of(runtime);
    if (*refusal == cudaSuccess) return runtime;
    runtime_leave(runtime, *refusal);
    return NULL;
}

enum cuda_status runtime_leave(struct runtime *runtime, enum cuda_status status) {
    fesetenv(&call.caller_environment);
    if (runtime->state == RUNTIME_OPEN) waiting_end_call(runtime);
    errno = call.caller_errno;
    call.is_open = false;
    if (!--runtime->open_calls) host_meter_leave(&runtime->meter);
    time_call(runtime, stopwatch_stop);
    runtime_unlock();
    return runtime_note_error(status);
}

void runtime_finish_work(bool others_may_answer) {
    struct runtime *runtime = begin_call(CALL_AFTER_FAULT);
    if (!runtime) return;
    if (runtime->state == RUNTIME_OPEN) waiting_finish_all(runtime, others_may_answer);
    runtime_leave(runtime, cudaSuccess);
}

// The program's exit handlers may call us, so the lock goes first. The session closes after them.
void runtime_exit(struct runtime *runtime, int exit_status) {
    if (call.is_open)
        runtime_leave(runtime, cudaSuccess);
    else
        runtime_unlock();
    exit(exit_status);
}

static void release_all(struct runtime *runtime) {
    if (runtime->system) {
        handles_delete_owned(runtime, NULL);
        for (int i = 0; i < runtime->context_count; i++)
            context_clear(runtime, &runtime->contexts[i]);
        while (runtime->timeline->open_works) system_step(runtime->system);
        runtime->timeline->host_ps = NEVER_PS;
        ordered_note_synchronization(runtime);
        system_free(runtime->system);
        checker_free(runtime->checker);
        runtime->system = NULL;
        runtime->checker = NULL;
    }
    tdestroy(runtime->told, free);
    runtime->told = NULL;
}

static bool is_quiet(const struct runtime *runtime) {
    return !runtime->open_calls && !runtime->is_running_ahead &&
           (!runtime->system || !runtime->timeline->open_works);
}

static void close_runtime(int exit_status, void *context) {
    (void)exit_status;
    struct runtime *runtime = context;
    if (runtime->state == RUNTIME_FORKED) return;
    finish_at_exit();
    // A signal handler may exit from the middle of a call, or while another thread is in one. Then
    // only the reports are ended, and no other thread has a turn again.
    bool locked = runtime_lock() != NULL, quiet = locked && is_quiet(runtime);
    fesetenv(FE_DFL_ENV);
    if (locked && runtime->system) system_flush_output(runtime->system, stdout);
    runtime->exits = true;
    time_call(runtime, stopwatch_start);
    if (locked) regions_end_all(runtime);
    if (locked) checker_finish(runtime->checker);
    if (quiet) release_all(runtime);
    if (runtime->session) session_close(runtime->session);
    runtime->session = NULL;
    runtime->state = RUNTIME_CLOSED;
    if (quiet) runtime_unlock();
}

__attribute__((constructor)) static void begin_main(void) {
    int program_errno = errno;
    pthread_atfork(NULL, NULL, after_fork_in_child);
    papi_offer_counters(false);
    // If NVTX were the first to open it, the loader's reads would count as the program's.
    if (getenv(NVTX_VARIABLE)) loaded_object_open_sibling(NVTX_LIBRARY);
    regions_begin_main(&the_runtime);
    dlerror(); // the program must not find our failed look-ups there
    errno = program_errno;
}

// A handler that is added while libraries' destructors run comes after the last of them, and so
// after all that the program prints. The library is linked so that dlclose leaves it in place.
__attribute__((destructor)) static void close_last(void) { on_exit(close_runtime, &the_runtime); }
