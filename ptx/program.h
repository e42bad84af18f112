// The names of one module or of several that are linked: functions, and variables with their
// places.
#pragma once
#include "ptx/code.h"

struct symbol {
    const char *name;
    const struct ptx_variable *variable; // one of these two is set
    struct ptx_function *function;
    uint64_t offset_bytes, bytes;                 // of a variable in device memory
    uint32_t number;                              // of a function
    const struct ptx_module *owner;               // set if only that module sees it
    const struct ptx_location *second_definition; // which makes it an error to use the symbol
    bool is_addressed;
    struct symbol *next_addressed;
};

struct ptx_program {
    struct ptx_module **modules;
    size_t module_count;
    void *by_owner, *by_name; // search trees of all symbols, and of the first with each name
    struct symbol *symbols, **functions; // the latter by number
    uint32_t symbol_count, function_count;
    struct symbol *addressed; // the functions that an indirect call may reach
    bool is_relocatable;      // as in struct ptx_text
    bool bodies_searched;     // so that list is whole
    size_t bytes, constant_bytes, managed_bytes, alignment_bytes;
    char *memory, *managed;
    bool managed_has_values; // from the same program on another device
};

// link.c. Fills in the symbols, from the modules. False if the host is out of memory.
bool program_link(struct ptx_program *program);
// What a name means in a module, or with NULL to the host. Follows aliases. NULL if nothing.
struct symbol *program_symbol(const struct ptx_program *program, const struct ptx_module *from,
                              const char *name);
struct ptx_location symbol_location(const struct symbol *symbol);
// Fails for a symbol that is defined twice, and for a variable that is needed and never defined.
bool symbol_check(const struct symbol *symbol, struct ptx_location use, struct error *error);

// program.c
// Lists a function whose address is taken. Does nothing for any other symbol, or for NULL.
void program_note_address(struct ptx_program *program, struct symbol *symbol);

bool symbol_in_device_memory(const struct symbol *symbol);
// Of a function, or of a variable in device memory.
uint64_t symbol_address(const struct ptx_program *program, const struct symbol *symbol);

// variable.c
// An opaque type, such as .texref, has size 0. Sizes beyond any memory come out as VARIABLE_HUGE.
#define VARIABLE_HUGE (UINT64_C(1) << 40)
enum type variable_type(const struct ptx_variable *variable);
uint64_t variable_bytes(const struct ptx_variable *variable);
uint32_t variable_alignment_bytes(const struct ptx_variable *variable);
// Of one item of an array, which may be a vector.
uint32_t variable_element_bytes(const struct ptx_variable *variable);
// The constant part of name+value or name[value]. `variable` is NULL for a function.
uint64_t name_offset_bytes(const struct ptx_operand *name, const struct ptx_variable *variable);
// Writes its initialiser's values over zeros.
bool variable_initialize(struct ptx_program *program, const struct ptx_variable *variable,
                         char *start, struct error *error);

// The bits of a number as a value of `type`. False if the operand is no number of that type.
bool literal_bits(const struct ptx_operand *operand, enum type type, uint64_t *bits);
