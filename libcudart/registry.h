// The kernels and variables that a program registers, loaded on the device at first use.
#pragma once
#include "libcudart/runtime.h"

struct function {
    const char *name;
    const void *host_function;
    struct kernel *kernel;
    int carveout_hint;   // a percentage, or -1
    uint32_t overridden; // a bit for each attribute that cudaFuncSetAttribute has set
};

// `host_function` is the address of a kernel's stub, which is also its cudaKernel_t, or the
// cudaKernel_t of a library's kernel.
enum cuda_status registry_function(struct runtime *runtime, const struct context *context,
                                   const void *host_function, struct function **function);
// NULL, with a message, if there is no such kernel. It need not be one that can run.
const char *registry_kernel_name(struct runtime *runtime, const void *host_function);
// A kernel of the same module as `caller`, by the address that device code has for it.
enum cuda_status registry_function_at(struct runtime *runtime, const struct context *context,
                                      struct kernel *caller, uint64_t address,
                                      struct function **function);
// On the calling thread's device.
enum cuda_status registry_variable(struct runtime *runtime, const void *host_variable,
                                   struct allocation *variable);

void registry_unload_all(struct runtime *runtime, const struct context *context);
// registration.c. The host asks for its __managed__ variables only once, so after a reset they must
// come back.
void registry_restore_managed(struct runtime *runtime);
