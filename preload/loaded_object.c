#include "preload/loaded_object.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

const Elf64_Phdr *loaded_object_segment(const struct loaded_object *object, uintptr_t address) {
    for (size_t i = 0; i < object->segment_count; i++) {
        const Elf64_Phdr *segment = &object->segments[i];
        if (segment->p_type == PT_LOAD &&
            address - object->base - segment->p_vaddr < segment->p_memsz)
            return segment;
    }
    return NULL;
}

struct search {
    uintptr_t address;
    struct loaded_object *object;
};

static int holds_address(struct dl_phdr_info *info, size_t info_bytes, void *context) {
    (void)info_bytes;
    struct search *search = context;
    *search->object =
        (struct loaded_object){info->dlpi_name, info->dlpi_addr, info->dlpi_phdr, info->dlpi_phnum};
    return loaded_object_segment(search->object, search->address) != NULL;
}

bool loaded_object_at(const void *address, struct loaded_object *object) {
    return dl_iterate_phdr(holds_address, &(struct search){(uintptr_t)address, object});
}

void *loaded_object_open_sibling(const char *file) {
    struct loaded_object self = {.path = ""};
    loaded_object_at(loaded_object_open_sibling, &self);
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s%s", (int)(basename(self.path) - self.path), self.path, file);
    return dlopen(path, RTLD_NOW);
}

const Elf64_Phdr *loaded_object_segment_of_type(const struct loaded_object *object, uint32_t type) {
    for (size_t i = 0; i < object->segment_count; i++)
        if (object->segments[i].p_type == type) return &object->segments[i];
    return NULL;
}

uint64_t loaded_object_dynamic_value(const struct loaded_object *object, int64_t tag) {
    const Elf64_Phdr *dynamic = loaded_object_segment_of_type(object, PT_DYNAMIC);
    if (!dynamic) return 0;
    const Elf64_Dyn *entry = (const void *)(object->base + dynamic->p_vaddr);
    while (entry->d_tag && entry->d_tag != tag) entry++;
    return entry->d_tag ? entry->d_un.d_val : 0;
}

// The loader has added the base already, unless the section is read-only.
const void *loaded_object_table(const struct loaded_object *object, int64_t tag) {
    uintptr_t address = loaded_object_dynamic_value(object, tag);
    return (const void *)(address && address < object->base ? address + object->base : address);
}

static bool names_symbol(const struct loaded_object *object, const char *name) {
    const char *strings = loaded_object_table(object, DT_STRTAB);
    return strings &&
           memmem(strings, loaded_object_dynamic_value(object, DT_STRSZ), name, strlen(name) + 1);
}

// Every runtime from 11.8 to 13.5, static or shared, has thread-local data aligned to a page, and
// imports these two functions. Stripping hides neither mark.
bool loaded_object_has_runtime(const struct loaded_object *object) {
    enum { RUNTIME_TLS_ALIGNMENT_BYTES = 4096 };
    const Elf64_Phdr *tls = loaded_object_segment_of_type(object, PT_TLS);
    return tls && tls->p_align >= RUNTIME_TLS_ALIGNMENT_BYTES && names_symbol(object, "dlvsym") &&
           names_symbol(object, "mkfifo");
}
