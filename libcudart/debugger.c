#include "libcudart/debugger.h"

#include <dlfcn.h>
#include <stdio.h>

#include "preload/loaded_object.h"

struct debugger_hook warpsim_debugger;

void debugger_serve(struct system *system) {
    static typeof(warpsim_debug_serve) *serve;
    struct error error = {0};
    if (!serve) {
        void *library = loaded_object_open_sibling(DEBUGGER_LIBRARY);
        serve = library ? dlsym(library, "warpsim_debug_serve") : NULL;
        if (!serve) error_set(&error, ERROR_IO, "%s", dlerror());
    }
    if (serve && serve(&warpsim_debugger, system, &error)) return;
    fprintf(stderr, "warpsim: kernels cannot be debugged: %s\n", error_message(&error));
    error_clear(&error);
    warpsim_debugger.is_wanted = false;
}
