// The table of one thread's ops that -gpgpu_debug_insn prints.
#pragma once
#include <stdio.h>

#include "base/records.h"

// For a launch that has its detail.
void thread_ops_print(const struct launch_record *record, uint64_t thread, FILE *out);
