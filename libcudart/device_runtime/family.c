// A launch's children, with the streams and events that order them. All of these belong to the one
// grid, which is not complete until its children are. Its tail launches come after all the others.
#include <stdlib.h>

#include "libcudart/device_runtime/state.h"

enum { STREAM_HANDLE_TAIL = 3, STREAM_HANDLE_FORGET = 4, FIRST_DEVICE_HANDLE = 0x100 };

struct family {
    void *notes;
    struct work *before_tail; // submitted when the grid ends
    struct work *tail;
};

static void end_family(struct caller *caller, uint64_t time_ps) {
    struct family *family = caller->state;
    work_submit(family->before_tail, time_ps);
    // A tail launch takes the grid's place, so a kernel may be its own tail for ever.
    if (family->tail != family->before_tail)
        work_leave_to(caller->work, family->tail);
    else
        work_follow(caller->work, family->tail);
    work_release(family->before_tail);
    work_release(family->tail);
    notes_free(&family->notes);
    free(family);
}

static struct family *family_of(struct device_call *call) {
    if (call->caller->state) return call->caller->state;
    struct family *family = calloc(1, sizeof *family);
    if (family) family->before_tail = work_new(call->runtime->timeline, NULL, 0);
    if (!family || !family->before_tail) {
        free(family);
        return NULL;
    }
    family->tail = work_retain(family->before_tail);
    call->caller->grid_ended = end_family;
    return call->caller->state = family;
}

void **family_notes(struct device_call *call) {
    struct family *family = family_of(call);
    return family ? &family->notes : NULL;
}

static struct note_key thread_key(const struct device_call *call, enum note_kind kind) {
    return (struct note_key){kind, call->system_call->thread, call->system_call->block};
}

static struct note *find_handle(struct device_call *call, enum note_kind kind, uint64_t handle) {
    return note_find(family_notes(call), (struct note_key){kind, 0, handle});
}

// Where the stream keeps its last work. The threads of a block share stream 0.
static struct work **find_stream(struct device_call *call, cuda_stream handle) {
    struct note *note;
    if (handle == STREAM_HANDLE_PER_THREAD || (!handle && call->per_thread_stream))
        note = note_get(family_notes(call), thread_key(call, NOTE_THREAD_STREAM));
    else if (handle <= STREAM_HANDLE_LEGACY)
        note = note_get(family_notes(call),
                        (struct note_key){NOTE_BLOCK_STREAM, 0, call->system_call->block});
    else
        note = find_handle(call, NOTE_STREAM, handle);
    return note ? &note->work : NULL;
}

static void submit(struct device_call *call, struct work **last, struct work *work) {
    if (last) work_follow(work, *last);
    if (last) work_keep(last, work);
    work_submit(work, caller_time_ps(call->caller, call->system_call));
    work_release(work);
}

enum cuda_status family_append(struct device_call *call, cuda_stream handle, struct work *work) {
    struct family *family = family_of(call);
    struct work **last =
        family && handle == STREAM_HANDLE_TAIL ? &family->tail : find_stream(call, handle);
    if (!work || !family || (!last && handle != STREAM_HANDLE_FORGET)) {
        work_release(work);
        return work && family ? cudaErrorInvalidResourceHandle : cudaErrorMemoryAllocation;
    }
    if (handle != STREAM_HANDLE_TAIL) work_follow(family->before_tail, work);
    submit(call, last, work);
    return cudaSuccess;
}

static enum cuda_status create(struct device_call *call, enum note_kind kind,
                               uint32_t needed_flags) {
    uint64_t out = take_wide(call), handle = FIRST_DEVICE_HANDLE + call->state->handles_made++;
    if (take_word(call) != needed_flags) return cudaErrorInvalidValue;
    if (!note_get(family_notes(call), (struct note_key){kind, 0, handle}))
        return cudaErrorMemoryAllocation;
    return answer_at(call, out, &handle, sizeof handle);
}

static enum cuda_status destroy(struct device_call *call, enum note_kind kind) {
    struct note *note = find_handle(call, kind, take_wide(call));
    if (!note) return cudaErrorInvalidResourceHandle;
    note_delete(family_notes(call), note);
    return cudaSuccess;
}

enum cuda_status device_stream_create(struct device_call *call) {
    return create(call, NOTE_STREAM, STREAM_FLAG_NON_BLOCKING);
}

enum cuda_status device_event_create(struct device_call *call) {
    return create(call, NOTE_EVENT, EVENT_FLAG_UNTIMED);
}

enum cuda_status device_stream_destroy(struct device_call *call) {
    return destroy(call, NOTE_STREAM);
}

enum cuda_status device_event_destroy(struct device_call *call) {
    return destroy(call, NOTE_EVENT);
}

enum cuda_status device_event_record(struct device_call *call) {
    struct note *event = find_handle(call, NOTE_EVENT, take_wide(call));
    struct work **last = find_stream(call, take_wide(call));
    if (!event || !last) return cudaErrorInvalidResourceHandle;
    work_keep(&event->work, *last);
    return cudaSuccess;
}

enum cuda_status device_event_record_with_flags(struct device_call *call) {
    return call->system_call->words[4] ? cudaErrorInvalidValue : device_event_record(call);
}

enum cuda_status device_stream_wait_event(struct device_call *call) {
    struct work **last = find_stream(call, take_wide(call));
    const struct note *event = find_handle(call, NOTE_EVENT, take_wide(call));
    if (!event || !last) return cudaErrorInvalidResourceHandle;
    if (take_word(call)) return cudaErrorInvalidValue;
    struct work *wait = work_new(call->runtime->timeline, NULL, 0);
    if (!wait) return cudaErrorMemoryAllocation;
    work_follow(wait, event->work);
    submit(call, last, wait);
    return cudaSuccess;
}

void family_note_error(struct device_call *call, enum cuda_status status) {
    struct note *note = note_get(family_notes(call), thread_key(call, NOTE_LAST_ERROR));
    if (note) note->value = status;
}

enum cuda_status device_peek_last_error(struct device_call *call) {
    const struct note *note = note_find(family_notes(call), thread_key(call, NOTE_LAST_ERROR));
    call->result = note ? note->value : cudaSuccess;
    return cudaSuccess;
}

enum cuda_status device_last_error(struct device_call *call) {
    device_peek_last_error(call);
    if (call->result) family_note_error(call, cudaSuccess);
    return cudaSuccess;
}
