// The fields of an instruction's line, after any ids.
#pragma once
#include "trace/header.h"

enum { MOST_LINE_REGISTERS = 16, MOST_OPCODE_BYTES = 127, ZERO_REGISTER = 255 };

// These come first, and differ from one warp to the next.
struct line_start {
    uint64_t source_line, pc, mask;
};

// These are the same each time that an instruction runs.
struct line_fixed {
    char opcode[MOST_OPCODE_BYTES + 1];
    uint16_t destinations[MOST_LINE_REGISTERS], sources[MOST_LINE_REGISTERS];
    unsigned destination_count, source_count;
    uint64_t width_bytes;
    bool has_immediate; // one that is not 0, where it has no width; older tracers write none
};

// Each moves `*at` on. It gives NULL, or words for what it expected and did not find.
const char *line_take_start(const char **at, const struct trace_header *header,
                            struct line_start *start);
const char *line_take_fixed(const char **at, struct line_fixed *fixed);
// Of the mask's lanes, by lane.
const char *line_take_addresses(const char **at, uint32_t mask, uint64_t addresses[WARP_LANES]);

// Returns false.
bool line_fail(struct text_reader *reader, const char *expected, const char *at);
