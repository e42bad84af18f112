// Hands a warp's system calls to whoever serves them, a lane at a time.
#include <inttypes.h>

#include "ptx/exec/warp.h"
#include "ptx/handlers.h"

static char *locate(const struct system_call *call, uint64_t address, size_t bytes, bool writes,
                    struct error *error) {
    char *place = warp_locate(call->warp, call->thread % WARP_LANES, address, bytes, writes);
    if (!place)
        error_set(error, ERROR_ILLEGAL_ADDRESS,
                  "illegal address: a call was given 0x%" PRIx64 ", which is not in device memory",
                  address);
    return place;
}

bool system_call_read(const struct system_call *call, uint64_t address, void *to, size_t bytes,
                      struct error *error) {
    const char *from = locate(call, address, bytes, false, error);
    return from && memcpy(to, from, bytes);
}

bool system_call_write(const struct system_call *call, uint64_t address, const void *from,
                       size_t bytes, struct error *error) {
    char *to = locate(call, address, bytes, true, error);
    if (to)
        TELL_INSPECTOR(call->warp, call_wrote, call->warp, call->thread % WARP_LANES, address,
                       bytes);
    return to && memcpy(to, from, bytes);
}

static bool serve_lanes(struct warp *warp, const struct op *op, uint32_t lanes, uint64_t cycle) {
    const struct ptx_launch *launch = &warp->sm->grid->launch;
    const struct system_calls *calls = launch->kernel->system_calls;
    const struct op_lists *lists = op->lists;
    struct dim3 index = warp->block->index;
    struct system_call call = {
        .number = op->immediate,
        .block = index.x + launch->grid.x * (index.y + (uint64_t)launch->grid.y * index.z),
        .cycle = cycle,
        .warp = warp,
        .op = op};
    warp->sm->changed = true;
    EACH_BIT (lane, lanes) {
        call.thread = warp->number * WARP_LANES + lane;
        for (uint32_t i = 0; i < lists->in_count; i++)
            call.words[i] = word_at(warp, lists->ins[i])[lane];
        uint64_t result = 0;
        struct error error = {0};
        if (!calls->serve(calls->context, launch->caller, &call, &result, &error)) {
            warp_fault(warp, op, lane, error.kind, "%s", error_message(&error));
            error_clear(&error);
            return false;
        }
        for (uint32_t i = 0; i < lists->out_count; i++)
            word_at(warp, lists->outs[i])[lane] = result >> 32 * i;
    }
    return true;
}

bool system_call_make(struct warp *warp, const struct op *op, uint32_t lanes) {
    struct ptx_grid *grid = warp->sm->grid;
    if (grid->is_timed) return pending_add_turn(warp, op, lanes, serve_lanes);
    pthread_mutex_lock(&grid->call_lock);
    bool served = serve_lanes(warp, op, lanes, 0);
    pthread_mutex_unlock(&grid->call_lock);
    return served;
}
