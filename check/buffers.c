// The program's allocations and variables, as they come and go, and those that leak.
#include <inttypes.h>
#include <search.h>
#include <string.h>

#include "check/findings.h"
#include "check/streams.h"
#include "ptx/program.h"

// An address that is further from every buffer has nothing to do with any.
enum { NEAR_BYTES = 64 << 20 };

// Ranges that overlap are equal.
static int compare_buffers(const void *left, const void *right) {
    const struct buffer *a = left, *b = right;
    return a->start > b->start ? a->start - b->start >= b->bytes
                               : -(b->start - a->start >= a->bytes);
}

struct buffer *buffer_at(const struct checker *checker, uint64_t address, uint64_t bytes) {
    struct buffer **found =
        tfind(&(struct buffer){address, .bytes = bytes}, &checker->buffers, compare_buffers);
    return found ? *found : NULL;
}

struct nearest {
    uint64_t address, distance;
    struct buffer *buffer;
};

static void consider(const void *node, VISIT visit, void *context) {
    struct nearest *nearest = context;
    struct buffer *buffer = *(struct buffer *const *)node;
    uint64_t last = buffer->start + buffer->bytes - 1, address = nearest->address;
    uint64_t distance =
        address < buffer->start ? buffer->start - address : address - min_u64(address, last);
    if (visit != preorder && visit != endorder && distance < nearest->distance &&
        buffer->kind != BUFFER_RUNTIME)
        *nearest = (struct nearest){address, distance, buffer};
}

struct buffer *buffer_near(const struct checker *checker, uint64_t address) {
    struct nearest nearest = {address, NEAR_BYTES, NULL};
    twalk_r(checker->buffers, consider, &nearest);
    return nearest.buffer;
}

static void drop_shadow(struct buffer *buffer) {
    shadow_free(&buffer->shadow);
    free(buffer->copies);
    buffer->copies = NULL;
    buffer->copy_count = buffer->copy_capacity = 0;
}

static void free_buffer(void *buffer) {
    drop_shadow(buffer);
    free(((struct buffer *)buffer)->name);
    free(buffer);
}

static void remove_buffer(struct checker *checker, struct buffer *buffer) {
    tdelete(buffer, &checker->buffers, compare_buffers);
    free_buffer(buffer);
    checker->buffer_generation++;
}

// It takes the place of all that it overlaps: what was freed there, or the runtime's block that it
// is a part of.
static struct buffer *add_buffer(struct checker *checker, uint64_t start, uint64_t bytes,
                                 enum buffer_kind kind) {
    for (struct buffer *old; (old = buffer_at(checker, start, bytes));) remove_buffer(checker, old);
    struct buffer *buffer = CHECK_NEW(struct buffer, 1);
    *buffer = (struct buffer){start, bytes, start & -(uint64_t)WIDEST_ACCESS_BYTES, .kind = kind};
    if (kind < BUFFER_VARIABLE) buffer->number = ++checker->allocation_count;
    bool starts_unwritten = kind == BUFFER_DEVICE || kind == BUFFER_POOLED ||
                            kind == BUFFER_GRAPH || kind == BUFFER_HEAP;
    shadow_init(&buffer->shadow, start - buffer->origin + bytes, !starts_unwritten);
    check_need(tsearch(buffer, &checker->buffers, compare_buffers));
    return buffer;
}

static void mark_freed(struct buffer *buffer, const struct call_site *call) {
    buffer->freed = call;
    buffer->is_freed = true;
    drop_shadow(buffer);
}

static void report_if_leaked(struct checker *checker, const struct buffer *buffer) {
    bool is_programs_to_free = buffer->kind <= BUFFER_PINNED || buffer->kind == BUFFER_POOLED ||
                               buffer->kind == BUFFER_HEAP;
    if (checker->setup.finds_leaks && is_programs_to_free && !buffer->is_freed &&
        finding_is_new_among(checker, FINDING_LEAK, &(struct party){.call = buffer->allocated},
                             NULL, buffer->kind))
        finding_send(checker, place_in_buffer(buffer, NULL, buffer->start), NULL, NULL,
                     "%" PRIu64 " bytes were never freed", buffer->bytes);
}

static enum buffer_kind kind_of(const struct allocation *allocation) {
    switch (allocation->origin) {
    case ORIGIN_REGISTERED: return BUFFER_REGISTERED;
    case ORIGIN_GRAPH: return BUFFER_GRAPH;
    case ORIGIN_IMPORTED: return BUFFER_IMPORTED;
    default: break;
    }
    switch (allocation->kind) {
    case MEMORY_MODULE: return BUFFER_RUNTIME;
    case MEMORY_PINNED: return BUFFER_PINNED;
    case MEMORY_MANAGED: return BUFFER_MANAGED;
    default: return allocation->origin == ORIGIN_POOL ? BUFFER_POOLED : BUFFER_DEVICE;
    }
}

static void add_allocation(struct checker *checker, const struct allocation *allocation,
                           const struct call_site *call) {
    if (allocation->origin == ORIGIN_IMPORTED) findings_note_gap(checker, GAP_IMPORTED);
    if (!allocation->bytes) return;
    struct buffer *buffer =
        add_buffer(checker, (uintptr_t)allocation->start, allocation->bytes, kind_of(allocation));
    if (buffer->kind != BUFFER_RUNTIME) buffer->allocated = call;
}

// A block of the runtime's takes its parts with it. The host may use what it has unregistered in
// any way.
static void free_allocation(struct checker *checker, const struct allocation *allocation,
                            const struct call_site *call, bool is_abandoned) {
    for (struct buffer *buffer;
         (buffer = buffer_at(checker, (uintptr_t)allocation->start, allocation->bytes));) {
        if (is_abandoned || buffer->kind == BUFFER_HEAP) report_if_leaked(checker, buffer);
        if (buffer->kind != BUFFER_REGISTERED && buffer->kind < BUFFER_HEAP &&
            buffer->bytes == allocation->bytes) {
            mark_freed(buffer, call);
            break;
        }
        remove_buffer(checker, buffer);
    }
    findings_flush(checker);
}

static void put_off(struct checker *checker, const struct allocation *allocation, struct work *work,
                    bool frees) {
    notes_of(work)->change = *allocation;
    notes_of(work)->frees = frees;
    notes_of(work)->call = call_site_now(checker);
    if (frees) return;
    *CHECK_APPEND(checker->awaited, checker->awaited_count, checker->awaited_capacity) = work;
}

void buffers_note_work_end(struct checker *checker, struct work *work) {
    struct work_notes *notes = work->notes;
    if (!notes || !notes->change.start) return;
    if (notes->frees)
        free_allocation(checker, &notes->change, notes->call, false);
    else
        add_allocation(checker, &notes->change, notes->call);
    notes->change.start = NULL;
    for (uint32_t i = 0; i < checker->awaited_count; i++)
        if (checker->awaited[i] == work)
            checker->awaited[i] = checker->awaited[--checker->awaited_count];
}

static struct checker *checker_of(struct memory_watcher *watcher) {
    return CONTAINER_OF(watcher, struct checker, memory_watcher);
}

static void allocated(struct memory_watcher *watcher, const struct allocation *allocation,
                      struct work *work) {
    struct checker *checker = checker_of(watcher);
    if (work)
        put_off(checker, allocation, work, false);
    else
        add_allocation(checker, allocation, call_site_now(checker));
}

static void freed(struct memory_watcher *watcher, const struct allocation *allocation,
                  struct work *work, bool is_abandoned) {
    struct checker *checker = checker_of(watcher);
    if (work) {
        put_off(checker, allocation, work, true);
        return;
    }
    // cudaFree need not wait for a stream to reach the allocation.
    for (uint32_t i = checker->awaited_count; i--;) {
        struct work *awaited = checker->awaited[i];
        if (notes_of(awaited)->change.start == allocation->start)
            buffers_note_work_end(checker, awaited);
    }
    const struct buffer *buffer = buffer_at(checker, (uintptr_t)allocation->start, 1);
    free_allocation(checker, allocation,
                    buffer && buffer->freed ? buffer->freed : call_site_now(checker), is_abandoned);
}

static void exported(struct memory_watcher *watcher, const char *start) {
    struct buffer *buffer = buffer_at(checker_of(watcher), (uintptr_t)start, 1);
    if (buffer) buffer->shadow.stays_written = true;
    findings_note_gap(checker_of(watcher), GAP_IMPORTED);
}

void buffers_start(struct checker *checker) {
    checker->memory_watcher = (struct memory_watcher){allocated, freed, exported};
    memory_watch(system_memory(checker->system), &checker->memory_watcher);
}

void buffers_free(struct checker *checker) {
    tdestroy(checker->buffers, free_buffer);
    free(checker->awaited);
}

void buffers_add_variables(struct checker *checker, const struct module *module) {
    const struct ptx_program *program = module->program;
    for (const struct symbol *symbol = program->symbols;
         symbol < program->symbols + program->symbol_count; symbol++) {
        if (!symbol_in_device_memory(symbol) || !symbol->bytes) continue;
        uint64_t start = symbol_address(program, symbol);
        const struct buffer *old = buffer_at(checker, start, 1);
        if (old && old->kind == BUFFER_VARIABLE) continue; // managed, and another device has it
        checker->allocation_count -= old && old->number == checker->allocation_count && old->number;
        add_buffer(checker, start, symbol->bytes, BUFFER_VARIABLE)->name =
            check_need(strdup(symbol->variable->name));
    }
}

void checker_note_malloc(struct checker *checker, const struct system_call *call, uint64_t address,
                         uint64_t bytes) {
    if (checker && address && bytes)
        add_buffer(checker, address, bytes, BUFFER_HEAP)->allocated =
            call_site_in_kernel(checker, call);
}

void checker_note_free(struct checker *checker, const struct system_call *call, uint64_t address) {
    struct buffer *buffer = checker ? buffer_at(checker, address, 1) : NULL;
    if (buffer && buffer->kind == BUFFER_HEAP)
        mark_freed(buffer, call_site_in_kernel(checker, call));
}

// A pool's block may still be that of an earlier allocation.
void checker_note_free_later(struct checker *checker, const void *pointer) {
    struct buffer *buffer = checker ? buffer_at(checker, (uintptr_t)pointer, 1) : NULL;
    if (buffer && !buffer->freed) buffer->freed = call_site_now(checker);
}

void checker_note_bad_free(struct checker *checker, const void *pointer) {
    if (!checker) return;
    uint64_t address = (uintptr_t)pointer;
    const struct buffer *buffer = buffer_at(checker, address, 1);
    const char *fault = !buffer                    ? "is in no allocation"
                        : buffer->start != address ? "is not the start of its allocation"
                        : buffer->is_freed         ? "was freed before"
                                           : "is not of the kind that it frees, or is being freed";
    struct party party = party_calling(checker);
    if (finding_is_new_among(checker, FINDING_BAD_FREE, &party, NULL, hash_mix_text(1, fault)))
        finding_send(checker, place_in_buffer(buffer, NULL, address), &party, NULL,
                     "a call on the host was asked to free a pointer that %s", fault);
    findings_flush(checker);
}

static void visit_leak(const void *node, VISIT visit, void *checker) {
    if (visit == postorder || visit == leaf)
        report_if_leaked(checker, *(struct buffer *const *)node);
}

// A program that a limit has ended had no chance to free.
void checker_finish(struct checker *checker) {
    if (!checker) return;
    if (!system_hit_limit(checker->system)) twalk_r(checker->buffers, visit_leak, checker);
    checker->setup.finds_leaks = false;
    findings_flush(checker);
}
