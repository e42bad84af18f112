#include "libcuda/entries.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/grow.h"

enum { FUNCTION_ALIGNMENT_BYTES = 16 };

Elf *elf_open_path(const char *path) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) return NULL;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
    elf_cntl(elf, ELF_C_FDREAD);
    close(descriptor);
    return elf;
}

Elf_Scn *elf_next_of_type(Elf *elf, Elf_Scn *previous, uint32_t type) {
    GElf_Shdr header;
    for (Elf_Scn *section = previous; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == type) return section;
    return NULL;
}

static bool is_function(const GElf_Sym *symbol) {
    return GELF_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_shndx != SHN_UNDEF;
}

static bool is_api_name(const char *name) {
    if (strncmp(name, "__", 2) == 0) name += 2;
    return strncmp(name, "cuda", 4) == 0 && isupper((unsigned char)name[4]);
}

// A short function also has the padding after it.
static size_t room_bytes(Elf_Data *symbols, const GElf_Sym *function) {
    if (function->st_size >= FUNCTION_ALIGNMENT_BYTES) return function->st_size;
    uint64_t start = function->st_value;
    uint64_t end = round_up(start + function->st_size, FUNCTION_ALIGNMENT_BYTES);
    GElf_Sym other;
    for (int i = 0; gelf_getsym(symbols, i, &other); i++)
        if (other.st_shndx == function->st_shndx && other.st_value > start)
            end = min_u64(end, other.st_value);
    return end - start;
}

static bool add(struct entries *entries, const char *name, uintptr_t address, size_t room) {
    char *copy = GROW(&entries->items, entries->count) ? strdup(name) : NULL;
    if (copy) entries->items[entries->count++] = (struct entry){copy, address, room};
    return copy;
}

bool entries_add_table(struct entries *entries, Elf *elf, Elf_Scn *table, size_t section,
                       uintptr_t base, struct error *error) {
    GElf_Shdr header;
    if (!gelf_getshdr(table, &header)) return true;
    Elf_Data *symbols = elf_getdata(table, NULL);
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
        if (!is_function(&symbol) || (section != SHN_UNDEF && symbol.st_shndx != section)) continue;
        const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
        if (name && is_api_name(name) &&
            !add(entries, name, base + symbol.st_value, room_bytes(symbols, &symbol)))
            return error_out_of_memory(error);
    }
    return true;
}

const struct entry *entries_named(const struct entries *entries, const char *name) {
    for (size_t i = 0; i < entries->count; i++)
        if (strcmp(entries->items[i].name, name) == 0) return &entries->items[i];
    return NULL;
}

void entries_clear(struct entries *entries) {
    for (size_t i = 0; i < entries->count; i++) free(entries->items[i].name);
    free(entries->items);
    *entries = (struct entries){0};
}

// `strip -x` leaves a table that lacks just the functions that the program calls.
static bool has_local_functions(Elf_Scn *table) {
    Elf_Data *symbols = elf_getdata(table, NULL);
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(symbols, i, &symbol); i++)
        if (is_function(&symbol) && GELF_ST_BIND(symbol.st_info) == STB_LOCAL) return true;
    return false;
}

// A program may have functions of its own with names like the API's.
static bool is_whole_runtime(const struct entries *entries) {
    return entries_named(entries, "__cudaRegisterFatBinary") &&
           entries_named(entries, "cudaRuntimeGetVersion");
}

// The static runtime is in .symtab, and NVIDIA's shared library has only .dynsym.
static bool read_symbols(struct entries *entries, Elf *elf, uintptr_t base, struct error *error) {
    Elf_Scn *table = elf_next_of_type(elf, NULL, SHT_SYMTAB);
    if (!table || !has_local_functions(table)) table = elf_next_of_type(elf, NULL, SHT_DYNSYM);
    if (!entries_add_table(entries, elf, table, SHN_UNDEF, base, error)) return false;
    if (!is_whole_runtime(entries)) entries_clear(entries);
    return true;
}

static Elf *open_if_same(const char *path, const struct loaded_object *object) {
    Elf *elf = elf_open_path(path);
    size_t count;
    const Elf64_Phdr *segments = elf64_getphdr(elf);
    if (segments && elf_getphdrnum(elf, &count) == 0 && count == object->segment_count &&
        memcmp(segments, object->segments, count * sizeof *segments) == 0)
        return elf;
    elf_end(elf);
    return NULL;
}

// When the loader is run as a command, it is /proc/self/exe.
static Elf *open_object(const struct loaded_object *object) {
    if (*object->path) return open_if_same(object->path, object);
    Elf *elf = open_if_same("/proc/self/exe", object);
    return elf ? elf : open_if_same(program_invocation_name, object);
}

bool entries_find(struct entries *entries, const struct loaded_object *object,
                  struct error *error) {
    Elf *elf = open_object(object);
    bool read = !elf || read_symbols(entries, elf, object->base, error);
    elf_end(elf);
    return read && (entries->count || entries_from_archive(entries, object, error));
}
