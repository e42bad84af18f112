#include "libcudart/binary.h"

#include <stdlib.h>

#include "libcudart/allocation.h"

static struct module *link_module(struct binary *binary, const struct context *context,
                                  struct error *error) {
    const struct image *image = &binary->on[context->ordinal].image;
    return device_link_module(context->device, image->objects, image->object_count,
                              &binary->managed, error);
}

enum cuda_status binary_load(struct runtime *runtime, struct binary *binary,
                             const struct context *context, struct error *error) {
    struct loaded *loaded = &binary->on[context->ordinal];
    if (loaded->module || loaded->failure) return loaded->failure;
    struct image *image = &loaded->image;
    uint32_t architecture = gpu_capability(context->gpu);
    image_clear(image); // of an attempt that found no room
    if (binary->wrapper ? image_load(image, binary->wrapper, architecture, error)
                        : image_load_code(image, binary->code, architecture, error))
        loaded->module = link_module(binary, context, error);
    if (image->object_count && error->kind == ERROR_OUT_OF_MEMORY) {
        error_clear(error);
        pools_trim(runtime, false);
        loaded->module = link_module(binary, context, error);
    }
    image_drop_ptx(image);
    if (binary->managed && !binary->managed_home) binary->managed_home = context;
    if (loaded->module) return cudaSuccess;
    if (error->kind != ERROR_OUT_OF_MEMORY) loaded->failure = status_of(error->kind);
    return status_of(error->kind);
}

void binary_unload(struct runtime *runtime, struct binary *binary, const struct context *context) {
    struct loaded *loaded = &binary->on[context->ordinal];
    if (loaded->module) device_unload_module(context->device, loaded->module);
    image_clear(&loaded->image);
    *loaded = (struct loaded){0};
    for (struct host_symbol *symbol = binary->symbols; symbol; symbol = symbol->next)
        if (symbol->on) symbol->on[context->ordinal] = (struct function){0};
    if (binary->managed_home != context) return;
    memory_release(runtime->memory, binary->managed);
    binary->managed = NULL;
    binary->managed_home = NULL;
}

// An object that was left out of the link is the likely reason why a name is missing.
static enum cuda_status tell(struct runtime *runtime, const struct loaded *loaded,
                             struct error *error) {
    if (loaded->image.gap.kind && error->kind != ERROR_OUT_OF_MEMORY)
        error_set(error, ERROR_NO_PTX, "%s\n%s", error_message(error),
                  error_message(&loaded->image.gap));
    return runtime_tell(runtime, error);
}

static enum cuda_status load_or_tell(struct runtime *runtime, struct binary *binary,
                                     const struct context *context) {
    struct error error = {0};
    enum cuda_status status = binary_load(runtime, binary, context, &error);
    if (error.kind) tell(runtime, &binary->on[context->ordinal], &error);
    return status;
}

static enum cuda_status lower(struct runtime *runtime, const struct loaded *loaded,
                              const struct host_symbol *symbol, struct function *function) {
    const char *name = symbol->name;
    struct compiled_usage compiled = cubin_usage(loaded->image.cubin, name);
    struct error error = {0};
    *function = (struct function){.name = name,
                                  .host_function = symbol->host_address,
                                  .kernel = module_kernel(loaded->module, name, compiled, &error),
                                  .carveout_hint = -1};
    if (function->kernel) return cudaSuccess;
    enum cuda_status status = tell(runtime, loaded, &error);
    return status == cudaErrorSymbolNotFound ? cudaErrorInvalidDeviceFunction : status;
}

enum cuda_status binary_function(struct runtime *runtime, const struct context *context,
                                 struct host_symbol *symbol, struct function **function) {
    enum cuda_status status = load_or_tell(runtime, symbol->binary, context);
    if (status) return status;
    if (!symbol->on) symbol->on = calloc(runtime->context_count, sizeof *symbol->on);
    if (!symbol->on) return cudaErrorMemoryAllocation;
    *function = &symbol->on[context->ordinal];
    if ((*function)->kernel) return cudaSuccess;
    return lower(runtime, &symbol->binary->on[context->ordinal], symbol, *function);
}

enum cuda_status binary_variable(struct runtime *runtime, struct binary *binary, const char *name,
                                 struct allocation *variable) {
    const struct context *context = runtime_context(runtime);
    enum cuda_status status = load_or_tell(runtime, binary, context);
    if (status) return status;
    const struct loaded *loaded = &binary->on[context->ordinal];
    struct error error = {0};
    if (module_variable(loaded->module, name, variable, &error)) return cudaSuccess;
    if (binary->wrapper) return tell(runtime, loaded, &error); // which registered the name
    error_clear(&error);
    return cudaErrorSymbolNotFound;
}
