// What the fuzzers feed, and how they vary their input. A target aborts when a promise is broken.
// test/fuzz/run drives them with libFuzzer, and test/unit/fuzz_test.c briefly without it.
#pragma once
#include <stdio.h>
#include <stdlib.h>

#include "base/config/config.h"
#include "base/util.h"

#define REQUIRE(promise) \
    ((promise) ? (void)0 \
               : (fprintf(stderr, "%s:%d: broken: %s\n", __FILE__, __LINE__, #promise), abort()))

// A failure says why, and success says nothing.
static inline bool explained(bool succeeded, struct error *error) {
    REQUIRE(succeeded ? !error->kind : error->kind && *error_message(error));
    error_clear(error);
    return succeeded;
}

// Ends one file of a config or of traces, or one object of a program.
enum { PART_SEPARATOR = '\f' };

// Each gives whether the input was accepted.
typedef bool fuzz_target(const char *data, size_t bytes);
fuzz_target fuzz_image;  // a fat binary or a cubin
fuzz_target fuzz_config; // writes files named 0 to 3 in the working directory, and reads the first
fuzz_target fuzz_gpu;    // likewise, and runs a kernel on the GPU that they describe
fuzz_target fuzz_module; // parses PTX both ways, links it and gives its variables their values
fuzz_target fuzz_kernel; // lowers PTX, and runs it for a while in each mode
fuzz_target fuzz_trace;  // writes a list and two kernels' files there, and replays and groups them

// Runs the first kernels of a module, until one stops. The GPU must set a limit on the run.
bool fuzz_run(const struct gpu_config *gpu, const char *ptx, size_t bytes);

// A text that is being changed in place. It is not NUL-terminated.
struct mutant {
    char *text;
    size_t bytes, capacity_bytes;
    unsigned seed;
};

void mutate_ptx(struct mutant *mutant);
void mutate_config(struct mutant *mutant);
void mutate_trace(struct mutant *mutant);
