// The program's allocations and variables.
#pragma once
#include "check/calls.h"

enum buffer_kind {
    BUFFER_DEVICE,
    BUFFER_MANAGED,
    BUFFER_PINNED,
    BUFFER_REGISTERED,
    BUFFER_POOLED,
    BUFFER_GRAPH,
    BUFFER_IMPORTED,
    BUFFER_HEAP, // from malloc in a kernel
    BUFFER_VARIABLE,
    BUFFER_RUNTIME, // the runtime's own
};

// An allocation or a module's variable. One that is freed stays until its addresses are used again.
struct buffer {
    uint64_t start, bytes;
    uint64_t origin; // the address of the shadow's first byte
    uint64_t number; // among the program's allocations, from 1
    enum buffer_kind kind;
    bool is_freed;
    const struct call_site *allocated, *freed; // either may be NULL
    char *name;                                // of a variable
    struct shadow shadow;
    struct copy *copies; // see transfers.c
    uint32_t copy_count, copy_capacity;
    uint64_t settled_task; // a launch that is known to follow all those
};

static inline bool range_holds(uint64_t start, uint64_t room_bytes, uint64_t address,
                               uint64_t bytes) {
    return address - start < room_bytes && bytes <= room_bytes - (address - start);
}

void buffers_start(struct checker *checker);
void buffers_free(struct checker *checker);
// That holds any of the bytes, or NULL.
struct buffer *buffer_at(const struct checker *checker, uint64_t address, uint64_t bytes);
// That holds the address, or else the nearest. NULL if none is near.
struct buffer *buffer_near(const struct checker *checker, uint64_t address);
void buffers_add_variables(struct checker *checker, const struct module *module);
void buffers_note_work_end(struct checker *checker, struct work *work);

static inline bool buffer_holds(const struct buffer *buffer, uint64_t address, uint64_t bytes) {
    return range_holds(buffer->start, buffer->bytes, address, bytes);
}
