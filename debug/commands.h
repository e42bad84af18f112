// What `cuda` and `info cuda` do. A command that gives false has written its error to `out`.
#pragma once
#include "debug/threads.h"

#define NO_FOCUS "Focus not set on any active CUDA kernel."

// Rows of cells between tabs, printed in columns. A row starts with its mark, and a heading with #.
struct table {
    FILE *rows;
    const struct selector *selector;
    const struct thread *warps;
    struct coordinates heading; // of the latest group
};

// table.c
void table_print(const char *rows, FILE *out);
// Starts a group, unless the thread is in the latest, by the coordinates in the mask.
void table_group(struct table *table, struct thread thread, unsigned mask);
void table_add_triple(FILE *rows, struct dim3 triple);
// The file and the line.
void table_add_line(FILE *rows, struct thread thread);

// focus.c
bool focus_command(const char *request, FILE *out);
bool focus_cycle(const char *request, FILE *out);

typedef void table_filler(struct table *table);

// hardware_tables.c
table_filler list_devices, list_contexts, list_sms, list_sm_warps, list_lanes, list_waits;
// watches.c
table_filler list_watches;
// software_tables.c
table_filler list_kernels, list_blocks, list_threads, list_launch_trace, list_launch_children;
// hardware_tables.c. Those of a device that hold warps of this launch, or with NULL of any.
void table_add_sm_mask(FILE *rows, const struct device *device, const struct debugged *launch);

// commands.c. gdb calls it, with LINK->request.
__attribute__((visibility("default"))) void warpsim_debug_command(void);

static inline char mark_if(bool is_focus) { return LINK->pc && is_focus ? '*' : ' '; }

static inline bool is_focus(struct thread thread) {
    return thread.warp == debugger.focus.warp && thread.lane == debugger.focus.lane;
}
