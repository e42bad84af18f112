// Serves the libraries of api/: counters and regions.
#include "api/service.h"

#include <errno.h>
#include <string.h>

#include "libcudart/api.h"

static bool describe(size_t index, const char **name, const char **unit, const char **meaning) {
    // Plug-ins' counters come last, since they exist only from the first CUDA call.
    enum { FIRST = COUNTER_INDEX(of_policies), BUILT_IN = READING_COUNT - WARPSIM_MOST_COUNTERS };
    if (index >= READING_COUNT) return false;
    if (index >= FIRST)
        index = index < BUILT_IN ? index + WARPSIM_MOST_COUNTERS : index - BUILT_IN + FIRST;
    if (!counter_exists(index)) return false;
    *name = counter_info(index)->name;
    *unit = counter_info(index)->unit;
    *meaning = counter_info(index)->meaning;
    return true;
}

static warpsim_status look_up(struct runtime *runtime, const struct reading *reading,
                              struct unmeasured unmeasured, const char *name, int sm,
                              uint64_t *value) {
    const struct gpu_config *gpu = runtime_context(runtime)->gpu;
    struct error error = {0};
    size_t index;
    if (!name) return WARPSIM_INVALID_VALUE;
    if (!counter_find(name, &index, &error)) {
        runtime_tell(runtime, &error);
        return WARPSIM_UNKNOWN_COUNTER;
    }
    if (!counter_is_modelled(index, gpu, !gpu->functional) ||
        counter_is_unmeasured(index, unmeasured) ||
        (sm != WARPSIM_DEVICE && (gpu->functional || !counter_is_by_sm(index))))
        return WARPSIM_NOT_COUNTED;
    *value = reading_value(reading, index);
    return WARPSIM_OK;
}

static warpsim_status read_in_call(struct runtime *runtime, const char *const *counters,
                                   size_t count, int sm, uint64_t *values) {
    const struct context *context = runtime_context(runtime);
    if (sm < WARPSIM_DEVICE || sm >= (int)context->gpu->sm_count) return WARPSIM_INVALID_VALUE;
    if (api_synchronize(runtime)) return WARPSIM_CUDA_ERROR;
    struct reading reading = device_reading(context->device);
    if (sm != WARPSIM_DEVICE) reading.kernels = device_sm_counters(context->device, sm);
    reading.elapsed_ns = runtime->timeline->host_ps / PS_PER_NS;
    struct unmeasured unmeasured =
        host_meter_fill(&runtime->meter, runtime->regions.at_start, &reading);
    warpsim_status status = WARPSIM_OK;
    for (size_t i = 0; i < count && !status; i++)
        status = look_up(runtime, &reading, unmeasured, counters[i], sm, &values[i]);
    return status;
}

static warpsim_status read_counters(const char *const *counters, size_t count, int sm,
                                    uint64_t *values) {
    if (count && !values) return WARPSIM_INVALID_VALUE;
    enum cuda_status refusal;
    struct runtime *runtime = counters || !count ? runtime_enter(0, &refusal) : NULL;
    warpsim_status status = runtime    ? read_in_call(runtime, counters, count, sm, values)
                            : counters ? WARPSIM_CUDA_ERROR
                                       : WARPSIM_INVALID_VALUE;
    if (runtime) runtime_leave(runtime, cudaSuccess);
    if (status && count) memset(values, 0, count * sizeof *values);
    return status;
}

// Neither of these is a call: the host's clock stays, and no work runs. NULL where there will be no
// report, or from a signal handler in a call.
static struct runtime *lock_for_regions(void) {
    struct runtime *runtime = runtime_lock();
    if (!runtime) return NULL;
    if (runtime->state == RUNTIME_UNOPENED || runtime->state == RUNTIME_OPEN) {
        if (!runtime->open_calls) host_meter_enter(&runtime->meter);
        return runtime;
    }
    runtime_unlock();
    return NULL;
}

static warpsim_status unlock_with(struct runtime *runtime, warpsim_status status,
                                  int program_errno) {
    if (!runtime->open_calls) host_meter_leave(&runtime->meter);
    runtime_unlock();
    errno = program_errno;
    return status;
}

static warpsim_status region_begin(const char *name, bool of_all_threads, uint64_t *handle) {
    if (!name || !handle) return WARPSIM_INVALID_VALUE;
    int program_errno = errno;
    struct runtime *runtime = lock_for_regions();
    return runtime ? unlock_with(runtime, regions_begin(runtime, name, of_all_threads, handle),
                                 program_errno)
                   : WARPSIM_UNAVAILABLE;
}

static warpsim_status region_end(uint64_t handle) {
    int program_errno = errno;
    struct runtime *runtime = lock_for_regions();
    return runtime ? unlock_with(runtime, regions_end(runtime, handle), program_errno)
                   : WARPSIM_UNAVAILABLE;
}

EXPORTED const struct warpsim_service warpsim_service = {sizeof warpsim_service, describe,
                                                         read_counters, region_begin, region_end};
