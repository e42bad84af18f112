// Finds the variable that an access's address is computed from, by reading the function's PTX. A
// register points into a variable if every instruction that sets it agrees. Any doubt gives none.
#include <search.h>
#include <string.h>

#include "check/state.h"
#include "ptx/program.h"

// nvcc keeps all of a function's local variables in one array, and takes the address of each by
// adding to one of these.
static bool is_frame_register(const char *name) {
    return strcmp(name, "%SP") == 0 || strcmp(name, "%SPL") == 0;
}

struct pointer {
    enum { NOT_YET_KNOWN, NO_VARIABLE, ONE_VARIABLE, IN_DOUBT } kind;
    const struct ptx_variable *variable;
    bool is_part; // of nvcc's array, from this offset on
    uint64_t part_offset;
};

struct name {
    const char *text;
    struct pointer pointer;
    bool is_declared_in_memory;
};

struct function_pointers {
    const struct ptx_function *function;
    const struct ptx_program *program;
    void *names; // a search tree of the registers that it sets, and the variables that it declares
    // The result of the instruction just before, for temporaries that scopes declare again and
    // again.
    struct name latest;
    uint64_t *part_offsets;
    uint32_t part_count, part_capacity;
    struct function_pointers *next;
};

static int compare_names(const void *a, const void *b) {
    return strcmp(((const struct name *)a)->text, ((const struct name *)b)->text);
}

static struct name *find_name(const struct function_pointers *f, const char *text) {
    struct name **found = tfind(&(struct name){.text = text}, &f->names, compare_names);
    return found ? *found : NULL;
}

static struct name *need_name(struct function_pointers *f, const char *text) {
    struct name *name = find_name(f, text);
    if (name) return name;
    name = CHECK_NEW(struct name, 1);
    name->text = text;
    check_need(tsearch(name, &f->names, compare_names));
    return name;
}

static struct pointer of_kind(int kind) { return (struct pointer){.kind = kind}; }

static struct pointer pointer_in(const struct function_pointers *f,
                                 const struct ptx_operand *operand) {
    if (!operand || operand->kind != PTX_NAME) return of_kind(NO_VARIABLE);
    if (f->latest.text && strcmp(f->latest.text, operand->name) == 0) return f->latest.pointer;
    const struct name *name = find_name(f, operand->name);
    if (name) return name->pointer;
    const struct symbol *symbol =
        program_symbol(f->program, f->function->location.module, operand->name);
    return symbol && symbol->variable ? (struct pointer){ONE_VARIABLE, .variable = symbol->variable}
                                      : of_kind(NO_VARIABLE);
}

static struct pointer either(struct pointer a, struct pointer b) {
    if (!a.kind || !b.kind) return a.kind ? a : b;
    bool same = a.kind == b.kind && a.variable == b.variable && a.is_part == b.is_part &&
                a.part_offset == b.part_offset;
    return same ? a : of_kind(IN_DOUBT);
}

static struct pointer sum(struct pointer a, struct pointer b) {
    if (!a.kind || !b.kind) return of_kind(NOT_YET_KNOWN);
    return a.kind == NO_VARIABLE ? b : b.kind == NO_VARIABLE ? a : of_kind(IN_DOUBT);
}

// What any other use makes of a value: the distance between two variables must not pass for an
// index.
static struct pointer mangled(struct pointer a) {
    return a.kind == ONE_VARIABLE ? of_kind(IN_DOUBT) : a;
}

static bool takes_part(const struct ptx_instruction *instruction) {
    const struct ptx_operand *a = instruction->operands->next, *b = a ? a->next : NULL;
    return b && strcmp(instruction->opcode, "add") == 0 && a->kind == PTX_NAME &&
           is_frame_register(a->name) && b->kind == PTX_INTEGER;
}

static struct pointer result_of(const struct function_pointers *f,
                                const struct ptx_instruction *instruction) {
    const char *opcode = instruction->opcode;
    const struct ptx_operand *first = instruction->operands->next;
    if (!first) return of_kind(NO_VARIABLE);
    const struct ptx_operand *second = first->next, *third = second ? second->next : NULL;
    struct pointer a = pointer_in(f, first), b = pointer_in(f, second), c = pointer_in(f, third);
    if (takes_part(instruction) && a.kind == ONE_VARIABLE && second)
        return (struct pointer){ONE_VARIABLE, a.variable, true, second->value};
    if (!strcmp(opcode, "mov") || !strcmp(opcode, "cvta") || !strcmp(opcode, "cvt")) return a;
    if (!strcmp(opcode, "selp")) return either(a, b);
    if (!strcmp(opcode, "add")) return sum(a, b);
    if (!strcmp(opcode, "sub")) return sum(a, mangled(b));
    return sum(sum(mangled(a), mangled(b)), strcmp(opcode, "mad") ? mangled(c) : c);
}

static bool learn(struct function_pointers *f, const struct ptx_operand *result,
                  struct pointer pointer) {
    struct name *name = result->kind == PTX_NAME ? need_name(f, result->name) : NULL;
    if (!name || name->is_declared_in_memory) return false;
    struct pointer before = name->pointer;
    name->pointer = either(before, pointer);
    return name->pointer.kind != before.kind;
}

// An instruction such as bar.sync only reads its first operand, which then counts as in doubt.
static bool has_result(const struct ptx_statement *statement) {
    return statement->kind == PTX_INSTRUCTION && statement->instruction.operands &&
           statement->instruction.operands->kind != PTX_ADDRESS;
}

static void declare_names(struct function_pointers *f, const struct ptx_statement *statement) {
    for (const struct ptx_variable *v = statement->variables; v; v = v->next) {
        if (v->space == PTX_SPACE_REG) continue;
        struct name *name = need_name(f, v->name);
        name->is_declared_in_memory = true;
        name->pointer = either(name->pointer, (struct pointer){ONE_VARIABLE, .variable = v});
    }
    if (!has_result(statement)) return;
    const struct ptx_operand *result = statement->instruction.operands;
    learn(f, result, of_kind(NOT_YET_KNOWN));
    for (const struct ptx_operand *item = result->items; item; item = item->next)
        learn(f, item, of_kind(NO_VARIABLE));
    if (takes_part(&statement->instruction))
        *CHECK_APPEND(f->part_offsets, f->part_count, f->part_capacity) = result->next->next->value;
}

static bool learn_from(struct function_pointers *f, const struct ptx_statement *statement) {
    const struct ptx_instruction *instruction = &statement->instruction;
    struct name latest = {0};
    bool changed = false;
    if (has_result(statement)) {
        latest.pointer = result_of(f, instruction);
        changed = learn(f, instruction->operands, latest.pointer);
        if (!instruction->guard && instruction->operands->kind == PTX_NAME)
            latest.text = instruction->operands->name;
    }
    f->latest = latest;
    return changed;
}

static struct function_pointers *analyse(struct checked_kernel *kernel,
                                         const struct ptx_function *function) {
    struct function_pointers *f = CHECK_NEW(struct function_pointers, 1);
    *f = (struct function_pointers){function, kernel->kernel->attributes.module->program,
                                    .next = kernel->functions};
    for (const struct ptx_statement *s = function->body; s; s = s->next) declare_names(f, s);
    for (bool changed = true; changed;) {
        changed = false;
        for (const struct ptx_statement *s = function->body; s; s = s->next)
            changed |= learn_from(f, s);
        f->latest.text = NULL;
    }
    return kernel->functions = f;
}

static bool comes_before(struct ptx_location a, struct ptx_location b) {
    return a.line != b.line ? a.line < b.line : a.column <= b.column;
}

static const struct function_pointers *function_of(struct checked_kernel *kernel,
                                                   const struct ptx_statement *statement) {
    const struct ptx_function *last = NULL;
    for (const struct ptx_function *function = statement->location.module->functions; function;
         function = function->next)
        if (function->body && comes_before(function->location, statement->location) &&
            (!last || comes_before(last->location, function->location)))
            last = function;
    for (const struct function_pointers *f = kernel->functions; f; f = f->next)
        if (f->function == last) return f;
    return last ? analyse(kernel, last) : NULL;
}

static bool place_variable(const struct checked_kernel *kernel, const struct function_pointers *f,
                           const struct ptx_variable *variable, struct bounds *bounds) {
    const struct ptx_kernel *code = kernel->kernel->code;
    if (variable->space == PTX_SPACE_SHARED && variable->linkage == PTX_EXTERN) {
        bounds->start = code->dynamic_shared_offset_bytes;
        return bounds->is_dynamic = true;
    }
    if (variable->space == PTX_SPACE_SHARED || variable->space == PTX_SPACE_LOCAL) {
        for (uint32_t i = 0; i < code->placed_count; i++) {
            bounds->start = code->placed[i].offset_bytes;
            if (code->placed[i].variable == variable) return true;
        }
        return false;
    }
    const struct symbol *symbol =
        program_symbol(f->program, f->function->location.module,
                       variable->hoisted_name ? variable->hoisted_name : variable->name);
    if (variable->space == PTX_SPACE_PARAM || !symbol || !symbol_in_device_memory(symbol))
        return false;
    bounds->start = symbol_address(f->program, symbol);
    return true;
}

struct bounds provenance_of(struct checked_kernel *kernel, const struct ptx_statement *access) {
    const struct function_pointers *f = function_of(kernel, access);
    const struct ptx_operand *address = access->instruction.operands;
    while (address && address->kind != PTX_ADDRESS) address = address->next;
    struct pointer pointer = f && address ? pointer_in(f, address->items) : of_kind(NO_VARIABLE);
    if (pointer.kind != ONE_VARIABLE || pointer.variable->is_range) return (struct bounds){0};
    const struct ptx_variable *variable = pointer.variable;
    struct bounds bounds = {variable->space, .name = variable->name,
                            .bytes = variable_bytes(variable)};
    if (!place_variable(kernel, f, variable, &bounds)) return (struct bounds){0};
    if (pointer.is_part && pointer.part_offset < bounds.bytes) {
        for (uint32_t i = 0; i < f->part_count; i++)
            if (f->part_offsets[i] > pointer.part_offset)
                bounds.bytes = min_u64(bounds.bytes, f->part_offsets[i]);
        bounds.start += pointer.part_offset;
        bounds.bytes -= pointer.part_offset;
    }
    return bounds;
}

void provenance_free(struct checked_kernel *kernel) {
    for (struct function_pointers *f; (f = kernel->functions); free(f)) {
        kernel->functions = f->next;
        tdestroy(f->names, free);
        free(f->part_offsets);
    }
}
