// Branches, calls and exits (PTX ISA 9.7.12), sleep and barriers.
#include "ptx/exec/handlers/lanes.h"

// Even a loop that polls nothing is looked at now and then: it may be endless.
enum { LAPS_BETWEEN_LOOKS = 1024 };

enum { MAX_SLEEP_NS = 1000000 }; // as in the manual

ALWAYS_INLINE bool yields_on(struct warp *warp, const struct edge *edge) {
    return edge->loops && UNLIKELY(warp->polled || ++warp->laps % LAPS_BETWEEN_LOOKS == 0) &&
           spin_note_lap(warp);
}

ALWAYS_INLINE void park_on(struct warp *warp, const struct edge *edge, uint32_t lanes,
                           bool yields) {
    warp_park(warp, (struct lane_group){edge->op, warp->frame, NULL, lanes, edge->rank,
                                        yields ? GROUP_YIELDED : GROUP_READY, 0});
}

// Takes all the running lanes along an edge.
ALWAYS_INLINE bool follow(struct warp *warp, const struct edge *edge) {
    bool yields = yields_on(warp, edge);
    if (LIKELY(!yields && (warp->waiting_order == UINT64_MAX ||
                           group_order(warp->frame, edge->rank) < warp->waiting_order))) {
        warp->op = edge->op;
        return false;
    }
    park_on(warp, edge, warp->active, yields);
    return warp_pick(warp);
}

// A branch's guard is its first operand, so it must itself discount the lanes that are off.
ALWAYS_INLINE uint32_t branching_lanes(struct warp *warp, const struct op *op, uint32_t lanes) {
    uint32_t taken = lanes & read_predicate_operand(warp, op, 0);
    warp->sm->counts.ptx_thread_insts -= count_bits(lanes ^ taken);
    bool is_issued = op->machine_op_count;
    tell_lanes(warp, op->machine_ops + op->machine_op_count - is_issued, is_issued, taken);
    return taken;
}

HANDLER(jump) { return follow(warp, &op->edges[0]); }

HANDLER(branch) {
    uint32_t taken = branching_lanes(warp, op, lanes);
    if (taken == 0 || taken == lanes) return follow(warp, &op->edges[taken == 0]);
    warp->sm->step->parting = LANES_DIVERGE;
    // Lanes have just parted, so those that loop are not spinning yet.
    park_on(warp, &op->edges[0], taken, false);
    park_on(warp, &op->edges[1], lanes & ~taken, false);
    return warp_pick(warp);
}

// Takes the first edge if its three predicates hold for every lane. It is no PTX instruction.
HANDLER(branch_if_all) {
    uint32_t holds = read_predicate_operand(warp, op, 0) & read_predicate_operand(warp, op, 1) &
                     read_predicate_operand(warp, op, 2);
    return follow(warp, &op->edges[(lanes & ~holds) != 0]);
}

// All that is left of a branch whose arms have become guarded ops. It counts the PTX instructions
// that would have run: the halves of `immediate` have those of the taken arm and of the other.
HANDLER(count_branch) {
    uint32_t taken = branching_lanes(warp, op, lanes), others = lanes & ~taken;
    uint64_t taken_insts = (uint32_t)op->immediate, other_insts = op->immediate >> 32;
    struct program_counts *counts = &warp->sm->counts;
    counts->ptx_warp_insts += (taken ? taken_insts : 0) + (others ? other_insts : 0);
    counts->ptx_thread_insts += taken_insts * count_bits(taken) + other_insts * count_bits(others);
    return true;
}

// `immediate` counts the targets.
HANDLER(indexed_branch) {
    uint32_t taken = branching_lanes(warp, op, lanes);
    const uint32_t *index = in_word(warp, op, 2);
    uint32_t beyond = taken & LANES_WHERE(index[lane] >= op->immediate);
    if (beyond)
        return warp_fault(warp, op, lowest_bit(beyond), ERROR_ILLEGAL_INSTRUCTION,
                          "the index %u is beyond the branch's targets", index[lowest_bit(beyond)]);
    if (taken != lanes) park_on(warp, &op->edges[op->immediate], lanes & ~taken, false);
    while (taken) {
        uint32_t target = index[lowest_bit(taken)],
                 same = taken & LANES_WHERE(index[lane] == target);
        if (same != lanes) warp->sm->step->parting = LANES_DIVERGE;
        park_on(warp, &op->edges[target], same, yields_on(warp, &op->edges[target]));
        taken &= ~same;
    }
    return warp_pick(warp);
}

static void leave_frame(struct sm_state *sm, struct call_frame *frame, uint32_t lanes) {
    frame->lanes &= ~lanes;
    if (frame->lanes) return;
    struct call_frame **free_frames = &sm->free_frames[frame->call->lists->frame_size_class];
    frame->parent = *free_frames;
    *free_frames = frame;
}

// A frame holds the saved words, then the saved predicates, then room for words in passing.
static uint32_t *saved_predicates(struct call_frame *frame) {
    return frame->words[frame->call->lists->saved_word_count];
}

static uint32_t *passing_word(struct call_frame *frame, uint32_t index) {
    return frame->words[saved_frame_words(frame->call->lists) + index];
}

static bool enter(struct warp *warp, const struct op *op, uint32_t lanes, uint64_t address) {
    const struct ptx_kernel *kernel = warp->sm->grid->launch.kernel;
    const struct op_lists *lists = op->lists;
    const struct function_code *code = function_at(kernel, address);
    uint32_t arguments = lists->in_count - 2,
             local_base = warp->frame->local_base_bytes + lists->caller_local_bytes;
    if (!code || code->parameter_words != arguments || code->result_words < lists->out_count)
        return warp_fault(
            warp, op, lowest_bit(lanes), ERROR_ILLEGAL_INSTRUCTION,
            "a call to 0x%llx, which is no function of this module that takes these arguments",
            (unsigned long long)address);
    struct call_frame *frame =
        stack_new_frame(warp, op, lowest_bit(lanes), (uint64_t)local_base + code->local_bytes);
    if (!frame) return false;
    *frame = (struct call_frame){warp->frame, op, warp->frame->depth + 1, lanes, local_base};
    for (uint32_t i = 0; i < lists->saved_word_count; i++)
        memcpy(frame->words[i], word_at(warp, lists->saved_words[i]), WORD_BYTES);
    for (uint32_t i = 0; i < lists->saved_predicate_count; i++)
        saved_predicates(frame)[i] = *word_at(warp, lists->saved_predicates[i]);
    for (uint32_t i = 0; i < arguments; i++)
        memcpy(passing_word(frame, i), word_at(warp, lists->ins[2 + i]), WORD_BYTES);
    for (uint32_t i = 0; i < arguments; i++)
        lanes_store(word_at(warp, code->parameters[i]), passing_word(frame, i), lanes);
    warp_park(warp,
              (struct lane_group){code->entry, frame, .lanes = lanes, .rank = code->entry->rank});
    return true;
}

HANDLER(call) {
    warp_park_others(warp, op, lanes);
    while (lanes) {
        uint64_t address = in_wide(warp, op, 0, lowest_bit(lanes));
        uint32_t same = lanes & LANES_WHERE(in_wide(warp, op, 0, lane) == address);
        if (!enter(warp, op, same, address)) return false;
        lanes &= ~same;
    }
    return warp_pick(warp);
}

HANDLER(return ) {
    struct call_frame *frame = warp->frame;
    const struct op *call = frame->call;
    const struct op_lists *lists = call->lists;
    for (uint32_t i = 0; i < lists->out_count; i++)
        memcpy(passing_word(frame, i), word_at(warp, op->lists->ins[i]), WORD_BYTES);
    for (uint32_t i = 0; i < lists->saved_word_count; i++)
        lanes_store(word_at(warp, lists->saved_words[i]), frame->words[i], lanes);
    for (uint32_t i = 0; i < lists->saved_predicate_count; i++)
        write_predicate(warp, lists->saved_predicates[i], saved_predicates(frame)[i], lanes);
    for (uint32_t i = 0; i < lists->out_count; i++)
        lanes_store(word_at(warp, lists->outs[i]), passing_word(frame, i), lanes);
    warp_park_others(warp, op, lanes);
    warp_park(warp,
              (struct lane_group){call + 1, frame->parent, .lanes = lanes, .rank = call->rank});
    leave_frame(warp->sm, frame, lanes);
    return warp_pick(warp);
}

HANDLER(exit) {
    warp_park_others(warp, op, lanes);
    warp->live &= ~lanes;
    for (struct call_frame *frame = warp->frame, *parent; frame->depth; frame = parent) {
        parent = frame->parent;
        leave_frame(warp->sm, frame, lanes);
    }
    return warp_pick(warp);
}

// A guarded exit to a GPU. Lanes that leave before the rest still wait for them at the PTX's own
// exit, so that it is counted once.
HANDLER(branch_to_exit) {
    if (warp->group_count || lanes & ~read_predicate_operand(warp, op, 0)) {
        HANDLER_NAME(branch)(warp, op, lanes);
        if (warp->sm->step->parting) warp->sm->step->parting = LANES_EXIT;
        return false;
    }
    const struct op *exit = op->edges[0].op;
    warp->sm->counts.ptx_warp_insts += exit->ptx_count;
    warp->sm->counts.ptx_thread_insts += (uint64_t)exit->ptx_count * count_bits(lanes);
    return HANDLER_NAME(exit)(warp, exit, lanes);
}

HANDLER(trap) {
    return warp_fault(warp, op, lowest_bit(lanes), ERROR_TRAP,
                      "the kernel stopped itself with a trap");
}
HANDLER(vprintf) { return device_printf(warp, op, lanes); }
HANDLER(assert_fail) { return device_assert(warp, op, lanes); }

// The warp sleeps as long as any of its lanes asks.
HANDLER(nanosleep) {
    struct sm_state *sm = warp->sm;
    uint64_t sleep_ns = 0;
    EACH_BIT (lane, lanes) sleep_ns = max_u64(sleep_ns, in_word(warp, op, 0)[lane]);
    sm->step->request = REQUEST_SLEEP;
    sm->step->amount =
        (uint32_t)((double)min_u64(sleep_ns, MAX_SLEEP_NS) * sm->grid->launch.gpu->core_mhz / 1000);
    if (!sm->grid->is_timed) functional_sleep(warp, sm->step->amount);
    spin_note_wait(warp);
    return true;
}

HANDLER(barrier) {
    unsigned lane = lowest_bit(lanes);
    uint32_t name = in_word(warp, op, 0)[lane], threads = in_word(warp, op, 2)[lane];
    if (name >= NAMED_BARRIERS || threads % WARP_LANES)
        return warp_fault(warp, op, lane, ERROR_ILLEGAL_INSTRUCTION,
                          "barrier %u for %u threads: there are %d barriers, each for whole warps",
                          name, threads, NAMED_BARRIERS);
    name += op->immediate; // CLUSTER_BARRIER, or 0
    warp->barrier_threads = threads;
    warp->votes += count_bits(lanes);
    warp->true_votes += count_bits(lanes & read_predicate_operand(warp, op, 2));
    if (UNLIKELY(lanes != warp->live)) warp_park_others(warp, op, lanes);
    warp_park(warp,
              (struct lane_group){op, warp->frame, NULL, lanes, op->rank, GROUP_AT_BARRIER, name});
    warp->state = STEP_BLOCKS;
    return (UNLIKELY(lanes != warp->live) || barrier_arrive(warp)) && warp_pick(warp);
}
