// Functions that the driver gives to kernels, such as malloc and those that launch. PTX declares
// them and never defines them. They are served one at a time: in timing mode between windows, in
// the order of the commit.
#pragma once
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

enum { MAX_SYSTEM_CALL_WORDS = 24 };

// One thread's call.
struct system_call {
    uint32_t number;                       // as `find` gave it
    uint32_t words[MAX_SYSTEM_CALL_WORDS]; // the arguments, each in whole words
    uint64_t block, cycle;
    uint32_t thread; // within the block
    struct warp *warp;
    const struct op *op;
};

struct system_calls {
    void *context;
    // False if there is no such function.
    bool (*find)(const char *name, uint32_t argument_words, uint32_t *number);
    // `caller` is the launch's own. Returning false is a fault of the thread.
    bool (*serve)(void *context, void *caller, const struct system_call *call, uint64_t *result,
                  struct error *error);
};

// These take the thread's generic addresses, and fail where it would fault.
bool system_call_read(const struct system_call *call, uint64_t address, void *to, size_t bytes,
                      struct error *error);
bool system_call_write(const struct system_call *call, uint64_t address, const void *from,
                       size_t bytes, struct error *error);
