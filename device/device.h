// A GPU as the host sees it: memory, modules and launches. One thread at a time may use it,
// with the default floating-point environment.
#pragma once
#include <stdio.h>

#include "base/launch.h"
#include "device/memory.h"

struct device;
struct module;
struct kernel;

// `gpu` must outlive the device. `threads` are host threads to simulate on, and 0 picks a number.
// WARPSIM_SIMD is read here.
struct device *device_new(const struct gpu_config *gpu, unsigned threads,
                          struct launch_listener listener, struct error *error);
void device_free(struct device *device);
// Frees all modules and memory. Launch numbers, the clock and the run's limits carry on.
bool device_reset(struct device *device, struct error *error);
struct memory *device_memory(struct device *device);

// Tells the caches that a copy or a fill has written this device memory.
void device_note_write(struct device *device, const void *start, size_t bytes);

// Parses PTX and gives its variables memory. `origin` names it in messages; both are copied.
struct module *device_load_module(struct device *device, const char *ptx, size_t ptx_bytes,
                                  const char *origin, struct error *error);
void device_unload_module(struct device *device, struct module *module);
bool module_variable(struct module *module, const char *name, struct allocation *variable,
                     struct error *error);

// Lowers the kernel on first use. `registers_per_thread` is the cubin's figure, or 0 to estimate
// one. The result lives as long as the module.
struct kernel *module_kernel(struct module *module, const char *name, uint32_t registers_per_thread,
                             struct error *error);

struct kernel_attributes {
    uint32_t registers_per_thread, static_shared_bytes, local_bytes, constant_bytes;
    uint32_t max_threads_per_block;
    uint32_t max_dynamic_shared_bytes; // the only one that a caller may change
};

struct kernel_attributes *kernel_attributes(struct kernel *kernel);

struct launch_request {
    struct kernel *kernel;
    struct dim3 grid, block;
    size_t dynamic_shared_bytes;
    void **arguments; // a pointer to each parameter's value
    uint64_t stream;
};

// Refuses a launch that the device cannot take, which leaves the device usable.
bool device_check_launch(struct device *device, const struct launch_request *request,
                         struct error *error);

// Runs a checked launch to its end. `error` is set when that is LAUNCH_FAULTED. `cycles` gets the
// core cycles that it took: in functional mode, a nominal count.
enum launch_end device_launch(struct device *device, const struct launch_request *request,
                              uint64_t *cycles, struct error *error);

// Writes out and forgets what kernels have printed. A GPU does so at the start of a launch, and at
// a synchronisation or a blocking copy.
void device_flush_output(struct device *device, FILE *out);
