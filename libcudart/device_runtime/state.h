// What the handlers of calls.def are written with.
#pragma once
#include "device/spans.h"
#include "libcudart/device_runtime/device_runtime.h"

// Device memory, and what of it is handed out.
struct heap {
    char *start;
    struct spans spans;
};

enum { RESTING_BLOCKS = 1024 };

struct device_runtime {
    struct heap heap;    // for malloc
    struct heap scratch; // for parameter buffers and the names of errors
    void *notes;
    uint64_t handles_made, open_launches;
    uint64_t resting[RESTING_BLOCKS], frees; // see heap.c
};

// One thread's call. During it, the context is the calling thread's.
struct device_call {
    struct runtime *runtime;
    struct context *context;
    struct device_runtime *state;
    struct caller *caller;
    const struct system_call *system_call;
    bool per_thread_stream;
    unsigned words_taken;
    uint64_t result;
    struct error *fault; // if this is set, the thread faults
};

#define DEVICE_CALL(name, handler, words) enum cuda_status handler(struct device_call *call);
#define DEVICE_VALUE DEVICE_CALL
#include "libcudart/device_runtime/calls.def"
#undef DEVICE_CALL
#undef DEVICE_VALUE

// calls.c. These take the arguments in order.
uint32_t take_word(struct device_call *call);
uint64_t take_wide(struct device_call *call);
void *take_pointer(struct device_call *call);
struct dim3 take_dim3(struct device_call *call);
// Writes a result where the thread points.
enum cuda_status answer_at(struct device_call *call, uint64_t address, const void *value,
                           size_t bytes);

// heap.c
// 0 if there is no room.
uint64_t heap_take(struct heap *heap, uint64_t bytes, uint64_t alignment_bytes);
// False if it was not taken from there.
bool heap_give_back(struct heap *heap, uint64_t address);

// notes.c: whatever is remembered between calls, in a tree that starts as NULL.
enum note_kind {
    // Of a launch.
    NOTE_BLOCK_STREAM,  // by block
    NOTE_THREAD_STREAM, // by block and thread
    NOTE_LAST_ERROR,    // likewise
    NOTE_STREAM,        // by handle
    NOTE_EVENT,         // likewise
    NOTE_BUFFER,        // by address
    // Of a device.
    NOTE_TEXT, // by the host's address
};

struct note_key {
    enum note_kind kind;
    uint32_t thread;
    uint64_t number;
};

struct note {
    struct note_key key;
    struct work *work; // retained
    uint64_t value;
    struct launch_request request; // of a buffer
};

struct note *note_find(void *const *notes, struct note_key key);
// Finds it, or else adds it as zeros. NULL when out of memory.
struct note *note_get(void **notes, struct note_key key);
void note_delete(void **notes, struct note *note);
void notes_free(void **notes);

// family.c
// The calling launch's. NULL when out of memory.
void **family_notes(struct device_call *call);
// Submits a child's work in one of the caller's streams, and takes over the reference.
enum cuda_status family_append(struct device_call *call, cuda_stream handle, struct work *work);
void family_note_error(struct device_call *call, enum cuda_status status);
