// `cuda COORDINATES`: says where the focus is, or moves it.
#include <inttypes.h>
#include <stdlib.h>

#include "debug/commands.h"

static const char USAGE[] =
    "Usage: cuda COORDINATE...          to see the focus, as in `cuda kernel block thread`\n"
    "       cuda COORDINATE VALUE...    to move it, as in `cuda block 1 thread (3,0,0)`\n"
    "The coordinates are kernel, grid, block, thread, device, sm, warp and lane. See `help cuda`.";

static bool fail(FILE *out, const char *message) {
    fputs(message, out);
    return false;
}

static bool lack_focus(FILE *out) {
    fputs(NO_FOCUS, out);
    if (debugger.launches || debugger.queued)
        fputs(
            "\nKernels run when the host waits. `info cuda threads` lists those that have started.",
            out);
    return false;
}

static struct thread first_that_fits(const struct thread *warps, struct selector selector,
                                     unsigned defaults) {
    selector_default(&selector, defaults);
    for (; warps && warps->warp; warps++) {
        uint32_t lanes = selector_lanes(&selector, *warps);
        if (lanes) return (struct thread){warps->launch, warps->warp, lowest_bit(lanes)};
    }
    return (struct thread){0};
}

// What is left out stays as it is. If no such thread is there, what is finer than all that was
// given may change.
static struct thread find_thread(const struct selector *selector) {
    unsigned software = coordinate_range(OF_KERNEL, OF_DEVICE);
    unsigned hardware = coordinate_range(OF_DEVICE, OF_BREAKPOINT);
    unsigned given = selector->given & ~(1U << OF_DEVICE);
    unsigned defaults = !(given & software) ? hardware : !(given & hardware) ? software : 0;
    if (selector->given & (1U << OF_KERNEL | 1U << OF_GRID | 1U << OF_DEVICE))
        defaults &= ~(1U << OF_KERNEL | 1U << OF_GRID);
    struct thread *warps = list_warps(BY_BLOCK),
                  thread = first_that_fits(warps, *selector, defaults);
    unsigned finest = highest_bit(given ? given : selector->given);
    if (!thread.warp) thread = first_that_fits(warps, *selector, defaults & low_bits(finest));
    free(warps);
    return thread;
}

bool focus_command(const char *request, FILE *out) {
    struct selector selector;
    if (!selector_parse(request, &selector) || !selector.given == !selector.asked ||
        (selector.given | selector.asked) >> OF_BREAKPOINT)
        return fail(out, USAGE);
    // Another of the host's threads may be halfway through a step.
    if (!LINK->pc && (selector.asked || debugger.hook->simulating_count)) return lack_focus(out);
    if (selector.asked) {
        struct coordinates coordinates = coordinates_of(debugger.focus);
        print_coordinates(out, &coordinates, selector.asked);
        fputc('\n', out);
        return true;
    }
    struct thread thread = find_thread(&selector);
    if (!thread.warp && !LINK->pc) return lack_focus(out);
    if (!thread.warp)
        return fail(out,
                    "Invalid coordinates. CUDA focus unchanged.\nThat thread has exited, has not "
                    "started, or does not exist: see `info cuda threads`.");
    stops_move_focus(thread);
    bool lacks_arguments =
        !thread.launch->notes->has_plain_prologue && prologue_holds(thread.launch, LINK->pc);
    snprintf(LINK->message, sizeof LINK->message, "%s",
             lacks_arguments
                 ? "It has yet to copy its arguments: use `next` before you read them.\n"
                 : "");
    return true;
}

bool focus_cycle(const char *request, FILE *out) {
    if (*request) return fail(out, "Usage: cuda cycle. To stop at one: set cuda break_on_cycle N");
    if (!LINK->pc) return fail(out, NO_FOCUS);
    const struct launch_record *record = &debugger.focus.launch->launch->record;
    if (!record->timed) return fail(out, "This launch is not timed, and has no cycles.");
    fprintf(out, "cycle %" PRIu64 "\n",
            max_u64(debugger.focus.warp->sm->cycle, record->start_cycle) - record->start_cycle);
    return true;
}
