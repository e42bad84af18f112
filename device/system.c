#include <stdlib.h>

#include "base/util.h"
#include "device/state.h"
#include "report/profile.h"

#define EACH_DEVICE(device, system)                 \
    for (struct device *device = (system)->devices; \
         (device) < (system)->devices + (system)->device_count; (device)++)

static bool set_up(struct system *system, const struct system_setup *setup, struct error *error) {
    const struct gpu_config *gpu = setup->gpu;
    system->listener = setup->listener;
    system->system_calls = setup->system_calls;
    system->profile = setup->profile;
    if (!simd_choose(getenv("WARPSIM_SIMD"), &system->simd, error)) return false;
    unsigned threads = setup->threads;
    if (!threads) threads = thread_pool_default_size(thread_pool_usable_cpus());
    system->pool = thread_pool_new(min_u64(min_u64(threads, MAX_THREADS), gpu->sm_count));
    // On several threads, racing accesses could leave the timed or recorded launches other data in
    // each run.
    system->untimed_pool =
        gpu->functional && !setup->trace_folder ? system->pool : thread_pool_new(1);
    system->output = open_memstream(&system->output_text, &system->output_bytes);
    system->devices = calloc(gpu->device_count, sizeof *system->devices);
    if (!system->pool || !system->untimed_pool || !system->output || !system->devices)
        return error_out_of_memory(error);
    if (setup->profile && setup->profile->takes_turns)
        thread_pool_take_turns(system->pool, &setup->profile->shares);
    system->memory = memory_new(gpu->memory_bytes, gpu->device_count, error);
    if (!system->memory) return false;
    system->device_count = gpu->device_count;
    EACH_DEVICE (device, system) {
        device->system = system;
        device->gpu = *gpu;
        device->number = device - system->devices;
        device->recording.folder = setup->trace_folder;
    }
    system->chooser.selection = &system->devices->gpu.selection;
    return true;
}

struct system *system_new(const struct system_setup *setup, struct error *error) {
    struct system *system = calloc(1, sizeof *system);
    if (!system) error_out_of_memory(error);
    if (!system || set_up(system, setup, error)) return system;
    system_free(system);
    return NULL;
}

void system_free(struct system *system) {
    if (!system) return;
    EACH_DEVICE (device, system) {
        device_reset(device);
        free(device->sm_totals);
        free(device->series);
        recording_close(&device->recording);
    }
    timeline_use_regions(&system->timeline, NULL);
    free(system->devices);
    memory_free(system->memory);
    chooser_clear(&system->chooser);
    if (system->untimed_pool != system->pool) thread_pool_free(system->untimed_pool);
    thread_pool_free(system->pool);
    if (system->output) fclose(system->output);
    free(system->output_text);
    free(system);
}

struct device *system_device(struct system *system, unsigned number) {
    return &system->devices[number];
}

struct memory *system_memory(struct system *system) {
    return system->memory;
}

struct timeline *system_timeline(struct system *system) {
    return &system->timeline;
}

void system_inspect(struct system *system, struct inspection *inspection) {
    system->inspection = inspection;
}

unsigned system_threads(const struct system *system) { return thread_pool_started(system->pool); }

// NULL when a work comes first.
static struct device *next_device(const struct system *system, uint64_t *next_ps) {
    struct device *first = NULL;
    *next_ps = timeline_next_ps(&system->timeline);
    EACH_DEVICE (device, system) {
        uint64_t device_ps = run_next_ps(device);
        if (device_ps >= *next_ps) continue;
        *next_ps = device_ps;
        first = device;
    }
    return first;
}

uint64_t system_next_ps(const struct system *system) {
    uint64_t next_ps;
    next_device(system, &next_ps);
    return next_ps;
}

void system_step(struct system *system) {
    uint64_t next_ps;
    struct device *device = next_device(system, &next_ps);
    system->now_ps = max_u64(system->now_ps, next_ps);
    if (device) {
        if (system->profile) stopwatch_start(&system->profile->kernels);
        run_step(device);
        system->timeline.cause = NULL;
        if (system->profile) stopwatch_stop(&system->profile->kernels);
    } else {
        system->activity++;
        timeline_step(&system->timeline);
    }
}

struct device *system_take_fault(struct system *system, struct error *fault) {
    EACH_DEVICE (device, system) {
        if (!device->fault.kind) continue;
        error_move(fault, &device->fault);
        return device;
    }
    return NULL;
}

bool system_hit_limit(const struct system *system) { return system->hit_limit; }

bool system_has_stopped(const struct system *system) { return system->stopped; }

// After a fault the program goes on, to hear of it.
void system_stop_if_finished(struct system *system) {
    if (!system->chooser.selection->stops || system->hit_limit ||
        !chooser_is_finished(&system->chooser))
        return;
    EACH_DEVICE (device, system)
        if (device->has_faulted) return;
    system->hit_limit = system->stopped = true;
    if (system->listener.stopped) system->listener.stopped(system->listener.context);
}

void system_fail_run(const struct system *system) {
    if (system->listener.lost_output) system->listener.lost_output(system->listener.context);
}

void system_note_profiler_stop(struct system *system) {
    system->chooser.profiler_has_stopped = true;
    system_stop_if_finished(system);
}

void system_note_host_activity(struct system *system) { system->activity++; }

void system_note_running_ahead(struct system *system) { system->ran_ahead_ps = system->now_ps; }

bool system_is_stuck(const struct system *system) {
    bool any_running = false;
    EACH_DEVICE (device, system) {
        if (!run_is_stuck(device)) return false;
        any_running |= device->running != NULL;
    }
    return any_running && timeline_next_ps(&system->timeline) == NEVER_PS;
}

uint64_t system_activity(const struct system *system) { return system->activity; }

void system_declare_deadlock(struct system *system) {
    EACH_DEVICE (device, system)
        if (device->running) run_declare_deadlock(device);
}

void system_flush_output(struct system *system, FILE *out) {
    fflush(system->output);
    if (!system->output_bytes) return;
    fwrite(system->output_text, 1, system->output_bytes, out);
    rewind(system->output);
}
