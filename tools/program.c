#include "tools/program.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "api/service.h"
#include "base/files.h"
#include "preload/hook.h"

#define RUNTIME_PREFIX "libcudart.so"
#define RUNTIME_12 RUNTIME_PREFIX ".12"
#define RUNTIME_13 RUNTIME_PREFIX ".13"

static bool is_executable(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0) return false;
    if (!S_ISDIR(status.st_mode)) return access(path, X_OK) == 0;
    errno = EISDIR;
    return false;
}

static bool search_path(const char *name, char path[PATH_MAX]) {
    const char *folder = getenv("PATH");
    if (!folder) folder = "/bin:/usr/bin";
    for (;;) {
        int length = (int)strcspn(folder, ":");
        int bytes = snprintf(path, PATH_MAX, "%.*s%s/%s", length, folder, length ? "" : ".", name);
        if (bytes < PATH_MAX && is_executable(path)) return true;
        if (!folder[length]) return false;
        folder += length + 1;
    }
}

static void read_dynamic_section(struct program *program, Elf *elf, Elf_Scn *section,
                                 size_t string_section) {
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(data, i, &entry); i++) {
        if (entry.d_tag == DT_RPATH) program->has_rpath = true;
        if (entry.d_tag != DT_NEEDED) continue;
        const char *library = elf_strptr(elf, string_section, entry.d_un.d_val);
        if (library && strncmp(library, RUNTIME_PREFIX, strlen(RUNTIME_PREFIX)) == 0)
            snprintf(program->runtime, sizeof program->runtime, "%s", library);
    }
}

static void read_sections(struct program *program, Elf *elf) {
    size_t name_section;
    if (elf_getshdrstrndx(elf, &name_section) != 0) return;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header)) continue;
        const char *name = elf_strptr(elf, name_section, header.sh_name);
        if (name && strcmp(name, ".nv_fatbin") == 0) program->has_kernels = true;
        if (header.sh_type == SHT_DYNAMIC)
            read_dynamic_section(program, elf, section, header.sh_link);
    }
}

static bool has_interpreter(Elf *elf) {
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_INTERP) return true;
    return false;
}

static bool changes_identity(int descriptor) {
    struct stat status;
    return fstat(descriptor, &status) == 0 &&
           ((status.st_mode & S_ISUID && status.st_uid != getuid()) ||
            (status.st_mode & S_ISGID && status.st_gid != getgid()));
}

// What cannot be read as ELF is left for the kernel to judge.
static void inspect(struct program *program) {
    int descriptor = open(program->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) return;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(descriptor, ELF_C_READ, NULL);
    read_sections(program, elf);
    program->ignores_preload =
        elf_kind(elf) == ELF_K_ELF && (!has_interpreter(elf) || changes_identity(descriptor));
    elf_end(elf);
    close(descriptor);
}

bool program_find(struct program *program, const char *name, struct error *error) {
    char found[PATH_MAX];
    bool is_path = strchr(name, '/');
    if (is_path && !is_executable(name))
        return error_set(error, errno == ENOENT ? ERROR_NOT_FOUND : ERROR_IO, "cannot run %s: %s",
                         name, strerror(errno));
    if (!is_path && !search_path(name, found)) {
        error_set(error, ERROR_NOT_FOUND, "cannot run %s: it is not on PATH", name);
        return is_executable(name) && error_append(error, "; for the one here, say ./%s", name);
    }
    *program = (struct program){.path = strdup(is_path ? name : found)};
    if (!program->path) return error_out_of_memory(error);
    inspect(program);
    return true;
}

void program_free(struct program *program) { free(program->path); }

static bool is_ours(const char *runtime) {
    return strcmp(runtime, RUNTIME_12) == 0 || strcmp(runtime, RUNTIME_13) == 0;
}

bool program_library_folder(char folder[PATH_MAX], struct error *error) {
    char executable[PATH_MAX], library[PATH_MAX + sizeof "/" HOOK_LIBRARY];
    if (!realpath("/proc/self/exe", executable))
        return error_set(error, ERROR_IO, "cannot read /proc/self/exe: %s", strerror(errno));
    *strrchr(executable, '/') = '\0';
    const char *bin = strrchr(executable, '/');
    snprintf(folder, PATH_MAX, "%.*s/lib", bin ? (int)(bin - executable) : 0, executable);
    snprintf(library, sizeof library, "%s/" HOOK_LIBRARY, folder);
    if (access(library, R_OK) != 0)
        return error_set(error, ERROR_IO,
                         "cannot read %s: %s; run `make`, and link to the command "
                         "rather than copy it",
                         library, strerror(errno));
    if (strpbrk(folder, ":;"))
        return error_set(error, ERROR_IO,
                         "LD_LIBRARY_PATH cannot hold %s; move warpsim to a path "
                         "with no ':' or ';'",
                         folder);
    return true;
}

// Sets a variable to two lists joined, either of which may be missing.
static bool set_list(const char *variable, const char *first, const char *second,
                     struct error *error) {
    char *list;
    bool both = first && *first && second && *second;
    if (asprintf(&list, "%s%s%s", first ? first : "", both ? ":" : "", second ? second : "") < 0)
        return error_out_of_memory(error);
    bool set = setenv(variable, list, true) == 0;
    free(list);
    return set || error_out_of_memory(error);
}

// LD_PRELOAD splits at spaces, so such a folder is named by a descriptor that stays open here.
static bool preload(const char *folder, const char *file, struct error *error) {
    char library[PATH_MAX + NAME_MAX];
    if (strchr(folder, ' ')) {
        int descriptor = open(folder, O_PATH | O_CLOEXEC);
        if (descriptor < 0) return file_error(error, "open", folder);
        snprintf(library, sizeof library, "/proc/%d/fd/%d/%s", getpid(), descriptor, file);
    } else {
        snprintf(library, sizeof library, "%s/%s", folder, file);
    }
    return set_list("LD_PRELOAD", getenv("LD_PRELOAD"), library, error);
}

// Another build's hook, from its setup_environment, would come first and load its own simulator.
static bool drop_other_hooks(struct error *error) {
    const char *list = getenv("LD_PRELOAD");
    char *copy = strdup(list ? list : ""), *rest = copy;
    if (!copy) return error_out_of_memory(error);
    unsetenv("LD_PRELOAD");
    bool set = true;
    for (const char *library; set && (library = strsep(&rest, ": "));)
        if (strcmp(basename(library), HOOK_LIBRARY) != 0)
            set = set_list("LD_PRELOAD", getenv("LD_PRELOAD"), library, error);
    free(copy);
    return set;
}

// NVTX serves one tool. The user's own choice stays, and another build's library does not.
static bool listen_to_nvtx(const char *folder, struct error *error) {
    const char *chosen = getenv(NVTX_VARIABLE);
    if (chosen && strcmp(basename(chosen), NVTX_LIBRARY) != 0) return true;
    char library[PATH_MAX + NAME_MAX];
    snprintf(library, sizeof library, "%s/" NVTX_LIBRARY, folder);
    return set_list(NVTX_VARIABLE, library, NULL, error);
}

bool program_swap_runtime(const struct program *program, struct error *error) {
    char folder[PATH_MAX] = "";
    // A DT_RPATH may lead to a libcudart that is not NVIDIA's, which the hook would leave alone.
    bool outrank_rpath = program->has_rpath && is_ours(program->runtime);
    return program_library_folder(folder, error) &&
           set_list("LD_LIBRARY_PATH", folder, getenv("LD_LIBRARY_PATH"), error) &&
           set_list("ASAN_OPTIONS", ASAN_OPTIONS_FOR_HOOK, getenv("ASAN_OPTIONS"), error) &&
           listen_to_nvtx(folder, error) && drop_other_hooks(error) &&
           preload(folder, HOOK_LIBRARY, error) &&
           (!outrank_rpath || preload(folder, program->runtime, error));
}

bool program_explain_absence(const struct program *program, struct error *explanation) {
    error_set(explanation, ERROR_UNSUPPORTED, "nothing was simulated: %s ", program->path);
    if (*program->runtime && !is_ours(program->runtime)) {
        error_append(explanation,
                     "needs %s, and warpsim provides " RUNTIME_12 " and " RUNTIME_13
                     ". Rebuild it with nvcc 12 or 13.",
                     program->runtime);
        return true;
    }
    bool is_cuda = program->has_kernels || *program->runtime;
    if (is_cuda && program->ignores_preload) {
        error_append(explanation, "is linked with -static, or is setuid or setgid, so no library "
                                  "can be loaded into it. Build it without that.");
        return true;
    }
    if (is_cuda) return error_append(explanation, "never used the GPU");
    return error_append(explanation, "made no CUDA call. If it starts a CUDA program, it must "
                                     "pass on LD_PRELOAD and LD_LIBRARY_PATH.");
}
