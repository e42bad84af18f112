// Writes an ELF file in memory, where libelf would need a descriptor.
#include "debug/symbols/builder.h"

// warpsim_gdb/breakpoints.py knows a kernel by its section.
enum { KERNELS_SECTION = 1, FUNCTIONS_SECTION, TEXTS_SECTION, NAMES_SECTION };

struct elf_writer {
    struct bytes *out, headers, names;
};

static uint32_t add_name(struct bytes *names, const char *name) {
    uint32_t offset = names->count;
    put_string(names, name);
    return offset;
}

static void add_section(struct elf_writer *w, const char *name, Elf64_Shdr header,
                        const void *data) {
    pad_to(w->out, SLOT_BYTES);
    header.sh_name = add_name(&w->names, name);
    header.sh_offset = w->out->count;
    header.sh_addralign = 1;
    put_bytes(&w->headers, &header, sizeof header);
    put_bytes(w->out, data, header.sh_size);
}

static void add_contents(struct elf_writer *w, const char *name, const struct shadow *shadow,
                         uint64_t start, uint64_t end) {
    Elf64_Shdr header = {.sh_type = SHT_PROGBITS,
                         .sh_flags = SHF_ALLOC | (end <= shadow->code_end ? SHF_EXECINSTR : 0),
                         .sh_addr = start,
                         .sh_size = end - start};
    add_section(w, name, header, shadow->contents.data + (start - shadow->start));
}

static void add_code(struct elf_writer *w, const struct shadow *shadow, struct arena *scratch) {
    add_contents(w, ".kernels", shadow, shadow->start, shadow->kernels_end);
    add_contents(w, ".text", shadow, shadow->kernels_end, shadow->code_end);
    add_contents(w, ".rodata", shadow, shadow->code_end, shadow->cells_start);
    struct bytes symbols = {.arena = scratch}, names = {.arena = scratch};
    put_bytes(&symbols, &(Elf64_Sym){.st_name = add_name(&names, "")}, sizeof(Elf64_Sym));
    for (const struct shadow_function *function = shadow->functions;
         function < shadow->functions + shadow->function_count; function++) {
        Elf64_Sym symbol = {.st_name = add_name(&names, function->source->name),
                            .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
                            .st_shndx =
                                function->source->is_kernel ? KERNELS_SECTION : FUNCTIONS_SECTION,
                            .st_value = function->start,
                            .st_size = function->end - function->start};
        put_bytes(&symbols, &symbol, sizeof symbol);
    }
    add_section(w, ".strtab", (Elf64_Shdr){.sh_type = SHT_STRTAB, .sh_size = names.count},
                names.data);
    add_section(w, ".symtab",
                (Elf64_Shdr){.sh_type = SHT_SYMTAB,
                             .sh_size = symbols.count,
                             .sh_link = NAMES_SECTION,
                             .sh_info = 1,
                             .sh_entsize = sizeof(Elf64_Sym)},
                symbols.data);
}

void write_elf(struct bytes *out, const struct bytes *sections, const struct shadow *shadow,
               struct arena *scratch) {
    static const char SECTION_NAMES[] = ".shstrtab";
    struct elf_writer w = {out, {.arena = scratch}, {.arena = scratch}};
    Elf64_Ehdr header = {
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_EXEC,
        .e_machine = EM_X86_64,
        .e_version = EV_CURRENT,
        .e_ehsize = sizeof header,
        .e_shentsize = sizeof(Elf64_Shdr)};
    put_bytes(out, &header, sizeof header);
    put_bytes(&w.headers, &(Elf64_Shdr){.sh_name = add_name(&w.names, "")}, sizeof(Elf64_Shdr));
    if (shadow) add_code(&w, shadow, scratch);
    for (unsigned i = 0; i < DEBUG_SECTION_COUNT; i++)
        if (sections[i].count)
            add_section(&w, DEBUG_SECTION_NAMES[i],
                        (Elf64_Shdr){.sh_type = SHT_PROGBITS, .sh_size = sections[i].count},
                        sections[i].data);
    Elf64_Shdr names = {add_name(&w.names, SECTION_NAMES), SHT_STRTAB, .sh_offset = out->count};
    names.sh_size = w.names.count;
    put_bytes(&w.headers, &names, sizeof names);
    put_bytes(out, w.names.data, w.names.count);
    pad_to(out, SLOT_BYTES);
    header.e_shoff = out->count;
    header.e_shnum = w.headers.count / sizeof(Elf64_Shdr);
    header.e_shstrndx = header.e_shnum - 1;
    put_bytes(out, w.headers.data, w.headers.count);
    memcpy(out->data, &header, sizeof header);
}
