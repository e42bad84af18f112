// The GPUs of one host, with the addresses and the time that they share. One thread at a time may
// use it, with the default floating-point environment.
#pragma once
#include <stdio.h>

#include "device/device.h"

struct profile;
struct system;

struct system_setup {
    const struct gpu_config *gpu;
    unsigned threads; // of the host, to simulate on; 0 picks a number
    struct run_listener listener;
    const struct system_calls *system_calls; // may be NULL
    struct profile *profile;                 // may be NULL
    const char *trace_folder;                // to record in, in functional mode; or NULL
};

// WARPSIM_SIMD is read here.
struct system *system_new(const struct system_setup *setup, struct error *error);
// No work may be open.
void system_free(struct system *system);

struct device *system_device(struct system *system, unsigned number);
struct memory *system_memory(struct system *system);
struct timeline *system_timeline(struct system *system);
// How many threads of the host it has started.
unsigned system_threads(const struct system *system);

// When the next step is due, or NEVER_PS.
uint64_t system_next_ps(const struct system *system);
// Starts or ends one work, or runs one device for a moment.
void system_step(struct system *system);
// Hands over a fault that has not been handed over yet, and gives its device; or NULL.
struct device *system_take_fault(struct system *system, struct error *fault);
// Whether a limit such as -gpgpu_max_cycle has been reached. No kernel runs after that.
bool system_hit_limit(const struct system *system);
// Whether that limit is the last chosen launch.
bool system_has_stopped(const struct system *system);
// A range between cudaProfilerStart and cudaProfilerStop has ended.
void system_note_profiler_stop(struct system *system);

// The host may have written memory that kernels wait on.
void system_note_host_activity(struct system *system);
// Steps up to here were taken by the wall clock, so work that is due sooner may come too late.
void system_note_running_ahead(struct system *system);
// Whether kernels run, and none can finish unless the host does something.
bool system_is_stuck(const struct system *system);
// Changes whenever something happens that may let a waiting kernel go on.
uint64_t system_activity(const struct system *system);
// Faults the kernels that run, with a report of what they wait for.
void system_declare_deadlock(struct system *system);

// Writes out and forgets what kernels have printed. A GPU does so at a synchronisation, a blocking
// copy or a host function.
void system_flush_output(struct system *system, FILE *out);
