// The opcodes of a trace that no table has, with their counts.
#pragma once
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

enum { MOST_UNKNOWN_OPCODES = 64 };

// Starts as {0}. Sorted by name. Once it is nearly full, the rest share the name "others".
struct unknown_opcodes {
    uint32_t count;
    struct unknown_opcode {
        char name[24];
        uint64_t warp_insts;
    } items[MOST_UNKNOWN_OPCODES];
};

void unknown_opcodes_add(struct unknown_opcodes *unknown, const char *name, size_t name_bytes,
                         uint64_t warp_insts);
void unknown_opcodes_merge(struct unknown_opcodes *total, const struct unknown_opcodes *more);
// A line that starts with `prefix`, unless there are none.
void unknown_opcodes_print(const struct unknown_opcodes *unknown, const char *prefix, FILE *out);
