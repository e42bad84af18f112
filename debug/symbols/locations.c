// nvcc says that a variable is in a PTX register, or at a PTX variable. gdb is told to look where
// that name's cell points: see debug/layout.h.
#include <dwarf.h>

#include "debug/symbols/builder.h"

void write_frame_base(struct builder *b) {
    struct bytes *out = &b->expression;
    out->count = 0;
    PUT(out, DW_OP_call_frame_cfa, DW_OP_plus_uconst);
    put_uleb(out, offsetof(struct stage, cells) - offsetof(struct stage, stack));
    put_byte(out, DW_OP_deref);
    entry_block(b, DW_AT_frame_base, out->data, out->count);
}

static void put_cell(struct builder *b, struct shadow_function *function, const char *name) {
    struct arena *arena = &b->shadow->arena;
    struct cell_names *cells = function ? &function->cells : &b->shadow->cells;
    uint64_t cell = 0;
    while (cell < cells->count && strcmp(cells->names[cell], name) != 0) cell++;
    if (cell == cells->count)
        *ARENA_APPEND(arena, cells->names, cells->count) = arena_string(arena, name, strlen(name));
    put_byte(&b->expression, function ? DW_OP_fbreg : DW_OP_addr);
    if (function)
        put_sleb(&b->expression, cell * sizeof cell);
    else
        put_number(&b->expression, b->shadow->cells_start + cell * sizeof cell, sizeof cell);
    put_byte(&b->expression, DW_OP_deref);
}

// A register's number is its name, with the last letter in the lowest byte.
static void put_register(struct builder *b, struct shadow_function *function, uint64_t number) {
    char name[sizeof number + 1] = "", *start = name + sizeof number;
    for (; number; number >>= 8) *--start = (char)number;
    put_cell(b, function, start);
}

static void put_with_operand(struct bytes *out, uint8_t atom, uint64_t operand) {
    put_byte(out, atom);
    put_uleb(out, operand);
}

static bool put_op(struct builder *b, struct shadow_function *function, const Dwarf_Op *op) {
    struct bytes *out = &b->expression;
    uint64_t variable = (op->number ^ VARIABLE_MARK) >> 32;
    switch (op->atom) {
    case DW_OP_regx:
        if (!function) return false;
        put_register(b, function, op->number);
        // An empty cell leads to a value on entry, which gdb cannot find and so calls optimized
        // out. An empty piece would say so too, but gdb 13 aborts on comparing one.
        PUT(out, DW_OP_dup, DW_OP_bra, 3, 0, DW_OP_GNU_entry_value, 1, DW_OP_reg0);
        return true;
    case DW_OP_bregx:
        if (!function) return false;
        put_register(b, function, op->number);
        put_byte(out, DW_OP_deref);
        put_with_operand(out, DW_OP_plus_uconst, op->number2);
        return true;
    case DW_OP_addr:
        if (variable >= b->variables.count) return false;
        put_cell(b, function, b->variables.names[variable]);
        put_with_operand(out, DW_OP_plus_uconst, (uint32_t)op->number);
        return true;
    case DW_OP_consts:
    case DW_OP_constu: put_with_operand(out, DW_OP_constu, op->number); return true;
    case DW_OP_plus_uconst:
    case DW_OP_piece: put_with_operand(out, op->atom, op->number); return true;
    case DW_OP_deref:
    case DW_OP_plus:
    case DW_OP_minus:
    case DW_OP_stack_value: put_byte(out, op->atom); return true;
    default: return false;
    }
}

// It is left empty, which is to say optimized out, if any part is not understood.
static void translate(struct builder *b, struct shadow_function *function, const Dwarf_Op *ops,
                      size_t count) {
    bool is_understood = true;
    b->expression.count = 0;
    for (size_t i = 0; i < count; i++) is_understood &= put_op(b, function, &ops[i]);
    if (!is_understood) b->expression.count = 0;
}

void write_location(struct builder *b, Dwarf_Attribute *location,
                    struct shadow_function *function) {
    struct bytes *list = &b->made[LOC], *expression = &b->expression;
    Dwarf_Op *ops;
    size_t count;
    if (location->form != DW_FORM_data4 && location->form != DW_FORM_sec_offset) {
        if (dwarf_getlocation(location, &ops, &count) != 0) return;
        translate(b, function, ops, count);
        entry_block(b, DW_AT_location, expression->data, expression->count);
        return;
    }
    put_number(entry_attribute(b, DW_AT_location, DW_FORM_data4), list->count, 4);
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0;
         (at = dwarf_getlocations(location, at, &base, &start, &end, &ops, &count)) > 0;) {
        if (start >= end) continue;
        translate(b, function, ops, count);
        put_number(list, start, sizeof start);
        put_number(list, end, sizeof end);
        put_number(list, expression->count, 2);
        put_bytes(list, expression->data, expression->count);
    }
    put_bytes(list, (Dwarf_Addr[2]){0}, sizeof(Dwarf_Addr[2]));
}
