// Lays out a module's shadow code, and finds the way between it and the text.
#include <ctype.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>

#include "debug/symbols/builder.h"

enum { MOST_TEXT_BYTES = 1000 }; // of an instruction

static const uint8_t SLOT_CODE[SLOT_BYTES] = {
    [SLOT_RESUME] = 0xff,
    0xd3,
    [SLOT_GO_ON] = 0xff,
    0xe6,
    // With a prefix, since gdb unwinds from a plain ret by rules of its own.
    [SLOT_RETURN] = 0xf3,
    0xc3,
    [SLOT_CALL] = 0xff,
    0xd7};

// `step` goes on to the body only after a prologue that gdb knows: push %rbp, mov %rsp, %rbp. A
// call that gdb makes faults at the ud2.
static const uint8_t HEADER_CODE[SLOT_BYTES] = {0x55, 0x48, 0x89, 0xe5, 0x0f, 0x0b};

uint64_t shadow_address_of(const char *text) {
    uint64_t hash = UINT64_C(0xcbf29ce484222325); // FNV-1a
    for (; *text; text++) hash = (hash ^ (uint8_t)*text) * UINT64_C(0x100000001b3);
    return SHADOWS_ADDRESS + (hash >> 16) % (SHADOWS_BYTES / HOST_PAGE_BYTES) * HOST_PAGE_BYTES;
}

static void list_functions(struct shadow *shadow) {
    for (const struct ptx_function *source = shadow->module->functions; source;
         source = source->next) {
        struct shadow_function function = {.source = source};
        for (const struct ptx_statement *s = source->body; s; s = s->next)
            if (s->kind == PTX_INSTRUCTION)
                *ARENA_APPEND(&shadow->arena, function.instructions, function.instruction_count) =
                    s;
        if (function.instruction_count)
            *ARENA_APPEND(&shadow->arena, shadow->functions, shadow->function_count) = function;
    }
}

static bool loads_parameter_by_register(const struct ptx_instruction *instruction) {
    if (strcmp(instruction->opcode, "ld") != 0 || !has_modifier(instruction->modifiers, "param") ||
        !instruction->operands || !instruction->operands->next)
        return false;
    const struct ptx_operand *base = instruction->operands->next->items;
    return base && base->kind == PTX_NAME && *base->name == '%';
}

// nvcc copies a large argument in a loop on the function's own line, which it may fail to mark.
static uint32_t prologue_length(const struct shadow_function *function) {
    uint32_t length = 0, own_line = function->instructions[0]->instruction.source.line;
    bool is_copying = false;
    for (uint32_t i = 0; i + 1 < function->instruction_count; i++) {
        const struct ptx_instruction *each = &function->instructions[i]->instruction;
        bool is_marked = i == length && each->source.is_prologue;
        if (!is_marked && (!own_line || each->source.line != own_line)) break;
        bool ends_copy = is_copying && !each->guard && strcmp(each->opcode, "bra") == 0;
        is_copying = !ends_copy && (is_copying || loads_parameter_by_register(each));
        if (is_marked || ends_copy) length = i + 1;
    }
    return length;
}

static uint64_t place_function(struct builder *b, struct shadow_function *function,
                               uint64_t start) {
    const struct ptx_statement **instructions = function->instructions;
    bool has_lines = instructions[function->instruction_count - 1]->instruction.source.line;
    function->start = start;
    function->end = function->first_slot = start + (has_lines ? SLOT_BYTES : 0);
    function->body = function->first_slot + (uint64_t)prologue_length(function) * SLOT_BYTES;
    for (const struct ptx_statement *s = function->source->body; s; s = s->next) {
        bool is_at_start = function->end == function->first_slot;
        if (s->kind == PTX_LABEL) define_label(b, s->label, is_at_start ? start : function->end);
        if (s->kind == PTX_INSTRUCTION) function->end += SLOT_BYTES;
    }
    return function->end;
}

static uint64_t place_functions(struct builder *b, bool kernels, uint64_t address) {
    for (uint32_t i = 0; i < b->shadow->function_count; i++)
        if (b->shadow->functions[i].source->is_kernel == kernels)
            address = place_function(b, &b->shadow->functions[i], address);
    return address;
}

// On one line, though a call spans several.
static void put_instruction(struct bytes *out, const struct ptx_statement *statement) {
    const char *line = statement->location.module->line_starts[statement->location.line - 1];
    const char *at = line + statement->location.column - 1;
    while (statement->instruction.guard && at > line && *at != '@') at--;
    for (const char *end = at + min_u64(strcspn(at, ";"), MOST_TEXT_BYTES); at < end; at++)
        if (!isspace((unsigned char)*at))
            put_byte(out, *at);
        else if (!isspace((unsigned char)at[1]) && at[1] != ')' && out->data[out->count - 1] != '(')
            put_byte(out, ' ');
    put_byte(out, 0);
}

// Its text is what goes into the contents next.
static void write_slot(struct shadow *shadow, uint64_t slot, const uint8_t *code) {
    size_t offset = slot - shadow->start;
    memcpy(shadow->contents.data + offset, code, SLOT_BYTES);
    patch_number(&shadow->contents, offset + SLOT_TEXT, shadow->contents.count - offset, 4);
}

static void write_code(struct shadow *shadow) {
    struct bytes *out = &shadow->contents;
    while (out->count < shadow->code_end - shadow->start) put_byte(out, 0);
    for (const struct shadow_function *function = shadow->functions;
         function < shadow->functions + shadow->function_count; function++) {
        if (function->start != function->first_slot) {
            write_slot(shadow, function->start, HEADER_CODE);
            put_string(out, function->source->is_kernel ? ".entry" : ".func");
        }
        for (uint64_t slot = function->first_slot; slot < function->end; slot += SLOT_BYTES) {
            write_slot(shadow, slot, SLOT_CODE);
            put_instruction(out, shadow_instruction_at(function, slot));
        }
    }
    pad_to(out, sizeof(uint64_t));
    shadow->cells_start = shadow->start + out->count;
}

static bool build(struct builder *b) {
    struct shadow *shadow = b->shadow;
    if (setjmp(b->escape)) return false;
    shadow->arena.escape = b->scratch.escape = &b->escape;
    shadow->contents.arena = shadow->elf.arena = &shadow->arena;
    b->shape.arena = b->expression.arena = &b->scratch;
    for (unsigned i = 0; i < DEBUG_SECTION_COUNT; i++)
        b->given[i].arena = b->made[i].arena = &b->scratch;
    ptx_index_lines(shadow->module);
    if (!shadow->module->line_starts) return false;
    list_functions(shadow);
    shadow->start = shadow_address_of(shadow->module->text);
    shadow->kernels_end = place_functions(b, true, shadow->start);
    shadow->code_end = place_functions(b, false, shadow->kernels_end);
    write_code(shadow);
    write_unit(b);
    write_lines(b);
    write_unwinding(b);
    shadow->end = round_up(shadow->cells_start + (shadow->cells.count + 1) * sizeof(uint64_t),
                           HOST_PAGE_BYTES);
    write_elf(&shadow->elf, b->made, shadow, &b->scratch);
    return true;
}

struct shadow *shadow_new(const char *text, const char *origin, struct error *error) {
    struct ptx_module *module = ptx_parse(text, strlen(text), origin, error);
    if (!module) return NULL;
    struct builder b = {.shadow = calloc(1, sizeof *b.shadow)};
    if (b.shadow) b.shadow->module = module;
    bool is_built = b.shadow && build(&b);
    dwarf_end(b.given_dwarf);
    elf_end(b.given_elf);
    tdestroy(b.symbols, keep_tree_item);
    arena_free(&b.scratch);
    if (is_built) {
        b.shadow->arena.escape = NULL;
        return b.shadow;
    }
    if (b.shadow)
        shadow_free(b.shadow);
    else
        ptx_module_free(module);
    error_out_of_memory(error);
    return NULL;
}

void shadow_free(struct shadow *shadow) {
    ptx_module_free(shadow->module);
    arena_free(&shadow->arena);
    free(shadow);
}

static bool is_before(struct ptx_location a, struct ptx_location b) {
    return a.line != b.line ? a.line < b.line : a.column < b.column;
}

struct shadow_function *shadow_function_of(const struct shadow *shadow, struct ptx_location place) {
    uint32_t count = shadow->function_count;
    while (count && is_before(place, shadow->functions[count - 1].source->location)) count--;
    return count ? &shadow->functions[count - 1] : NULL;
}

uint64_t shadow_slot_of(const struct shadow_function *function, struct ptx_location place) {
    uint32_t low = 0, high = function->instruction_count - 1;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (is_before(function->instructions[middle]->location, place))
            low = middle + 1;
        else
            high = middle;
    }
    return function->first_slot + (uint64_t)low * SLOT_BYTES;
}
