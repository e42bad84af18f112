// The way in from the runtime.
#include "debug/debugger.h"

#include <sys/mman.h>

struct debugger debugger = {.inspection = {launches_begin, launches_end,
                                           .launch_queued = launches_queue,
                                           .launch_dropped = launches_dequeue}};

// Launches may be running already, and on several threads.
static bool take_over(struct debugger_hook *hook, struct system *system, struct error *error) {
    static struct share_times unread_times;
    if (system->inspection)
        return error_set(error, ERROR_UNSUPPORTED, "another tool is inspecting them");
    if (!map_at(STAGE_ADDRESS, sizeof(struct stage), PROT_READ | PROT_WRITE, error)) return false;
    debugger.hook = hook;
    debugger.system = system;
    system->inspection = &debugger.inspection;
    system->listener.progressed = NULL; // the terminal is gdb's
    if (thread_pool_size(system->pool) > 1) thread_pool_take_turns(system->pool, &unread_times);
    for (unsigned i = 0; i < system->device_count; i++)
        for (struct launch *launch = system->devices[i].running; launch; launch = launch->next) {
            if (!launch->grid) continue;
            launch->inspection = system->inspection;
            launch->inspector = launches_begin(launch->inspection, launch);
            ptx_grid_inspect(launch->grid, launch->inspector);
        }
    return true;
}

bool warpsim_debug_serve(struct debugger_hook *hook, struct system *system, struct error *error) {
    if (!debugger.system && !take_over(hook, system, error)) return false;
    stops_end_visit();
    if (hook->wants_stop && !debugger.launches) {
        hook->wants_stop = false;
        tell_gdb(EVENT_HOST_STOP);
    }
    return true;
}
