#include "trace/packer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "trace/fields.h"

enum {
    FIRST_CAPACITY_BYTES = 1 << 16,
    LARGEST_BLOCKS_IN_BUDGET = 16, // a larger one is spilled while it is being packed
    NO_STEP = -1,
};

// A warp whose lines are being packed.
struct packing {
    struct packer *packer;
    struct code_walk walk;
    ptrdiff_t open_step; // where its latest starts, while more ops may join that
    uint32_t lanes_seen; // since its lanes last parted or met: the best guess at the active ones
};

static void put(struct packer *packer, const void *data, size_t bytes) {
    memcpy(packer->steps + packer->bytes, data, bytes);
    packer->bytes += bytes;
}

static bool spill_steps(struct packer *packer) {
    if (!packer->block.is_spilled) packer->block.spill_start = packer->spill.bytes;
    packer->block.is_spilled = true;
    packer->block.bytes += packer->bytes;
    size_t bytes = packer->bytes;
    packer->bytes = 0;
    return packer->only_counts ||
           spill_append(&packer->spill, packer->steps, bytes, packer->file->error);
}

static bool make_room_for_step(struct packer *packer) {
    if (LIKELY(packer->bytes + MOST_STEP_BYTES <= packer->capacity)) return true;
    if (packer->capacity > 0 &&
        packer->capacity >= packer->budget->most_bytes / LARGEST_BLOCKS_IN_BUDGET)
        return spill_steps(packer);
    size_t capacity = max_u64(FIRST_CAPACITY_BYTES, 2 * packer->capacity);
    char *steps = realloc(packer->steps, capacity);
    if (!steps) return error_out_of_memory(packer->file->error);
    packer->steps = steps;
    packer->capacity = capacity;
    return true;
}

// Of each address, it keeps the bits in `kept`.
static void put_access(struct packer *packer, struct access_head head,
                       const uint64_t addresses[WARP_LANES], uint64_t kept) {
    int64_t offsets[WARP_LANES];
    unsigned count = 0;
    bool is_strided = true, is_near = true;
    kept &= -(uint64_t)head.bytes;
    head.first = addresses[lowest_bit(head.lanes)] & kept;
    EACH_BIT (lane, head.lanes & (head.lanes - 1)) {
        int64_t offset = offsets[count] = (int64_t)((addresses[lane] & kept) - head.first);
        is_strided &= offset == offsets[0] * ++count;
        is_near &= offset == (int32_t)offset;
    }
    head.form = !is_near ? ADDRESSES_FAR : is_strided ? ADDRESSES_STRIDED : ADDRESSES_NEAR;
    head.stride = count ? (int32_t)offsets[0] : 0;
    put(packer, &head, sizeof head);
    if (head.form == ADDRESSES_FAR) put(packer, offsets, count * sizeof *offsets);
    for (unsigned i = 0; head.form == ADDRESSES_NEAR && i < count; i++)
        put(packer, &(int32_t){(int32_t)offsets[i]}, sizeof(int32_t));
}

// Gives the lanes in the window at `base`, and leaves them their offsets.
static uint32_t take_window(uint64_t addresses[WARP_LANES], uint32_t lanes, uint64_t base) {
    uint32_t within = 0;
    EACH_BIT (lane, base ? lanes : 0) {
        if (addresses[lane] - base >= WINDOW_BYTES) continue;
        addresses[lane] -= base;
        within |= 1U << lane;
    }
    return within;
}

// The model takes one access beyond shared memory, so local lanes go only where there are no global
// ones.
static void put_accesses(struct packer *packer, struct step_head *step,
                         const struct instruction *instruction, uint64_t addresses[WARP_LANES]) {
    const struct trace_header *header = &packer->file->header;
    uint64_t *counts = packer->block.counts;
    uint32_t lanes = step->lanes & instruction->most_lanes;
    uint32_t shared = instruction->space == TRACED_SHARED ? lanes : 0,
             local = instruction->space == TRACED_LOCAL ? lanes : 0;
    if (instruction->space == TRACED_GENERIC) {
        shared = take_window(addresses, lanes, header->shared_base);
        local = take_window(addresses, lanes & ~shared, header->local_base);
    }
    uint32_t global = lanes & ~shared & ~local;
    struct access_head head = {
        .lanes = shared, .bytes = instruction->bytes, .kind = instruction->kind};
    if (instruction->op.opcode == SASS_LDGSTS) {
        // Grouping drops where a copy goes. That is taken to have no conflict.
        put(packer,
            &(struct access_head){0, lanes, head.bytes, head.bytes, ADDRESSES_STRIDED,
                                  .kind = ACCESS_STORE},
            sizeof head);
        step->has_shared = true;
    } else if (shared) {
        put_access(packer, head, addresses, WINDOW_BYTES - 1);
        step->has_shared = true;
    }
    counts[COUNTER_INDEX(shared_thread_insts)] += count_bits(shared);
    counts[instruction->space == TRACED_CONSTANT ? COUNTER_INDEX(constant_thread_insts)
           : instruction->kind == ACCESS_STORE   ? COUNTER_INDEX(store_thread_insts)
                                                 : COUNTER_INDEX(load_thread_insts)] +=
        count_bits(global | local);
    if (!global && !local) return;
    head.lanes = global ? global : local;
    head.space = !global                                 ? SPACE_LOCAL
                 : instruction->space == TRACED_CONSTANT ? SPACE_CONSTANT
                                                         : SPACE_GLOBAL;
    head.bypasses_l1 = global && instruction->bypasses_l1;
    put_access(packer, head, addresses, global ? offset_bits_of(header) : WINDOW_BYTES - 1);
    step->has_memory = true;
}

// A line that has no immediate asks for 0.
static void put_request(struct packer *packer, struct step_head *step, enum sass_opcode opcode,
                        const char *rest) {
    uint64_t immediate = 0;
    step->request = opcode == SASS_LDGSTS      ? REQUEST_COPY
                    : opcode == SASS_LDGDEPBAR ? REQUEST_CLOSE_GROUP
                    : opcode == SASS_DEPBAR    ? REQUEST_AWAIT_GROUPS
                    : opcode == SASS_NANOSLEEP ? REQUEST_SLEEP
                                               : REQUEST_NONE;
    if (step->request < REQUEST_AWAIT_GROUPS) return;
    scan_decimal(rest, &immediate);
    enum { LONGEST_SLEEP_NS = 1000000, MOST_GROUPS = 63 };
    uint32_t amount = opcode == SASS_DEPBAR
                          ? min_u64(immediate, MOST_GROUPS)
                          : (uint32_t)llround((double)min_u64(immediate, LONGEST_SLEEP_NS) *
                                              packer->code->gpu->core_mhz / 1000);
    put(packer, &amount, sizeof amount);
}

static bool begin_step(struct packing *packing, const struct instruction *instruction,
                       uint32_t lanes, const char *rest) {
    struct packer *packer = packing->packer;
    uint64_t addresses[WARP_LANES];
    bool accesses = instruction->space && lanes & instruction->most_lanes;
    const char *at = rest, *expected = accesses ? line_take_addresses(&at, lanes, addresses) : NULL;
    if (expected) return line_fail(packer->file->text, expected, at);
    if (!make_room_for_step(packer)) return false;
    packing->open_step = (ptrdiff_t)packer->bytes;
    packer->bytes += sizeof(struct step_head);
    struct step_head step = {.first_op = instruction->op.index, .lanes = lanes, .op_count = 1};
    if (lanes && (accesses || instruction->op.unit == UNIT_BRANCH))
        put_request(packer, &step, instruction->op.opcode, rest);
    if (accesses) put_accesses(packer, &step, instruction, addresses);
    if (lanes && instruction->op.opcode == SASS_BAR)
        step.barrier = instruction->waits ? BARRIER_WAITS : BARRIER_ARRIVES;
    memcpy(packer->steps + packing->open_step, &step, sizeof step);
    return true;
}

// A branch's mask has the lanes that take it. A recording says for itself where they diverge.
static enum parting parting_at(struct packing *packing, enum sass_opcode opcode, uint32_t lanes,
                               const char *rest) {
    bool is_partial = lanes && lanes != packing->lanes_seen;
    enum parting parting = LANES_STAY;
    if (packing->packer->file->header.recording_version)
        parting = !strstr(rest, "parts") ? LANES_STAY
                  : opcode == SASS_EXIT  ? LANES_EXIT
                                         : LANES_DIVERGE;
    else if (is_partial && (opcode == SASS_BRA || opcode == SASS_EXIT))
        parting = opcode == SASS_EXIT ? LANES_EXIT : LANES_DIVERGE;
    if (parting || opcode == SASS_BSYNC ||
        (lanes && opcode != SASS_BRA && sass_transfers_control(opcode)))
        packing->lanes_seen = 0;
    return parting;
}

static bool count_unknown(struct packer *packer, const struct known_line *line) {
    struct unknown_opcodes **unknown = &packer->block.unknown;
    if (!*unknown && !(*unknown = calloc(1, sizeof **unknown)))
        return error_out_of_memory(packer->file->error);
    known_line_count_unknown(line, *unknown);
    return true;
}

static bool pack_line(struct packing *packing, const char *at, size_t bytes) {
    struct packer *packer = packing->packer;
    const char *end = at + bytes;
    struct line_start start;
    const char *expected = line_take_start(&at, &packer->file->header, &start);
    if (UNLIKELY(expected)) return line_fail(packer->file->text, expected, at);
    const struct known_line *line =
        trace_code_take(packer->code, &packing->walk, &start, &at, end, packer->file->text);
    if (UNLIKELY(!line)) return false;
    const struct instruction *instruction = &line->instruction;
    const struct machine_op *op = &instruction->op;
    uint32_t lanes = start.mask;
    if (UNLIKELY(instruction->is_unknown) && !count_unknown(packer, line)) return false;
    packer->block.counts[COUNTER_INDEX(ptx_thread_insts)] += count_bits(lanes);
    packer->block.counts[COUNTER_INDEX(flops) + instruction->flop_kind] +=
        (uint64_t)instruction->lane_flops * count_bits(lanes);
    packing->lanes_seen |= lanes;

    struct step_head *step = packing->open_step == NO_STEP
                                 ? NULL
                                 : (struct step_head *)(packer->steps + packing->open_step);
    if (step && op->unit < UNIT_BRANCH && step->lanes == lanes &&
        step->first_op + step->op_count == op->index && step->op_count < UINT16_MAX) {
        step->op_count++;
        return true;
    }
    if (!begin_step(packing, instruction, lanes, at)) return false;
    if (op->unit != UNIT_BRANCH) return true;
    ((struct step_head *)(packer->steps + packing->open_step))->parting =
        parting_at(packing, op->opcode, lanes, at);
    packing->open_step = NO_STEP;
    return true;
}

static bool pack_warp(struct packer *packer) {
    struct trace_file *file = packer->file;
    struct packing packing = {packer, .open_step = NO_STEP};
    struct block_warp *warp = &packer->block.warps[file->warp.number];
    warp->start = packer->block.bytes + packer->bytes;
    for (uint64_t left = file->warp.line_count; left; left--) {
        size_t bytes;
        const char *line = trace_file_next_line(file, &bytes);
        if (!line || !pack_line(&packing, line, bytes)) return false;
    }
    warp->end = packer->block.bytes + packer->bytes;
    packer->block.counts[COUNTER_INDEX(ptx_warp_insts)] += file->warp.line_count;
    return true;
}

static size_t held_bytes_of(const struct trace_block *block) {
    return sizeof *block + (block->is_spilled ? 0 : block->bytes);
}

struct trace_block *packer_next_block(struct packer *packer) {
    struct trace_file *file = packer->file;
    if (!packer->has_begun) packer->has_warp = trace_file_next_warp(file);
    packer->has_begun = true;
    if (!packer->has_warp || file->error->kind) return NULL;
    packer->block = (struct trace_block){0};
    packer->bytes = 0;
    for (uint64_t serial = file->warp.block_serial;
         packer->has_warp && file->warp.block_serial == serial;)
        packer->has_warp = pack_warp(packer) && trace_file_next_warp(file);
    bool is_large =
        packer->bytes > (size_t)warps_per_block_of(&file->header) * SPILLED_WARP_BUFFER_BYTES;
    bool spills = packer->only_counts || packer->block.is_spilled ||
                  (is_large && packer->budget->held_bytes > packer->budget->most_bytes);
    if (file->error->kind || (spills && !spill_steps(packer))) return NULL;
    struct trace_block *block = malloc(sizeof *block + packer->bytes);
    if (!block) {
        error_out_of_memory(file->error);
        return NULL;
    }
    *block = packer->block;
    packer->block.unknown = NULL;
    block->bytes += packer->bytes;
    if (packer->bytes) memcpy(block->steps, packer->steps, packer->bytes);
    packer->budget->held_bytes += held_bytes_of(block);
    return block;
}

void packer_free_block(struct packer *packer, struct trace_block *block) {
    if (!block) return;
    if (block->is_spilled && !packer->only_counts)
        spill_release(&packer->spill, block->spill_start, block->bytes);
    packer->budget->held_bytes -= held_bytes_of(block);
    free(block->unknown);
    free(block);
}

void packer_clear(struct packer *packer) {
    spill_close(&packer->spill);
    free(packer->block.unknown);
    free(packer->steps);
}
