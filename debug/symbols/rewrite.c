// Copies nvcc's entries, read with libdw, changing what gdb for the host would not understand.
#include <dwarf.h>

#include "debug/symbols/builder.h"

enum { MOST_DEPTH = 512 };

struct rewriter {
    struct builder *b;
    uint32_t *new_offsets; // by an entry's old one
    struct reference {
        uint32_t at, old_offset;
    } * references;
    uint32_t reference_count;
    Dwarf_Die *entry;
    struct shadow_function *function;
};

static unsigned fixed_bytes(unsigned form) {
    switch (form) {
    case DW_FORM_flag:
    case DW_FORM_data1: return 1;
    case DW_FORM_data2: return 2;
    case DW_FORM_data4: return 4;
    case DW_FORM_addr:
    case DW_FORM_data8: return 8;
    default: return 0;
    }
}

static void copy_value(struct rewriter *r, Dwarf_Attribute *attribute) {
    struct builder *b = r->b;
    unsigned name = attribute->code, form = attribute->form;
    Dwarf_Die target;
    Dwarf_Block block;
    Dwarf_Word number;
    Dwarf_Sword signed_number;
    const char *text;
    if (fixed_bytes(form)) {
        put_bytes(entry_attribute(b, name, form), attribute->valp, fixed_bytes(form));
    } else if (form == DW_FORM_flag_present) {
        put_byte(entry_attribute(b, name, DW_FORM_flag), true);
    } else if (form == DW_FORM_udata && dwarf_formudata(attribute, &number) == 0) {
        put_uleb(entry_attribute(b, name, form), number);
    } else if (form == DW_FORM_sdata && dwarf_formsdata(attribute, &signed_number) == 0) {
        put_sleb(entry_attribute(b, name, form), signed_number);
    } else if ((text = dwarf_formstring(attribute))) {
        put_string(entry_attribute(b, name, DW_FORM_string), text);
    } else if (dwarf_formblock(attribute, &block) == 0) {
        entry_block(b, name, block.data, block.length);
    } else if (dwarf_formref_die(attribute, &target)) {
        struct bytes *out = entry_attribute(b, name, DW_FORM_ref4);
        *ARENA_APPEND(&b->scratch, r->references, r->reference_count) =
            (struct reference){out->count, dwarf_dieoffset(&target)};
        put_number(out, 0, 4);
    }
}

static int copy_attribute(Dwarf_Attribute *attribute, void *context) {
    struct rewriter *r = context;
    switch (attribute->code) {
    case DW_AT_sibling:
    case DW_AT_calling_convention:
    case DW_AT_address_class: break;
    case DW_AT_frame_base: write_frame_base(r->b); break;
    case DW_AT_location: write_location(r->b, attribute, r->function); break;
    case DW_AT_linkage_name:
    case DW_AT_MIPS_linkage_name:
        // gdb would know a function's __shared__ variable only by its qualified name.
        if (dwarf_tag(r->entry) != DW_TAG_variable) copy_value(r, attribute);
        break;
    default: copy_value(r, attribute);
    }
    return DWARF_CB_OK;
}

static struct shadow_function *function_of(const struct shadow *shadow, Dwarf_Die *entry) {
    Dwarf_Addr start;
    if (dwarf_lowpc(entry, &start) != 0) return NULL;
    for (uint32_t i = 0; i < shadow->function_count; i++)
        if (shadow->functions[i].start == start) return &shadow->functions[i];
    return NULL;
}

static struct argument describe_argument(struct arena *arena, Dwarf_Die *entry) {
    const char *name = dwarf_diename(entry);
    struct argument argument = {name ? arena_string(arena, name, strlen(name)) : "",
                                ARGUMENT_OTHER};
    Dwarf_Attribute attribute;
    Dwarf_Die type;
    Dwarf_Word encoding;
    if (!dwarf_formref_die(dwarf_attr_integrate(entry, DW_AT_type, &attribute), &type) ||
        dwarf_peel_type(&type, &type) != 0)
        return argument;
    if (dwarf_tag(&type) == DW_TAG_pointer_type) argument.kind = ARGUMENT_POINTER;
    if (dwarf_formudata(dwarf_attr(&type, DW_AT_encoding, &attribute), &encoding) == 0)
        argument.kind = encoding == DW_ATE_float ? ARGUMENT_FLOAT
                        : encoding == DW_ATE_signed || encoding == DW_ATE_signed_char
                            ? ARGUMENT_SIGNED
                            : ARGUMENT_UNSIGNED;
    return argument;
}

static void copy_children(struct rewriter *r, Dwarf_Die *parent, struct shadow_function *function,
                          unsigned depth) {
    struct builder *b = r->b;
    struct arena *arena = &b->shadow->arena;
    Dwarf_Die entry;
    if (depth == MOST_DEPTH || dwarf_child(parent, &entry) != 0) return;
    do {
        int tag = dwarf_tag(&entry);
        r->entry = &entry;
        r->function = tag == DW_TAG_subprogram ? function_of(b->shadow, &entry) : function;
        if (r->function) r->function->is_described = true;
        if (function && tag == DW_TAG_formal_parameter && dwarf_tag(parent) == DW_TAG_subprogram)
            *ARENA_APPEND(arena, function->arguments, function->argument_count) =
                describe_argument(arena, &entry);
        bool has_children = dwarf_haschildren(&entry) > 0;
        r->new_offsets[dwarf_dieoffset(&entry)] = entry_begin(b, tag, has_children);
        dwarf_getattrs(&entry, copy_attribute, r, 0);
        // So `finish` looks for any such result in memory, and not in a mix of registers.
        if (tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type)
            put_byte(entry_attribute(b, DW_AT_calling_convention, DW_FORM_data1),
                     DW_CC_pass_by_reference);
        entry_end(b);
        if (!has_children) continue;
        copy_children(r, &entry, r->function, depth + 1);
        entry_end_children(b);
    } while (dwarf_siblingof(&entry, &entry) == 0);
}

void open_given(struct builder *b) {
    if (!b->shadow->module->debug) return;
    assemble_sections(b);
    struct bytes file = {.arena = &b->scratch};
    write_elf(&file, b->given, NULL, &b->scratch);
    elf_version(EV_CURRENT);
    b->given_elf = elf_memory((char *)file.data, file.count);
    b->given_dwarf = b->given_elf ? dwarf_begin_elf(b->given_elf, DWARF_C_READ, NULL) : NULL;
}

void rewrite_entries(struct builder *b) {
    struct rewriter r = {b,
                         .new_offsets = ARENA_NEW(&b->scratch, uint32_t, b->given[INFO].count + 1)};
    Dwarf_Die root;
    for (Dwarf_CU *unit = NULL;
         dwarf_get_units(b->given_dwarf, unit, &unit, NULL, NULL, &root, NULL) == 0;)
        copy_children(&r, &root, NULL, 0);
    for (const struct reference *each = r.references; each < r.references + r.reference_count;
         each++)
        patch_number(&b->made[INFO], each->at, r.new_offsets[each->old_offset], 4);
    b->made[RANGES] = b->given[RANGES];
}
