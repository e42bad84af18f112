// The program that `warpsim run` starts: where it is, and how it gets its CUDA runtime.
#pragma once
#include <limits.h>

#include "base/error.h"

// A shell's exit statuses.
enum { EXIT_CANNOT_EXECUTE = 126, EXIT_NOT_FOUND = 127 };

// All but `path` is empty for a script.
struct program {
    char *path;
    char runtime[32]; // the libcudart that it asks the loader for
    bool has_kernels;
    bool ignores_preload; // it is linked with -static, or runs as another user or group
    bool has_rpath;       // DT_RPATH, which the loader searches before LD_LIBRARY_PATH
};

// Looks for `name` as a shell does. The error is ERROR_NOT_FOUND or ERROR_IO.
bool program_find(struct program *program, const char *name, struct error *error);
void program_free(struct program *program);

// lib/ beside this executable's bin/.
bool program_library_folder(char folder[PATH_MAX], struct error *error);

// Sets the variables that make the loader take warpsim's libcudart, and NVTX report to it.
bool program_swap_runtime(const struct program *program, struct error *error);

// Says why a run never reached warpsim. True if it never could have.
bool program_explain_absence(const struct program *program, struct error *explanation);
