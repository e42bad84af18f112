// How gdb gets into a process, whether it started it or has attached: it sets `is_wanted`, and the
// runtime then loads the library of debug/. Until then a debugger costs a test between steps.
#pragma once
#include <stdint.h>

#include "base/error.h"
#include "base/exported.h"

#define DEBUGGER_LIBRARY "libwarpsim_debug.so"

struct system;

// debug/warpsim_gdb/layout.py has the same.
struct debugger_hook {
    volatile uint8_t is_wanted, wants_stop; // gdb sets these
    volatile uint32_t simulating_count; // of waits for the GPUs, and of steps, that are under way
};

extern EXPORTED struct debugger_hook warpsim_debugger;

// Between steps, once `is_wanted`.
void debugger_serve(struct system *system);

// What that calls in the library.
EXPORTED bool warpsim_debug_serve(struct debugger_hook *hook, struct system *system,
                                  struct error *error);
