// The tables of `info cuda` that go by device, SM, warp and lane.
#include <inttypes.h>

#include "debug/commands.h"
#include "libcudart/identity.h"
#include "timing/core/sm.h"

enum { SMS_PER_DIGIT = 4 };

void table_add_sm_mask(FILE *rows, const struct device *device, const struct debugged *launch) {
    uint8_t digits[MAX_SMS / SMS_PER_DIGIT] = {0};
    for (const struct debugged *each = debugger.launches; each; each = each->next) {
        if (each->launch->caller.device != device || (launch && each != launch)) continue;
        for (unsigned sm = 0; sm < device->gpu.sm_count; sm++)
            digits[sm / SMS_PER_DIGIT] |= (each->launch->grid->sms[sm].resident != 0)
                                          << sm % SMS_PER_DIGIT;
    }
    fputs("\t0x", rows);
    for (size_t i = divide_up(device->gpu.sm_count, SMS_PER_DIGIT); i--;)
        fprintf(rows, "%x", digits[i]);
}

static bool admits_device(const struct table *table, unsigned number) {
    int64_t wanted = table->selector->values.of[OF_DEVICE];
    return wanted == ANY || wanted == number;
}

static char device_mark(unsigned number) {
    return mark_if(debugger.focus.launch && debugger.focus.launch->launch->record.device == number);
}

void list_devices(struct table *table) {
    fputs(" Dev\tPCI Bus/Dev ID\tName\tDescription\tSM Type\tSMs\tWarps/SM\tLanes/Warp\tMax "
          "Regs/Lane\t"
          "Active SMs Mask\n",
          table->rows);
    for (unsigned i = 0; i < debugger.system->device_count; i++) {
        const struct device *device = &debugger.system->devices[i];
        const struct gpu_config *gpu = &device->gpu;
        if (!admits_device(table, i)) continue;
        fprintf(table->rows, "%c%u\t%02x:00.0\t%s\twarpsim\tsm_%u%u\t%u\t%u\t%d\t%u",
                device_mark(i), i, identity_pci_bus(i), gpu->name, gpu->compute_major,
                gpu->compute_minor, gpu->sm_count, gpu->threads_per_sm / WARP_LANES, WARP_LANES,
                most_registers_per_thread(gpu));
        table_add_sm_mask(table->rows, device, NULL);
        fputc('\n', table->rows);
    }
}

// A device has only its primary context.
void list_contexts(struct table *table) {
    fputs(" Context\tDev\tState\n", table->rows);
    for (unsigned i = 0; i < debugger.system->device_count; i++) {
        const struct device *device = &debugger.system->devices[i];
        if (admits_device(table, i))
            fprintf(table->rows, "%c0x%016" PRIxPTR "\t%u\t%s\n", device_mark(i), (uintptr_t)device,
                    i, device->running ? "active" : "inactive");
    }
}

static bool share_sm(struct thread a, struct thread b) {
    return b.warp && a.warp->sm->number == b.warp->sm->number &&
           a.launch->launch->record.device == b.launch->launch->record.device;
}

void list_sms(struct table *table) {
    fputs(" SM\tActive Warps Mask\n", table->rows);
    uint64_t mask = 0;
    for (const struct thread *each = table->warps; each->warp; each++) {
        if (selector_lanes(table->selector, *each)) mask |= UINT64_C(1) << warp_id(each->warp);
        if (!mask || share_sm(*each, each[1])) continue;
        table_group(table, *each, 1U << OF_DEVICE);
        fprintf(table->rows, "%c%u\t0x%016" PRIx64 "\n", mark_if(share_sm(*each, debugger.focus)),
                each->warp->sm->number, mask);
        mask = 0;
    }
}

// Gives its first active lane.
static struct thread begin_warp_row(struct table *table, struct thread thread) {
    uint32_t active = warp_active_lanes(thread.warp);
    table_group(table, thread, coordinate_range(OF_DEVICE, OF_WARP));
    fprintf(table->rows, "%c%u", mark_if(thread.warp == debugger.focus.warp), warp_id(thread.warp));
    if (active) thread.lane = lowest_bit(active);
    return thread;
}

void list_sm_warps(struct table *table) {
    fputs(" Wp\tActive Lanes Mask\tDivergent Lanes Mask\tActive Physical PC\tKernel\tBlockIdx\t"
          "First Active ThreadIdx\n",
          table->rows);
    for (const struct thread *each = table->warps; each->warp; each++) {
        if (!selector_lanes(table->selector, *each)) continue;
        struct thread first = begin_warp_row(table, *each);
        const struct shadow_function *function =
            note_of(first.launch, thread_activation(first).op)->function->shadow;
        uint32_t active = warp_active_lanes(first.warp);
        fprintf(table->rows, "\t0x%08x\t0x%08x\t0x%016" PRIx64 "\t%" PRId64, active,
                first.warp->live & ~active, thread_slot(first) - function->start,
                coordinates_of(first).of[OF_KERNEL]);
        table_add_triple(table->rows, first.warp->block->index);
        table_add_triple(table->rows, warp_thread_index(first.warp, first.lane));
        fputc('\n', table->rows);
    }
}

void list_lanes(struct table *table) {
    fputs(" Ln\tState\tPC\tThreadIdx\tException\n", table->rows);
    for (const struct thread *each = table->warps; each->warp; each++)
        EACH_BIT (lane, selector_lanes(table->selector, *each)) {
            struct thread thread = {each->launch, each->warp, lane};
            bool is_guilty = debugger.exception && each->warp == debugger.running_warp &&
                             lane == debugger.guilty_lane;
            table_group(table, thread, coordinate_range(OF_DEVICE, OF_LANE));
            fprintf(table->rows, "%c%u\t%s\t0x%016" PRIx64, mark_if(is_focus(thread)), thread.lane,
                    warp_active_lanes(each->warp) >> lane & 1 ? "active" : "divergent",
                    thread_slot(thread));
            table_add_triple(table->rows, warp_thread_index(each->warp, lane));
            fprintf(table->rows, "\t%s\n", is_guilty ? debugger.exception : "None");
        }
}

// NULL if the launch is not timed, or the model has yet to step a warp of it on this SM.
static const struct sm_warp *timed_warp(struct thread thread, const struct sm **sm) {
    const struct launch *launch = thread.launch->launch;
    const struct warp_step *step = thread.warp->sm->step;
    if (!launch->record.timed || !launch->caller.device->timing || !step) return NULL;
    *sm = step->sm;
    EACH_BIT (number, (*sm)->live)
        if ((*sm)->warps[number].handle == thread.warp) return &(*sm)->warps[number];
    return NULL;
}

static void add_blocked_wait(FILE *rows, const struct warp *warp) {
    const struct lane_group *group = warp->groups;
    const struct barrier *barrier = &warp->block->barriers[group->barrier];
    if (group->state == GROUP_AT_BARRIER && barrier->waiting_warps >> warp->number & 1)
        fprintf(rows, "\tbarrier %u, which has %u of %u warps", group->barrier,
                barrier->arrived_warps,
                barrier->threads ? barrier->threads / WARP_LANES : warp->block->live_warps);
    else
        fputs("\tits own other lanes", rows);
}

static void add_wait(FILE *rows, struct thread thread) {
    const struct warp *warp = thread.warp;
    const struct launch_record *record = &thread.launch->launch->record;
    const struct sm *sm;
    const struct sm_warp *timed = timed_warp(thread, &sm);
    uint64_t cycle = timed ? deadline_cycle(timed->ready) : 0;
    if (warp == debugger.running_warp)
        fputs("\tnothing: it is issuing", rows);
    else if (warp->state == STEP_BLOCKS && warp->group_count)
        add_blocked_wait(rows, warp);
    else if (warp->idle_laps)
        fputs("\tmemory to change: it spins", rows);
    else if (!timed)
        fputs("\tits turn", rows);
    else if (cycle == UNKNOWN_CYCLE)
        fprintf(rows, "\t%s",
                sm_warp_waits_for(timed, STALL_OPEN_LOAD)
                    ? "a load or an atomic"
                    : stall_name(deadline_stall(timed->ready)));
    else if (cycle > sm->last_cycle)
        fprintf(rows, "\t%s, until cycle %" PRIu64, stall_name(deadline_stall(timed->ready)),
                cycle - record->start_cycle);
    else
        fprintf(rows, "\t%s",
                timed->unit && timed->unit->free > sm->last_cycle ? stall_name(timed->unit->stall)
                                                                  : "its turn");
}

void list_waits(struct table *table) {
    fputs(" Wp\tKernel\tBlockIdx\tFirst Active ThreadIdx\tFilename\tLine\tWaiting For\n",
          table->rows);
    for (const struct thread *each = table->warps; each->warp; each++) {
        if (!selector_lanes(table->selector, *each)) continue;
        struct thread first = begin_warp_row(table, *each);
        fprintf(table->rows, "\t%" PRId64, coordinates_of(first).of[OF_KERNEL]);
        table_add_triple(table->rows, first.warp->block->index);
        table_add_triple(table->rows, warp_thread_index(first.warp, first.lane));
        table_add_line(table->rows, first);
        add_wait(table->rows, first);
        fputc('\n', table->rows);
    }
}
