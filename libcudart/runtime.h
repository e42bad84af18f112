// The process's one runtime: its simulated GPU, and the lock and the errors around each call.
#pragma once
#include <fenv.h>

#include "base/util.h"
#include "device/device.h"
#include "device/timeline.h"
#include "libcudart/status.h"
#include "libcudart/types.h"

struct stream {
    uint64_t number; // 0 for the legacy stream, then in order of creation
    struct timeline_stream time;
};

// Hints that the program has given since the last reset. They are only read back.
struct settings {
    unsigned device_flags, cache_hint;
    size_t printf_fifo_bytes, l2_fetch_bytes;
};

enum runtime_state { RUNTIME_UNOPENED, RUNTIME_OPEN, RUNTIME_FORKED, RUNTIME_CLOSED };

struct runtime {
    enum runtime_state state;
    struct binary *binaries; // registered, oldest first
    void *told;              // a tree of the messages printed so far

    struct session *session;
    struct gpu_config gpu; // the session's, with the stack and the heap that the program asked for
    struct device *device;
    struct timeline timeline;
    struct settings settings;

    struct stream legacy_stream;
    void *handles; // a tree of streams and events
    uint64_t handles_made, streams_made;

    // After a kernel's fault no work runs. The program hears of it when it next waits, and from
    // then on most calls fail with it.
    enum cuda_status fault;
    _Atomic enum cuda_status reported_fault;
    bool hit_limit;

    // Of the call in progress.
    unsigned call_flags;
    int caller_errno;
    fenv_t caller_environment;
};

// As CUDA numbers it: 13020 is 13.2. Each front defines it.
extern const int runtime_version;

enum call_flags { CALL_AFTER_FAULT = 1, CALL_PER_THREAD_STREAM = 2 };

// Takes the lock, and opens the session on first use. Gives NULL and the reason if the call must
// not go on.
struct runtime *runtime_enter(unsigned call_flags, enum cuda_status *refusal);
// Gives back `status`, which becomes the thread's last error.
enum cuda_status runtime_leave(struct runtime *runtime, enum cuda_status status);
enum cuda_status runtime_note_error(enum cuda_status status);

// For what needs no session. NULL if this thread is inside a call already, as a signal handler is.
struct runtime *runtime_lock(void);
void runtime_unlock(void);

// Prints a failure that the user must hear of even if the program checks nothing, unless the same
// words were printed before. Clears it and gives its status.
enum cuda_status runtime_tell(struct runtime *runtime, struct error *error);
enum cuda_status runtime_missing(const char *name);

// Prints a kernel's fault, and clears `error`.
void runtime_fault(struct runtime *runtime, struct error *error);
// Lets the program know of a fault, if there is one.
enum cuda_status runtime_report_fault(struct runtime *runtime);
void runtime_forget_errors(struct runtime *runtime);
// The host waits until `time_ps`, and then sees the kernels' output and any fault.
enum cuda_status runtime_wait(struct runtime *runtime, uint64_t time_ps);
// Leaves the call in progress and ends the process with status 1.
_Noreturn void runtime_exit(struct runtime *runtime);

static inline uint32_t runtime_architecture(const struct runtime *runtime) {
    return runtime->gpu.compute_major * 10 + runtime->gpu.compute_minor;
}

// Gives a call's result through a pointer that the program may have left NULL.
#define ANSWER(out, value) ((out) ? (*(out) = (value), cudaSuccess) : cudaErrorInvalidValue)

// streams.c. NULL for a handle that is not a live stream's.
struct stream *streams_find(struct runtime *runtime, cuda_stream handle);
void streams_destroy_all(struct runtime *runtime);

// management.c
void management_restore_settings(struct runtime *runtime);

// properties.c. The most shared memory that a block can ask for.
uint32_t properties_opt_in_shared_bytes(const struct gpu_config *gpu);
