// Stands in for NVIDIA's driver, so that what would have gone around warpsim ends up here. Every
// call fails, and the first from each object says why and what to do.
#include <errno.h>
#include <pthread.h>
#include <search.h>
#include <stdio.h>
#include <string.h>

#include "libcuda/redirect.h"
#include "report/channel.h"

enum driver_status { DRIVER_SUCCESS = 0, DRIVER_INVALID_VALUE = 1, DRIVER_NOT_SUPPORTED = 801 };

static enum bypass explain(const struct loaded_object *caller, const char *function) {
    const char *name = *caller->path ? caller->path : program_invocation_name, *failure = NULL;
    const char *library = redirect_vendor_library(caller);
    enum redirection redirection =
        loaded_object_has_runtime(caller) ? redirect_outcome(caller, &failure) : REDIRECT_DONE;
    if (library) {
        fprintf(stderr,
                "warpsim: cannot simulate %s (%s): it runs machine code through NVIDIA's driver, "
                "so its calls fail. Use kernels that are built from source, such as those of "
                "CUTLASS, CUB, Thrust or cuRAND's device API.\n",
                library, basename(name));
    } else if (redirection == REDIRECT_FAILED) {
        fprintf(stderr, "warpsim: cannot simulate: %s %s.\n", name, failure);
    } else if (redirection == REDIRECT_NOT_TRIED) {
        fprintf(stderr,
                "warpsim: cannot simulate: %s has its own CUDA runtime, which was not redirected. "
                "Start the program with `warpsim run` or after `source setup_environment`, and "
                "keep LD_PRELOAD; or rebuild it with `nvcc -cudart shared`, as the libraries of a "
                "program built with -pg must be.\n",
                name);
    } else {
        fprintf(stderr,
                "warpsim: %s calls the driver API (%s), which is not simulated, so the call fails. "
                "Use the runtime API instead, where cudaLibraryLoadData loads PTX, and no library "
                "that needs the driver, such as cuBLAS.\n",
                name, function);
        return BYPASS_DRIVER_CALL;
    }
    return BYPASS_LOST_WORK;
}

// These ask for the driver, and work without it.
static bool is_compiler(const struct loaded_object *caller) {
    const char *file = basename(caller->path);
    return strstr(file, "libnvrtc") == file || strstr(file, "libnvJitLink") == file ||
           strcmp(program_invocation_short_name, "__nvcc_device_query") == 0; // -arch=native
}

static int compare_addresses(const void *left, const void *right) { return COMPARE(left, right); }

static bool is_first_call(const struct loaded_object *caller) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static void *told;
    pthread_mutex_lock(&lock);
    bool first = !tfind(caller->segments, &told, compare_addresses);
    tsearch(caller->segments, &told, compare_addresses);
    pthread_mutex_unlock(&lock);
    return first;
}

static enum driver_status refuse(const char *function, const void *return_address) {
    int program_errno = errno;
    struct loaded_object caller;
    if (!loaded_object_at(return_address, &caller)) caller = (struct loaded_object){.path = ""};
    if (!is_compiler(&caller) && is_first_call(&caller)) {
        fflush(stdout); // for logs that take both streams
        channel_report_bypass(explain(&caller, function));
    }
    errno = program_errno;
    return DRIVER_NOT_SUPPORTED;
}

#define F(name) \
    EXPORTED enum driver_status name(void) { return refuse(#name, __builtin_return_address(0)); }
#include "libcuda/driver_names.def"

static enum driver_status describe(enum driver_status status, const char **out, const char *success,
                                   const char *not_supported) {
    if (!out) return DRIVER_INVALID_VALUE;
    *out = status == DRIVER_SUCCESS         ? success
           : status == DRIVER_NOT_SUPPORTED ? not_supported
                                            : NULL;
    return *out ? DRIVER_SUCCESS : DRIVER_INVALID_VALUE;
}

EXPORTED enum driver_status cuGetErrorName(enum driver_status status, const char **name) {
    return describe(status, name, "CUDA_SUCCESS", "CUDA_ERROR_NOT_SUPPORTED");
}

EXPORTED enum driver_status cuGetErrorString(enum driver_status status, const char **text) {
    return describe(status, text, "no error", "warpsim does not simulate the driver API");
}
