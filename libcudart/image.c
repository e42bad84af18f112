// From a program's device code to PTX texts, or to a message that says how to build it.
#include "libcudart/image.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/grow.h"
#include "libcudart/fatbin.h"
#include "preload/loaded_object.h"
#include "ptx/ptx.h"

#define WRAPPER_MAGIC "\xb1\x43\x62\x46"

enum { WRAPPER_WHOLE = 1, WRAPPER_LINKED = 2 };

struct loading {
    struct image *image;
    const char *file;
    uint32_t architecture;
    struct error *error; // its message follows the file's name
    uint64_t unpacked_bytes;
};

// To the end of its segment; 0 outside every loaded object.
static size_t readable_bytes(const void *address) {
    struct loaded_object object;
    if (!loaded_object_at(address, &object)) return 0;
    const Elf64_Phdr *segment = loaded_object_segment(&object, (uintptr_t)address);
    uintptr_t end = object.base + segment->p_vaddr + segment->p_memsz;
    return segment->p_flags & PF_R ? end - (uintptr_t)address : 0;
}

static const char *file_holding(const void *address) {
    struct loaded_object object;
    return loaded_object_at(address, &object) && *object.path ? basename(object.path)
                                                              : program_invocation_short_name;
}

static bool read_container(struct fatbin *fatbin, const void *container, struct error *error) {
    size_t bytes = readable_bytes(container);
    if (!bytes) return error_set(error, ERROR_BAD_IMAGE, "it points outside the file");
    return fatbin_read(fatbin, container, bytes, error);
}

// Takes `text`, even on failure. Its name in messages is the file's and then `suffix`.
static bool add_object(struct loading *loading, char *text, const char *suffix) {
    struct image *image = loading->image;
    char *origin;
    if (!text || !GROW(&image->objects, image->object_count) ||
        asprintf(&origin, "%s%s", loading->file, suffix) < 0) {
        free(text);
        return error_out_of_memory(loading->error);
    }
    image->objects[image->object_count++] =
        (struct ptx_text){text, strlen(text), origin, true, false};
    return true;
}

// libcudadevrt needs the driver's private functions. Left undefined, its own become system calls.
static bool is_device_runtime(const char *ptx) {
    return strstr(ptx, "_22_cuda_device_runtime_cu_") && strstr(ptx, " __cudaCDP2PeekAtLastError");
}

// Whether a NUL comes before the end of the text. Those that only pad it are usual.
static bool holds_nul(const char *text, size_t bytes) {
    while (bytes && !text[bytes - 1]) bytes--;
    return memchr(text, '\0', bytes);
}

static bool add_ptx(struct loading *loading, const struct fatbin_entry *entry, const char *label) {
    char *text = fatbin_unpack(entry, &loading->unpacked_bytes, loading->error), suffix[NAME_MAX];
    if (!text) return false;
    bool has_hole = holds_nul(text, entry->unpacked_bytes);
    if (has_hole || (*label && is_device_runtime(text))) {
        free(text);
        return !has_hole || error_set(loading->error, ERROR_BAD_IMAGE, "its PTX holds a NUL byte");
    }
    snprintf(suffix, sizeof suffix, "%s.sm_%u.ptx", label, entry->architecture);
    return add_object(loading, text, suffix);
}

static char *restore_newlines(const char *lines, size_t bytes) {
    char *text = calloc(bytes + 1, 1);
    for (size_t i = 0; text && i < bytes; i++) text[i] = lines[i] ? lines[i] : '\n';
    return text;
}

static bool add_embedded_ptx(struct loading *loading, const struct cubin *cubin,
                             const char *label) {
    char suffix[NAME_MAX];
    size_t bytes, position = 0;
    const char *lines;
    for (unsigned i = 1; (lines = cubin_next_ptx_lines(cubin, &position, &bytes)); i++) {
        snprintf(suffix, sizeof suffix, "%s.cubin.%u.ptx", label, i);
        if (!add_object(loading, restore_newlines(lines, bytes), suffix)) return false;
    }
    return true;
}

// Leaves NULL if the container has none.
static bool open_cubin(struct loading *loading, const struct fatbin *fatbin, struct cubin **cubin) {
    const struct fatbin_entry *entry = fatbin_choose(fatbin, FATBIN_CUBIN, loading->architecture);
    if (!entry) return true;
    char *data = fatbin_unpack(entry, &loading->unpacked_bytes, loading->error);
    if (data) *cubin = cubin_open(data, entry->unpacked_bytes, loading->error);
    return *cubin != NULL;
}

static bool no_ptx(const struct fatbin *fatbin, uint32_t architecture, struct error *error) {
    enum { OLDEST_IN_EVERY_NVCC = 75 };
    const struct fatbin_entry *entry = fatbin_choose(fatbin, FATBIN_CUBIN, architecture);
    if (!entry) entry = fatbin_choose(fatbin, FATBIN_LTO_IR, architecture);
    uint32_t target = entry ? entry->architecture : OLDEST_IN_EVERY_NVCC;
    error_set(error, ERROR_NO_PTX, "has no PTX to simulate: it holds ");
    fatbin_describe(fatbin, error);
    return error_append(error, "; rebuild it with nvcc -gencode arch=compute_%u,code=compute_%u",
                        target, target);
}

// One container of a device link. Its cubin is not linked yet, so only its PTX is of use.
static bool take_object(struct loading *loading, const struct fatbin *object, size_t number) {
    struct image *image = loading->image;
    char label[NAME_MAX / 2];
    const struct fatbin_entry *entry = object->count ? object->entries : NULL;
    if (entry && entry->source_bytes)
        snprintf(label, sizeof label, "(%.*s)", (int)entry->source_bytes, entry->source);
    else
        snprintf(label, sizeof label, "(object %zu)", number);
    const struct fatbin_entry *ptx = fatbin_choose(object, FATBIN_PTX, loading->architecture);
    if (ptx) return add_ptx(loading, ptx, label);

    size_t count_before = image->object_count;
    struct cubin *cubin = NULL;
    bool taken =
        open_cubin(loading, object, &cubin) && (!cubin || add_embedded_ptx(loading, cubin, label));
    cubin_close(cubin);
    if (taken && entry && image->object_count == count_before && !image->gap.kind) {
        no_ptx(object, loading->architecture, &image->gap);
        error_set(&image->gap, ERROR_NO_PTX, "%s%s %s", loading->file, label,
                  error_message(&image->gap));
    }
    return taken;
}

static bool take_objects(struct loading *loading, const void *const *objects) {
    bool taken = true;
    for (size_t i = 0; taken; i++) {
        if ((uintptr_t)objects % sizeof *objects ||
            readable_bytes(objects) < (i + 1) * sizeof *objects)
            return error_set(loading->error, ERROR_BAD_IMAGE,
                             "its list of objects is outside the file");
        if (!objects[i]) break;
        struct fatbin object = {0};
        taken = read_container(&object, objects[i], loading->error) &&
                take_object(loading, &object, i + 1);
        fatbin_clear(&object);
    }
    return taken;
}

// Takes its cubin, and its PTX unless the objects of a device link have supplied that.
static bool take_whole(struct loading *loading, const struct fatbin *whole) {
    struct image *image = loading->image;
    if (!open_cubin(loading, whole, &image->cubin)) return false;
    for (size_t i = 0; i < image->object_count; i++) image->objects[i].is_relocatable = true;
    if (image->object_count) return true;
    error_clear(&image->gap);
    const struct fatbin_entry *ptx = fatbin_choose(whole, FATBIN_PTX, loading->architecture);
    if (ptx) return add_ptx(loading, ptx, "");
    if (image->cubin && !add_embedded_ptx(loading, image->cubin, "")) return false;
    return image->object_count || no_ptx(whole, loading->architecture, loading->error);
}

static bool take_wrapper(struct loading *loading, const struct fatbin_wrapper *wrapper) {
    struct error *error = loading->error;
    if (readable_bytes(wrapper) < sizeof *wrapper || memcmp(wrapper, WRAPPER_MAGIC, 4) != 0)
        return error_set(error, ERROR_BAD_IMAGE, "its wrapper's magic number is wrong");
    if (wrapper->version != WRAPPER_WHOLE && wrapper->version != WRAPPER_LINKED)
        return error_set(error, ERROR_BAD_IMAGE, "its wrapper's version is unknown");
    struct fatbin whole = {0};
    bool taken = read_container(&whole, wrapper->container, error) &&
                 (wrapper->version == WRAPPER_WHOLE || take_objects(loading, wrapper->objects)) &&
                 take_whole(loading, &whole);
    fatbin_clear(&whole);
    return taken;
}

static bool conclude(const struct loading *loading, bool taken) {
    struct error *error = loading->error;
    if (taken) return true;
    image_clear(loading->image);
    if (error->kind == ERROR_OUT_OF_MEMORY) return false;
    if (error->kind == ERROR_BAD_IMAGE)
        return error_set(error, error->kind, "the fat binary in %s is damaged: %s; rebuild it",
                         loading->file, error_message(error));
    return error_set(error, error->kind, "%s %s", loading->file, error_message(error));
}

bool image_load(struct image *image, const struct fatbin_wrapper *wrapper, uint32_t architecture,
                struct error *error) {
    *image = (struct image){0};
    struct loading loading = {image, file_holding(wrapper), architecture, error, 0};
    return conclude(&loading, take_wrapper(&loading, wrapper));
}

// No magic number has a zero byte, so none of this reads past the end of a short text.
struct code image_code_at(const void *start, const char *name) {
    if (strncmp(start, WRAPPER_MAGIC, 4) == 0)
        start = ((const struct fatbin_wrapper *)start)->container;
    size_t bytes = fatbin_starts(start)  ? fatbin_bytes(start)
                   : cubin_starts(start) ? cubin_bytes(start)
                                         : strlen(start);
    return (struct code){start, bytes, name};
}

static bool take_fatbin(struct loading *loading, struct code code) {
    struct fatbin whole = {0};
    bool taken =
        fatbin_read(&whole, code.data, code.bytes, loading->error) && take_whole(loading, &whole);
    fatbin_clear(&whole);
    return taken;
}

static bool take_cubin(struct loading *loading, struct code code) {
    struct image *image = loading->image;
    char *copy = malloc(code.bytes);
    if (!copy) return error_out_of_memory(loading->error);
    image->cubin = cubin_open(memcpy(copy, code.data, code.bytes), code.bytes, loading->error);
    if (!image->cubin || !add_embedded_ptx(loading, image->cubin, "")) return false;
    return image->object_count ||
           error_set(loading->error, ERROR_NO_PTX,
                     "is machine code, with no PTX to simulate; load the PTX instead, or build it "
                     "with -lineinfo, which puts the PTX inside");
}

static bool take_text(struct loading *loading, struct code code) {
    if (holds_nul(code.data, code.bytes))
        return error_set(loading->error, ERROR_BAD_PTX,
                         "holds NUL bytes, and is no fat binary or cubin; if it is PTX in UTF-16, "
                         "save it as UTF-8");
    if (memchr(code.data, '\r', code.bytes) && !memchr(code.data, '\n', code.bytes) &&
        memmem(code.data, code.bytes, "//", 2))
        return error_set(loading->error, ERROR_BAD_PTX,
                         "has lines that end in CR alone, which does not end a comment; save it "
                         "with LF or CRLF");
    if (!add_object(loading, strndup(code.data, code.bytes), "")) return false;
    loading->image->objects->is_compiled = false;
    return true;
}

bool image_load_code(struct image *image, struct code code, uint32_t architecture,
                     struct error *error) {
    *image = (struct image){0};
    struct loading loading = {image, code.name, architecture, error, 0};
    bool has_magic = code.bytes >= 4;
    return conclude(&loading, has_magic && fatbin_starts(code.data)  ? take_fatbin(&loading, code)
                              : has_magic && cubin_starts(code.data) ? take_cubin(&loading, code)
                                                                     : take_text(&loading, code));
}

// What is damaged is given whole, for its reader to refuse.
struct code image_next_container(struct code *section) {
    while (section->bytes && !*section->data) section->data++, section->bytes--;
    struct code container = *section;
    if (container.bytes >= FATBIN_HEADER_BYTES && fatbin_starts(container.data))
        container.bytes =
            min_u64(container.bytes, max_u64(fatbin_bytes(container.data), FATBIN_HEADER_BYTES));
    if (!container.bytes) return container;
    section->data += container.bytes;
    section->bytes -= container.bytes;
    return container;
}

bool image_load_linked(struct image *image, struct code whole, struct code objects,
                       uint32_t architecture, struct error *error) {
    *image = (struct image){0};
    struct loading loading = {image, whole.name, architecture, error, 0};
    bool taken = true;
    struct code next;
    for (size_t number = 1; taken && (next = image_next_container(&objects)).bytes; number++) {
        struct fatbin object = {0};
        taken = fatbin_read(&object, next.data, next.bytes, error) &&
                take_object(&loading, &object, number);
        fatbin_clear(&object);
    }
    return conclude(&loading, taken && take_fatbin(&loading, whole));
}

void image_drop_ptx(struct image *image) {
    for (size_t i = 0; i < image->object_count; i++) {
        free((char *)image->objects[i].text);
        free((char *)image->objects[i].origin);
    }
    free(image->objects);
    image->objects = NULL;
    image->object_count = 0;
}

void image_clear(struct image *image) {
    image_drop_ptx(image);
    cubin_close(image->cubin);
    error_clear(&image->gap);
    *image = (struct image){0};
}
