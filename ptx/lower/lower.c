// Lowers a kernel: runs the passes over it and over each function that it reaches.
#include "ptx/lower/machine/machine.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

enum { LOWERING_FAILED = ARENA_EXHAUSTED + 1 };

// A few words of PTX can stand for any amount of work: `.reg .b32 %r<9999999>`, or a huge parameter
// that is passed again and again. So lowering gets memory in proportion to the statements.
enum { MAX_STATEMENTS = 1 << 23, SPARE_BYTES = 256 << 20, STATEMENT_BYTES = 4 << 10 };

void lower_fail(struct lowering *l, struct ptx_location location, enum error_kind kind,
                const char *format, ...) {
    struct error cause = {0};
    va_list arguments;
    va_start(arguments, format);
    error_set_v(&cause, kind, format, arguments);
    va_end(arguments);
    ptx_error_at(location.module ? location.module : l->program->modules[0], location, l->error,
                 kind, error_message(&cause));
    error_clear(&cause);
    longjmp(l->escape, LOWERING_FAILED);
}

void end_pass(struct lowering *l) {
    arena_free(&l->pass);
    l->pass = (struct arena){.limit_bytes = l->scratch.limit_bytes, .escape = &l->escape};
}

const struct ptx_module *lower_module(const struct lowering *l) {
    return l->function->symbol->function->location.module;
}

const struct symbol *lower_find_symbol(struct lowering *l, const struct ptx_operand *name) {
    const struct symbol *symbol = program_symbol(l->program, lower_module(l), name->name);
    if (symbol && !symbol_check(symbol, name->location, l->error))
        longjmp(l->escape, LOWERING_FAILED);
    return symbol;
}

static const struct ptx_statement *body_of(struct lowering *l, const struct symbol *symbol) {
    if (!ptx_parse_body(symbol->function, l->error)) longjmp(l->escape, LOWERING_FAILED);
    return symbol->function->body;
}

static int compare_uses(const void *a, const void *b) {
    const struct symbol_use *left = a, *right = b;
    return COMPARE(left->symbol, right->symbol);
}

struct symbol_use *lower_use_of(struct lowering *l, const struct symbol *symbol) {
    struct symbol_use *fresh = ARENA_NEW(&l->scratch, struct symbol_use, 1);
    fresh->symbol = symbol;
    struct symbol_use **use = tsearch(fresh, &l->use_tree, compare_uses);
    if (!use) longjmp(l->escape, ARENA_EXHAUSTED);
    return *use;
}

static void count_statements(struct lowering *l, const struct symbol *symbol) {
    l->statement_count++; // its header
    for (const struct ptx_statement *s = body_of(l, symbol); s; s = s->next) l->statement_count++;
    if (l->statement_count > MAX_STATEMENTS)
        lower_fail(l, symbol->function->location, ERROR_UNSUPPORTED,
                   "a kernel, with the functions that it calls, may have at most %d statements",
                   MAX_STATEMENTS);
    l->scratch.limit_bytes = l->pass.limit_bytes = l->kernel->arena.limit_bytes =
        SPARE_BYTES + (size_t)l->statement_count * STATEMENT_BYTES;
}

void lower_require_function(struct lowering *l, const struct symbol *symbol) {
    struct symbol_use *use = lower_use_of(l, symbol);
    if (use->is_known) return;
    use->is_known = true;
    count_statements(l, symbol);
    struct function *function = ARENA_NEW(&l->scratch, struct function, 1);
    function->symbol = symbol;
    *l->functions_end = function;
    l->functions_end = &function->next;
}

static void note_addresses_in(struct lowering *l, const struct symbol *symbol) {
    for (const struct ptx_statement *s = body_of(l, symbol); s; s = s->next) {
        if (s->kind != PTX_INSTRUCTION || strcmp(s->instruction.opcode, "mov") != 0) continue;
        const struct ptx_operand *to = s->instruction.operands, *from = to ? to->next : NULL;
        if (from && from->kind == PTX_NAME && from->name[0] != '%')
            program_note_address(l->program,
                                 program_symbol(l->program, from->location.module, from->name));
    }
}

// Any kernel of the module may have stored a function's address, so all of them are searched.
static void require_addressed_functions(struct lowering *l) {
    struct ptx_program *program = l->program;
    for (uint32_t i = 0; !program->bodies_searched && i < program->function_count; i++)
        note_addresses_in(l, program->functions[i]);
    program->bodies_searched = true;
    for (const struct symbol *symbol = program->addressed; symbol; symbol = symbol->next_addressed)
        lower_require_function(l, symbol);
}

static void lower_function(struct lowering *l) {
    bool called_indirectly = l->calls_indirectly;
    build_function(l);
    if (l->calls_indirectly && !called_indirectly) require_addressed_functions(l);
    run_passes(l);
}

static void read_kernel_directives(struct lowering *l, const struct ptx_function *source) {
    if (source->needs_cluster)
        lower_fail(l, source->location, ERROR_UNSUPPORTED, "clusters are not supported");
    struct ptx_kernel_needs *needs = &l->kernel->needs;
    const uint32_t *most = source->max_threads, *required = source->required_threads;
    needs->name = source->name;
    needs->target = source->location.module->target;
    needs->max_threads = min_u64(dim3_volume((struct dim3){most[0], most[1], most[2]}), UINT32_MAX);
    needs->max_registers = source->max_registers;
    needs->required_threads = (struct dim3){required[0], required[1], required[2]};
}

static void lower_kernel(struct lowering *l, const struct symbol *symbol) {
    l->functions_end = &l->functions;
    l->dynamic_shared_alignment = l->frame_alignment = 16; // the widest access
    read_kernel_directives(l, symbol->function);
    limit_registers(l);
    number_value(l, 0); // the first constant, which stands for an absent operand
    lower_require_function(l, symbol);
    for (l->function = l->functions; l->function; l->function = l->function->next)
        lower_function(l);
    emit_kernel(l);
}

static bool try_lowering(struct lowering *l, const struct symbol *symbol) {
    l->scratch.escape = l->pass.escape = l->kernel->arena.escape = &l->escape;
    switch (setjmp(l->escape)) {
    case 0: lower_kernel(l, symbol); return true;
    case ARENA_EXHAUSTED: return error_out_of_memory(l->error);
    case ARENA_OVER_LIMIT:
        return ptx_error_at(
            symbol->function->location.module, symbol->function->location, l->error,
            ERROR_UNSUPPORTED,
            "this kernel has too many registers, parameters, branch targets or divisions for its "
            "length: lowering it takes over the limit of 256 MiB and 4 KiB for each statement");
    default: return false;
    }
}

struct ptx_kernel *ptx_lower(struct ptx_program *program, const char *name,
                             const struct gpu_config *gpu, enum simd simd,
                             struct lowering_options options, struct error *error) {
    const struct symbol *symbol = program_symbol(program, NULL, name);
    if (!symbol || !symbol->function || !symbol->function->is_kernel ||
        !symbol->function->has_body) {
        error_set(error, ERROR_NOT_FOUND, "%s%s has no kernel %s", program->modules[0]->origin,
                  program->module_count > 1 ? ", with the objects linked to it," : "", name);
        return NULL;
    }
    if (!symbol_check(symbol, symbol_location(symbol), error)) return NULL;
    struct ptx_kernel *kernel = calloc(1, sizeof *kernel);
    if (!kernel) {
        error_out_of_memory(error);
        return NULL;
    }
    kernel->system_calls = options.system_calls;
    struct lowering l = {.error = error,
                         .program = program,
                         .kernel = kernel,
                         .gpu = gpu,
                         .simd = simd,
                         .options = options,
                         .capability = gpu_capability(gpu)};
    bool lowered = try_lowering(&l, symbol);
    tdestroy(l.constant_tree, keep_tree_item);
    tdestroy(l.name_tree, keep_tree_item);
    tdestroy(l.use_tree, keep_tree_item);
    arena_free(&l.scratch);
    arena_free(&l.pass);
    if (!lowered) {
        ptx_kernel_free(kernel);
        return NULL;
    }
    kernel->arena.escape = NULL;
    return kernel;
}

void ptx_kernel_free(struct ptx_kernel *kernel) {
    if (!kernel) return;
    arena_free(&kernel->arena);
    free(kernel);
}

const struct ptx_kernel_needs *ptx_kernel_needs(const struct ptx_kernel *kernel) {
    return &kernel->needs;
}
