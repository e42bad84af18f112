#include "api/client.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define RUNTIME_PREFIX "libcudart.so"

static int read_load_count(struct dl_phdr_info *info, size_t info_bytes, void *count) {
    (void)info_bytes;
    *(uint64_t *)count = info->dlpi_adds;
    return 1;
}

struct search {
    size_t to_skip;
    char path[PATH_MAX];
};

static int is_next_runtime(struct dl_phdr_info *info, size_t info_bytes, void *context) {
    (void)info_bytes;
    struct search *search = context;
    if (strncmp(basename(info->dlpi_name), RUNTIME_PREFIX, strlen(RUNTIME_PREFIX)) != 0 ||
        search->to_skip--)
        return 0;
    snprintf(search->path, sizeof search->path, "%s", info->dlpi_name);
    return 1;
}

// The one that stands in for a static runtime is not among the global symbols, and NVIDIA's may be
// loaded too, under the same soname.
static const struct warpsim_service *search_runtimes(void) {
    const struct warpsim_service *service = NULL;
    for (size_t tried = 0; !service; tried++) {
        struct search search = {.to_skip = tried};
        if (!dl_iterate_phdr(is_next_runtime, &search)) break;
        void *runtime = dlopen(search.path, RTLD_LAZY | RTLD_NOLOAD);
        service = runtime ? dlsym(runtime, SERVICE_SYMBOL) : NULL;
        if (runtime) dlclose(runtime); // ours is never unloaded
        dlerror();
    }
    return service;
}

const struct warpsim_service *warpsim_find_service(void) {
    static const struct warpsim_service *_Atomic found;
    static _Atomic uint64_t load_count_at_search;
    if (found) return found;
    uint64_t load_count = 0;
    dl_iterate_phdr(read_load_count, &load_count);
    if (load_count == load_count_at_search) return found;
    int program_errno = errno;
    const struct warpsim_service *service = search_runtimes();
    if (service) found = service;
    load_count_at_search = load_count;
    errno = program_errno;
    return service;
}

static _Thread_local struct pushed {
    const void *owner;
    uint64_t handle;
    warpsim_status status;
    int depth;
    bool came_before_runtime;
    struct pushed *older;
} * newest;

static struct pushed **top_of(const void *owner) {
    struct pushed **link = &newest;
    while (*link && (*link)->owner != owner) link = &(*link)->older;
    return link;
}

warpsim_status warpsim_push_region(const void *owner, const char *name, int *depth) {
    const struct warpsim_service *service = warpsim_find_service();
    const struct pushed *outer = *top_of(owner);
    struct pushed *pushed = malloc(sizeof *pushed);
    *depth = !pushed ? -1 : outer ? outer->depth + 1 : 0;
    if (!pushed) return WARPSIM_BEYOND_LIMIT;
    *pushed = (struct pushed){owner, 0, WARPSIM_UNAVAILABLE, *depth, !service, newest};
    if (service) pushed->status = service->region_begin(name, false, &pushed->handle);
    newest = pushed;
    return pushed->status;
}

warpsim_status warpsim_pop_region(const void *owner, int *depth) {
    const struct warpsim_service *service = warpsim_find_service();
    struct pushed **link = top_of(owner), *top = *link;
    *depth = top ? top->depth : -1;
    if (!top) return service ? WARPSIM_INVALID_VALUE : WARPSIM_UNAVAILABLE;
    *link = top->older;
    if (service && top->came_before_runtime)
        fputs("warpsim: a region is left out: it began before any CUDA code was loaded\n", stderr);
    warpsim_status status =
        service && !top->status ? service->region_end(top->handle) : top->status;
    free(top);
    return status;
}
