// A traced kernel's code, which is learnt from its lines as they come.
#pragma once
#include "base/arena.h"
#include "base/unknown_opcodes.h"
#include "trace/instruction.h"

// One instruction, as the lines spell it.
struct known_line {
    uint64_t pc;
    const char *text; // its fixed fields
    uint32_t text_bytes;
    struct known_line *follower; // the latest to come after it
    struct instruction instruction;
    struct code_place place;
};

// Starts as {.header = ..., .gpu = ...}.
struct trace_code {
    const struct trace_header *header;
    const struct gpu_config *gpu;
    struct register_file registers;
    struct machine_op *ops; // MOST_TRACE_OPS of them, which never move
    const struct known_line **lines_by_op;
    struct known_line **lines_by_pc; // the latest that was looked up, by a PC's low bits
    void *line_tree;                 // all of them
    uint32_t op_end;
    uint32_t main_op_end; // without the functions that the kernel calls
    uint32_t called_op_count;
    struct arena arena;
};

// What is known of a warp's latest lines. Starts as {0}.
struct code_walk {
    struct known_line *latest;
    uint32_t call_depth;
    uint16_t predicate; // that of the latest comparison
};

bool trace_code_init(struct trace_code *code);
void trace_code_clear(struct trace_code *code);

// Takes a line's fixed fields. NULL after a failure, which it gives to `reader`.
struct known_line *trace_code_take(struct trace_code *code, struct code_walk *walk,
                                   const struct line_start *start, const char **at, const char *end,
                                   struct text_reader *reader);

// Counts one line of an instruction whose opcode is unknown.
void known_line_count_unknown(const struct known_line *line, struct unknown_opcodes *unknown);
