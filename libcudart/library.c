// cudaLibrary*: device code that a program loads by itself. A cudaLibrary_t is a struct binary.
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libcudart/api.h"
#include "libcudart/binary.h"

enum jit_option {
    JIT_WALL_TIME = 2,
    JIT_INFO_LOG,
    JIT_INFO_LOG_BYTES,
    JIT_ERROR_LOG,
    JIT_ERROR_LOG_BYTES,
};

// Those that steer the compiler are hints, which change no result.
struct jit_options {
    const int *names;
    void **values;
    unsigned count;
};

static void **jit_value(struct jit_options options, enum jit_option name) {
    for (unsigned i = 0; i < options.count; i++)
        if (options.names[i] == (int)name) return &options.values[i];
    return NULL;
}

static void fill_log(struct jit_options options, enum jit_option log, const char *text) {
    void **buffer = jit_value(options, log), **size = jit_value(options, log + 1);
    size_t room_bytes = buffer && *buffer && size ? (uint32_t)(uintptr_t)*size : 0;
    if (room_bytes) snprintf(*buffer, room_bytes, "%s", text);
    if (size) *size = (void *)(uintptr_t)(room_bytes ? strlen(*buffer) : 0);
}

static void answer_options(struct jit_options options, const struct error *error) {
    void **milliseconds = jit_value(options, JIT_WALL_TIME);
    if (milliseconds) *milliseconds = NULL; // a float, and the same in every run
    fill_log(options, JIT_INFO_LOG, "");
    fill_log(options, JIT_ERROR_LOG, error_message(error));
}

static bool copy_code(struct binary *library, struct code code, struct error *error) {
    char *data = malloc(max_u64(code.bytes, 1));
    library->code = (struct code){data, code.bytes, strdup(code.name)};
    if (!data || !library->code.name) return error_out_of_memory(error);
    memcpy(data, code.data, code.bytes);
    return true;
}

static bool add_kernels(struct runtime *runtime, struct binary *library, struct error *error) {
    const struct module *module = library->on[runtime_context(runtime)->ordinal].module;
    size_t position = 0;
    for (const char *name; (name = module_next_kernel(module, &position));) {
        struct host_symbol *kernel = registry_add_symbol(
            runtime, library, (struct host_symbol){SYMBOL_FUNCTION, .name = name});
        if (!kernel) return error_out_of_memory(error);
    }
    return true;
}

static enum cuda_status load(struct runtime *runtime, struct binary **out, struct code code,
                             struct jit_options options) {
    if (!out || (options.count && (!options.names || !options.values)))
        return cudaErrorInvalidValue;
    struct binary *library = registry_add_binary(runtime);
    if (!library) return cudaErrorMemoryAllocation;
    struct error error = {0};
    bool loaded = copy_code(library, code, &error) &&
                  binary_load(runtime, library, runtime_context(runtime), &error) == cudaSuccess &&
                  add_kernels(runtime, library, &error);
    answer_options(options, &error);
    if (loaded) return ANSWER(out, library);
    registry_remove_binary(runtime, library);
    return runtime_tell(runtime, &error);
}

// The library options say only whether the code is preserved, and we keep a copy anyway.
enum cuda_status api_library_load_data(struct runtime *runtime, struct binary **library,
                                       const void *code, const int *jit_names, void **jit_values,
                                       unsigned jit_count, const int *names, void **values,
                                       unsigned count) {
    if (!code || (count && (!names || !values))) return cudaErrorInvalidValue;
    return load(runtime, library, image_code_at(code, "(cudaLibraryLoadData)"),
                (struct jit_options){jit_names, jit_values, jit_count});
}

static bool map_file(struct code *code, const char *path) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) return false;
    struct stat status;
    void *data = fstat(descriptor, &status) == 0
                     ? mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0)
                     : MAP_FAILED;
    close(descriptor);
    if (data != MAP_FAILED) *code = (struct code){data, status.st_size, path};
    return data != MAP_FAILED;
}

enum cuda_status api_library_load_file(struct runtime *runtime, struct binary **library,
                                       const char *path, const int *jit_names, void **jit_values,
                                       unsigned jit_count, const int *names, void **values,
                                       unsigned count) {
    if (!path || (count && (!names || !values))) return cudaErrorInvalidValue;
    struct code code;
    if (!map_file(&code, path)) {
        bool is_absent = errno == ENOENT;
        runtime_tellf(runtime, ERROR_INVALID_VALUE, "cudaLibraryLoadFromFile cannot read %s: %s",
                      path,
                      errno == EINVAL || errno == ENODEV ? "it is empty, or not a plain file"
                                                         : strerror(errno));
        return is_absent ? cudaErrorFileNotFound : cudaErrorInvalidValue;
    }
    enum cuda_status status =
        load(runtime, library, code, (struct jit_options){jit_names, jit_values, jit_count});
    munmap((void *)code.data, code.bytes);
    return status;
}

static bool is_library(struct runtime *runtime, const struct binary *library) {
    return registry_has_binary(runtime, library) && !library->wrapper;
}

enum cuda_status api_library_unload(struct runtime *runtime, struct binary *library) {
    if (!is_library(runtime, library)) return cudaErrorInvalidValue;
    waiting_finish_all(runtime, true);
    if (is_library(runtime, library)) registry_remove_binary(runtime, library);
    return cudaSuccess;
}

enum cuda_status api_library_kernel(struct runtime *runtime, const void **handle,
                                    struct binary *library, const char *name) {
    if (!is_library(runtime, library)) return cudaErrorInvalidResourceHandle;
    if (!handle || !name) return cudaErrorInvalidValue;
    const struct host_symbol *kernel = registry_kernel_named(library, name);
    return kernel ? ANSWER(handle, kernel->host_address) : cudaErrorSymbolNotFound;
}

static unsigned count_kernels(const struct binary *library) {
    unsigned count = 0;
    for (const struct host_symbol *kernel = library->symbols; kernel; kernel = kernel->next)
        count++;
    return count;
}

enum cuda_status api_library_kernel_count(struct runtime *runtime, unsigned *count,
                                          struct binary *library) {
    if (!is_library(runtime, library)) return cudaErrorInvalidResourceHandle;
    return ANSWER(count, count_kernels(library));
}

enum cuda_status api_library_kernels(struct runtime *runtime, const void **handles, unsigned most,
                                     struct binary *library) {
    if (!is_library(runtime, library)) return cudaErrorInvalidResourceHandle;
    if (!handles) return cudaErrorInvalidValue;
    unsigned index = count_kernels(library);
    for (const struct host_symbol *kernel = library->symbols; kernel; kernel = kernel->next)
        if (--index < most) handles[index] = kernel->host_address;
    return cudaSuccess;
}

static enum cuda_status find_variable(struct runtime *runtime, void **address, size_t *bytes,
                                      struct binary *library, const char *name, bool managed_only) {
    if (!is_library(runtime, library)) return cudaErrorInvalidResourceHandle;
    if (!name || (!address && !bytes)) return cudaErrorInvalidValue;
    struct allocation variable;
    enum cuda_status status = binary_variable(runtime, library, name, &variable);
    if (status) return status;
    if (managed_only && variable.kind != MEMORY_MANAGED) return cudaErrorSymbolNotFound;
    runtime->host_can_watch |= variable.kind == MEMORY_MANAGED;
    if (address) *address = variable.start;
    if (bytes) *bytes = variable.bytes;
    return cudaSuccess;
}

enum cuda_status api_library_global(struct runtime *runtime, void **address, size_t *bytes,
                                    struct binary *library, const char *name) {
    return find_variable(runtime, address, bytes, library, name, false);
}

enum cuda_status api_library_managed(struct runtime *runtime, void **address, size_t *bytes,
                                     struct binary *library, const char *name) {
    return find_variable(runtime, address, bytes, library, name, true);
}

// The manual's answer where no device has unifiedFunctionPointers.
enum cuda_status api_library_unified_function(struct runtime *runtime, void **function,
                                              struct binary *library, const char *name) {
    if (!is_library(runtime, library)) return cudaErrorInvalidResourceHandle;
    return function && name ? cudaErrorSymbolNotFound : cudaErrorInvalidValue;
}
