// Decides when gdb gets to see a thread. A breakpoint is gdb's own, an int3 in a slot. One that the
// user did not set belongs to `step`, `next` or `finish`, and then only the focus may stop at any.
#include <inttypes.h>
#include <stdlib.h>

#include "debug/stage.h"
#include "debug/threads.h"

enum { MOST_RESULT_WORDS = 1024, MOST_STEPPED_FUNCTIONS = 2 };

// The focus as gdb last saw it.
static struct {
    uint64_t pc, sp;
    const struct shadow_function *functions[MOST_STEPPED_FUNCTIONS]; // its own, and its caller
    uint32_t depth;
    bool is_stepped;
    bool is_early; // it has yet to arrive at `pc`
    // These follow it as it is stepped.
    uint64_t return_slot;
    uint32_t latest_depth;
    uint32_t result_words[MOST_RESULT_WORDS];
    uint64_t result;
    const struct debugged *exited_from;
} shown;

static bool has_int3(uint64_t address) {
    return *(const volatile uint8_t *)address == BREAKPOINT_OPCODE;
}

// The next after `known`, which starts as NULL.
static const struct user_breakpoint *breakpoint_at(uint64_t slot,
                                                   const struct user_breakpoint *known) {
    for (known = known ? known + 1 : LINK->breakpoints;
         known < LINK->breakpoints + LINK->breakpoint_count; known++)
        if (known->address == slot) return known;
    return NULL;
}

static bool has_own_int3(uint64_t slot) { return has_int3(slot) && !breakpoint_at(slot, NULL); }

static bool gdb_is_stepping(void) {
    if (has_int3(shown.pc + SLOT_GO_ON) || has_int3((uintptr_t)warpsim_kernel_return)) return true;
    for (uint32_t depth = 1; depth <= shown.depth; depth++)
        if (has_own_int3(STAGE->next_stack[MOST_FRAMES - 1 - depth])) return true;
    for (unsigned i = 0; i < MOST_STEPPED_FUNCTIONS && shown.functions[i]; i++)
        for (uint64_t slot = shown.functions[i]->first_slot; slot < shown.functions[i]->end;
             slot += SLOT_BYTES)
            if (has_own_int3(slot)) return true;
    return false;
}

// A stop on the host may have ended the step.
static bool is_still_stepped(void) {
    return shown.is_stepped = shown.is_stepped && gdb_is_stepping();
}

static void follow_calls(const struct debugged *launch, const struct call_frame *frame) {
    shown.latest_depth = frame->depth;
    shown.return_slot = frame->depth ? own_slot(note_of(launch, frame->call)) + SLOT_BYTES : 0;
}

static void show(struct thread thread, uint64_t slot) {
    struct activation call = thread_activation(thread);
    const struct call_frame *frame = call.frame;
    debugger.focus = thread;
    stage_show(thread, slot);
    shown.pc = slot;
    shown.sp = LINK->sp;
    shown.depth = frame->depth;
    shown.functions[0] = note_of(thread.launch, call.op)->function->shadow;
    shown.functions[1] =
        frame->depth ? note_of(thread.launch, frame->call)->function->shadow : NULL;
    shown.is_early = !thread_has_arrived(thread);
    shown.exited_from = NULL;
    follow_calls(thread.launch, frame);
}

void stops_move_focus(struct thread thread) {
    if (LINK->pc) stage_take_back();
    show(thread, thread_slot(thread));
}

void stops_end_visit(void) {
    if (LINK->pc) stage_take_back();
}

static void present(struct thread thread, enum event event) {
    uint64_t from = shown.pc, from_sp = shown.sp, slot = thread_slot(thread);
    bool takes_one_step = event == EVENT_STEP && has_int3(from + SLOT_GO_ON);
    show(thread, slot);
    struct start_registers start = {shown.sp, slot, slot, slot, shown.result};
    if (event == EVENT_STOP) start.pc = (uintptr_t)warpsim_debug_event;
    // gdb awaits the return of the call that the last slot made, and then watches each instruction.
    if (takes_one_step) {
        start.sp = from_sp;
        start.pc = from + SLOT_GO_ON;
        if (shown.sp != from_sp)
            start.go_on = from + (shown.sp < from_sp ? SLOT_CALL : SLOT_RETURN);
    }
    memcpy((void *)LINK->sp, (const void *)LINK->stack_address, LINK->stack_bytes);
    LINK->event = event;
    LINK->has_stopped = false;
    warpsim_device_thread(&start);
    stage_take_back();
    LINK->watch_number = 0;
    shown.is_stepped = gdb_is_stepping();
}

void stops_at_thread(struct thread thread, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(LINK->message, sizeof LINK->message, format, arguments);
    va_end(arguments);
    present(thread, EVENT_STOP);
}

static bool is_focus_among(const struct warp *warp, uint32_t lanes) {
    return warp == debugger.focus.warp && lanes >> debugger.focus.lane & 1;
}

static struct thread one_of(struct thread thread, uint32_t lanes) {
    thread.lane = is_focus_among(thread.warp, lanes) ? debugger.focus.lane : lowest_bit(lanes);
    return thread;
}

static uint32_t lanes_that_may_pass(const struct user_breakpoint *breakpoint,
                                    const struct warp *warp, uint32_t lanes) {
    const uint32_t *least = breakpoint->least, *most = breakpoint->most;
    const uint32_t block[3] = {warp->block->index.x, warp->block->index.y, warp->block->index.z};
    for (unsigned i = 0; i < 3; i++) {
        const uint32_t *indices = warp->sm->grid->thread_indices[warp->number][i];
        if (block[i] < least[3 + i] || block[i] > most[3 + i]) return 0;
        EACH_BIT (lane, lanes)
            if (indices[lane] < least[i] || indices[lane] > most[i]) lanes &= ~(1U << lane);
    }
    return lanes;
}

// As in cuda-gdb, a warp stops once. gdb tries a condition on one lane after another.
static void hit_breakpoints(struct thread thread, uint64_t slot, uint32_t lanes) {
    const struct user_breakpoint *breakpoint = breakpoint_at(slot, NULL);
    uint32_t candidates = breakpoint ? 0 : 1U << one_of(thread, lanes).lane;
    for (; breakpoint; breakpoint = breakpoint_at(slot, breakpoint))
        candidates |= breakpoint->is_conditional
                          ? lanes_that_may_pass(breakpoint, thread.warp, lanes)
                          : 1U << one_of(thread, lanes).lane;
    EACH_BIT (lane, candidates) {
        present((struct thread){thread.launch, thread.warp, lane}, EVENT_BREAKPOINT);
        if (LINK->has_stopped) return;
    }
}

static uint64_t body_of(const struct debugged *launch) {
    return launch->notes->functions->shadow->body;
}

// Its bit among block 0's warps, or 0.
static uint32_t first_block_bit(struct thread thread) {
    return (uint32_t)(thread.warp->block == thread.launch->first_block) << thread.warp->number;
}

// Users expect a kernel's first stop in block 0, though another block may get there sooner. So
// block 0's warps have theirs ahead of time. This takes the next that belongs before `arrived`.
static struct thread announce_next(struct thread arrived) {
    struct debugged *launch = arrived.launch;
    uint32_t earlier = first_block_bit(arrived) - 1;
    EACH_BIT (number, launch->entering_warps & ~launch->announced_warps & earlier) {
        struct thread thread = {launch, &launch->first_block->warps[number], 0};
        if (!(thread.warp->live & 1) || thread_slot(thread) != body_of(launch)) continue;
        launch->announced_warps |= 1U << number;
        return thread;
    }
    return (struct thread){0};
}

static bool can_hit(uint64_t slot) { return has_int3(slot) && !is_still_stepped(); }

static void visit(struct thread thread, uint64_t slot, uint32_t lanes, bool was_announced) {
    bool is_body = slot == body_of(thread.launch);
    debugger.running_slot = slot;
    if (shown.is_stepped && is_focus_among(thread.warp, lanes)) {
        if (shown.is_early && shown.pc == body_of(thread.launch) &&
            prologue_holds(thread.launch, slot))
            return;
        bool was_shown = shown.is_early && slot == shown.pc;
        shown.is_early = false;
        if (was_shown) return;
        if (has_int3(shown.pc + SLOT_GO_ON) || has_int3(slot)) present(debugger.focus, EVENT_STEP);
        return;
    }
    if (is_body && was_announced) return;
    for (struct thread early; is_body && can_hit(slot) && (early = announce_next(thread)).warp;)
        hit_breakpoints(early, slot, early.warp->live);
    if (can_hit(slot)) hit_breakpoints(thread, slot, lanes);
}

// These stop the thread whatever gdb is doing.
static bool stop_for_event(struct thread thread, const struct op_note *note) {
    struct debugged *launch = thread.launch;
    const struct launch_record *record = &launch->launch->record;
    uint64_t cycle = max_u64(thread.warp->sm->cycle, record->start_cycle) - record->start_cycle;
    const struct shadow_function *kernel = launch->notes->functions->shadow;
    debugger.running_slot = own_slot(note);
    if (debugger.hook->wants_stop) {
        debugger.hook->wants_stop = false;
        stops_at_thread(thread, "%s", "");
    } else if (launch->awaits_first_stop && debugger.running_slot >= kernel->body) {
        launch->awaits_first_stop = false;
        debugger.running_slot = max_u64(note->first_slot, kernel->body);
        if (has_int3(debugger.running_slot)) return false;
        struct thread early = announce_next(thread);
        stops_at_thread(early.warp ? early : thread, "%s", "");
    } else if (LINK->break_cycle && LINK->break_cycle != launch->passed_cycle && record->timed &&
               cycle >= LINK->break_cycle) {
        launch->passed_cycle = LINK->break_cycle;
        stops_at_thread(thread, "\nStopped at cycle %" PRIu64 " of CUDA kernel %" PRIu64 ".\n",
                        cycle, record->number - 1);
    } else if (shown.exited_from == launch && is_still_stepped()) {
        stops_at_thread(thread, "[The CUDA thread in focus has exited]\n");
    } else {
        return false;
    }
    return true;
}

// Gives whether the warp has had its stop there already.
static bool end_prologue(struct thread thread) {
    struct debugged *launch = thread.launch;
    uint32_t bit = first_block_bit(thread) & launch->entering_warps;
    prologue_end(thread);
    launch->entering_warps &= ~bit;
    return launch->announced_warps & bit;
}

static void arrive(struct thread thread, const struct op_note *note, uint32_t lanes) {
    uint64_t body = body_of(thread.launch);
    bool was_announced = note->first_slot <= body && body <= own_slot(note) && end_prologue(thread);
    if (stop_for_event(one_of(thread, lanes), note)) return;
    if (shown.is_stepped && is_focus_among(thread.warp, lanes)) {
        // gdb expects a call to return to the next slot, wherever the optimiser has put that.
        uint64_t returned_to =
            thread.warp->frame->depth < shown.latest_depth ? shown.return_slot : 0;
        follow_calls(thread.launch, thread.warp->frame);
        if (returned_to && returned_to != note->first_slot)
            visit(thread, returned_to, lanes, false);
    }
    for (uint64_t i = 0; i < note->slot_count; i++)
        visit(thread, note->first_slot + i * SLOT_BYTES, lanes, was_announced);
}

// For `finish`. What the PTX returns as an array of bytes, gdb looks for in memory.
static void keep_result(const struct op *op, const struct op_note *note) {
    const struct ptx_variable *result = note->function->shadow->source->results;
    for (uint32_t i = 0; i < min_u64(op->lists->in_count, MOST_RESULT_WORDS); i++)
        shown.result_words[i] =
            word_at(debugger.focus.warp, op->lists->ins[i])[debugger.focus.lane];
    memcpy(&shown.result, shown.result_words, sizeof shown.result);
    if (result && result->dimension_count) shown.result = (uintptr_t)shown.result_words;
}

static void lose_focus(void) {
    shown.exited_from = debugger.focus.launch;
    debugger.focus = (struct thread){0};
}

static void before_op(struct inspector *inspector, struct warp *warp, const struct op *op,
                      uint32_t lanes) {
    struct thread thread = {(struct debugged *)inspector, warp, 0};
    const struct op_note *note = note_of(thread.launch, op);
    if (note->function->kept_count) values_keep(thread, op, warp->frame, warp->active);
    if (debugger.focus.warp && !(debugger.focus.warp->live >> debugger.focus.lane & 1))
        lose_focus();
    debugger.running_warp = warp;
    debugger.running_op = op;
    uint32_t arriving = note->is_predicated ? lanes : warp->active;
    if (note->slot_count && arriving) arrive(thread, note, arriving);
    debugger.running_slot = own_slot(note);
    if (note->writes_memory && debugger.watch_count) watches_check(thread, op, lanes);
    if (note->returns && is_focus_among(warp, lanes)) keep_result(op, note);
    debugger.running_warp = NULL;
}

static void block_started(struct inspector *inspector, struct block *block) {
    if (debugger.focus.warp && debugger.focus.warp->block == block) lose_focus();
    struct debugged *launch = (struct debugged *)inspector;
    values_start_block(launch, block);
    if (block->index.x | block->index.y | block->index.z) return;
    launch->first_block = block;
    launch->entering_warps = low_bits(block->live_warps);
}

// As cuda-gdb's manual numbers and names them.
static const struct exception {
    enum error_kind kind;
    unsigned number;
    const char *name;
} EXCEPTIONS[] = {
    {ERROR_ILLEGAL_INSTRUCTION, 4, "Warp Illegal Instruction"},
    {ERROR_MISALIGNED_ADDRESS, 6, "Warp Misaligned Address"},
    {ERROR_ASSERT, 12, "Warp Assert"},
    {ERROR_ILLEGAL_ADDRESS, 14, "Warp Illegal Address"},
    {ERROR_STACK_OVERFLOW, 35, "Warp User Stack Overflow"},
    {ERROR_NONE, 0, "Device Unknown Exception"},
};

static void faulted(struct inspector *inspector, struct warp *warp, const struct op *op,
                    unsigned lane, const struct error *fault) {
    struct thread thread = {(struct debugged *)inspector, warp, lane};
    if (thread.launch->has_faulted) return;
    thread.launch->has_faulted = true;
    const struct exception *exception = EXCEPTIONS;
    while (exception->kind && exception->kind != fault->kind) exception++;
    debugger.running_warp = warp;
    debugger.running_op = op;
    debugger.running_slot = own_slot(note_of(thread.launch, op));
    debugger.exception = fault->kind == ERROR_TRAP ? "Trace/breakpoint trap" : exception->name;
    debugger.guilty_lane = lane;
    const char *cause = error_message(fault);
    int cause_bytes = (int)strcspn(cause, "\n");
    if (fault->kind == ERROR_TRAP)
        stops_at_thread(thread, "\nProgram received signal SIGTRAP, %s.\n", debugger.exception);
    else
        stops_at_thread(thread,
                        "\nCUDA Exception: %s\nThe exception was triggered at PC 0x%" PRIx64
                        ": %.*s\n\nProgram received signal CUDA_EXCEPTION_%u, %s.\n",
                        exception->name, debugger.running_slot, cause_bytes, cause,
                        exception->number, exception->name);
    debugger.running_warp = NULL;
    debugger.exception = NULL;
}

const struct inspector STOPS = {
    .block_started = block_started, .before_op = before_op, .faulted = faulted};

static void stop_at_deadlock(struct debugged *launch, const struct error *fault) {
    struct thread *warps = list_warps(BY_BLOCK), *first = warps;
    while (first && first->warp && first->launch != launch) first++;
    const char *cause = error_message(fault);
    if (first && first->warp)
        stops_at_thread(*first, "\nwarpsim: %.*s. See `info cuda waits`.\n",
                        (int)strcspn(cause, "\n"), cause);
    free(warps);
}

void stops_end_launch(struct debugged *launch) {
    const struct error *fault = &launch->launch->caller.device->fault;
    if (launch->launch->record.end == LAUNCH_FAULTED && fault->kind == ERROR_DEADLOCK)
        stop_at_deadlock(launch, fault);
    if (debugger.focus.launch == launch) lose_focus();
    if (shown.exited_from != launch) return;
    shown.exited_from = NULL;
    if (is_still_stepped()) tell_gdb(EVENT_KERNEL_END);
    shown.is_stepped = false;
}
