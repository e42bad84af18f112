// The GPU of a replay that names none.
#pragma once
#include "base/error.h"

struct trace_gpu {
    const char *name; // of a built-in one
    char reason[96];
};

// It reads the first kernel's header, so it also tells early of a wrong path.
bool trace_gpu_of(const char *traces, struct trace_gpu *gpu, struct error *error);
