// A piece of device code with its kernels and variables, loaded on each device at first use.
#pragma once
#include "libcudart/image.h"
#include "libcudart/registry.h"

enum symbol_kind { SYMBOL_FUNCTION, SYMBOL_VARIABLE, SYMBOL_MANAGED };

struct host_symbol {
    enum symbol_kind kind;
    const char *name;
    const void *host_address; // by which the program names it; may be NULL for a managed variable
    void **managed_pointer;   // through which the host reaches a managed variable
    size_t managed_bytes;
    struct function *on; // a kernel's, for each device, once it has been used
    struct binary *binary;
    struct host_symbol *next; // in the binary
    struct host_symbol *twin; // registered later at the same address, as templates are
};

struct binary {
    const struct fatbin_wrapper *wrapper; // if it is registered
    struct code code;                     // or else a library's own copy
    struct host_symbol *symbols;          // newest first
    void *kernels_by_name;                // a search tree

    // All devices share the managed variables, which are freed with their home's memory.
    void *managed;
    const struct context *managed_home;
    bool host_uses_managed;
    bool is_removed; // and kept only for work that was still open

    struct loaded {
        struct image image;
        struct module *module;
        enum cuda_status failure;
    } on[MAX_DEVICES];
    struct binary *next;
};

// binary.c
// A failure is remembered, and sets `error` only once, unless it is a lack of memory.
enum cuda_status binary_load(struct runtime *runtime, struct binary *binary,
                             const struct context *context, struct error *error);
void binary_unload(struct runtime *runtime, struct binary *binary, const struct context *context);
// These two tell the user what is wrong, unless it is only that a library lacks the variable.
enum cuda_status binary_function(struct runtime *runtime, const struct context *context,
                                 struct host_symbol *symbol, struct function **function);
enum cuda_status binary_variable(struct runtime *runtime, struct binary *binary, const char *name,
                                 struct allocation *variable);

// registry.c. Those that add give NULL when out of memory.
struct binary *registry_add_binary(struct runtime *runtime);
bool registry_has_binary(struct runtime *runtime, const struct binary *binary);
// Frees it, unless work that may use it is still open.
void registry_remove_binary(struct runtime *runtime, struct binary *binary);
// A kernel with no host address gets one: that of the result. The name is copied.
struct host_symbol *registry_add_symbol(struct runtime *runtime, struct binary *binary,
                                        struct host_symbol symbol);
struct host_symbol *registry_kernel_named(const struct binary *binary, const char *name);
// Makes a symbol known by this address, which may be NULL, in place of its old one.
bool registry_move_symbol(struct runtime *runtime, struct host_symbol *symbol, const void *address);
