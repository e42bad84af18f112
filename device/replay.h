// Runs the kernels and copies of a list of traces.
#pragma once
#include "base/unknown_opcodes.h"
#include "device/system.h"

enum { REPLAY_MEMORY_BYTES = 128 << 20 };

// On the first device of a new system, to the list's end or a limit. `path` is as for
// trace_list_open. Blocks beyond `memory_bytes` wait in a temporary file. After a failure, the
// launches before it have run.
bool replay(struct system *system, const char *path, uint64_t memory_bytes,
            struct unknown_opcodes *unknown, struct error *error);
