// A list of kernels and copies, such as kernelslist.g.
#pragma once
#include "trace/header.h"

#define LIST_WAIT_NAME "WarpsimWait"

enum { MOST_ENTRIES_BESIDE = 30 };

// When a recording's entry starts: this long after the end of all before it, but for the last few,
// of which it follows only those in its stream.
struct list_wait {
    uint64_t delay_ps, beside;
};

struct list_entry {
    struct list_wait wait;
    const char *line;   // as in the list
    const char *kernel; // the path of its file; NULL for a copy
    enum transfer_kind copy;
    uint64_t address, bytes;
};

// Starts as {0}.
struct trace_list {
    char *path;               // of the list, or of the one kernel that stands for a list
    struct text_reader *text; // NULL in the second case
    struct error *error;
    char *kernel_path;
    uint64_t kernel_count, copied_bytes, waited_ps; // so far
};

// Takes a list, a kernel's file, or a folder with a list in it or in its traces/. `wants_raw`
// chooses where a folder has both kinds. All failures go to `error`. It must be closed whatever
// happens.
bool trace_list_open(struct trace_list *list, const char *path, bool wants_raw,
                     struct error *error);
// The entry lasts until the next call. False at the end, and after a failure.
bool trace_list_next(struct trace_list *list, struct list_entry *entry);
// Whether it is named as a context's raw list, and no other beside it is.
bool trace_list_is_of_only_context(const struct trace_list *list);
void trace_list_close(struct trace_list *list);

// Of the first kernel of what trace_list_open takes. `header` is as for trace_header_read.
bool trace_list_first_header(const char *path, struct trace_header *header, struct error *error);

// Whether a path is a folder, or has a name such as the tracer gives.
bool looks_like_traces(const char *path);
// The word that starts a copy's line.
const char *list_copy_name(enum transfer_kind kind);
