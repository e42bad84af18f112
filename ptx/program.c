// Makes a program of modules, and lays out its variables and functions.
#include "ptx/program.h"

#include <search.h>
#include <stdlib.h>

bool symbol_in_device_memory(const struct symbol *symbol) {
    const struct ptx_variable *variable = symbol->variable;
    return variable && variable->linkage != PTX_EXTERN && variable_type(variable) &&
           (variable->space == PTX_SPACE_GLOBAL || variable->space == PTX_SPACE_CONST);
}

static char *variable_start(const struct ptx_program *program, const struct symbol *symbol) {
    return (symbol->variable->managed ? program->managed : program->memory) + symbol->offset_bytes;
}

uint64_t symbol_address(const struct ptx_program *program, const struct symbol *symbol) {
    if (symbol->function)
        return FUNCTION_ADDRESS_BASE + (uint64_t)symbol->number * FUNCTION_ADDRESS_STEP;
    return (uintptr_t)variable_start(program, symbol);
}

void program_note_address(struct ptx_program *program, struct symbol *symbol) {
    const struct ptx_function *function = symbol ? symbol->function : NULL;
    if (!function || !function->has_body || function->is_kernel || symbol->is_addressed) return;
    symbol->is_addressed = true;
    symbol->next_addressed = program->addressed;
    program->addressed = symbol;
}

static void lay_out_space(struct ptx_program *program, enum ptx_space space) {
    for (uint32_t i = 0; i < program->symbol_count; i++) {
        struct symbol *symbol = &program->symbols[i];
        if (!symbol_in_device_memory(symbol) || symbol->variable->space != space) continue;
        uint32_t alignment = variable_alignment_bytes(symbol->variable);
        program->alignment_bytes = max_u64(program->alignment_bytes, alignment);
        symbol->bytes = variable_bytes(symbol->variable);
        size_t *end = symbol->variable->managed ? &program->managed_bytes : &program->bytes;
        symbol->offset_bytes = round_up(*end, alignment);
        *end = min_u64(symbol->offset_bytes + symbol->bytes, VARIABLE_HUGE);
    }
}

// Constant memory comes first, in one piece, so that isspacep can tell it from global memory.
static void lay_out(struct ptx_program *program) {
    program->alignment_bytes = 1;
    lay_out_space(program, PTX_SPACE_CONST);
    program->constant_bytes = program->bytes;
    lay_out_space(program, PTX_SPACE_GLOBAL);
    for (uint32_t i = 0; i < program->symbol_count; i++) {
        struct symbol *symbol = &program->symbols[i];
        if (symbol->function)
            program->functions[symbol->number = program->function_count++] = symbol;
    }
}

static bool add_module(struct ptx_program *program, const struct ptx_text *object,
                       struct error *error) {
    struct ptx_module *module = (object->is_compiled ? ptx_parse_outline : ptx_parse)(
        object->text, object->bytes, object->origin, error);
    if (!module) return false;
    program->modules[program->module_count++] = module;
    program->is_relocatable |= object->is_relocatable;
    return module->address_bits == 64 ||
           error_set(error, ERROR_UNSUPPORTED, "%s has 32-bit addresses: build it with -m64",
                     module->origin);
}

static bool build(struct ptx_program *program, const struct ptx_text *objects, size_t count,
                  struct error *error) {
    program->modules = calloc(count, sizeof(struct ptx_module *));
    if (!program->modules) return error_out_of_memory(error);
    for (size_t i = 0; i < count; i++)
        if (!add_module(program, &objects[i], error)) return false;
    if (!program_link(program)) return error_out_of_memory(error);
    lay_out(program);
    return true;
}

struct ptx_program *ptx_program_link(const struct ptx_text *objects, size_t count,
                                     struct error *error) {
    struct ptx_program *program = calloc(1, sizeof *program);
    if (program ? build(program, objects, count, error) : error_out_of_memory(error))
        return program;
    ptx_program_free(program);
    return NULL;
}

void ptx_program_free(struct ptx_program *program) {
    if (!program) return;
    tdestroy(program->by_owner, keep_tree_item);
    tdestroy(program->by_name, keep_tree_item);
    free(program->functions);
    free(program->symbols);
    for (size_t i = 0; i < program->module_count; i++) ptx_module_free(program->modules[i]);
    free(program->modules);
    free(program);
}

size_t ptx_program_bytes(const struct ptx_program *program) {
    return program->bytes + program->alignment_bytes;
}

size_t ptx_program_managed_bytes(const struct ptx_program *program) {
    return program->managed_bytes ? program->managed_bytes + program->alignment_bytes : 0;
}

size_t ptx_program_constant_bytes(const struct ptx_program *program) {
    return program->constant_bytes;
}

// No variable is at the very start, where cudaFree would take it for an allocation.
void ptx_program_share_managed(struct ptx_program *program, char *memory, bool is_fresh) {
    uintptr_t start = (uintptr_t)memory;
    program->managed = memory + (round_up(start + 1, program->alignment_bytes) - start);
    program->managed_has_values = !is_fresh;
}

bool ptx_program_place(struct ptx_program *program, char *memory, struct error *error) {
    uintptr_t start = (uintptr_t)memory;
    program->memory = memory + (round_up(start, program->alignment_bytes) - start);
    for (uint32_t i = 0; i < program->symbol_count; i++) {
        const struct symbol *symbol = &program->symbols[i];
        const struct ptx_variable *variable = symbol->variable;
        if (!symbol_in_device_memory(symbol) || !variable->initializer ||
            (variable->managed && program->managed_has_values))
            continue;
        if (!variable_initialize(program, variable, variable_start(program, symbol), error))
            return false;
    }
    return true;
}

void *ptx_program_variable(const struct ptx_program *program, const char *name, size_t *bytes) {
    const struct symbol *symbol = program_symbol(program, NULL, name);
    if (!symbol || !symbol_in_device_memory(symbol)) return NULL;
    *bytes = symbol->bytes;
    return variable_start(program, symbol);
}

const char *ptx_program_next_kernel(const struct ptx_program *program, size_t *position) {
    while (*position < program->symbol_count) {
        const struct ptx_function *function = program->symbols[(*position)++].function;
        if (function && function->is_kernel && function->has_body) return function->name;
    }
    return NULL;
}

const char *ptx_program_kernel_at(const struct ptx_program *program, uint64_t address) {
    uint64_t number = (address - FUNCTION_ADDRESS_BASE) / FUNCTION_ADDRESS_STEP;
    const struct symbol *symbol =
        number < program->function_count ? program->functions[number] : NULL;
    if (symbol && symbol->function->is_kernel && symbol_address(program, symbol) == address)
        return symbol->name;
    return NULL;
}
