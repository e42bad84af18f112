// prefetch: to the timing model, a load of whole lines that writes no register. It never faults.
#include "ptx/exec/warp.h"
#include "ptx/handlers.h"

bool prefetch_lines(struct warp *warp, const struct op *op, uint32_t lanes) {
    const struct ptx_grid *grid = warp->sm->grid;
    if (!grid->is_timed) return true;
    uint32_t line_bytes = grid->launch.gpu->l2.line_bytes;
    struct memory_access *access = &warp->sm->step->memory;
    *access = (struct memory_access){
        .bytes = line_bytes, .local_words = 1, .bypass_l1 = op->mode.flags & FLAG_uncached};
    EACH_BIT (lane, lanes) {
        uint64_t address = read_wide(warp, op->in, lane) + op->immediate, offset;
        if (op->mode.space == PTX_SPACE_LOCAL)
            address = WINDOW_ADDRESS(WINDOW_LOCAL) | (uint32_t)address;
        const struct host_range *range = address_space_host_range(&grid->memory, address, 1);
        if (address >> 32 == WINDOW_LOCAL && (uint32_t)address < grid->local_bytes) {
            offset = local_timing_address(warp, lane, (uint32_t)address);
            access->space = SPACE_LOCAL;
        } else if (range) {
            offset = host_range_offset(range, address);
        } else if (address_space_holds(&grid->memory, address, 1)) {
            offset = address - (uintptr_t)grid->memory.base;
        } else {
            continue;
        }
        access->lanes |= 1U << lane;
        access_set_address(access, lane, offset & -(uint64_t)line_bytes);
    }
    if (access->lanes) access_describe_scattered(access);
    return true;
}
