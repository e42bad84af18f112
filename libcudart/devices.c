// Devices: counting, choosing and resetting them, and the calls about the runtime as a whole.
#include <stdlib.h>

#include "libcudart/allocation.h"
#include "libcudart/api.h"
#include "libcudart/device_runtime/device_runtime.h"
#include "libcudart/identity.h"
#include "libcudart/registry.h"

static _Thread_local bool has_set_device;

void context_clear(struct runtime *runtime, struct context *context) {
    handles_delete_owned(runtime, context);
    work_release(context->legacy_stream.last);
    stream_init(&context->legacy_stream, context, STREAM_LEGACY);
    work_group_clear(&context->blocking_works);
    work_group_clear(&context->all_works);
    device_runtime_close(context);
    registry_unload_all(runtime, context);
    peers_disconnect(runtime, context);
    device_reset(context->device);
}

enum cuda_status api_reset(struct runtime *runtime) {
    struct context *context = runtime_context(runtime);
    // Other threads may add work during a wait.
    do runtime_wait_for_device(runtime, context);
    while (work_group_end(&context->all_works) && context->all_works.gathered->state != WORK_DONE);
    runtime_forget_errors(context);
    context_clear(runtime, context);
    settings_restore(runtime, context);
    registry_restore_managed(runtime);
    return cudaSuccess;
}

enum cuda_status api_profiler_start(struct runtime *runtime) {
    runtime->in_profiler_range = true;
    return cudaSuccess;
}

enum cuda_status api_profiler_stop(struct runtime *runtime) {
    if (runtime->in_profiler_range) system_note_profiler_stop(runtime->system);
    runtime->in_profiler_range = false;
    waiting_handle_trouble(runtime);
    return cudaSuccess;
}

enum cuda_status cudaRuntimeGetVersion(int *version) {
    return runtime_note_error(ANSWER(version, runtime_version));
}

enum cuda_status cudaDriverGetVersion(int *version) { return cudaRuntimeGetVersion(version); }

// Programs read the count even when the call fails.
enum cuda_status cudaGetDeviceCount(int *count) {
    if (count) *count = 0;
    enum cuda_status refusal;
    struct runtime *runtime = runtime_enter(CALL_AFTER_FAULT, &refusal);
    return runtime ? runtime_leave(runtime, ANSWER(count, runtime->context_count)) : refusal;
}

enum cuda_status api_current_device(struct runtime *runtime, int *device) {
    return ANSWER(device, runtime_context(runtime)->ordinal);
}

enum cuda_status api_set_device(struct runtime *runtime, int device) {
    const struct context *context = runtime_context_at(runtime, device);
    if (!context) return cudaErrorInvalidDevice;
    runtime_use_context(context);
    has_set_device = true;
    return cudaSuccess;
}

// Every device works, so a thread that has not chosen one gets the first.
enum cuda_status api_set_valid_devices(struct runtime *runtime, const int *devices, int count) {
    if (count < 0 || count > runtime->context_count || (count && !devices))
        return cudaErrorInvalidValue;
    for (int i = 0; i < count; i++)
        if (!runtime_context_at(runtime, devices[i])) return cudaErrorInvalidDevice;
    if (!has_set_device) runtime_use_context(runtime_context_at(runtime, count ? devices[0] : 0));
    return cudaSuccess;
}

// They are all alike.
enum cuda_status api_choose_device(struct runtime *runtime, int *device, const void *wanted) {
    (void)runtime;
    return wanted ? ANSWER(device, 0) : cudaErrorInvalidValue;
}

enum cuda_status api_pci_bus_id(struct runtime *runtime, char *text, int capacity, int device) {
    const struct context *context = runtime_context_at(runtime, device);
    if (!context) return cudaErrorInvalidDevice;
    if (!text || capacity <= 0) return cudaErrorInvalidValue;
    snprintf(text, (size_t)capacity, "0000:%02X:00.0", identity_pci_bus(context->number));
    return cudaSuccess;
}

// Reads domain:bus:device.function, which may lack its first or its last part.
static bool read_pci_address(const char *text, unsigned long *bus, bool *rest_is_zero) {
    unsigned long parts[3];
    size_t count = 0;
    char *end;
    do {
        parts[count++] = strtoul(text, &end, 16);
        if (end == text) return false;
        text = end + 1;
    } while (*end == ':' && count < COUNT_OF(parts));
    unsigned long function = *end == '.' ? strtoul(text, &end, 16) : 0;
    if (*end || count < 2) return false;
    *bus = parts[count - 2];
    *rest_is_zero = !function && !parts[count - 1] && (count == 2 || !parts[0]);
    return true;
}

enum cuda_status api_device_on_bus(struct runtime *runtime, int *device, const char *text) {
    unsigned long bus;
    bool rest_is_zero;
    if (!text || !read_pci_address(text, &bus, &rest_is_zero)) return cudaErrorInvalidValue;
    for (int i = 0; rest_is_zero && i < runtime->context_count; i++)
        if (identity_pci_bus(runtime->contexts[i].number) == bus) return ANSWER(device, i);
    return cudaErrorInvalidDevice;
}

// The one notification is of going over a budget of memory, which no simulated GPU has.
static const struct handle_type NOTIFICATION = {NULL};

enum cuda_status api_add_notification(struct runtime *runtime, int device, const void *function,
                                      void *data, uintptr_t *handle) {
    (void)data;
    if (!runtime_context_at(runtime, device)) return cudaErrorInvalidDevice;
    if (!function || !handle) return cudaErrorInvalidValue;
    int *ordinal = handle_new(runtime, &NOTIFICATION, sizeof *ordinal, NULL);
    if (!ordinal) return cudaErrorMemoryAllocation;
    *ordinal = device;
    return ANSWER(handle, handle_of(ordinal));
}

enum cuda_status api_remove_notification(struct runtime *runtime, int device, uintptr_t handle) {
    if (!runtime_context_at(runtime, device)) return cudaErrorInvalidDevice;
    int *ordinal = handle_find(runtime, &NOTIFICATION, handle);
    if (!ordinal || *ordinal != device) return cudaErrorInvalidValue;
    handle_delete(runtime, ordinal);
    return cudaSuccess;
}

// Every GPU that CUDA 12 knows holds doubles as the host does.
enum cuda_status api_convert_double(struct runtime *runtime, const double *value) {
    (void)runtime;
    (void)value;
    return cudaSuccess;
}
