// Says which thread went wrong, and where in the program.
#include "base/demangle.h"
#include "ptx/exec/warp.h"

struct dim3 warp_thread_index(const struct warp *warp, unsigned lane) {
    uint32_t(*indices)[WARP_LANES] = warp->sm->grid->thread_indices[warp->number];
    return (struct dim3){indices[0][lane], indices[1][lane], indices[2][lane]};
}

void describe_op(const struct op *op, struct error *error) {
    const struct ptx_statement *statement = op->statement;
    const struct ptx_module *module = statement->location.module;
    struct code_place place = ptx_place_of(statement);
    error_append(error, "\n    at ");
    if (place.file) error_append(error, "%s:%u, ", place.file, place.line);
    error_append(error, "%s:%u: %.*s", module->origin, place.ptx_line, (int)place.ptx_bytes,
                 place.ptx);
}

void describe_kernel(const struct ptx_grid *grid, struct error *error) {
    error_append(error, "\n    in kernel ");
    demangle_append(error, grid->launch.kernel->needs.name);
}

bool warp_fail(struct warp *warp, const struct op *op, unsigned lane, struct error *fault) {
    struct sm_state *sm = warp->sm;
    struct inspector *inspector = sm->grid->inspector;
    if (inspector && inspector->faulted) inspector->faulted(inspector, warp, op, lane, fault);
    warp->op = op;
    warp->state = STEP_FAULTS;
    if (sm->fault.kind) {
        error_clear(fault);
        return false;
    }
    sm->fault_cycle = sm->cycle;
    return error_move(&sm->fault, fault);
}

bool warp_fault(struct warp *warp, const struct op *op, unsigned lane, enum error_kind kind,
                const char *format, ...) {
    const struct ptx_grid *grid = warp->sm->grid;
    struct error fault = {0};
    va_list arguments;
    va_start(arguments, format);
    error_set_v(&fault, kind, format, arguments);
    va_end(arguments);
    struct dim3 block = warp->block->index, thread = warp_thread_index(warp, lane);
    describe_kernel(grid, &fault);
    error_append(&fault, ", block (%u,%u,%u), thread (%u,%u,%u)", block.x, block.y, block.z,
                 thread.x, thread.y, thread.z);
    describe_op(op, &fault);
    if (!op->statement->instruction.source.line)
        error_append(&fault, "\nBuild with -lineinfo to see the line of the source.");
    return warp_fail(warp, op, lane, &fault);
}
