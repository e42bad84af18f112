// The process's one runtime: its simulated GPUs, and the lock and the errors around each call.
//
// A call that waits lets other threads' calls in, so it must not use what they may destroy
// afterwards.
#pragma once
#include "base/util.h"
#include "check/checker.h"
#include "device/system.h"
#include "libcudart/handles.h"
#include "libcudart/regions.h"
#include "libcudart/status.h"
#include "libcudart/streams.h"
#include "libcudart/types.h"

// What the program has set since the last reset. All but the last are only read back.
struct settings {
    unsigned device_flags, cache_hint;
    size_t printf_fifo_bytes, l2_fetch_bytes, persisting_l2_bytes, sync_depth;
    size_t pending_launches;
};

// A device that the program can see.
struct context {
    int ordinal;     // as the program counts them, after CUDA_VISIBLE_DEVICES
    unsigned number; // as the system does
    struct device *device;
    struct gpu_config *gpu; // the device's
    struct settings settings;
    struct gauge graph_memory;   // of its graphs' allocations that are in use
    struct footprint *footprint; // what a GPU would keep for those

    struct device_runtime *device_runtime; // once a kernel that may call it has been launched

    struct stream legacy_stream;
    struct work_group blocking_works, all_works; // of its blocking streams, and of all

    // After a kernel's fault no work runs. The program hears of it when it next waits, and from
    // then on most calls fail with it.
    enum cuda_status fault;
    _Atomic enum cuda_status reported_fault;
};

enum runtime_state { RUNTIME_UNOPENED, RUNTIME_OPEN, RUNTIME_FORKED, RUNTIME_CLOSED };

struct runtime {
    enum runtime_state state;
    struct binary *binaries; // newest first
    void *symbols;           // theirs, in a search tree by host address
    void *told;              // a tree of the messages printed so far

    struct session *session;
    struct system_calls system_calls;
    struct system *system;
    struct timeline *timeline;
    struct memory *memory;
    struct checker *checker; // NULL but under `warpsim check`
    struct context contexts[MAX_DEVICES];
    int context_count;
    struct handles handles;
    struct memory_pool *pools;
    struct late_free *late_frees;
    struct import *imports;
    struct error_log *log;
    uint64_t streams_made;
    struct capture *captures; // in progress
    bool launches_block;      // CUDA_LAUNCH_BLOCKING
    bool in_profiler_range;
    struct regions regions;
    struct host_meter meter;

    // Set once the program has a way to see work get done with no call: memory that both sides
    // reach, or a host function.
    bool host_can_watch;
    uint64_t calls;       // so far
    unsigned open_calls;  // of all threads
    unsigned own_threads; // for host functions, and to run ahead
    bool has_thread_to_run_ahead, is_running_ahead;
    bool exits;             // a limit has ended the run
    bool program_has_ended; // by itself, with a status of its own
    // When kernels were first and last seen stuck, by the wall clock, with the system's activity.
    struct {
        uint64_t first_us, last_us, activity;
        uint64_t last_look_activity; // when they were told to look once more
    } stuck;
    struct host_functions *host_functions;
};

// As CUDA numbers it: 13020 is 13.2. Each front defines it.
extern const int runtime_version;

enum call_flags { CALL_AFTER_FAULT = 1, CALL_PER_THREAD_STREAM = 2 };

// Takes the lock, opens the session on first use, and runs the GPUs up to the host's clock. Gives
// NULL and the reason if the call must not go on.
struct runtime *runtime_enter(unsigned call_flags, enum cuda_status *refusal);
// Gives back `status`, which becomes the thread's last error.
enum cuda_status runtime_leave(struct runtime *runtime, enum cuda_status status);
enum cuda_status runtime_note_error(enum cuda_status status);
void runtime_forget_errors(struct context *context);
unsigned runtime_call_flags(void);

// For what needs no session. NULL if this thread is inside a call already, as a signal handler is.
struct runtime *runtime_lock(void);
void runtime_unlock(void);
// Outside any call: waits for all work, before code that it may use goes away.
void runtime_finish_work(bool others_may_answer);

// The calling thread's device.
struct context *runtime_context(struct runtime *runtime);
void runtime_use_context(const struct context *context);
// NULL if there is no such device.
struct context *runtime_context_at(struct runtime *runtime, int ordinal);
struct context *runtime_context_of(struct runtime *runtime, unsigned device_number);

// Leaves the call in progress and ends the process.
_Noreturn void runtime_exit(struct runtime *runtime, int exit_status);

static inline device_set context_bit(const struct context *context) {
    return 1U << context->number;
}

// Gives a call's result through a pointer that the program may have left NULL.
#define ANSWER(out, value) ((out) ? (*(out) = (value), cudaSuccess) : cudaErrorInvalidValue)

// telling.c
// Prints a failure, unless the same words were printed before. Clears it and gives its status.
enum cuda_status runtime_tell(struct runtime *runtime, struct error *error);
enum cuda_status runtime_tellf(struct runtime *runtime, enum error_kind kind, const char *format,
                               ...) __attribute__((format(printf, 3, 4)));
// Likewise for what keeps none of the program's work from running, and so fails no check.
void runtime_warnf(struct runtime *runtime, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
// The whole of a call that is not supported.
enum cuda_status runtime_missing(const char *name);
// Prints a kernel's fault, and clears `error`.
void runtime_fault(struct runtime *runtime, struct context *context, struct error *error);

// waiting.c. `work` may be NULL.
// The host waits until the work is done, and then sees the kernels' output and the device's fault.
enum cuda_status runtime_wait(struct runtime *runtime, struct context *context, struct work *work);
enum cuda_status runtime_wait_for_device(struct runtime *runtime, struct context *context);
// Likewise if it is done by the host's clock, and otherwise cudaErrorNotReady.
enum cuda_status runtime_poll(struct runtime *runtime, struct context *context, struct work *work);
// Tells of faults, and ends the process if a limit has been reached.
void waiting_handle_trouble(struct runtime *runtime);
void waiting_begin_call(struct runtime *runtime);
void waiting_end_call(struct runtime *runtime);
// For all devices' work so far. Other threads may have added more by then.
void waiting_finish_all(struct runtime *runtime, bool others_may_answer);

// host_functions.c
// The work of calling `function`, or else `callback`, on a thread of the runtime's. NULL when out
// of memory.
struct host_call {
    void (*function)(void *data);
    void (*callback)(cuda_stream stream, enum cuda_status status, void *data);
    cuda_stream stream;
    void *data;
};
struct work *host_function_new(struct runtime *runtime, struct context *context,
                               struct host_call call);
// When the oldest that has yet to return became due, by the wall clock; 0 if there is none.
uint64_t host_functions_busy_since_us(const struct runtime *runtime);
bool host_function_is_caller(void);

// settings.c
void settings_restore(struct runtime *runtime, struct context *context);

// devices.c. Deletes all that the program has made on the device. None of its work may be open.
void context_clear(struct runtime *runtime, struct context *context);

// ordered_allocation.c. The host has seen work end, so memory that it freed may go back.
void ordered_note_synchronization(struct runtime *runtime);

// logs.c
void logs_add(struct runtime *runtime, const char *message);

// properties.c. The most shared memory that a block can ask for.
uint32_t properties_opt_in_shared_bytes(const struct gpu_config *gpu);
uint64_t properties_persisting_l2_bytes(const struct gpu_config *gpu);
