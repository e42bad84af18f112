#include "libcudart/papi.h"

#include <dlfcn.h>

#include "libcudart/runtime.h"

// From the interface of PAPI's libsde, which the build need not have.
#define SDE_LIBRARY "libsde.so.1"
enum { SDE_READ_ONLY_SINCE_START = 0, SDE_LONG_LONG = 0 };

// An event cannot fail, so it stands still and stderr says why.
static long long read_event(void *index_as_pointer) {
    static _Atomic uint64_t last_values[READING_COUNT];
    size_t index = (size_t)index_as_pointer;
    const char *name = counter_info(index)->name;
    uint64_t value;
    warpsim_status status = warpsim_service.read(&name, 1, WARPSIM_DEVICE, &value);
    if (!status) last_values[index] = value;
    struct runtime *runtime = status ? runtime_lock() : NULL;
    if (runtime) {
        runtime_warnf(runtime, "PAPI's value of %s means nothing: %s", name,
                      status == WARPSIM_NOT_COUNTED ? "it is not counted in this run"
                                                    : "the GPU could not be waited for");
        runtime_unlock();
    }
    return (long long)last_values[index];
}

void papi_offer_counters(bool of_policies) {
    // PAPI looks for libsde among the global symbols, and does not load it.
    if (dlsym(RTLD_DEFAULT, "PAPI_library_init")) dlopen(SDE_LIBRARY, RTLD_NOW | RTLD_GLOBAL);
    void *(*init)(const char *library) = dlsym(RTLD_DEFAULT, "papi_sde_init");
    int (*add)(void *handle, const char *event, int mode, int type, long long (*read)(void *),
               void *argument) = dlsym(RTLD_DEFAULT, "papi_sde_register_counter_cb");
    int (*describe)(void *handle, const char *event, const char *description) =
        dlsym(RTLD_DEFAULT, "papi_sde_describe_counter");
    void *handle = init && add && describe ? init("warpsim") : NULL;
    for (size_t i = 0; handle && i < READING_COUNT; i++) {
        if (counter_is_of_policy(i) != of_policies || !counter_exists(i)) continue;
        const struct counter_info *info = counter_info(i);
        char description[sizeof *info];
        snprintf(description, sizeof description, "%s (%s)", info->meaning, info->unit);
        add(handle, info->name, SDE_READ_ONLY_SINCE_START, SDE_LONG_LONG, read_event, (void *)i);
        describe(handle, info->name, description);
    }
}
