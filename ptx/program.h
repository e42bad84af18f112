// A module's own names: its functions, and its variables with their places in device memory.
#pragma once
#include "ptx/code.h"

struct symbol {
    const char *name;
    const struct ptx_variable *variable; // one of these two is set
    const struct ptx_function *function;
    uint64_t offset_bytes, bytes; // of a variable in device memory
    uint32_t number;              // of a function
    bool in_initializer;          // some variable starts with the function's address
};

struct ptx_program {
    struct ptx_module *module;
    void *names; // a search tree of symbols
    struct symbol *symbols;
    uint32_t symbol_count, function_count;
    size_t bytes, constant_bytes, alignment_bytes;
    char *memory;
};

// Follows aliases. NULL if the module has no such name.
struct symbol *program_find(const struct ptx_program *program, const char *name);

bool symbol_in_device_memory(const struct symbol *symbol);
// Of a function, or of a variable in device memory.
uint64_t symbol_address(const struct ptx_program *program, const struct symbol *symbol);

// An opaque type, such as .texref, has size 0. Sizes beyond any memory come out as VARIABLE_HUGE.
#define VARIABLE_HUGE (UINT64_C(1) << 40)
enum type variable_type(const struct ptx_variable *variable);
uint64_t variable_bytes(const struct ptx_variable *variable);
uint32_t variable_alignment_bytes(const struct ptx_variable *variable);

// The bits of a number as a value of `type`. False if the operand is no number of that type.
bool literal_bits(const struct ptx_operand *operand, enum type type, uint64_t *bits);
