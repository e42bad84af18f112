// Gives each name in a program's modules its one symbol, as nvlink does (PTX manual, 11.6).
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "ptx/program.h"

// Of two with one name, the stronger is kept.
enum strength { DECLARED, WEAK, COMMON, DEFINED };

struct ptx_location symbol_location(const struct symbol *symbol) {
    return symbol->variable ? symbol->variable->location : symbol->function->location;
}

static enum ptx_linkage linkage_of(const struct symbol *symbol) {
    return symbol->variable ? symbol->variable->linkage : symbol->function->linkage;
}

static enum strength strength_of(const struct symbol *symbol) {
    const struct ptx_function *function = symbol->function;
    if (function && !function->has_body && !function->alias_of) return DECLARED;
    switch (linkage_of(symbol)) {
    case PTX_EXTERN: return function ? DEFINED : DECLARED;
    case PTX_WEAK: return WEAK;
    case PTX_COMMON: return COMMON;
    default: return DEFINED;
    }
}

static int compare_names(const void *a, const void *b) {
    return strcmp(((const struct symbol *)a)->name, ((const struct symbol *)b)->name);
}

static int compare_owners(const void *a, const void *b) {
    uintptr_t left = (uintptr_t)((const struct symbol *)a)->owner,
              right = (uintptr_t)((const struct symbol *)b)->owner;
    return left == right ? compare_names(a, b) : left < right ? -1 : 1;
}

// A module's own name hides a shared one. The host sees both, and prefers the shared.
static struct symbol *find_exactly(const struct ptx_program *program, const struct ptx_module *from,
                                   const char *name) {
    struct symbol own = {name, .owner = from}, shared = {.name = name};
    struct symbol **found = tfind(&own, &program->by_owner, compare_owners);
    if (!found)
        found = from ? tfind(&shared, &program->by_owner, compare_owners)
                     : tfind(&shared, &program->by_name, compare_names);
    return found ? *found : NULL;
}

struct symbol *program_symbol(const struct ptx_program *program, const struct ptx_module *from,
                              const char *name) {
    struct symbol *symbol = find_exactly(program, from, name);
    if (symbol && symbol->function && symbol->function->alias_of)
        return find_exactly(program, symbol->function->location.module, symbol->function->alias_of);
    return symbol;
}

// Between equals: the largest .common, and the most aligned dynamic shared memory.
static bool asks_for_more(const struct ptx_variable *other, const struct ptx_variable *known) {
    if (!other || !known) return false;
    if (other->linkage == PTX_COMMON) return variable_bytes(other) > variable_bytes(known);
    return other->linkage == PTX_EXTERN && other->alignment > known->alignment;
}

static void merge(struct symbol *known, const struct symbol *other) {
    enum strength strength = strength_of(other), known_strength = strength_of(known);
    if (strength == DEFINED && known_strength == DEFINED) {
        known->second_definition =
            other->variable ? &other->variable->location : &other->function->location;
    } else if (strength > known_strength ||
               (strength == known_strength && asks_for_more(other->variable, known->variable))) {
        known->variable = other->variable;
        known->function = other->function;
    }
}

static bool declare(struct ptx_program *program, struct symbol symbol) {
    const struct ptx_module *module = symbol_location(&symbol).module;
    // An .alias has no linkage of its own, and follows a declaration that has.
    bool is_alias = symbol.function && symbol.function->alias_of;
    symbol.owner = linkage_of(&symbol) == PTX_INTERNAL ? module : NULL;
    struct symbol *known = find_exactly(program, module, symbol.name);
    if (known && (!symbol.owner || is_alias || symbol_location(known).module == module)) {
        merge(known, &symbol);
        return true;
    }
    struct symbol *fresh = &program->symbols[program->symbol_count++];
    *fresh = symbol;
    return tsearch(fresh, &program->by_owner, compare_owners) &&
           tsearch(fresh, &program->by_name, compare_names);
}

static size_t count_names(const struct ptx_module *module) {
    size_t count = 0;
    for (const struct ptx_variable *v = module->variables; v; v = v->next) count++;
    for (const struct ptx_function *f = module->functions; f; f = f->next) count++;
    return count;
}

static bool declare_names(struct ptx_program *program, const struct ptx_module *module) {
    for (const struct ptx_variable *v = module->variables; v; v = v->next)
        if (!declare(program, (struct symbol){v->name, .variable = v})) return false;
    for (struct ptx_function *f = module->functions; f; f = f->next)
        if (!declare(program, (struct symbol){f->name, .function = f})) return false;
    return true;
}

bool program_link(struct ptx_program *program) {
    size_t count = 1;
    for (size_t i = 0; i < program->module_count; i++) count += count_names(program->modules[i]);
    program->symbols = calloc(count, sizeof *program->symbols);
    program->functions = calloc(count, sizeof(struct symbol *));
    bool linked = program->symbols && program->functions;
    for (size_t i = 0; linked && i < program->module_count; i++)
        linked = declare_names(program, program->modules[i]);
    return linked;
}

// A function with no body may be a system call, and shared memory with no definition is dynamic.
bool symbol_check(const struct symbol *symbol, struct ptx_location use, struct error *error) {
    const struct ptx_variable *variable = symbol->variable;
    const struct ptx_location first = symbol_location(symbol), *second = symbol->second_definition;
    struct error cause = {0};
    if (second)
        error_set(&cause, ERROR_BAD_PTX, "%s is defined twice, at %s:%u and at %s:%u", symbol->name,
                  first.module->origin, first.line, second->module->origin, second->line);
    else if (variable && variable->linkage == PTX_EXTERN && variable->space != PTX_SPACE_SHARED)
        error_set(&cause, ERROR_BAD_PTX, "%s is .extern, and no linked object defines it",
                  symbol->name);
    else
        return true;
    ptx_error_at(use.module ? use.module : first.module, use, error, cause.kind,
                 error_message(&cause));
    error_clear(&cause);
    return false;
}
