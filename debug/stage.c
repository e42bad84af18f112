#include "debug/stage.h"

#include "debug/threads.h"

static struct {
    struct thread thread;
    struct activation innermost, kernel;
} staged;

static void show_calls(struct thread thread, struct activation call) {
    size_t innermost = MOST_FRAMES - 1 - call.frame->depth;
    LINK->sp = (uintptr_t)&STAGE->stack[innermost];
    LINK->stack_address = (uintptr_t)&STAGE->next_stack[innermost];
    LINK->stack_bytes = (MOST_FRAMES - innermost) * sizeof *STAGE->stack;
    for (size_t at = innermost;; at++) {
        struct call_frame *frame = call.frame;
        STAGE->cells[at + 1] = variables_show(thread, call);
        if (!frame->depth) break;
        STAGE->next_stack[at] = own_slot(note_of(thread.launch, frame->call)) + SLOT_BYTES;
        call = (struct activation){frame->call, frame->parent, frame};
    }
    STAGE->next_stack[MOST_FRAMES - 1] = (uintptr_t)warpsim_kernel_return;
    staged.kernel = call;
}

static void describe(struct thread thread) {
    const struct ptx_launch *launch = &thread.warp->sm->grid->launch;
    struct dim3 grid = launch->grid, block = launch->block;
    STAGE->built_ins = (struct built_ins){warp_thread_index(thread.warp, thread.lane),
                                          thread.warp->block->index, block, grid, WARP_LANES};
    snprintf(LINK->shape, sizeof LINK->shape, "<<<(%u,%u,%u),(%u,%u,%u)>>>", grid.x, grid.y, grid.z,
             block.x, block.y, block.z);
    FILE *out = fmemopen(LINK->focus, sizeof LINK->focus, "w");
    if (!out) return;
    struct coordinates coordinates = coordinates_of(thread);
    print_coordinates(out, &coordinates, coordinate_range(OF_KERNEL, OF_BREAKPOINT));
    fclose(out);
}

void stage_show(struct thread thread, uint64_t slot) {
    struct activation call = thread_activation(thread);
    // The op before has given its results, and the inspector has yet to hear of this one.
    if (!thread_has_arrived(thread)) values_keep(thread, call.op, call.frame, 1U << thread.lane);
    prologue_show(thread);
    staged.thread = thread;
    staged.innermost = call;
    LINK->pc = slot;
    describe(thread);
    show_calls(thread, call);
    registers_show(thread, call, slot);
    memory_show(thread);
}

void stage_take_back(void) {
    variables_take_back();
    registers_take_back(staged.thread, staged.innermost);
    memory_take_back(staged.thread, staged.kernel);
    prologue_take_back(staged.thread);
    LINK->pc = LINK->sp = 0;
}
