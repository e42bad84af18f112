// The files that one GPU's launches are recorded in: a list, stats.csv, and one for each kernel.
#pragma once
#include <limits.h>
#include <stdio.h>

#include "base/records.h"
#include "trace/list.h"

struct lines_file {
    bool is_open;
    int descriptor;
    char path[PATH_MAX + NAME_MAX];
};

struct recent_entry {
    uint64_t end_ps; // UINT64_MAX while it runs
    uint64_t stream;
};

// Starts as {.folder = ...}. Its files are made at first use.
struct recording {
    const char *folder;
    unsigned context; // from 1; each process and device in a folder takes the next that is free
    struct lines_file list, stats;
    // Lines of the list wait here for the kernels before them, so that it names only whole files.
    struct waiting_line *first, *last;
    FILE *held; // then here, for a kernel after them
    char *held_text;
    size_t held_bytes;
    struct recent_entry recent[MOST_ENTRIES_BESIDE]; // by position in the list
    uint64_t entry_count;
};

// Keeps the launch's place in the list, and gives the stream for its header. A replay runs a
// stream's kernels in turn, so a graph's branches and a kernel's children get spare ones.
bool recording_begin_kernel(struct recording *recording, const struct launch_record *record,
                            uint64_t start_ps, uint64_t *stream, struct error *error);
// Of one that has begun. NULL when out of memory.
char *recording_kernel_path(const struct recording *recording, const struct launch_record *record);
// For every launch. `line_count` is 0 for one that has no file.
bool recording_end_kernel(struct recording *recording, const struct launch_record *record,
                          uint64_t line_count, struct error *error);
// `offset` is in the address space.
bool recording_add_copy(struct recording *recording, const struct transfer_record *record,
                        uint64_t offset, struct error *error);
void recording_close(struct recording *recording);

// Whether a recording, or NVBit's tracer, could have written a file of this name.
bool is_trace_file_name(const char *name);
// Two kinds of those: a kernel's file, and one that was still being written.
bool is_kernel_file_name(const char *name);
bool is_unfinished_file_name(const char *name);
