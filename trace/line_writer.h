// Spells machine ops as the lines of a trace.
#pragma once
#include "base/arena.h"
#include "trace/instruction.h"

enum { MOST_WRITTEN_LINE_BYTES = 1024 };

// One op of one warp.
struct issued_op {
    const struct machine_op *op;
    uint32_t lanes;
    // Of an access. Shared and local addresses are offsets, unless the op takes generic ones.
    const uint64_t *addresses;
    uint8_t bytes;
    bool bypasses_l1;
    bool only_arrives; // at a barrier
    bool parts;        // its lanes do
    uint32_t immediate;
};

// Starts as {.source = ..., .header = ..., .gpu = ...}.
struct line_writer {
    const struct warp_source *source;
    const struct trace_header *header;
    const struct gpu_config *gpu;
    struct spelling **spellings; // by op
    struct arena arena;
};

// Gives the length, or 0 when out of memory.
size_t line_writer_spell(struct line_writer *writer, const struct issued_op *issued,
                         char line[MOST_WRITTEN_LINE_BYTES]);
void line_writer_clear(struct line_writer *writer);

// The oldest architecture for which Accel-Sim knows the opcode.
unsigned oldest_architecture_of(enum sass_opcode opcode);
