// The runtime's life in someone else's process, from the first call to exit, and its errors.
#include <errno.h>
#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "base/config/config.h"
#include "libcudart/api.h"
#include "libcudart/registry.h"
#include "report/session.h"

// The API has no handle to hang these on.
static struct runtime the_runtime;
static pthread_mutex_t lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static _Thread_local enum cuda_status last_error;

struct runtime *runtime_lock(void) {
    return pthread_mutex_lock(&lock) ? NULL : &the_runtime;
}

void runtime_unlock(void) { pthread_mutex_unlock(&lock); }

enum cuda_status runtime_note_error(enum cuda_status status) {
    if (status != cudaSuccess && status != cudaErrorNotReady) last_error = status;
    return status;
}

static enum cuda_status peek_last_error(void) {
    enum cuda_status fault = the_runtime.reported_fault;
    return fault ? fault : last_error;
}

enum cuda_status cudaPeekAtLastError(void) { return peek_last_error(); }

enum cuda_status cudaGetLastError(void) {
    enum cuda_status status = peek_last_error();
    last_error = cudaSuccess;
    return status;
}

void runtime_forget_errors(struct runtime *runtime) {
    runtime->reported_fault = runtime->fault = last_error = cudaSuccess;
}

static void print_error(const struct error *error) {
    fflush(stdout); // for logs that take both streams
    // A failed assertion is the program's own message.
    fprintf(stderr, "%s%s\n", error->kind == ERROR_ASSERT ? "" : "warpsim: ", error_message(error));
}

static int compare_strings(const void *left, const void *right) { return strcmp(left, right); }

enum cuda_status runtime_tell(struct runtime *runtime, struct error *error) {
    enum cuda_status status = status_of(error->kind);
    if (!tfind(error_message(error), &runtime->told, compare_strings)) {
        print_error(error);
        if (error->message && tsearch(error->message, &runtime->told, compare_strings))
            error->message = NULL;
    }
    error_clear(error);
    return status;
}

enum cuda_status runtime_missing(const char *name) {
    struct runtime *runtime = runtime_lock();
    if (runtime) {
        struct error error = {0};
        error_set(&error, ERROR_UNSUPPORTED,
                  "%s is not supported, and returns cudaErrorNotSupported", name);
        runtime_tell(runtime, &error);
        runtime_unlock();
    }
    return runtime_note_error(cudaErrorNotSupported);
}

void runtime_fault(struct runtime *runtime, struct error *error) {
    device_flush_output(runtime->device, stdout);
    print_error(error);
    runtime->fault = status_of(error->kind);
    error_clear(error);
}

enum cuda_status runtime_report_fault(struct runtime *runtime) {
    runtime->reported_fault = runtime->fault;
    return runtime->fault;
}

enum cuda_status runtime_wait(struct runtime *runtime, uint64_t time_ps) {
    timeline_wait(&runtime->timeline, time_ps);
    device_flush_output(runtime->device, stdout);
    return runtime_report_fault(runtime);
}

// As with CUDA, a child cannot use its parent's GPU: the threads that simulate it are not copied.
static void after_fork_in_child(void) {
    lock = (pthread_mutex_t)PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
    if (the_runtime.state == RUNTIME_OPEN) the_runtime.state = RUNTIME_FORKED;
}

static bool open_device(struct runtime *runtime, struct error *error) {
    runtime->session = session_open(error);
    if (!runtime->session) return false;
    const struct gpu_config *gpu = &runtime->gpu;
    runtime->gpu = *session_gpu(runtime->session);
    runtime->timeline =
        (struct timeline){.api_call_ns = gpu->api_call_ns,
                          .core_mhz = gpu->core_mhz,
                          .link_bytes_per_second = gpu->copy_gb_per_second * 1e9,
                          .dram_bytes_per_second = gpu_totals(gpu).dram_bytes_per_second};
    management_restore_settings(runtime);
    runtime->device = device_new(gpu, session_threads(runtime->session),
                                 session_listener(runtime->session), error);
    return runtime->device != NULL;
}

// A program that went on without its GPU could pass for a finished experiment.
static void open_or_exit(struct runtime *runtime) {
    struct error error = {0};
    if (!open_device(runtime, &error)) {
        runtime_tell(runtime, &error);
        runtime->state = RUNTIME_CLOSED;
        runtime_exit(runtime);
    }
    pthread_atfork(NULL, NULL, after_fork_in_child);
    runtime->state = RUNTIME_OPEN;
}

static enum cuda_status refusal_of(const struct runtime *runtime) {
    if (runtime->state == RUNTIME_FORKED) return cudaErrorInitializationError;
    if (runtime->state == RUNTIME_CLOSED) return cudaErrorCudartUnloading;
    return runtime->call_flags & CALL_AFTER_FAULT ? cudaSuccess : runtime->reported_fault;
}

struct runtime *runtime_enter(unsigned call_flags, enum cuda_status *refusal) {
    struct runtime *runtime = runtime_lock();
    if (!runtime) {
        *refusal = runtime_note_error(cudaErrorNotPermitted);
        return NULL;
    }
    runtime->call_flags = call_flags;
    runtime->caller_errno = errno;
    // The program's rounding mode and traps must not reach the simulator, nor our flags the
    // program.
    fegetenv(&runtime->caller_environment);
    fesetenv(FE_DFL_ENV);
    if (runtime->state == RUNTIME_UNOPENED) open_or_exit(runtime);
    timeline_call(&runtime->timeline);
    *refusal = refusal_of(runtime);
    if (*refusal == cudaSuccess) return runtime;
    runtime_leave(runtime, *refusal);
    return NULL;
}

enum cuda_status runtime_leave(struct runtime *runtime, enum cuda_status status) {
    fesetenv(&runtime->caller_environment);
    errno = runtime->caller_errno;
    runtime_unlock();
    return runtime_note_error(status);
}

// The program's exit handlers may call us, so the lock goes first. The session closes after them.
void runtime_exit(struct runtime *runtime) {
    runtime_leave(runtime, cudaSuccess);
    exit(EXIT_FAILURE);
}

static void release_all(struct runtime *runtime) {
    if (runtime->device) {
        device_flush_output(runtime->device, stdout);
        registry_unload_all(runtime);
        streams_destroy_all(runtime);
        device_free(runtime->device);
        runtime->device = NULL;
    }
    tdestroy(runtime->told, free);
    runtime->told = NULL;
}

static void close_runtime(int exit_status, void *context) {
    (void)exit_status;
    struct runtime *runtime = context;
    if (runtime->state == RUNTIME_FORKED) return;
    // A signal handler may exit from the middle of a launch. Then only the reports are ended.
    bool between_calls = runtime_lock() != NULL;
    fesetenv(FE_DFL_ENV);
    if (between_calls) release_all(runtime);
    if (runtime->session) session_close(runtime->session);
    runtime->session = NULL;
    runtime->state = RUNTIME_CLOSED;
    if (between_calls) runtime_unlock();
}

// A handler that is added while libraries' destructors run comes after the last of them, and so
// after all that the program prints. The library is linked so that dlclose leaves it in place.
__attribute__((destructor)) static void close_last(void) { on_exit(close_runtime, &the_runtime); }
