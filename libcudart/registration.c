// What nvcc's generated code calls. Registration runs before main, and only takes notes: a program
// pays for the fat binaries that it uses, and hears of a bad one from the call that needs it.
#include "libcudart/allocation.h"
#include "libcudart/api.h"
#include "libcudart/binary.h"

// With no host memory this gives NULL, and its kernels are unknown when they are launched.
struct binary *__cudaRegisterFatBinary(const struct fatbin_wrapper *wrapper) {
    struct runtime *runtime = wrapper ? runtime_lock() : NULL;
    if (!runtime) return NULL;
    struct binary *binary = registry_add_binary(runtime);
    if (binary) binary->wrapper = wrapper;
    runtime_unlock();
    return binary;
}

void __cudaRegisterFatBinaryEnd(struct binary *binary) { (void)binary; }

void __cudaUnregisterFatBinary(struct binary *binary) {
    runtime_finish_work(true);
    struct runtime *runtime = runtime_lock();
    if (!runtime) return;
    if (registry_has_binary(runtime, binary)) registry_remove_binary(runtime, binary);
    runtime_unlock();
}

static void add_symbol(struct binary *binary, struct host_symbol symbol) {
    struct runtime *runtime = binary ? runtime_lock() : NULL;
    if (!runtime) return;
    registry_add_symbol(runtime, binary, symbol);
    runtime_unlock();
}

void __cudaRegisterFunction(struct binary *binary, const void *stub, const char *unused,
                            const char *name) {
    (void)unused;
    add_symbol(binary, (struct host_symbol){SYMBOL_FUNCTION, name, .host_address = stub});
}

void __cudaRegisterVar(struct binary *binary, const void *shadow, const char *unused,
                       const char *name) {
    (void)unused;
    add_symbol(binary, (struct host_symbol){SYMBOL_VARIABLE, name, .host_address = shadow});
}

void __cudaRegisterManagedVar(struct binary *binary, void **pointer, const char *unused,
                              const char *name, int is_extern, size_t bytes) {
    (void)unused, (void)is_extern;
    add_symbol(binary, (struct host_symbol){SYMBOL_MANAGED, name, .managed_pointer = pointer,
                                            .managed_bytes = bytes});
}

// The program keeps the handle for good, so it is one that no reset can spoil.
enum cuda_status __cudaGetKernel(const void **handle, const void *stub) {
    return ANSWER(handle, stub);
}

// Host code uses the pointer whatever we return, so a variable that cannot be loaded gets spare
// memory. Its kernels fail when they are launched.
static enum cuda_status place_managed(struct runtime *runtime, struct host_symbol *symbol) {
    struct allocation variable;
    enum cuda_status status = binary_variable(runtime, symbol->binary, symbol->name, &variable);
    if (status)
        variable.start = allocation_take(runtime, runtime_context(runtime),
                                         max_u64(symbol->managed_bytes, 1), MEMORY_MANAGED, NULL);
    *symbol->managed_pointer = variable.start;
    registry_move_symbol(runtime, symbol, variable.start);
    return status;
}

static enum cuda_status place_all_managed(struct runtime *runtime, struct binary *binary) {
    enum cuda_status failure = cudaSuccess;
    binary->host_uses_managed = runtime->host_can_watch = true;
    for (struct host_symbol *symbol = binary->symbols; symbol; symbol = symbol->next) {
        if (symbol->kind != SYMBOL_MANAGED) continue;
        enum cuda_status status = place_managed(runtime, symbol);
        if (status) failure = status;
    }
    return failure;
}

char __cudaInitModule(struct binary *binary) {
    enum cuda_status refusal;
    struct runtime *runtime = runtime_enter(CALL_AFTER_FAULT, &refusal);
    if (!runtime) return 0;
    bool known = registry_has_binary(runtime, binary);
    runtime_leave(runtime, known && !binary->host_uses_managed ? place_all_managed(runtime, binary)
                                                               : cudaSuccess);
    return (char)known;
}

void registry_restore_managed(struct runtime *runtime) {
    for (struct binary *binary = runtime->binaries; binary; binary = binary->next)
        if (binary->host_uses_managed && !binary->managed) place_all_managed(runtime, binary);
}
