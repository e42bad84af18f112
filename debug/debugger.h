// The debugger's half in the debugged process. Its memory is at fixed addresses, so there is one.
// This library has its own copy of the core's code, so it cannot know an op by its handler.
#pragma once
#include "debug/symbols/shadow.h"
#include "device/state.h"
#include "libcudart/debugger.h"
#include "ptx/debug_map.h"
#include "ptx/exec/warp.h"

// A word that a source variable lies in. Its slot is soon another's, so the debugger keeps a copy.
struct kept_word {
    struct mapped_word word;
    bool is_predicate, is_parameter;
};

struct function_notes {
    struct ptx_module *module;
    const struct shadow_function *shadow;
    const struct function_map *map; // NULL without -G
    struct cell_note {
        const struct mapped_name *name; // NULL for one that the function does not declare
        uint32_t first_kept;
    } * cells;
    struct kept_word *kept;
    uint32_t kept_count;
    struct function_notes *next;
};

struct op_note {
    const struct function_notes *function;
    // Lanes that come to the op arrive at these slots: its own instruction's, after those of any
    // that were folded away. With none, they are shown at the first.
    uint64_t first_slot;
    uint32_t slot_count;
    bool is_entry, returns, writes_memory;
    bool is_predicated; // by the optimiser, so that lanes which are off never came to it
    uint32_t *written, written_count; // the kept words that have just got their values
};

struct kernel_notes {
    struct function_notes *functions; // the kernel is the first
    struct op_note *ops;
    bool has_plain_prologue; // which does no more than make these copies
    struct argument_copy {
        uint32_t parameter_offset_bytes, bytes;
        uint32_t to; // a kept word, or an offset in local memory
        bool is_to_register;
    } * copies;
    uint32_t copy_count;
};

// What is still known of a launch when its children run.
struct launch_summary {
    uint64_t number, parent; // the first is 0 until it begins
    unsigned device;
    struct dim3 grid, block;
    char *name, *arguments;
};

struct debugged {
    struct inspector inspector;
    struct launch *launch;
    const struct kernel_notes *notes;
    struct warp_values *values; // for each place that a warp may have
    uint64_t passed_cycle;      // the latest that it has stopped at
    bool awaits_first_stop, has_faulted;
    // Block 0's warps that have yet to come to the kernel's first line, and those of them that have
    // had their stop there already.
    struct block *first_block;
    uint32_t entering_warps, announced_warps;
    struct debugged *next;
};

struct thread {
    struct debugged *launch;
    struct warp *warp; // NULL for no thread
    unsigned lane;
};

// A call in progress.
struct activation {
    const struct op *op;
    struct call_frame *frame;
    struct call_frame *callee; // NULL in the innermost
};

struct debugger {
    struct inspection inspection;
    struct debugger_hook *hook;
    struct system *system;
    struct debugged *launches; // oldest first
    struct queued {
        const struct launch *launch;
        struct queued *next;
    } * queued; // those that have yet to begin, oldest first
    struct thread focus;
    // While gdb has the process: the warp whose op is about to run.
    const struct warp *running_warp;
    const struct op *running_op;
    const char *exception; // that the op has raised for `guilty_lane`, or NULL
    unsigned guilty_lane;
    uint64_t running_slot;
    uint32_t watch_count;
};

extern struct debugger debugger;

static inline const struct op_note *note_of(const struct debugged *launch, const struct op *op) {
    return &launch->notes->ops[op->number];
}

static inline uint64_t own_slot(const struct op_note *note) {
    return note->first_slot + (note->slot_count ? note->slot_count - 1 : 0) * (uint64_t)SLOT_BYTES;
}

static inline uint32_t warp_id(const struct warp *warp) {
    return warp->block->slot * warp->sm->grid->source.warps_per_block + warp->number;
}

// modules.c
// Puts zeros at exactly this address.
bool map_at(uint64_t address, uint64_t bytes, int protection, struct error *error);
// Gives the module its shadow, and tells gdb.
bool modules_load(struct ptx_module *module, struct error *error);

// notes.c
const struct kernel_notes *notes_of(struct ptx_kernel *kernel, struct error *error);
// Finds what a PTX name means, and which of a range it is. NULL if the function has no such name.
const struct mapped_name *find_name(const struct function_map *map, const char *name,
                                    uint32_t *index);

// values.c
bool values_begin(struct debugged *launch);
void values_end(struct debugged *launch);
void values_start_block(struct debugged *launch, const struct block *block);
// The lanes have come to the op.
void values_keep(struct thread thread, const struct op *op, const struct call_frame *frame,
                 uint32_t lanes);
// Where a word's lanes are, or a predicate's bits. NULL if its place is another's now.
uint32_t *values_live_word(struct thread thread, struct activation call, struct mapped_word word);
bool values_read(struct thread thread, struct activation call, uint32_t kept, uint32_t *value);
void values_write(struct thread thread, struct activation call, uint32_t kept, uint32_t value);
// Sets only the debugger's copy.
void values_foretell(struct thread thread, struct activation call, uint32_t kept, uint32_t value);

static inline uint32_t lane_value(const uint32_t *word, bool is_predicate, unsigned lane) {
    return is_predicate ? *word >> lane & 1 : word[lane];
}

static inline void set_lane_value(uint32_t *word, bool is_predicate, unsigned lane,
                                  uint32_t value) {
    if (is_predicate)
        *word = (*word & ~(1U << lane)) | (uint32_t)(value != 0) << lane;
    else
        word[lane] = value;
}

// prologue.c
void prologue_note(struct arena *arena, struct kernel_notes *notes);
bool prologue_holds(const struct debugged *launch, uint64_t slot);
// Its warp has made the copies.
void prologue_end(struct thread thread);
void prologue_end_launch(const struct debugged *launch);

// switch.c
// The registers with which shadow code starts.
struct start_registers {
    uint64_t sp, pc, go_on, callee;
    uint64_t result; // as the host's functions give it
};

// Runs shadow code until that calls back.
void warpsim_device_thread(const struct start_registers *start);
extern const uint8_t warpsim_kernel_return[];
// gdb has a breakpoint there. It goes on to `go_on`.
extern const uint8_t warpsim_debug_event[];
void tell_gdb(enum event event);

// stops.c
extern const struct inspector STOPS;
// Makes the thread the focus, and shows it where it is.
void stops_move_focus(struct thread thread);
// Of a thread that has been shown while the host was stopped, if there is one.
void stops_end_visit(void);
void stops_at_thread(struct thread thread, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void stops_end_launch(struct debugged *launch);

// watches.c
void watches_check(struct thread thread, const struct op *op, uint32_t lanes);
bool watches_add(const char *request, FILE *out);
bool watches_delete(const char *request, FILE *out);

// launches.c
void launches_queue(struct inspection *inspection, const struct launch *launch);
void launches_dequeue(struct inspection *inspection, const struct launch *launch);
struct inspector *launches_begin(struct inspection *inspection, struct launch *launch);
void launches_end(struct inspection *inspection, struct launch *launch);
// Its texts are the caller's to free. They are NULL when out of memory.
struct launch_summary launches_summarise(const struct launch *launch);
// Of a launch that has begun, and can launch others. NULL if it began before gdb came.
const struct launch_summary *launches_find_parent(uint64_t number);
