// What the files of this folder share.
#pragma once
#include "device/device.h"
#include "ptx/ptx.h"
#include "timing/timing.h"

struct kernel {
    struct ptx_kernel *code;
    struct kernel_attributes attributes;
    uint64_t code_offset; // where the instruction caches find it; 0 until its first launch
    struct kernel *next;
};

struct module {
    struct device *device;
    struct ptx_program *program;
    void *memory;
    struct kernel *kernels;
    struct module *next;
};

struct device {
    const struct gpu_config *gpu;
    struct launch_listener listener;
    enum simd simd;
    struct thread_pool *pool;
    struct memory *memory;
    struct module *modules;
    struct timing *timing; // NULL in functional mode, and until it is needed
    struct ptx_workspace workspace;

    FILE *output; // collects what kernels print
    char *output_text;
    size_t output_bytes;

    uint64_t launches, code_end;
    uint64_t cycles, thread_insts, blocks; // of the whole run
};

// NULL when out of memory.
struct timing *device_timing(struct device *device);
