// A module as gdb sees it: its shadow code (see debug/layout.h), and an ELF file that describes
// that. Both depend only on the module's text.
#pragma once
#include "debug/layout.h"
#include "debug/symbols/bytes.h"

// The PTX registers and variables in which DWARF says that something lies, by cell.
struct cell_names {
    const char **names;
    uint32_t count;
};

struct shadow_function {
    const struct ptx_function *source;
    const struct ptx_statement **instructions;
    uint32_t instruction_count;
    // One with lines starts with a slot that never runs. Its body follows its prologue.
    uint64_t start, first_slot, body, end;
    struct cell_names cells;
    bool is_described; // by nvcc's DWARF
    struct argument {
        const char *name;
        enum {
            ARGUMENT_OTHER,
            ARGUMENT_SIGNED,
            ARGUMENT_UNSIGNED,
            ARGUMENT_FLOAT,
            ARGUMENT_POINTER
        } kind;
    } * arguments;
    uint32_t argument_count;
};

struct shadow {
    struct arena arena;
    struct ptx_module *module;         // its own copy
    struct shadow_function *functions; // in the order of the text
    uint32_t function_count;
    // Kernels, other functions, the instructions' texts, and the cells of the module's variables.
    uint64_t start, kernels_end, code_end, cells_start, end;
    struct cell_names cells;
    struct bytes contents, elf; // the first goes from `start` to `cells_start`
};

uint64_t shadow_address_of(const char *text);
struct shadow *shadow_new(const char *text, const char *origin, struct error *error);
void shadow_free(struct shadow *shadow);

// The function that holds a place in the module's text, or NULL.
struct shadow_function *shadow_function_of(const struct shadow *shadow, struct ptx_location place);
// The slot of the instruction there, or else of the next, or else of the function's last.
uint64_t shadow_slot_of(const struct shadow_function *function, struct ptx_location place);

static inline const struct ptx_statement *
shadow_instruction_at(const struct shadow_function *function, uint64_t slot) {
    return function->instructions[(slot - function->first_slot) / SLOT_BYTES];
}
