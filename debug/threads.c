#include "debug/threads.h"

#include <inttypes.h>
#include <stdlib.h>

const char *coordinate_name(enum coordinate coordinate) {
    static const char *const NAMES[COORDINATE_COUNT] = {
        [OF_KERNEL] = "kernel", [OF_GRID] = "grid",     [OF_BLOCK] = "block",
        [OF_THREAD] = "thread", [OF_DEVICE] = "device", [OF_SM] = "sm",
        [OF_WARP] = "warp",     [OF_LANE] = "lane",     [OF_BREAKPOINT] = "breakpoint"};
    return NAMES[coordinate];
}

// As in cuda-gdb, kernels count from 0, and a grid that a kernel has launched is negative.
struct coordinates launch_coordinates(uint64_t number, uint64_t parent, unsigned device) {
    struct coordinates coordinates;
    for (unsigned i = 0; i < COORDINATE_COUNT; i++) coordinates.of[i] = ANY;
    coordinates.of[OF_KERNEL] = number - 1;
    coordinates.of[OF_GRID] = parent ? -number : number;
    coordinates.of[OF_DEVICE] = device;
    return coordinates;
}

static void put_triple(int64_t *to, struct dim3 triple) {
    memcpy(to, (int64_t[]){triple.x, triple.y, triple.z}, 3 * sizeof *to);
}

struct coordinates coordinates_of(struct thread thread) {
    const struct launch *launch = thread.launch->launch;
    struct coordinates coordinates = launch_coordinates(
        launch->record.number, launch->caller.request.parent, launch->record.device);
    put_triple(&coordinates.of[OF_BLOCK], thread.warp->block->index);
    put_triple(&coordinates.of[OF_THREAD], warp_thread_index(thread.warp, thread.lane));
    coordinates.of[OF_SM] = thread.warp->sm->number;
    coordinates.of[OF_WARP] = warp_id(thread.warp);
    coordinates.of[OF_LANE] = thread.lane;
    return coordinates;
}

void print_coordinates(FILE *out, const struct coordinates *coordinates, unsigned mask) {
    const char *separator = "";
    EACH_BIT (i, mask) {
        const int64_t *value = &coordinates->of[i];
        if (!coordinate_name(i)) continue;
        fprintf(out, "%s%s ", separator, coordinate_name(i));
        if (i == OF_BLOCK || i == OF_THREAD)
            fprintf(out, "(%" PRId64 ",%" PRId64 ",%" PRId64 ")", value[0], value[1], value[2]);
        else
            fprintf(out, "%" PRId64, *value);
        separator = ", ";
    }
}

uint32_t warp_active_lanes(const struct warp *warp) {
    bool is_parked =
        warp != debugger.running_warp && warp->state == STEP_BLOCKS && warp->group_count;
    return (is_parked ? warp->groups->lanes : warp->active) & warp->live;
}

static bool is_running(struct thread thread) {
    return thread.warp == debugger.running_warp && thread.warp->active >> thread.lane & 1;
}

// NULL for a lane that is among the warp's active ones.
static const struct lane_group *group_of(struct thread thread) {
    const struct warp *warp = thread.warp;
    for (uint32_t i = 0; !is_running(thread) && i < warp->group_count; i++)
        if (warp->groups[i].lanes >> thread.lane & 1) return &warp->groups[i];
    return NULL;
}

struct activation thread_activation(struct thread thread) {
    const struct lane_group *group = group_of(thread);
    if (group) return (struct activation){group->op, group->frame, NULL};
    return (struct activation){is_running(thread) ? debugger.running_op : thread.warp->op,
                               thread.warp->frame, NULL};
}

bool thread_has_arrived(struct thread thread) {
    const struct lane_group *group = group_of(thread);
    return group ? group->state >= GROUP_AT_BARRIER
                 : is_running(thread) || thread.warp->state == STEP_FAULTS;
}

uint64_t thread_true_slot(struct thread thread) {
    if (is_running(thread)) return debugger.running_slot;
    const struct op_note *note = note_of(thread.launch, thread_activation(thread).op);
    return thread_has_arrived(thread) ? own_slot(note) : note->first_slot;
}

uint64_t thread_slot(struct thread thread) {
    const struct kernel_notes *notes = thread.launch->notes;
    uint64_t slot = thread_true_slot(thread);
    return notes->has_plain_prologue && !is_running(thread) && prologue_holds(thread.launch, slot)
               ? notes->functions->shadow->body
               : slot;
}

struct code_place thread_place(struct thread thread) {
    const struct shadow_function *shadow =
        note_of(thread.launch, thread_activation(thread).op)->function->shadow;
    return ptx_place_of(
        shadow_instruction_at(shadow, min_u64(thread_slot(thread), shadow->end - SLOT_BYTES)));
}

static int compare_warps(const void *a, const void *b, void *order) {
    static const enum coordinate KEYS[][5] = {
        [BY_BLOCK] = {OF_KERNEL, OF_BLOCK + 2, OF_BLOCK + 1, OF_BLOCK, OF_WARP},
        [BY_SM] = {OF_DEVICE, OF_SM, OF_WARP, OF_KERNEL, OF_KERNEL}};
    struct coordinates left = coordinates_of(*(const struct thread *)a),
                       right = coordinates_of(*(const struct thread *)b);
    for (size_t i = 0; i < COUNT_OF(*KEYS); i++) {
        enum coordinate key = KEYS[*(enum warp_order *)order][i];
        if (left.of[key] != right.of[key]) return left.of[key] < right.of[key] ? -1 : 1;
    }
    return 0;
}

// It only counts them if there is no list.
static size_t gather_warps(struct thread *list) {
    size_t count = 0;
    for (struct debugged *launch = debugger.launches; launch; launch = launch->next) {
        const struct ptx_grid *grid = launch->launch->grid;
        for (unsigned sm = 0; sm < grid->launch.gpu->sm_count; sm++)
            EACH_BIT (slot, grid->sms[sm].resident)
                for (uint32_t i = 0; i < grid->source.warps_per_block; i++) {
                    struct warp *warp = &grid_block(grid, sm, slot)->warps[i];
                    if (list && warp->live)
                        list[count] = (struct thread){launch, warp, lowest_bit(warp->live)};
                    count += warp->live != 0;
                }
    }
    return count;
}

struct thread *list_warps(enum warp_order order) {
    struct thread *list = calloc(gather_warps(NULL) + 1, sizeof *list);
    if (list) qsort_r(list, gather_warps(list), sizeof *list, compare_warps, &order);
    return list;
}
