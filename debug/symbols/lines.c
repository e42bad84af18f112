// The line table, from the .loc directives, and the one rule that unwinds all shadow code
// (DWARF 3, sections 6.2 and 6.4).
#include <dwarf.h>

#include "debug/symbols/builder.h"

enum { MOST_FILES = 1 << 14, REGISTER_RSP = 7, REGISTER_RIP = 16 };

// nvcc's entries name files by the numbers of the .file directives, so those are kept.
static void write_files(struct bytes *out, const struct ptx_module *module) {
    uint32_t count = 0;
    for (const struct ptx_source_file *file = module->files; file; file = file->next)
        count = max_u64(count, min_u64(file->number, MOST_FILES));
    for (uint32_t number = 1; number <= count; number++) {
        const struct ptx_source_file *file = module->files;
        while (file && file->number != number) file = file->next;
        put_string(out, file && *file->path ? file->path : "?");
        PUT(out, 0, 0, 0); // no folder, time or size
    }
    put_byte(out, 0);
}

static uint32_t file_number(const struct ptx_module *module, const char *path) {
    const struct ptx_source_file *file = module->files;
    while (file->path != path) file = file->next;
    return file->number;
}

static void put_address(struct bytes *out, uint64_t address) {
    PUT(out, 0, 1 + sizeof address, DW_LNE_set_address);
    put_number(out, address, sizeof address);
}

static void write_sequence(struct bytes *out, const struct ptx_module *module,
                           const struct shadow_function *function) {
    struct code_place last = {.line = 1};
    for (uint64_t slot = function->start; slot < function->end; slot += SLOT_BYTES) {
        struct code_place place =
            ptx_place_of(shadow_instruction_at(function, max_u64(slot, function->first_slot)));
        if (!place.file ||
            (slot != function->body && place.file == last.file && place.line == last.line))
            continue;
        put_address(out, last.file ? slot : function->start);
        put_byte(out, DW_LNS_set_file);
        put_uleb(out, file_number(module, place.file));
        put_byte(out, DW_LNS_advance_line);
        put_sleb(out, (int64_t)place.line - last.line);
        if (slot == function->body) put_byte(out, DW_LNS_set_prologue_end);
        put_byte(out, DW_LNS_copy);
        last = place;
    }
    put_address(out, function->end);
    PUT(out, 0, 1, DW_LNE_end_sequence);
}

void write_lines(struct builder *b) {
    const struct shadow *shadow = b->shadow;
    struct bytes *out = &b->made[LINE];
    size_t whole = begin_length(out);
    put_number(out, 3, 2); // the version
    size_t header = begin_length(out);
    PUT(out, 1, true, 0, 1, DW_LNS_set_isa + 1);  // of which only is_stmt is used
    PUT(out, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1); // how many operands each opcode has
    put_byte(out, 0);                             // no folders
    write_files(out, shadow->module);
    end_length(out, header);
    for (uint32_t i = 0; i < shadow->function_count; i++)
        if (shadow->functions[i].start != shadow->functions[i].first_slot)
            write_sequence(out, shadow->module, &shadow->functions[i]);
    end_length(out, whole);
}

void write_unwinding(struct builder *b) {
    struct bytes *out = &b->made[FRAME];
    size_t common = begin_length(out);
    put_number(out, UINT32_MAX, 4);
    PUT(out, 1, 0, 1); // the version, no augmentation, and the unit of code
    put_sleb(out, -(int64_t)sizeof(uint64_t));
    PUT(out, REGISTER_RIP, DW_CFA_def_cfa, REGISTER_RSP, sizeof(uint64_t),
        DW_CFA_offset | REGISTER_RIP, 1);
    pad_to(out, sizeof(uint64_t));
    end_length(out, common);
    size_t range = begin_length(out);
    put_number(out, 0, 4);
    put_number(out, b->shadow->start, sizeof(uint64_t));
    put_number(out, b->shadow->code_end - b->shadow->start, sizeof(uint64_t));
    end_length(out, range);
}
