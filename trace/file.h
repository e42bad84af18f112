// A kernel's trace, as its header and then the lines of one warp after another. A raw file is
// grouped on the way.
#pragma once
#include "trace/header.h"
#include "trace/sorter.h"

struct trace_warp {
    uint64_t block_serial; // from 0, among the blocks that the file has
    struct dim3 block;
    uint32_t number;
    uint64_t line_count;
};

// Starts as {0}, or with either of its first two.
struct trace_file {
    const char *spill_folder; // as for struct spill
    size_t sorter_bytes;      // 0 stands for SORTER_MEMORY_BYTES
    struct trace_header header;
    struct text_reader *text; // for text_fail
    struct error *error;
    bool is_raw;

    struct trace_warp warp; // the latest
    uint64_t lines_left, block_count;
    uint32_t warps_seen; // of its block
    bool is_in_block, has_last_block, has_seen_a_line;
    unsigned id_count; // the fields before a line's own

    struct sorter *sorter;
    uint64_t raw_lines_left;
    bool drops_next_copy, any_warp_exits, any_warp_goes_on;
};

// Reads the header. All failures go to `error`, which must outlast the file. It must be closed
// whatever happens.
bool trace_file_open(struct trace_file *file, const char *path, struct error *error);
void trace_file_close(struct trace_file *file);

// Moves `warp` on, once all its lines have been taken. False at the end, and after a failure.
bool trace_file_next_warp(struct trace_file *file);
// Without its ids. NULL after a failure.
const char *trace_file_next_line(struct trace_file *file, size_t *bytes);

// Of a warp, where the lines of all are sorted.
static inline uint64_t warp_key(uint64_t block, uint32_t warp) {
    return block * MAX_WARPS_PER_BLOCK + warp;
}
