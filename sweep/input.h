// What a run's result depends on: a file, a folder or traces, and how they were when last seen.
#pragma once
#include <sys/stat.h>

#include "base/error.h"
#include "sweep/digest.h"
#include "sweep/text.h"

// The file that marks a sweep's folder, which is never part of an input.
#define SWEEP_MARK ".warpsim-sweep"

struct input {
    const char *path;  // in full. It need not exist
    const char *place; // the relative path under which a run finds its own copy, or NULL
    bool is_traces;
    struct digest contents;
    struct digest stamp; // of sizes and times: while it holds, the contents need not be read again
};

struct input_list {
    struct input *items;
    size_t count;
};

// What an input is made of, each folder before what it holds.
struct listing {
    struct listed_file {
        const char *path;
        const char *tail; // what follows the input's own path
        struct stat status;
    } * files;
    size_t count;
    bool is_large; // too large to read whole, or to copy
};

bool input_list_files(struct arena *arena, const struct input *input, struct listing *listing,
                      struct error *error);
// Takes its digests, and adds it.
bool inputs_add(struct arena *arena, struct input_list *list, struct input input,
                struct error *error);
// The first whose contents are no longer the same, or NULL.
const struct input *inputs_find_changed(const struct arena *lasting, const struct input_list *list);

bool is_sweep_folder(const char *path);
