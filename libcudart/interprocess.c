// Sharing memory and events with another process that runs on warpsim. Processes do not share
// simulated time, so a shared event's recording is done before its call returns, and nobody ever
// has to wait for it.
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "libcudart/allocation.h"
#include "libcudart/api.h"

enum { MEMORY_TICKET = 0x6d656d77, EVENT_TICKET = 0x74766577 };
enum { LAZY_PEER_ACCESS = 1 };

// What a handle holds. The offset is both in the owner's addresses and in its file.
struct ticket {
    int kind, process, file;
    unsigned device;
    uint64_t offset, bytes, serial;
};

struct import {
    struct ticket ticket;
    const struct context *context;
    char *reservation, *start;
    unsigned openings;
    struct import *next;
};

static enum cuda_status issue(struct cuda_ipc_handle *handle, const struct ticket *ticket) {
    *handle = (struct cuda_ipc_handle){{0}};
    memcpy(handle->reserved, ticket, sizeof *ticket);
    return cudaSuccess;
}

static enum cuda_status redeem(const struct cuda_ipc_handle *handle, int kind,
                               struct ticket *ticket) {
    memcpy(ticket, handle->reserved, sizeof *ticket);
    if (ticket->kind != kind) return cudaErrorInvalidValue;
    return ticket->process == getpid() ? cudaErrorDeviceUninitialized : cudaSuccess;
}

enum cuda_status api_export_memory(struct runtime *runtime, struct cuda_ipc_handle *handle,
                                   void *pointer) {
    struct allocation found;
    if (!handle || !memory_find(runtime->memory, pointer, &found) || found.kind != MEMORY_DEVICE ||
        found.origin != ORIGIN_HEAP)
        return cudaErrorInvalidValue;
    uint64_t **serial = (uint64_t **)memory_notes(runtime->memory, found.start);
    if (!*serial && (*serial = malloc(sizeof **serial))) **serial = runtime->calls;
    if (!*serial) return cudaErrorMemoryAllocation;
    int file = memory_export(runtime->memory, found.start, found.bytes);
    if (file < 0) return cudaErrorMapBufferObjectFailed;
    runtime->host_can_watch = true;
    uint64_t offset = found.start - memory_space(runtime->memory, 0)->base;
    return issue(handle, &(struct ticket){MEMORY_TICKET, getpid(), file, found.device, offset,
                                          found.bytes, **serial});
}

static void destroy_import(struct runtime *runtime, void *object) {
    struct import *import = object, **link = &runtime->imports;
    while (*link != import) link = &(*link)->next;
    *link = import->next;
    if (import->start) memory_forget(runtime->memory, import->start);
    if (import->reservation) memory_unreserve(runtime->memory, import->reservation);
}

static const struct handle_type IMPORT = {destroy_import};

static bool map_import(struct runtime *runtime, struct import *import) {
    const struct ticket *ticket = &import->ticket;
    const struct context *owner = runtime_context_of(runtime, ticket->device);
    unsigned device = (owner ? owner : import->context)->number;
    uint64_t skew_bytes = ticket->offset % DEVICE_PAGE_BYTES;
    if (!ticket->bytes || ticket->bytes > HOST_RANGES_BASE) return false;
    // Like pinned memory, it counts against no card of this process.
    import->reservation = memory_reserve(runtime->memory, skew_bytes + ticket->bytes, MEMORY_PINNED,
                                         device, context_bit(import->context));
    if (!import->reservation) return false;
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", ticket->process, ticket->file);
    int file = open(path, O_RDWR | O_CLOEXEC);
    if (file < 0) return false;
    bool is_mapped =
        memory_import(runtime->memory, import->reservation, file, ticket->offset - skew_bytes);
    close(file);
    struct allocation allocation = {import->reservation + skew_bytes,
                                    ticket->bytes,
                                    MEMORY_DEVICE,
                                    device,
                                    ORIGIN_IMPORTED,
                                    .keeper = import};
    if (is_mapped && memory_declare(runtime->memory, &allocation)) import->start = allocation.start;
    return import->start;
}

enum cuda_status api_import_memory(struct runtime *runtime, void **pointer,
                                   struct cuda_ipc_handle handle, unsigned flags) {
    if (!pointer || flags & ~(unsigned)LAZY_PEER_ACCESS) return cudaErrorInvalidValue;
    struct ticket ticket;
    enum cuda_status status = redeem(&handle, MEMORY_TICKET, &ticket);
    if (status) return status;
    const struct context *context = runtime_context(runtime);
    for (struct import *import = runtime->imports; import; import = import->next) {
        if (import->context != context || memcmp(&import->ticket, &ticket, sizeof ticket) != 0)
            continue;
        import->openings++;
        return ANSWER(pointer, import->start);
    }
    struct import *import = handle_new(runtime, &IMPORT, sizeof *import, context);
    if (!import) return cudaErrorMemoryAllocation;
    *import = (struct import){ticket, context, .openings = 1, .next = runtime->imports};
    runtime->imports = import;
    runtime->host_can_watch = true;
    if (map_import(runtime, import)) return ANSWER(pointer, import->start);
    handle_delete(runtime, import);
    return cudaErrorMapBufferObjectFailed;
}

enum cuda_status api_close_import(struct runtime *runtime, void *pointer) {
    enum cuda_status status = runtime_wait_for_device(runtime, runtime_context(runtime));
    if (status) return status;
    struct allocation found;
    if (!allocation_at(runtime, pointer, &found) || found.origin != ORIGIN_IMPORTED)
        return cudaErrorInvalidValue;
    struct import *import = found.keeper;
    if (--import->openings == 0) handle_delete(runtime, import);
    return cudaSuccess;
}

enum cuda_status api_export_event(struct runtime *runtime, struct cuda_ipc_handle *handle,
                                  cuda_event event_handle) {
    struct event *event = events_find(runtime, event_handle);
    if (!handle) return cudaErrorInvalidValue;
    if (!event || !event->may_be_shared) return cudaErrorInvalidResourceHandle;
    event->is_shared = true;
    issue(handle, &(struct ticket){EVENT_TICKET, getpid(), .serial = event_handle});
    return runtime_wait(runtime, event->context, event->recording);
}

enum cuda_status api_import_event(struct runtime *runtime, cuda_event *event,
                                  struct cuda_ipc_handle handle) {
    struct ticket ticket;
    enum cuda_status status = redeem(&handle, EVENT_TICKET, &ticket);
    if (!status)
        status = api_event_create_with_flags(runtime, event,
                                             EVENT_FLAG_UNTIMED | EVENT_FLAG_INTERPROCESS);
    if (!status) events_find(runtime, *event)->is_shared = true;
    return status;
}
