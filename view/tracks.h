// Lays a file's spans out in time, for the page and for Perfetto alike.
#pragma once
#include "report/labels.h"
#include "view/stats_file.h"

// Slices of one lane never overlap, except that a region lies wholly within the one around it, a
// level above.
struct slice {
    const struct stats_span *span;
    uint32_t lane, level;
    uint64_t track_key[3];
    const struct slice *around;
};

// A thread's regions, a stream's kernels, or a device's copies and fills.
struct track {
    unsigned process;
    struct label label;
    struct slice *slices; // by their start
    size_t slice_count;
    uint32_t lane_count;
};

struct tracks {
    struct track *items; // by process
    size_t count;
    struct arena arena;
};

// A device's streams from `last_stream` up share a track. Fails only when out of memory; free the
// arena either way.
bool tracks_lay_out(struct tracks *tracks, const struct stats_file *file, uint64_t last_stream);

// For one of the file's `series`, a list of [ns, IPC, L2 bytes a second, DRAM bytes a second]. Each
// holds until the next, and the last is of zeros. NULL when out of memory.
json_t *tracks_rates(const struct stats_file *file, const json_t *series);
