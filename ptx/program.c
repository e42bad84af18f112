#include "ptx/program.h"

#include <search.h>
#include <stdlib.h>

#include "base/util.h"
#include "ptx/soft_float.h"

enum type variable_type(const struct ptx_variable *variable) {
    return type_named(variable->type, strlen(variable->type));
}

static uint64_t element_bytes(const struct ptx_variable *variable) {
    return type_bits(variable_type(variable)) / 8;
}

static uint64_t dimension(const struct ptx_variable *variable, uint32_t index) {
    uint64_t count = variable->dimensions[index];
    if (count == 0 && index == 0 && variable->initializer)
        for (const struct ptx_operand *item = variable->initializer->items; item; item = item->next)
            count++;
    return count;
}

// Of what is left once `depth` subscripts are applied.
static uint64_t part_bytes(const struct ptx_variable *variable, uint32_t depth) {
    if (depth > variable->dimension_count) return element_bytes(variable);
    uint64_t bytes = element_bytes(variable) * variable->vector;
    for (uint32_t i = depth; i < variable->dimension_count; i++)
        if (__builtin_mul_overflow(bytes, dimension(variable, i), &bytes)) return VARIABLE_HUGE;
    return min_u64(bytes, VARIABLE_HUGE);
}

uint64_t variable_bytes(const struct ptx_variable *variable) { return part_bytes(variable, 0); }

uint32_t variable_alignment_bytes(const struct ptx_variable *variable) {
    return max_u64(max_u64(variable->alignment, 1), element_bytes(variable) * variable->vector);
}

bool literal_bits(const struct ptx_operand *operand, enum type type, uint64_t *bits) {
    *bits = operand->value;
    if (operand->kind == PTX_INTEGER) {
        bool negative = (int64_t)*bits < 0;
        if (type == TYPE_pred) *bits = *bits ? UINT32_MAX : 0;
        if (type == TYPE_f32 || type == TYPE_f64)
            *bits = float_from_integer(type, negative, negative ? -*bits : *bits, ROUND_NEAREST);
        return true;
    }
    if (operand->kind != PTX_FLOAT32 && operand->kind != PTX_FLOAT64) return false;
    enum type written = operand->kind == PTX_FLOAT32 ? TYPE_f32 : TYPE_f64;
    if (type == TYPE_b32) type = TYPE_f32;
    if (type == TYPE_b64) type = TYPE_f64;
    if (!type_is_float(type) || type_is_pair(type)) return false;
    if (type != written) *bits = float_encode(type, float_decode(written, *bits), ROUND_NEAREST);
    return true;
}

static int compare_symbols(const void *a, const void *b) {
    return strcmp(((const struct symbol *)a)->name, ((const struct symbol *)b)->name);
}

static struct symbol *find_exactly(const struct ptx_program *program, const char *name) {
    struct symbol **found = tfind(&(struct symbol){.name = name}, &program->names, compare_symbols);
    return found ? *found : NULL;
}

struct symbol *program_find(const struct ptx_program *program, const char *name) {
    struct symbol *symbol = find_exactly(program, name);
    if (symbol && symbol->function && symbol->function->alias_of)
        return find_exactly(program, symbol->function->alias_of);
    return symbol;
}

bool symbol_in_device_memory(const struct symbol *symbol) {
    const struct ptx_variable *variable = symbol->variable;
    return variable && variable->linkage != PTX_EXTERN && variable_type(variable) &&
           (variable->space == PTX_SPACE_GLOBAL || variable->space == PTX_SPACE_CONST);
}

uint64_t symbol_address(const struct ptx_program *program, const struct symbol *symbol) {
    if (symbol->function)
        return FUNCTION_ADDRESS_BASE + (uint64_t)symbol->number * FUNCTION_ADDRESS_STEP;
    return (uintptr_t)program->memory + symbol->offset_bytes;
}

// A definition takes the place of an earlier declaration.
static bool declare(struct ptx_program *program, struct symbol symbol, bool defines) {
    struct symbol *fresh = &program->symbols[program->symbol_count];
    *fresh = symbol;
    struct symbol **entry = tsearch(fresh, &program->names, compare_symbols);
    if (!entry) return false;
    if (*entry == fresh) program->symbol_count++;
    if (defines) **entry = symbol;
    return true;
}

static bool declare_names(struct ptx_program *program) {
    struct ptx_module *module = program->module;
    size_t count = 0;
    for (const struct ptx_variable *v = module->variables; v; v = v->next) count++;
    for (const struct ptx_function *f = module->functions; f; f = f->next) count++;
    program->symbols = calloc(count + 1, sizeof *program->symbols);
    bool ok = program->symbols;
    for (const struct ptx_variable *v = module->variables; v && ok; v = v->next)
        ok = declare(program, (struct symbol){v->name, .variable = v}, v->linkage != PTX_EXTERN);
    for (const struct ptx_function *f = module->functions; f && ok; f = f->next)
        ok = declare(program, (struct symbol){f->name, .function = f}, f->has_body || f->alias_of);
    return ok;
}

static void lay_out_space(struct ptx_program *program, enum ptx_space space) {
    for (uint32_t i = 0; i < program->symbol_count; i++) {
        struct symbol *symbol = &program->symbols[i];
        if (!symbol_in_device_memory(symbol) || symbol->variable->space != space) continue;
        uint32_t alignment = variable_alignment_bytes(symbol->variable);
        program->alignment_bytes = max_u64(program->alignment_bytes, alignment);
        symbol->bytes = variable_bytes(symbol->variable);
        symbol->offset_bytes = round_up(program->bytes, alignment);
        program->bytes = min_u64(symbol->offset_bytes + symbol->bytes, VARIABLE_HUGE);
    }
}

// Constant memory comes first, in one piece, so that isspacep can tell it from global memory.
static void lay_out(struct ptx_program *program) {
    program->alignment_bytes = 1;
    lay_out_space(program, PTX_SPACE_CONST);
    program->constant_bytes = program->bytes;
    lay_out_space(program, PTX_SPACE_GLOBAL);
    for (uint32_t i = 0; i < program->symbol_count; i++)
        if (program->symbols[i].function) program->symbols[i].number = program->function_count++;
}

struct ptx_program *ptx_program_new(const char *text, size_t text_bytes, const char *origin,
                                    struct error *error) {
    struct ptx_module *module = ptx_parse(text, text_bytes, origin, error);
    if (!module) return NULL;
    struct ptx_program *program = calloc(1, sizeof *program);
    if (!program) {
        ptx_module_free(module);
        error_out_of_memory(error);
        return NULL;
    }
    program->module = module;
    if (module->address_bits != 64) {
        error_set(error, ERROR_UNSUPPORTED, "%s has 32-bit addresses: build it with -m64", origin);
    } else if (!declare_names(program)) {
        error_out_of_memory(error);
    } else {
        lay_out(program);
        return program;
    }
    ptx_program_free(program);
    return NULL;
}

void ptx_program_free(struct ptx_program *program) {
    if (!program) return;
    tdestroy(program->names, keep_tree_item);
    free(program->symbols);
    ptx_module_free(program->module);
    free(program);
}

size_t ptx_program_bytes(const struct ptx_program *program) {
    return program->bytes + program->alignment_bytes;
}

size_t ptx_program_constant_bytes(const struct ptx_program *program) {
    return program->constant_bytes;
}

static bool bad_initializer(struct ptx_program *program, const struct ptx_operand *at,
                            const char *message, struct error *error) {
    return ptx_error_at(program->module, at->location, error, ERROR_BAD_PTX, message);
}

static bool initial_value(struct ptx_program *program, const struct ptx_operand *operand,
                          enum type type, uint64_t *bits, struct error *error) {
    if (operand->kind == PTX_BYTE_MASK && operand->value) {
        if (!initial_value(program, operand->items, TYPE_u64, bits, error)) return false;
        *bits = (*bits & operand->value) >> lowest_bit(operand->value);
        return true;
    }
    if (operand->kind != PTX_NAME)
        return literal_bits(operand, type, bits) ||
               bad_initializer(program, operand, "this value does not suit the variable", error);
    struct symbol *symbol = program_find(program, operand->name);
    if (!symbol || !(symbol->function || symbol_in_device_memory(symbol)))
        return bad_initializer(program, operand, "this module does not define this name", error);
    symbol->in_initializer = true;
    uint64_t scale = operand->indexed && symbol->variable ? element_bytes(symbol->variable) : 1;
    *bits = symbol_address(program, symbol) + operand->value * scale;
    return true;
}

static bool initialize(struct ptx_program *program, const struct ptx_variable *variable,
                       const struct ptx_operand *operand, uint32_t depth, char *at,
                       struct error *error) {
    bool is_list = depth < variable->dimension_count + (variable->vector > 1);
    if (is_list != (operand->kind == PTX_VECTOR))
        return bad_initializer(program, operand, "the braces do not match the dimensions", error);
    if (!is_list) {
        uint64_t bits = 0;
        if (!initial_value(program, operand, variable_type(variable), &bits, error)) return false;
        memcpy(at, &bits, min_u64(element_bytes(variable), sizeof bits));
        return true;
    }
    const char *end = at + part_bytes(variable, depth);
    uint64_t item_bytes = part_bytes(variable, depth + 1);
    for (const struct ptx_operand *item = operand->items; item; item = item->next) {
        if (at >= end) return bad_initializer(program, item, "too many values", error);
        if (!initialize(program, variable, item, depth + 1, at, error)) return false;
        at += item_bytes;
    }
    return true;
}

bool ptx_program_place(struct ptx_program *program, char *memory, struct error *error) {
    uintptr_t start = (uintptr_t)memory;
    program->memory = memory + (round_up(start, program->alignment_bytes) - start);
    memset(program->memory, 0, program->bytes);
    for (uint32_t i = 0; i < program->symbol_count; i++) {
        const struct symbol *symbol = &program->symbols[i];
        if (symbol_in_device_memory(symbol) && symbol->variable->initializer &&
            !initialize(program, symbol->variable, symbol->variable->initializer, 0,
                        program->memory + symbol->offset_bytes, error))
            return false;
    }
    return true;
}

void *ptx_program_variable(const struct ptx_program *program, const char *name, size_t *bytes) {
    const struct symbol *symbol = program_find(program, name);
    if (!symbol || !symbol_in_device_memory(symbol)) return NULL;
    *bytes = symbol->bytes;
    return program->memory + symbol->offset_bytes;
}
