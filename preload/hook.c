// The library in LD_PRELOAD. It is in every process that the user starts, so it only looks at each
// object as it is loaded, and leaves one that holds NVIDIA's runtime to libcuda/redirect.c.
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <sys/auxv.h>

#include "libcuda/redirect.h"
#include "preload/hook.h"

static void load_and_redirect(const struct loaded_object *object) {
    void *library = loaded_object_open_sibling("libcuda.so.1");
    typeof(warpsim_redirect) *redirect = library ? dlsym(library, "warpsim_redirect") : NULL;
    if (redirect)
        redirect(object);
    else
        fprintf(stderr, "warpsim: this program will not be simulated: %s\n", dlerror());
}

static void examine(const struct loaded_object *object) {
    if (!loaded_object_has_runtime(object)) return;
    int program_errno = errno;
    load_and_redirect(object);
    errno = program_errno;
}

// A library's _init calls this profiling hook, if there is one, before the constructors that
// register its kernels.
EXPORTED void __gmon_start__(void) {
    struct loaded_object caller;
    if (loaded_object_at(__builtin_return_address(0), &caller) && *caller.path) examine(&caller);
}

// The executable may have a hook of its own (-pg) or call none, but its constructors follow ours.
__attribute__((constructor)) static void examine_executable(void) {
    struct loaded_object executable;
    if (loaded_object_at((const void *)getauxval(AT_PHDR), &executable)) examine(&executable);
}

// ASAN_OPTIONS says this too, for programs that define this function, but users overwrite it.
EXPORTED const char *__asan_default_options(void) { return ASAN_OPTIONS_FOR_HOOK; }
