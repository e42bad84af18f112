// What a simulating process tells `warpsim run`, as bytes. Both ends are of one build.
#pragma once
#include <stdio.h>

#include "base/arena.h"
#include "base/records.h"
#include "base/unknown_opcodes.h"

// A call that went around warpsim, and failed. Some programs, such as those that use MPI, only
// probe the driver and then do well without it.
enum bypass { BYPASS_NONE, BYPASS_DRIVER_CALL, BYPASS_LOST_WORK };

enum message_kind {
    MESSAGE_RANK, // the process is one of a job's
    MESSAGE_LAUNCH,
    MESSAGE_TRANSFER,
    MESSAGE_REGION,
    MESSAGE_SERIES,
    MESSAGE_STOP, // the process ends after its last chosen launch
    MESSAGE_BYPASS,
    MESSAGE_UNKNOWN_OPCODES,
    MESSAGE_CHECK, // JSON from the checker: see check/findings.c
    MESSAGE_KIND_COUNT
};

struct message {
    enum message_kind kind;
    union {
        const void *body;
        const struct rank *rank;
        const struct launch_record *launch; // without its detail's trace
        const struct transfer_record *transfer;
        const struct region_record *region;
        const struct series *series;
        const enum bypass *bypass;
        const struct unknown_opcodes *unknown_opcodes;
        const char *text;
    };
};

// A failure shows in ferror.
void message_write(struct message message, FILE *out);
// The message points into `bytes` and `arena`.
bool message_read(struct message *message, const char *bytes, size_t byte_count,
                  struct arena *arena, struct error *error);
