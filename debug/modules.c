// Puts shadow code in memory. A shadow stays for good, and serves each module with the same text.
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "debug/debugger.h"

// gdb's manual, "JIT Compilation Interface", for a module that gdb has not found in a file.
struct jit_entry {
    struct jit_entry *next, *previous;
    const uint8_t *elf;
    uint64_t elf_bytes;
};

enum { JIT_VERSION = 1, JIT_REGISTER = 1 };

EXPORTED struct jit_descriptor {
    uint32_t version, action;
    struct jit_entry *relevant, *first;
} __jit_debug_descriptor = {.version = JIT_VERSION};

EXPORTED __attribute__((noinline)) void __jit_debug_register_code(void) {
    __asm__ volatile("" ::: "memory");
}

static struct loaded_shadow {
    struct shadow *shadow;
    struct jit_entry entry;
    struct loaded_shadow *next;
} * loaded_shadows;

static void register_with_gdb(struct loaded_shadow *loaded) {
    struct jit_descriptor *descriptor = &__jit_debug_descriptor;
    const struct bytes *elf = &loaded->shadow->elf;
    loaded->entry = (struct jit_entry){descriptor->first, NULL, elf->data, elf->count};
    if (descriptor->first) descriptor->first->previous = &loaded->entry;
    descriptor->first = descriptor->relevant = &loaded->entry;
    descriptor->action = JIT_REGISTER;
    __jit_debug_register_code();
}

bool map_at(uint64_t address, uint64_t bytes, int protection, struct error *error) {
    return mmap((void *)address, bytes, protection,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE, -1,
                0) != MAP_FAILED ||
           error_set(error, ERROR_OUT_OF_MEMORY, "cannot map the address 0x%" PRIx64 ": %s%s",
                     address, strerror(errno),
                     errno == EEXIST ? "; if the program has a sanitizer, build it without" : "");
}

static bool place(const struct shadow *shadow, struct error *error) {
    if (!map_at(shadow->start, shadow->end - shadow->start, PROT_READ | PROT_WRITE | PROT_EXEC,
                error))
        return false;
    memcpy((void *)shadow->start, shadow->contents.data, shadow->contents.count);
    return true;
}

bool modules_load(struct ptx_module *module, struct error *error) {
    for (const struct loaded_shadow *known = loaded_shadows; known && !module->shadow;
         known = known->next)
        if (strcmp(known->shadow->module->text, module->text) == 0) module->shadow = known->shadow;
    if (module->shadow) return true;
    struct loaded_shadow *loaded = calloc(1, sizeof *loaded);
    if (!loaded) return error_out_of_memory(error);
    loaded->shadow = shadow_new(module->text, module->origin, error);
    if (!loaded->shadow || !place(loaded->shadow, error)) {
        if (loaded->shadow) shadow_free(loaded->shadow);
        free(loaded);
        return false;
    }
    loaded->next = loaded_shadows;
    loaded_shadows = loaded;
    module->shadow = loaded->shadow;
    LINK->module_address = loaded->shadow->start;
    LINK->knows_module = false;
    tell_gdb(EVENT_MODULE);
    if (!LINK->knows_module) register_with_gdb(loaded);
    return true;
}
