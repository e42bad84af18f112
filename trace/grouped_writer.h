// Writes the body of a grouped trace, laid out as Accel-Sim's post-processing does.
#pragma once
#include "trace/file.h"

// Starts as {.text = ..., .warps_per_block = ...}.
struct grouped_writer {
    struct text_writer *text;
    uint32_t warps_per_block, next_warp;
    bool is_in_block;
    struct dim3 block;
};

// In order. The warps that it is not told of are listed as empty.
void grouped_begin_warp(struct grouped_writer *writer, struct dim3 block, uint32_t number,
                        uint64_t line_count);
void grouped_write_line(struct grouped_writer *writer, const char *line, size_t bytes);
void grouped_end(struct grouped_writer *writer);

// Groups a raw file. It spills beside `grouped_path`.
bool trace_group(const char *raw_path, const char *grouped_path, unsigned threads,
                 struct error *error);
