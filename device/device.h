// A GPU as the host sees it: modules, and the launches and transfers that it can be given.
#pragma once
#include "base/records.h"
#include "device/memory.h"
#include "device/timeline.h"
#include "ptx/system_call.h"
#include "ptx/texture.h"

struct device;
struct module;
struct kernel;
struct ptx_text;

unsigned device_number(const struct device *device);
// The device's own copy. A caller may change the sizes of the stack and the heap.
struct gpu_config *device_gpu(struct device *device);
// What its kernels' texture and surface handles stand for. A reset empties it.
struct texture_table *device_textures(struct device *device);
// After a fault, its works end as they start and do nothing.
bool device_has_faulted(const struct device *device);
// Faults it for a cause outside its kernels, and takes over the error. Not from a system call.
void device_fault(struct device *device, struct error *fault);
// Frees all its modules and memory, and forgets a fault. None of its works may be open. Launch
// numbers, the clock and the run's limits carry on.
void device_reset(struct device *device);

// The totals of all its finished launches and transfers. It leaves the host's counters 0.
struct reading device_reading(const struct device *device);
// One SM's part of them, of timed launches.
struct counters device_sm_counters(const struct device *device, unsigned sm);
uint64_t device_busy_until_ps(const struct device *device);
// NULL unless the listener wants detail, and a launch has been timed.
const struct series *device_series(const struct device *device);

// Parses PTX and gives its variables memory. `origin` names it in messages; both are copied.
struct module *device_load_module(struct device *device, const char *ptx, size_t ptx_bytes,
                                  const char *origin, struct error *error);
// Likewise for several objects. `*managed` is the memory of their managed variables, which another
// device may have allocated already. It starts as NULL, and outlives the module.
struct module *device_link_module(struct device *device, const struct ptx_text *objects,
                                  size_t count, void **managed, struct error *error);
// No launch of its kernels may be open.
void device_unload_module(struct device *device, struct module *module);
bool module_variable(struct module *module, const char *name, struct allocation *variable,
                     struct error *error);
// The names of its kernels, and then NULL. `position` starts as 0.
const char *module_next_kernel(const struct module *module, size_t *position);
// The name of the kernel that the module's code knows by this address, or NULL.
const char *module_kernel_at(const struct module *module, uint64_t address);

// Lowers the kernel on first use.
struct kernel *module_kernel(struct module *module, const char *name,
                             struct compiled_usage compiled, struct error *error);

struct kernel_attributes {
    struct module *module;
    const struct parameter *parameters;
    uint32_t parameter_count, parameter_bytes;
    uint32_t registers_per_thread, static_shared_bytes, local_bytes, constant_bytes;
    uint32_t max_threads_per_block, ptx_architecture;
    bool makes_system_calls;
    uint32_t max_dynamic_shared_bytes; // the only one that a caller may change
};

struct kernel_attributes *kernel_attributes(struct kernel *kernel);

enum { LEAST_PRIORITY = 0, GREATEST_PRIORITY = -5 };

struct launch_request {
    struct kernel *kernel;
    struct dim3 grid, block;
    size_t dynamic_shared_bytes;
    void *const *arguments; // a pointer to each parameter's value
    const void *parameters; // or else all of them, at their offsets
    uint64_t stream, graph;
    uint64_t parent;      // the number of the launch that made it, or 0
    void *graph_run;      // set for a launch in a graph, to something of the caller's own
    uint64_t *open_count; // if set, it goes down by one when the launch's work is done
    int priority;         // the lowest number goes first
    bool cooperative;
    bool in_profiler_range; // the call that led to it was
    struct feed *feed;      // of one that is replayed
};

// Makes the work of a launch, for the caller to order and submit; the arguments are copied. NULL
// for a launch that the device cannot take, which leaves the device usable.
struct work *launch_new(const struct launch_request *request, struct error *error);

// A running launch, as the system calls of its threads see it.
struct caller {
    struct device *device;
    struct work *work;
    struct launch_request request;
    // Whoever serves the calls may set these, to hear when the grid's last thread is done.
    void *state;
    void (*grid_ended)(struct caller *caller, uint64_t time_ps);
};

uint64_t caller_launch_number(const struct caller *caller);
uint64_t caller_time_ps(const struct caller *caller, const struct system_call *call);

// Each moves one transfer at a time.
enum engine { ENGINE_DEVICE, ENGINE_COPY_IN, ENGINE_COPY_OUT, ENGINE_PEER, ENGINE_COUNT };

struct box {
    char *start;
    size_t row_pitch_bytes, slice_pitch_bytes;
};

// A copy, or with no `from.start` a fill. With no `to.start` either, it only takes time.
struct transfer {
    struct box to, from;
    size_t width_bytes, height, depth;
    uint32_t value, value_bytes; // of a fill: 1, 2 or 4
    enum engine engine;
    struct device *written; // whose L2 the data passes through; may be NULL
    bool stages;            // the source is read now, and not when the transfer's time comes
};

// Likewise makes the work of a transfer. NULL when out of memory.
struct work *transfer_new(struct device *device, const struct transfer *transfer);
