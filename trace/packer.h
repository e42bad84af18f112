// Reads a trace's blocks, and packs them as steps.
#pragma once
#include "trace/code.h"
#include "trace/file.h"
#include "trace/steps.h"

// What the blocks of all kernels may hold. Beyond it, large ones are spilled.
struct block_budget {
    uint64_t most_bytes;
    _Atomic uint64_t held_bytes;
};

// Starts as {.file = ..., .code = ..., .budget = ...}.
struct packer {
    struct trace_file *file;
    struct trace_code *code;
    struct block_budget *budget;
    bool only_counts;
    struct spill spill;
    bool has_begun;
    bool has_warp; // the file is at one that has not been packed

    struct trace_block block; // the one at hand, but for its steps
    char *steps;
    size_t bytes, capacity;
};

// For packer_free_block. NULL at the end, and after a failure. The last comes only if all of the
// file is sound.
struct trace_block *packer_next_block(struct packer *packer);
// On any thread.
void packer_free_block(struct packer *packer, struct trace_block *block);
void packer_clear(struct packer *packer);
