// Runs a device's launches a step at a time: a window of the timing model, or a round of one launch
// that is not timed, whichever is due first. Between steps it looks for limits and deadlocks.
#include "base/demangle.h"
#include "base/util.h"
#include "device/state.h"

enum { WINDOWS_PER_CHECK = 64 };

static uint64_t end_cycle_of(const struct launch *launch) {
    return launch->record.start_cycle + launch->record.counters.cycles;
}

static void stop_at(struct device *device, struct error *fault, uint64_t end_cycle) {
    uint64_t time_ps = device->system->now_ps;
    if (device->timing) timing_abandon(device->timing, end_cycle);
    timing_free(device->timing);
    device->timing = NULL;
    device->has_faulted |= fault != NULL;
    device->system->hit_limit |= !fault;
    if (fault) error_move(&device->fault, fault);
    enum launch_end end = fault                     ? LAUNCH_FAULTED
                          : device->system->stopped ? LAUNCH_STOPPED
                                                    : LAUNCH_HIT_LIMIT;
    const struct work *cause = device->system->timeline.cause; // this may be outside a step
    while (device->running) launch_end(device->running, end, time_ps);
    device->system->timeline.cause = cause;
    for (const struct launch *launch; (launch = launch_take_waiting(device));)
        work_let_go(launch->caller.work, time_ps);
}

void run_stop(struct device *device, struct error *fault) {
    stop_at(device, fault, device->timing ? timing_cycle(device->timing) : 0);
}

static bool waits_for_room(const struct timing_launch *timed) {
    return timed->record->timed && timed->sent_blocks == timed->finished_blocks &&
           timed->sent_blocks < timed->block_count;
}

// Timed launches can be stuck at barriers while the others are well, and the reverse.
enum launch_group { TIMED_LAUNCHES = 1, UNTIMED_LAUNCHES = 2 };

static void declare_deadlock(struct device *device, unsigned groups) {
    struct error fault = {0};
    error_set(&fault, ERROR_DEADLOCK, "%s", "");
    for (const struct launch *launch = device->running; launch; launch = launch->next) {
        if (waits_for_room(&launch->timed) ||
            !(groups & (launch->record.timed ? TIMED_LAUNCHES : UNTIMED_LAUNCHES)))
            continue;
        error_append(&fault, "%sdeadlock detected in kernel ", *error_message(&fault) ? "\n" : "");
        demangle_append(&fault, launch->record.kernel_name);
        error_append(&fault, ": no resident warp can go on");
        launch->timed.source->describe_waits(launch->timed.source, &fault);
    }
    run_stop(device, &fault);
}

void run_declare_deadlock(struct device *device) {
    declare_deadlock(device, TIMED_LAUNCHES | UNTIMED_LAUNCHES);
}

// A launch is stuck only if nothing anywhere has changed since it began to look so.
static void check_progress(struct system *system, struct launch *launch) {
    struct warp_source *source = launch->timed.source;
    enum progress_verdict verdict =
        source->check_progress(source, launch->seen_activity != system->activity);
    system->activity += verdict == PROGRESS_MADE;
    launch->seen_activity = system->activity;
    launch->stuck_at_activity = verdict == PROGRESS_STUCK ? system->activity : 0;
}

bool run_is_stuck(const struct device *device) {
    for (const struct launch *launch = device->running; launch; launch = launch->next)
        if (launch->stuck_at_activity != device->system->activity &&
            !waits_for_room(&launch->timed))
            return false;
    return true;
}

static void tell_progress(const struct launch *launch, uint64_t blocks_done, uint64_t cycles) {
    const struct run_listener *listener = &launch->caller.device->system->listener;
    if (listener->progressed)
        listener->progressed(listener->context, &launch->record, blocks_done, cycles);
}

// One that was given only some of its blocks has reached -gpgpu_max_cta.
static void finish(struct device *device, struct launch *launch, uint64_t time_ps) {
    bool whole = launch->timed.block_count == dim3_volume(launch->record.grid);
    launch_end(launch, whole ? LAUNCH_COMPLETED : LAUNCH_HIT_LIMIT, time_ps);
    if (!whole) run_stop(device, NULL);
}

static uint64_t thread_insts_left(const struct device *device) {
    uint64_t used = device->thread_insts;
    for (const struct launch *launch = device->running; device->gpu.max_thread_insts && launch;
         launch = launch->next)
        if (launch->timed.source) used += launch->timed.source->thread_insts(launch->timed.source);
    return left_of(device->gpu.max_thread_insts, used);
}

static void finish_timed_launches(struct device *device) {
    uint64_t end_cycle = 0;
    for (struct launch *launch = device->running, *next; launch && device->running; launch = next) {
        next = launch->next;
        if (!launch->timed.ended) continue;
        end_cycle = max_u64(end_cycle, end_cycle_of(launch));
        finish(device, launch, device_ps_at(device, end_cycle_of(launch)));
    }
    if (end_cycle) launch_seat_waiting(device, device_ps_at(device, end_cycle));
}

static void run_window(struct device *device) {
    uint64_t cycles_left = left_of(device->gpu.max_cycles, device->busy_cycles);
    uint64_t stop_cycle = device->counted_cycle + min_u64(cycles_left, INT64_MAX);
    struct error fault = {0};
    if (timing_next_cycle(device->timing) >= stop_cycle) {
        stop_at(device, NULL, stop_cycle);
        return;
    }
    if (!timing_run_window(device->timing, stop_cycle, &fault)) {
        if (fault.kind == ERROR_CONFIG) system_fail_run(device->system); // by a plug-in
        run_stop(device, &fault);
    }
    finish_timed_launches(device);
    if (device->timing) totals_sample(device, timing_cycle(device->timing));
    if (!device->timed_count) return;
    if (timing_next_cycle(device->timing) == UINT64_MAX) {
        declare_deadlock(device, TIMED_LAUNCHES);
    } else if (++device->windows % WINDOWS_PER_CHECK == 0) {
        const struct launch *oldest = NULL;
        for (struct launch *launch = device->running; launch; launch = launch->next) {
            if (!launch->record.timed) continue;
            check_progress(device->system, launch);
            if (!oldest) oldest = launch;
        }
        if (!oldest) return;
        uint64_t cycle = timing_cycle(device->timing);
        tell_progress(oldest, oldest->timed.finished_blocks,
                      cycle - min_u64(cycle, oldest->record.start_cycle));
    }
}

// Of the launches that are not timed, the one that is furthest behind; or NULL if a window is due
// before it. Something must be running.
static struct launch *next_untimed(const struct device *device, uint64_t *next_ps) {
    struct launch *first = NULL;
    *next_ps =
        device->timed_count ? device_ps_at(device, timing_next_cycle(device->timing)) : NEVER_PS;
    for (struct launch *launch = device->running; launch; launch = launch->next) {
        if (launch->record.timed || launch->next_ps >= *next_ps) continue;
        *next_ps = launch->next_ps;
        first = launch;
    }
    return first;
}

static void finish_untimed(struct device *device, struct launch *launch) {
    uint64_t end_ps = launch->next_ps;
    if (launch->is_skipped)
        launch_end(launch, LAUNCH_SKIPPED, end_ps);
    else
        finish(device, launch, end_ps);
    launch_seat_waiting(device, end_ps);
}

static void run_round(struct device *device, struct launch *launch, uint64_t insts_left) {
    const struct gpu_config *gpu = &device->gpu;
    struct warp_source *source = launch->timed.source;
    uint64_t inst_limit =
        gpu->max_thread_insts ? source->thread_insts(source) + insts_left : UINT64_MAX;
    struct ptx_round round;
    struct error fault = {0};
    if (!launch->kind->run_round(launch, inst_limit, &round, &fault)) {
        run_stop(device, &fault);
        return;
    }
    device->functional_cycle = max_u64(device->functional_cycle, round.clock);
    launch->next_ps =
        launch->start_ps + device_ps_of(device, gpu->launch_cycles + round.nominal_cycles);
    if (round.finished_blocks == launch->timed.block_count) {
        // Beside the model it keeps its seat until then, so that timed launches start in order.
        launch->has_run = true;
        launch->stuck_at_activity = 0;
        device->system->activity += !gpu->functional;
        if (gpu->functional) finish_untimed(device, launch);
    } else if (round.idle) {
        declare_deadlock(device, UNTIMED_LAUNCHES);
    } else {
        check_progress(device->system, launch);
        tell_progress(launch, round.finished_blocks, 0);
    }
}

uint64_t run_next_ps(const struct device *device) {
    uint64_t next_ps = NEVER_PS;
    if (device->running) next_untimed(device, &next_ps);
    return next_ps;
}

void run_step(struct device *device) {
    uint64_t insts_left = thread_insts_left(device), next_ps;
    struct launch *untimed = next_untimed(device, &next_ps);
    if (!insts_left || device->system->hit_limit)
        run_stop(device, NULL);
    else if (!untimed)
        run_window(device);
    else if (untimed->has_run)
        finish_untimed(device, untimed);
    else
        run_round(device, untimed, insts_left);
}
