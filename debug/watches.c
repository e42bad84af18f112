// Stops a thread that is about to store to, or do an atomic on, a watched address.
#include <inttypes.h>
#include <stdlib.h>

#include "debug/commands.h"

enum { MOST_WATCHES = 64 };

static struct watch_point {
    uint64_t number, address, bytes;
    // Shared memory is that of one block.
    uint64_t launch_number;
    struct dim3 block;
    char text[128];
} watches[MOST_WATCHES];

static uint64_t latest_number;

static bool is_shared(uint64_t address) { return address >> 32 == WINDOW_SHARED; }

static bool covers(const struct watch_point *watch, struct thread thread) {
    return !is_shared(watch->address) ||
           (watch->launch_number == thread.launch->launch->record.number &&
            memcmp(&watch->block, &thread.warp->block->index, sizeof watch->block) == 0);
}

static uint64_t generic_address(const struct warp *warp, const struct op *op, unsigned lane) {
    uint64_t address = read_wide(warp, op->in, lane) + op->immediate;
    if (op->mode.space == PTX_SPACE_SHARED)
        return WINDOW_ADDRESS(WINDOW_SHARED) + (uint32_t)address;
    return op->mode.space == PTX_SPACE_LOCAL ? 0 : address;
}

// An atomic's result is not known until its turn comes.
static bool find_new_value(const struct watch_point *watch, struct thread thread,
                           const struct op *op, uint64_t address) {
    const struct sm_state *sm = thread.warp->sm;
    if (strcmp(op->statement->instruction.opcode, "st") != 0 ||
        !warp_locate(thread.warp, thread.lane, watch->address, watch->bytes, false))
        return false;
    if (is_shared(watch->address))
        memcpy(LINK->new_value, thread.warp->shared + (uint32_t)watch->address, watch->bytes);
    else if (!pending_read(sm, watch->address - (uintptr_t)sm->grid->memory.base, watch->bytes,
                           LINK->new_value))
        return false;
    for (uint64_t i = 0; i < op->bytes; i++)
        if (address + i - watch->address < watch->bytes)
            LINK->new_value[address + i - watch->address] =
                word_at(thread.warp, op->in[2 + i / 4])[thread.lane] >> i % 4 * 8;
    return true;
}

void watches_check(struct thread thread, const struct op *op, uint32_t lanes) {
    for (const struct watch_point *watch = watches; watch < watches + debugger.watch_count; watch++)
        EACH_BIT (lane, covers(watch, thread) ? lanes : 0) {
            uint64_t address = generic_address(thread.warp, op, lane);
            if (address >= watch->address + watch->bytes || address + op->bytes <= watch->address)
                continue;
            thread.lane = lane;
            LINK->watch_number = watch->number;
            LINK->has_new_value = find_new_value(watch, thread, op, address);
            stops_at_thread(thread, "\nCUDA watchpoint %" PRIu64 ": %s\n", watch->number,
                            watch->text);
            return;
        }
}

static const char *refusal_of(const struct watch_point *watch) {
    struct allocation allocation;
    if (debugger.watch_count == MOST_WATCHES) return "There are too many watchpoints: delete one.";
    if (!watch->bytes || watch->bytes > MOST_WATCHED_BYTES) return "Watch from 1 to 256 bytes.";
    if (is_shared(watch->address)) return LINK->pc ? NULL : NO_FOCUS;
    return memory_find(debugger.system->memory, (const void *)watch->address, &allocation)
               ? NULL
               : "That is not in global or shared memory.";
}

// The request is ADDRESS BYTES TEXT.
bool watches_add(const char *request, FILE *out) {
    char *rest;
    struct watch_point watch = {.address = strtoull(request, &rest, 0)};
    watch.bytes = strtoull(rest, &rest, 0);
    snprintf(watch.text, sizeof watch.text, "%s", rest + strspn(rest, " "));
    const char *refusal = refusal_of(&watch);
    if (refusal) {
        fputs(refusal, out);
        return false;
    }
    if (is_shared(watch.address)) {
        watch.launch_number = debugger.focus.launch->launch->record.number;
        watch.block = debugger.focus.warp->block->index;
    }
    watch.number = ++latest_number;
    watches[debugger.watch_count++] = watch;
    fprintf(out, "CUDA watchpoint %" PRIu64 ": %s\n", watch.number, watch.text);
    return true;
}

bool watches_delete(const char *request, FILE *out) {
    char *end;
    uint64_t number = strtoull(request, &end, 10);
    for (uint32_t i = 0; !*end && i < debugger.watch_count; i++) {
        if (watches[i].number != number) continue;
        memmove(&watches[i], &watches[i + 1], (--debugger.watch_count - i) * sizeof *watches);
        return true;
    }
    fputs("Usage: cuda unwatch NUMBER, with a number from `info cuda watchpoints`", out);
    return false;
}

void list_watches(struct table *table) {
    fputs(" Num\tAddress\tBytes\tBlockIdx\tWhat\n", table->rows);
    for (const struct watch_point *watch = watches; watch < watches + debugger.watch_count;
         watch++) {
        fprintf(table->rows, " %" PRIu64 "\t0x%" PRIx64 "\t%" PRIu64, watch->number, watch->address,
                watch->bytes);
        if (is_shared(watch->address))
            table_add_triple(table->rows, watch->block);
        else
            fputs("\t-", table->rows);
        fprintf(table->rows, "\t%s\n", watch->text);
    }
}
