// The module's one compilation unit: nvcc's entries, and those that it leaves to a debugger.
#include <dwarf.h>
#include <stdlib.h>

#include "base/demangle.h"
#include "debug/symbols/builder.h"

static void put_name(struct builder *b, const char *name) {
    put_string(entry_attribute(b, DW_AT_name, DW_FORM_string), name);
}

static void put_type(struct builder *b, uint32_t type) {
    put_number(entry_attribute(b, DW_AT_type, DW_FORM_ref4), type, 4);
}

static void put_small(struct builder *b, unsigned name, uint8_t value) {
    put_byte(entry_attribute(b, name, DW_FORM_data1), value);
}

static void put_pc(struct builder *b, unsigned name, uint64_t address) {
    put_number(entry_attribute(b, name, DW_FORM_addr), address, sizeof address);
}

static uint32_t write_integer(struct builder *b, const char *name, uint8_t encoding) {
    uint32_t type = entry_begin(b, DW_TAG_base_type, false);
    put_name(b, name);
    put_small(b, DW_AT_encoding, encoding);
    put_small(b, DW_AT_byte_size, sizeof(uint32_t));
    entry_end(b);
    return type;
}

static uint32_t write_triple(struct builder *b) {
    uint32_t element = write_integer(b, "unsigned int", DW_ATE_unsigned);
    uint32_t type = entry_begin(b, DW_TAG_structure_type, true);
    put_small(b, DW_AT_byte_size, sizeof(struct dim3));
    entry_end(b);
    for (unsigned i = 0; i < 3; i++) {
        entry_begin(b, DW_TAG_member, false);
        put_name(b, (char[]){"xyz"[i], '\0'});
        put_type(b, element);
        put_small(b, DW_AT_data_member_location, i * sizeof(uint32_t));
        entry_end(b);
    }
    entry_end_children(b);
    return type;
}

static void write_built_in(struct builder *b, const char *name, uint32_t type,
                           const void *address) {
    uint8_t location[1 + sizeof address] = {DW_OP_addr};
    memcpy(location + 1, &address, sizeof address);
    entry_begin(b, DW_TAG_variable, false);
    put_name(b, name);
    put_type(b, type);
    entry_block(b, DW_AT_location, location, sizeof location);
    entry_end(b);
}

static void write_built_ins(struct builder *b) {
    const struct built_ins *values = &STAGE->built_ins;
    uint32_t triple = write_triple(b);
    write_built_in(b, "threadIdx", triple, &values->thread_index);
    write_built_in(b, "blockIdx", triple, &values->block_index);
    write_built_in(b, "blockDim", triple, &values->block_size);
    write_built_in(b, "gridDim", triple, &values->grid_size);
    write_built_in(b, "warpSize", write_integer(b, "int", DW_ATE_signed), &values->warp_size);
}

static void write_function(struct builder *b, const struct shadow_function *function) {
    char *name = demangle_function(function->source->name);
    entry_begin(b, DW_TAG_subprogram, false);
    put_name(b, name ? name : function->source->name);
    free(name);
    put_string(entry_attribute(b, DW_AT_linkage_name, DW_FORM_string), function->source->name);
    put_byte(entry_attribute(b, DW_AT_external, DW_FORM_flag), true);
    put_pc(b, DW_AT_low_pc, function->start);
    put_pc(b, DW_AT_high_pc, function->end);
    entry_end(b);
}

// As it was given to nvcc, if that is known, which is how gdb shows it for the host.
static void put_source(struct builder *b) {
    const struct ptx_module *module = b->shadow->module;
    const char *name = NULL, *folder = NULL;
    Dwarf_Die root;
    if (dwarf_get_units(b->given_dwarf, NULL, &(Dwarf_CU *){NULL}, NULL, NULL, &root, NULL) == 0) {
        name = dwarf_diename(&root);
        folder = dwarf_formstring(dwarf_attr(&root, DW_AT_comp_dir, &(Dwarf_Attribute){0}));
    }
    put_name(b, name ? name : module->files ? module->files->path : module->origin);
    if (folder) put_string(entry_attribute(b, DW_AT_comp_dir, DW_FORM_string), folder);
}

void write_unit(struct builder *b) {
    const struct shadow *shadow = b->shadow;
    open_given(b);
    struct bytes *out = &b->made[INFO];
    size_t whole = begin_length(out);
    put_number(out, 3, 2); // the version
    put_number(out, 0, 4); // where the abbreviations start
    put_byte(out, sizeof(uint64_t));
    entry_begin(b, DW_TAG_compile_unit, true);
    put_source(b);
    put_small(b, DW_AT_language, DW_LANG_C_plus_plus);
    put_number(entry_attribute(b, DW_AT_stmt_list, DW_FORM_data4), 0, 4);
    put_pc(b, DW_AT_low_pc, 0); // so that lists hold whole addresses
    entry_end(b);
    rewrite_entries(b);
    write_built_ins(b);
    for (const struct shadow_function *function = shadow->functions;
         function < shadow->functions + shadow->function_count; function++)
        if (!function->is_described && function->start != function->first_slot)
            write_function(b, function);
    entry_end_children(b);
    end_length(out, whole);
    put_byte(&b->made[ABBREV], 0);
}
