// The binaries of a process, and their symbols by the addresses that the program has for them.
#include "libcudart/registry.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "libcudart/api.h"
#include "libcudart/binary.h"

// Where the list points at `binary`, or else the list's end.
static struct binary **link_to(struct runtime *runtime, const struct binary *binary) {
    struct binary **link = &runtime->binaries;
    while (*link && *link != binary) link = &(*link)->next;
    return link;
}

struct binary *registry_add_binary(struct runtime *runtime) {
    struct binary *binary = calloc(1, sizeof *binary);
    if (!binary) return NULL;
    binary->next = runtime->binaries;
    return runtime->binaries = binary;
}

bool registry_has_binary(struct runtime *runtime, const struct binary *binary) {
    return *link_to(runtime, binary) && !binary->is_removed;
}

static int compare_addresses(const void *left, const void *right) {
    uintptr_t a = (uintptr_t)((const struct host_symbol *)left)->host_address;
    uintptr_t b = (uintptr_t)((const struct host_symbol *)right)->host_address;
    return COMPARE(a, b);
}

static int compare_names(const void *left, const void *right) {
    return strcmp(((const struct host_symbol *)left)->name,
                  ((const struct host_symbol *)right)->name);
}

static void forget_address(struct runtime *runtime, struct host_symbol *symbol) {
    struct host_symbol **link = tfind(symbol, &runtime->symbols, compare_addresses);
    if (*link == symbol && !symbol->twin) {
        tdelete(symbol, &runtime->symbols, compare_addresses);
        return;
    }
    while (*link != symbol) link = &(*link)->twin;
    *link = symbol->twin;
    symbol->twin = NULL;
}

bool registry_move_symbol(struct runtime *runtime, struct host_symbol *symbol,
                          const void *address) {
    if (symbol->host_address) forget_address(runtime, symbol);
    symbol->host_address = address;
    if (!address) return true;
    struct host_symbol **link = tsearch(symbol, &runtime->symbols, compare_addresses);
    if (!link) {
        symbol->host_address = NULL;
        return false;
    }
    while (*link && *link != symbol) link = &(*link)->twin;
    *link = symbol;
    return true;
}

struct host_symbol *registry_add_symbol(struct runtime *runtime, struct binary *binary,
                                        struct host_symbol symbol) {
    struct host_symbol *added = malloc(sizeof *added + strlen(symbol.name) + 1);
    if (!added) return NULL;
    *added = symbol;
    added->name = memcpy(added + 1, symbol.name, strlen(symbol.name) + 1);
    added->host_address = NULL;
    added->binary = binary;
    added->next = binary->symbols;
    binary->symbols = added;
    if (symbol.kind == SYMBOL_FUNCTION) {
        if (!tsearch(added, &binary->kernels_by_name, compare_names)) return NULL;
        if (!symbol.host_address) symbol.host_address = added;
    }
    return registry_move_symbol(runtime, added, symbol.host_address) ? added : NULL;
}

struct host_symbol *registry_kernel_named(const struct binary *binary, const char *name) {
    struct host_symbol **found =
        tfind(&(struct host_symbol){.name = name}, &binary->kernels_by_name, compare_names);
    return found ? *found : NULL;
}

static void free_binary(struct runtime *runtime, struct binary *binary) {
    for (int i = 0; i < runtime->context_count; i++)
        binary_unload(runtime, binary, &runtime->contexts[i]);
    tdestroy(binary->kernels_by_name, keep_tree_item);
    for (struct host_symbol *symbol = binary->symbols, *next; symbol; symbol = next) {
        next = symbol->next;
        free(symbol->on);
        free(symbol);
    }
    free((char *)binary->code.data);
    free((char *)binary->code.name);
    free(binary);
}

void registry_remove_binary(struct runtime *runtime, struct binary *binary) {
    // Another library may be loaded at these addresses.
    for (struct host_symbol *symbol = binary->symbols; symbol; symbol = symbol->next)
        registry_move_symbol(runtime, symbol, NULL);
    binary->host_uses_managed = false;
    binary->is_removed = true;
    // A forked child leaves the modules to their owner.
    if (runtime->state == RUNTIME_OPEN ? runtime->timeline->open_works
                                       : runtime->state == RUNTIME_FORKED)
        return;
    *link_to(runtime, binary) = binary->next;
    free_binary(runtime, binary);
}

// Code on other devices has the addresses of the managed variables that this one takes with it.
static bool shares_managed(const struct runtime *runtime, const struct binary *binary,
                           const struct context *context) {
    for (int i = 0; binary->managed_home == context && i < runtime->context_count; i++)
        if (i != context->ordinal && binary->on[i].module) return true;
    return false;
}

void registry_unload_all(struct runtime *runtime, const struct context *context) {
    bool is_shared = false;
    for (struct binary *binary = runtime->binaries; binary; binary = binary->next)
        is_shared |= shares_managed(runtime, binary, context);
    while (is_shared && runtime->timeline->open_works) waiting_finish_all(runtime, true);
    for (struct binary *binary = runtime->binaries; binary; binary = binary->next) {
        bool everywhere = shares_managed(runtime, binary, context);
        for (int i = 0; i < runtime->context_count; i++)
            if (everywhere || i == context->ordinal)
                binary_unload(runtime, binary, &runtime->contexts[i]);
    }
}

static struct host_symbol *find_symbol(struct runtime *runtime, const void *address) {
    struct host_symbol **found =
        tfind(&(struct host_symbol){.host_address = address}, &runtime->symbols, compare_addresses);
    return found ? *found : NULL;
}

static struct host_symbol *find_kernel(struct runtime *runtime, const void *host_function) {
    struct host_symbol *symbol = find_symbol(runtime, host_function);
    if (symbol && symbol->kind == SYMBOL_FUNCTION) return symbol;
    runtime_tellf(
        runtime, ERROR_NOT_FOUND,
        "no kernel is registered at %p; pass a __global__ function, or a kernel of a library "
        "that is still loaded",
        host_function);
    return NULL;
}

const char *registry_kernel_name(struct runtime *runtime, const void *host_function) {
    const struct host_symbol *symbol = find_kernel(runtime, host_function);
    return symbol ? symbol->name : NULL;
}

enum cuda_status registry_function(struct runtime *runtime, const struct context *context,
                                   const void *host_function, struct function **function) {
    struct host_symbol *symbol = find_kernel(runtime, host_function);
    return symbol ? binary_function(runtime, context, symbol, function)
                  : cudaErrorInvalidDeviceFunction;
}

enum cuda_status registry_function_at(struct runtime *runtime, const struct context *context,
                                      struct kernel *caller, uint64_t address,
                                      struct function **function) {
    const struct module *module = kernel_attributes(caller)->module;
    const char *name = module_kernel_at(module, address);
    struct binary *binary = runtime->binaries;
    while (binary->on[context->ordinal].module != module) binary = binary->next;
    struct host_symbol *symbol = name ? registry_kernel_named(binary, name) : NULL;
    return symbol ? binary_function(runtime, context, symbol, function)
                  : cudaErrorInvalidDeviceFunction;
}

enum cuda_status registry_variable(struct runtime *runtime, const void *host_variable,
                                   struct allocation *variable) {
    const struct host_symbol *symbol = find_symbol(runtime, host_variable);
    if (!symbol || symbol->kind == SYMBOL_FUNCTION) return cudaErrorInvalidSymbol;
    enum cuda_status status = binary_variable(runtime, symbol->binary, symbol->name, variable);
    return status == cudaErrorSymbolNotFound ? cudaErrorInvalidSymbol : status;
}

enum cuda_status api_symbol_address(struct runtime *runtime, void **address, const void *symbol) {
    struct allocation variable;
    enum cuda_status status = registry_variable(runtime, symbol, &variable);
    return status ? status : ANSWER(address, variable.start);
}

enum cuda_status api_symbol_size(struct runtime *runtime, size_t *bytes, const void *symbol) {
    struct allocation variable;
    enum cuda_status status = registry_variable(runtime, symbol, &variable);
    return status ? status : ANSWER(bytes, variable.bytes);
}
