// What the files that make a shadow share. Running out of memory leaves through the arenas' escape.
#pragma once
#include <elfutils/libdw.h>

#include "debug/symbols/shadow.h"

enum debug_section { INFO, ABBREV, LOC, RANGES, STR, LINE, FRAME, DEBUG_SECTION_COUNT };
extern const char *const DEBUG_SECTION_NAMES[DEBUG_SECTION_COUNT];

// In nvcc's sections, the address of a variable is this, plus its number in `variables` times 2^32.
#define VARIABLE_MARK (UINT64_C(1) << 62)

struct builder {
    jmp_buf escape;
    struct arena scratch;
    struct shadow *shadow;
    void *symbols; // a search tree, of labels and variables
    struct cell_names variables;
    struct bytes given[DEBUG_SECTION_COUNT], made[DEBUG_SECTION_COUNT];
    Elf *given_elf;
    Dwarf *given_dwarf;
    struct bytes expression; // the latest that locations.c has made

    // entries.c
    struct bytes shape, *shapes; // abbreviations, without their numbers
    uint32_t shape_count;
    size_t entry_start;
};

// sections.c
void define_label(struct builder *b, const char *name, uint64_t address);
// Fills `given` from the module's text.
void assemble_sections(struct builder *b);

// elf.c. `sections` has each debug_section. With no shadow, the file has only those.
void write_elf(struct bytes *out, const struct bytes *sections, const struct shadow *shadow,
               struct arena *scratch);

// lines.c
void write_lines(struct builder *b);
void write_unwinding(struct builder *b);

// entries.c. An attribute's value goes to the bytes that this gives.
uint32_t entry_begin(struct builder *b, unsigned tag, bool has_children);
struct bytes *entry_attribute(struct builder *b, unsigned name, unsigned form);
void entry_block(struct builder *b, unsigned name, const void *data, size_t bytes);
void entry_end(struct builder *b);
void entry_end_children(struct builder *b);

// locations.c. `function` is NULL outside any that has code.
void write_frame_base(struct builder *b);
void write_location(struct builder *b, Dwarf_Attribute *location, struct shadow_function *function);

// rewrite.c. These read nvcc's entries and copy them, if the module has any.
void open_given(struct builder *b);
void rewrite_entries(struct builder *b);

// unit.c
void write_unit(struct builder *b);
