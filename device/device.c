#include <math.h>

#include "device/state.h"

#define PS_PER_MICROSECOND 1e6

unsigned device_number(const struct device *device) { return device->number; }

struct gpu_config *device_gpu(struct device *device) {
    return &device->gpu;
}

struct texture_table *device_textures(struct device *device) {
    return &device->textures;
}

bool device_has_faulted(const struct device *device) { return device->has_faulted; }

void device_fault(struct device *device, struct error *fault) { run_stop(device, fault); }

void device_reset(struct device *device) {
    while (device->modules) device_unload_module(device, device->modules);
    memory_release_all(device->system->memory, device->number);
    texture_table_clear(&device->textures);
    device->grid_barriers = NULL;
    timing_free(device->timing);
    device->timing = NULL;
    for (unsigned i = 0; i < MAX_RESIDENT_KERNELS; i++) {
        ptx_workspace_free(&device->seats[i].workspace);
        watch_free(device->seats[i].watch);
        device->seats[i].watch = NULL;
    }
    device->has_faulted = false;
    error_clear(&device->fault);
}

struct timing *device_timing(struct device *device) {
    if (!device->timing)
        device->timing = timing_new(&device->gpu, device->system->pool, device->system->simd);
    return device->timing;
}

uint64_t device_ps_of(const struct device *device, uint64_t cycles) {
    return (uint64_t)llround((double)cycles * PS_PER_MICROSECOND / device->gpu.core_mhz);
}

uint64_t device_ps_at(const struct device *device, uint64_t cycle) {
    return device_ps_of(device, cycle - device->clock_lead_cycles);
}

uint64_t device_cycle_at(const struct device *device, uint64_t time_ps) {
    return device->clock_lead_cycles +
           (uint64_t)llround((double)time_ps * device->gpu.core_mhz / PS_PER_MICROSECOND);
}
