// From a registered wrapper to PTX text, or to a message that says how to build the program.
#include "libcudart/image.h"

#include <errno.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libcudart/fatbin.h"

enum { WRAPPER_MAGIC = 0x466243B1, WRAPPER_WHOLE = 1, WRAPPER_LINKED = 2 };

struct place {
    uintptr_t address;
    size_t readable_bytes; // to the end of its segment; 0 outside every loaded object
    const char *file;
};

static int search_object(struct dl_phdr_info *object, size_t info_bytes, void *context) {
    (void)info_bytes;
    struct place *place = context;
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &object->dlpi_phdr[i];
        uintptr_t offset = place->address - object->dlpi_addr - segment->p_vaddr;
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_R) || offset >= segment->p_memsz)
            continue;
        place->readable_bytes = segment->p_memsz - offset;
        if (*object->dlpi_name) place->file = basename(object->dlpi_name);
        return 1;
    }
    return 0;
}

static struct place place_of(const void *address) {
    struct place place = {.address = (uintptr_t)address, .file = program_invocation_short_name};
    dl_iterate_phdr(search_object, &place);
    return place;
}

static bool read_container(struct fatbin *fatbin, const void *container, struct error *error) {
    size_t readable_bytes = place_of(container).readable_bytes;
    if (!readable_bytes) return error_set(error, ERROR_BAD_IMAGE, "it points outside the file");
    return fatbin_read(fatbin, container, readable_bytes, error);
}

// The cubins of separate objects are not linked yet, so only their PTX is of use.
static bool keep_if_ptx(struct fatbin *kept, struct fatbin *object) {
    if (!fatbin_choose(object, FATBIN_PTX, 0)) return false;
    fatbin_clear(kept);
    *kept = *object;
    *object = (struct fatbin){0};
    return true;
}

static bool read_only_ptx_object(struct fatbin *only, const void *const *objects,
                                 struct error *error) {
    size_t ptx_objects = 0;
    for (;; objects++) {
        if ((uintptr_t)objects % sizeof *objects ||
            place_of(objects).readable_bytes < sizeof *objects)
            return error_set(error, ERROR_BAD_IMAGE, "its list of objects is outside the file");
        if (!*objects) break;
        struct fatbin object = {0};
        bool read = read_container(&object, *objects, error);
        ptx_objects += read && keep_if_ptx(only, &object);
        fatbin_clear(&object);
        if (!read) return false;
    }
    return ptx_objects <= 1 ||
           error_set(error, ERROR_UNSUPPORTED,
                     "links device code from %zu objects (-rdc=true or -dc), which is not "
                     "supported; compile the device code as one file, without those flags",
                     ptx_objects);
}

// `object` stays empty unless the PTX is apart from the rest, as after a device link.
static bool read_wrapper(const struct fatbin_wrapper *wrapper, struct fatbin *whole,
                         struct fatbin *object, struct error *error) {
    if (place_of(wrapper).readable_bytes < sizeof *wrapper || wrapper->magic != WRAPPER_MAGIC)
        return error_set(error, ERROR_BAD_IMAGE, "its wrapper's magic number is wrong");
    if (wrapper->version != WRAPPER_WHOLE && wrapper->version != WRAPPER_LINKED)
        return error_set(error, ERROR_BAD_IMAGE, "its wrapper's version is unknown");
    return read_container(whole, wrapper->container, error) &&
           (wrapper->version == WRAPPER_WHOLE ||
            read_only_ptx_object(object, wrapper->objects, error));
}

static bool take_cubin(struct image *image, const struct fatbin_entry *entry, struct error *error) {
    char *data = fatbin_unpack(entry, error);
    if (data) image->cubin = cubin_open(data, entry->unpacked_bytes, error);
    return image->cubin != NULL;
}

static bool take_ptx(struct image *image, const struct fatbin_entry *entry, struct error *error) {
    image->ptx = fatbin_unpack(entry, error);
    if (!image->ptx) return false;
    image->ptx_bytes = strlen(image->ptx);
    image->ptx_architecture = entry->architecture;
    for (size_t i = image->ptx_bytes; i < entry->unpacked_bytes; i++)
        if (image->ptx[i]) return error_set(error, ERROR_BAD_IMAGE, "its PTX holds a NUL byte");
    return true;
}

static bool restore_ptx(struct image *image, const char *lines, size_t bytes, struct error *error) {
    image->ptx = calloc(bytes + 1, 1);
    if (!image->ptx) return error_out_of_memory(error);
    memset(image->ptx, '\n', bytes);
    for (size_t i = 0; i < bytes; i++)
        if (lines[i]) image->ptx[i] = lines[i];
    image->ptx_bytes = bytes;
    return true;
}

static bool no_ptx(const struct fatbin *whole, uint32_t architecture, struct error *error) {
    enum { OLDEST_IN_EVERY_NVCC = 75 };
    const struct fatbin_entry *entry = fatbin_choose(whole, FATBIN_CUBIN, architecture);
    uint32_t target = entry ? entry->architecture : OLDEST_IN_EVERY_NVCC;
    error_set(error, ERROR_NO_PTX, "has no PTX to simulate: it holds ");
    fatbin_describe(whole, error);
    return error_append(error, "; rebuild it with nvcc -gencode arch=compute_%u,code=compute_%u",
                        target, target);
}

static bool take_code(struct image *image, const struct fatbin *whole, const struct fatbin *object,
                      uint32_t architecture, struct error *error) {
    const struct fatbin_entry *cubin = fatbin_choose(whole, FATBIN_CUBIN, architecture);
    if (cubin && !take_cubin(image, cubin, error)) return false;
    const struct fatbin_entry *ptx =
        fatbin_choose(object->count ? object : whole, FATBIN_PTX, architecture);
    if (ptx) return take_ptx(image, ptx, error);
    size_t bytes = 0;
    const char *lines = cubin ? cubin_ptx_lines(image->cubin, &bytes) : NULL;
    if (!lines) return no_ptx(whole, architecture, error);
    image->ptx_architecture = cubin->architecture;
    return restore_ptx(image, lines, bytes, error);
}

static void name_file(const char *file, struct error *error) {
    if (error->kind == ERROR_BAD_IMAGE)
        error_set(error, error->kind, "the fat binary in %s is damaged: %s; rebuild it", file,
                  error_message(error));
    else if (error->kind != ERROR_OUT_OF_MEMORY)
        error_set(error, error->kind, "%s %s", file, error_message(error));
}

bool image_load(struct image *image, const struct fatbin_wrapper *wrapper, uint32_t architecture,
                struct error *error) {
    *image = (struct image){0};
    struct fatbin whole = {0}, object = {0};
    bool loaded = read_wrapper(wrapper, &whole, &object, error) &&
                  take_code(image, &whole, &object, architecture, error);
    fatbin_clear(&whole);
    fatbin_clear(&object);
    const char *file = place_of(wrapper).file;
    if (!loaded) {
        image_clear(image);
        name_file(file, error);
        return false;
    }
    snprintf(image->origin, sizeof image->origin, "%.100s.sm_%u.ptx", file,
             image->ptx_architecture);
    return true;
}

void image_clear(struct image *image) {
    free(image->ptx);
    cubin_close(image->cubin);
    *image = (struct image){0};
}
