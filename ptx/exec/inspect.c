// The emulator's loop again, for a grid that has an inspector.
#include "ptx/exec/run.h"

void ptx_grid_inspect(struct ptx_grid *grid, struct inspector *inspector) {
    grid->inspector = inspector;
    for (unsigned i = 0; i < grid->launch.gpu->sm_count; i++)
        grid->sms[i].is_inspected = inspector && inspector->before_op;
}

uint32_t warp_run_inspected(struct warp *warp, uint64_t stop) {
    return warp_run_with(warp, stop, warp->sm->grid->inspector);
}
