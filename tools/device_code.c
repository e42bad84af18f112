#include "tools/device_code.h"

#include <fcntl.h>
#include <gelf.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"

struct visit {
    uint32_t architecture;
    image_visitor *take;
    void *context;
};

static struct code section_named(Elf *elf, const char *wanted, const char *path) {
    size_t names;
    for (Elf_Scn *section = NULL;
         elf_getshdrstrndx(elf, &names) == 0 && (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        const char *name =
            gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        const Elf_Data *data = name && !strcmp(name, wanted) ? elf_rawdata(section, NULL) : NULL;
        if (data && data->d_buf) return (struct code){data->d_buf, data->d_size, path};
    }
    return (struct code){NULL, 0, path};
}

static bool take(const struct visit *visit, struct image *image, struct error *error) {
    bool taken = visit->take(visit->context, image, error);
    image_clear(image);
    return taken;
}

// The container of a device link has no PTX. That of its objects is in a section of their own.
static bool visit_containers(const struct visit *visit, struct code rest, struct code objects,
                             struct error *error) {
    bool found = false;
    for (struct code whole; (whole = image_next_container(&rest)).bytes;) {
        struct image image;
        error_clear(error);
        bool loaded = image_load_code(&image, whole, visit->architecture, error);
        if (!loaded && error->kind == ERROR_NO_PTX && objects.bytes) {
            error_clear(error);
            loaded = image_load_linked(&image, whole, objects, visit->architecture, error);
            objects.bytes = 0;
        }
        if (loaded ? !take(visit, &image, error) : error->kind != ERROR_NO_PTX) return false;
        found |= loaded;
    }
    if (found) error_clear(error);
    return found ||
           (!error->kind && error_set(error, ERROR_NO_PTX, "%s holds no CUDA kernels", rest.name));
}

static bool visit_file(const struct visit *visit, Elf *elf, const char *path, struct error *error) {
    GElf_Ehdr header;
    if (gelf_getehdr(elf, &header) && header.e_machine != EM_CUDA) {
        struct code wholes = section_named(elf, ".nv_fatbin", path),
                    objects = section_named(elf, "__nv_relfatbin", path);
        return visit_containers(visit, wholes.bytes ? wholes : objects, objects, error);
    }
    struct code code = {.name = path};
    struct image image;
    code.data = elf_rawfile(elf, &code.bytes);
    if (!code.data || !code.bytes) return error_set(error, ERROR_NO_PTX, "%s is empty", path);
    if (elf_kind(elf) == ELF_K_AR)
        return error_set(error, ERROR_UNSUPPORTED, "%s is an archive; name an object from it",
                         path);
    return image_load_code(&image, code, visit->architecture, error) && take(visit, &image, error);
}

bool device_code_visit(const char *path, uint32_t architecture, image_visitor *visit, void *context,
                       struct error *error) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    if (descriptor < 0) return file_error(error, "read", path);
    elf_version(EV_CURRENT);
    bool is_file = fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode);
    Elf *elf = is_file ? elf_begin(descriptor, ELF_C_READ, NULL) : NULL;
    bool visited = elf ? visit_file(&(struct visit){architecture, visit, context}, elf, path, error)
                       : error_set(error, ERROR_IO, "cannot read %s: %s", path,
                                   is_file ? elf_errmsg(-1) : "it is not a file");
    elf_end(elf);
    close(descriptor);
    return visited;
}
