// LD_PRELOAD would put the wrappers into every process that the program starts, whatever its MPI.
// So they are loaded once the MPI is known, and their addresses are written where the loader has
// put MPI's. References to PMPI_ names count too: Fortran's bindings and other tools call those.
#include <dlfcn.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "api/mpi/meter.h"
#include "preload/loaded_object.h"

extern const struct wrapper *const __start_wrappers[], *const __stop_wrappers[];

// The loader's objects are walked oldest first. libcudart's lock admits one walk at a time.
static size_t first_object_count;
static bool has_seen_a_call;
static uint64_t load_count_at_check;

// What follows "MPI_" or "PMPI_", or NULL.
static const char *name_in_mpi(const char *symbol) {
    symbol += *symbol == 'P';
    return strncmp(symbol, "MPI_", strlen("MPI_")) == 0 ? symbol + strlen("MPI_") : NULL;
}

static void *wrapper_of(const char *symbol) {
    const char *name = name_in_mpi(symbol);
    for (const struct wrapper *const *each = __start_wrappers; name && each != __stop_wrappers;
         each++)
        if (strcmp(name, (*each)->name) == 0) return (*each)->function;
    return NULL;
}

static bool holds(const struct loaded_object *object, const void *function) {
    return loaded_object_segment(object, (uintptr_t)function);
}

// Open MPI's components have "mca_" in their names.
static bool is_the_programs(const struct loaded_object *object) {
    return !holds(object, PMPI_Init) && !holds(object, rebind_all) &&
           !strstr(basename(object->path), "mca_");
}

// Such a call goes on to that tool, and is counted where the tool passes it on.
static bool is_another_tools(const char *symbol) {
    struct loaded_object definer;
    Dl_info info;
    const Elf64_Sym *entry = NULL;
    void *function = dlsym(RTLD_DEFAULT, symbol);
    // An executable that takes a function's address may stand in for it.
    return loaded_object_at(function, &definer) && !holds(&definer, PMPI_Init) &&
           dladdr1(function, &info, (void **)&entry, RTLD_DL_SYMENT) && entry &&
           entry->st_shndx != SHN_UNDEF;
}

static void rebind(const struct loaded_object *object, const char *symbol, void **slot) {
    if (is_another_tools(symbol)) return;
    const Elf64_Phdr *sealed = loaded_object_segment_of_type(object, PT_GNU_RELRO);
    uintptr_t page_mask = -(uintptr_t)getpagesize(), page = (uintptr_t)slot & page_mask;
    uintptr_t sealed_start = sealed ? object->base + sealed->p_vaddr : 0;
    bool is_sealed = sealed && page >= (sealed_start & page_mask) &&
                     page < ((sealed_start + sealed->p_memsz) & page_mask);
    if (!(loaded_object_segment(object, (uintptr_t)slot)->p_flags & PF_W) ||
        (is_sealed && mprotect((void *)page, 1, PROT_READ | PROT_WRITE) != 0)) {
        meter_give_up("has calls to MPI that cannot be redirected");
        return;
    }
    *slot = wrapper_of(symbol);
    if (is_sealed) mprotect((void *)page, 1, PROT_READ);
}

static void visit_references(const struct loaded_object *object, int table_tag, int bytes_tag,
                             bool is_latecomer) {
    const Elf64_Rela *references = loaded_object_table(object, table_tag);
    const Elf64_Sym *symbols = loaded_object_table(object, DT_SYMTAB);
    const char *names = loaded_object_table(object, DT_STRTAB);
    size_t count = loaded_object_dynamic_value(object, bytes_tag) / sizeof *references;
    for (size_t i = 0; i < count; i++) {
        const char *symbol = names + symbols[ELF64_R_SYM(references[i].r_info)].st_name;
        has_seen_a_call |= name_in_mpi(symbol) != NULL;
        if (!wrapper_of(symbol)) continue;
        if (is_latecomer)
            meter_give_up("opened a library that calls MPI after its first CUDA code");
        else
            rebind(object, symbol, (void **)(object->base + references[i].r_offset));
    }
}

static void visit_object(const struct dl_phdr_info *info, bool is_latecomer) {
    struct loaded_object object = {info->dlpi_name, info->dlpi_addr, info->dlpi_phdr,
                                   info->dlpi_phnum};
    if (!is_the_programs(&object)) return;
    visit_references(&object, DT_JMPREL, DT_PLTRELSZ, is_latecomer);
    visit_references(&object, DT_RELA, DT_RELASZ, is_latecomer);
}

static int rebind_object(struct dl_phdr_info *info, size_t info_bytes, void *unused) {
    (void)info_bytes, (void)unused;
    first_object_count++;
    load_count_at_check = info->dlpi_adds;
    visit_object(info, false);
    return 0;
}

void rebind_all(void) {
    dl_iterate_phdr(rebind_object, NULL);
    if (!has_seen_a_call) meter_give_up("links MPI, but none of its functions");
}

// Its calls so far have been missed, and another thread may still be relocating it.
static int check_object(struct dl_phdr_info *info, size_t info_bytes, void *context) {
    (void)info_bytes;
    size_t index = (*(size_t *)context)++;
    if (!index && info->dlpi_adds == load_count_at_check) return 1;
    load_count_at_check = info->dlpi_adds;
    if (index >= first_object_count) visit_object(info, true);
    return 0;
}

void rebind_check_latecomers(void) { dl_iterate_phdr(check_object, &(size_t){0}); }
