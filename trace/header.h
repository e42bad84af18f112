// The `-key = value` lines at the top of a kernel's trace.
#pragma once
#include "base/launch.h"
#include "base/util.h"
#include "trace/text_reader.h"
#include "trace/text_writer.h"

enum {
    FIRST_VERSION_WITHOUT_IDS = 3, // on grouped lines
    NEWEST_TRACER_VERSION = 5,
    RECORDING_VERSION = 1, // of what our own recordings add
    MOST_TRACE_OPS = 1 << 19,
    WINDOW_BYTES = 16 << 20, // of shared or of local memory, among generic addresses
};

struct trace_header {
    char *name;
    uint64_t id, stream, shared_base, local_base, shared_bytes, registers, architecture, version;
    uint64_t has_source_lines;
    struct dim3 grid, block;
    bool doubles_copies; // a raw file has two lines for each LDGSTS

    // Of our own recordings, and otherwise zeros.
    uint64_t recording_version;
    char *gpu;
    uint64_t code_ops, word_registers, other_registers, local_bytes;
    uint64_t in_graph;

    char *text; // all of its lines, as they were read
};

// A recording's global addresses are the model's offsets, from here.
#define RECORDED_BASE UINT64_C(0x7e0000000000)

// The bits of a global address that are its offset in the model. Real ones keep clear of the
// offsets of the host's memory.
static inline uint64_t offset_bits_of(const struct trace_header *header) {
    return (UINT64_C(1) << (header->recording_version ? 41 : 40)) - 1;
}

static inline uint32_t warps_per_block_of(const struct trace_header *header) {
    return (dim3_volume(header->block) + WARP_LANES - 1) / WARP_LANES;
}

// `header` starts as {0}, and must be cleared whatever happens.
bool trace_header_read(struct trace_header *header, struct text_reader *reader);
void trace_header_clear(struct trace_header *header);
// Of a recording.
void trace_header_write(const struct trace_header *header, struct text_writer *writer);
