// One block runs at a time, and more become resident only while those seem to wait for others.
// Warps take short turns, each followed by a commit, so that all see each other's stores.
#include "trace/recorder.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/demangle.h"
#include "trace/grouped_writer.h"
#include "trace/line_writer.h"

enum {
    ROUND_OPS = 1 << 13, // few, as a kernel may be spinning until another has had a round
    TURN_STEPS = 32,
    CYCLES_PER_OP = 8, // of the clock that warps read
    PASSES_PER_CHECK = 4,
    PASSES_PER_NEW_BLOCK = 1024, // a wait may look like work
};

#define SHARED_WINDOW UINT64_C(0x7c0000000000)
#define LOCAL_WINDOW (SHARED_WINDOW + WINDOW_BYTES)

struct recorded_block {
    uint64_t number;
    uint32_t live, blocked; // warps
    void *handles[MAX_WARPS_PER_BLOCK];
    const struct machine_op *next_ops[MAX_WARPS_PER_BLOCK];
    uint32_t exited_lanes[MAX_WARPS_PER_BLOCK];
};

// What the source has told of an op during a step.
struct note {
    uint64_t step;
    uint32_t lanes, shared_lanes;
    uint8_t bytes;
};

struct recorder {
    struct warp_step step; // first, so that the source's calls find the rest
    struct recorder_setup setup;
    struct trace_header header;
    struct line_writer writer;
    struct sorter *sorter;
    struct error error;
    struct recorded_block *blocks; // by slot, then SM
    uint32_t block_capacity, used_blocks, resident_blocks;
    uint64_t started_blocks, steps, passes_since_change;
    struct recorder_round round;
    struct note *notes; // by op
    uint32_t shared_offsets[STEP_SHARED_OPS][WARP_LANES];
};

static struct note *note_of(struct recorder *recorder, const struct machine_op *op) {
    struct note *note = &recorder->notes[op->index];
    if (note->step != recorder->steps)
        *note = (struct note){.step = recorder->steps, .lanes = UINT32_MAX};
    return note;
}

static void note_lanes(struct warp_step *step, const struct machine_op *first, unsigned count,
                       uint32_t lanes) {
    for (unsigned i = 0; i < count; i++) note_of((struct recorder *)step, first + i)->lanes = lanes;
}

static void note_shared(struct warp_step *step, const struct machine_op *op,
                        const struct memory_access *access) {
    struct recorder *recorder = (struct recorder *)step;
    struct note *note = note_of(recorder, op);
    note->shared_lanes = access->lanes;
    note->bytes = access->bytes;
    memcpy(recorder->shared_offsets[op->index % STEP_SHARED_OPS], access->low, sizeof access->low);
}

// Undoes local_timing_address_of.
static uint64_t local_offset_of(const struct recorder *recorder, uint64_t address) {
    uint64_t within = (address - LOCAL_MEMORY_BASE) % SEAT_LOCAL_BYTES %
                      ((uint64_t)recorder->setup.source->local_bytes * WARP_LANES);
    return within / LOCAL_WORD_STRIDE_BYTES * 4 + within % 4;
}

static void find_addresses(struct recorder *recorder, struct issued_op *issued,
                           const struct memory_access *access, uint64_t addresses[WARP_LANES]) {
    enum sass_opcode opcode = issued->op->opcode;
    const struct note *note = note_of(recorder, issued->op);
    bool is_generic =
        sass_class(opcode) == OP_MEMORY_ACCESS && opcode != SASS_LDL && opcode != SASS_STL;
    uint32_t shared = opcode == SASS_LDGSTS ? 0 : note->shared_lanes;
    uint32_t other = access && access->space != SPACE_TEXTURE ? access->lanes : 0;
    if (!shared && !other) return;
    EACH_BIT (lane, shared)
        addresses[lane] = (is_generic ? SHARED_WINDOW : 0) +
                          recorder->shared_offsets[issued->op->index % STEP_SHARED_OPS][lane];
    EACH_BIT (lane, other) {
        uint64_t address = access_address(access, lane);
        addresses[lane] = access->space == SPACE_LOCAL
                              ? (is_generic ? LOCAL_WINDOW : 0) + local_offset_of(recorder, address)
                              : RECORDED_BASE + (address & offset_bits_of(&recorder->header));
    }
    issued->addresses = addresses;
    issued->lanes = shared | other;
    issued->bytes = UINT64_C(1) << highest_bit(
                        min_u64(other ? access->bytes * access->local_words : note->bytes, 16));
    issued->bypasses_l1 = other && access->bypass_l1;
}

static uint32_t immediate_of(const struct recorder *recorder) {
    const struct warp_step *step = &recorder->step;
    return step->request == REQUEST_AWAIT_GROUPS ? step->amount
           : step->request == REQUEST_SLEEP
               ? (uint32_t)llround(step->amount * 1000.0 / recorder->setup.gpu->core_mhz)
               : 0;
}

// Lanes that exit early wait for the rest in the emulator, but are in no later line.
static bool write_step(struct recorder *recorder, struct recorded_block *block, unsigned warp) {
    const struct warp_step *step = &recorder->step;
    for (uint32_t i = 0; i < step->op_count; i++) {
        const struct machine_op *op = block->next_ops[warp] + i;
        uint64_t addresses[WARP_LANES];
        char line[MOST_WRITTEN_LINE_BYTES];
        struct issued_op issued = {
            op, step->active_lanes & note_of(recorder, op)->lanes & ~block->exited_lanes[warp],
            .only_arrives = op->op_class == OP_BARRIER && step->end != STEP_BLOCKS &&
                            !step->released_warps && count_bits(block->live) > 1,
            .parts = i + 1 == step->op_count && step->parting,
            .immediate = i ? 0 : immediate_of(recorder)};
        if (op->op_class >= OP_SHARED_ACCESS)
            find_addresses(recorder, &issued, i ? NULL : &step->memory, addresses);
        if (op->opcode == SASS_EXIT) block->exited_lanes[warp] |= issued.lanes;
        size_t bytes = line_writer_spell(&recorder->writer, &issued, line);
        if (!bytes) return error_out_of_memory(&recorder->error);
        if (!sorter_add(recorder->sorter, warp_key(block->number, warp), line, bytes, false))
            return false;
    }
    return true;
}

static bool take_turn(struct recorder *recorder, struct recorded_block *block, unsigned warp) {
    struct warp_source *source = recorder->setup.source;
    struct warp_step *step = &recorder->step;
    for (unsigned left = TURN_STEPS; left; left--) {
        recorder->steps++;
        step->request = REQUEST_NONE;
        source->step(block->handles[warp], recorder->round.clock, step);
        if (step->end == STEP_FAULTS) break;
        if (!write_step(recorder, block, warp)) return false;
        recorder->round.ops += step->op_count;
        recorder->round.clock += (uint64_t)step->op_count * CYCLES_PER_OP +
                                 (step->request == REQUEST_SLEEP ? step->amount : 0);
        if (step->request == REQUEST_COPY_NOTICE) source->copies_landed(block->handles[warp]);
        block->next_ops[warp] = step->next;
        block->blocked &= ~step->released_warps;
        EACH_BIT (other, step->released_warps)
            block->next_ops[other] = source->next_op(block->handles[other]);
        block->blocked |= (uint32_t)(step->end == STEP_BLOCKS) << warp;
        block->live &= ~((uint32_t)(step->end == STEP_EXITS) << warp);
        if (step->end != STEP_CONTINUES || step->request == REQUEST_SLEEP) break;
    }
    return source->commit(source, &recorder->error);
}

static bool can_admit_block(const struct recorder *recorder) {
    return recorder->started_blocks < recorder->setup.block_count &&
           recorder->resident_blocks < recorder->block_capacity;
}

static bool admit_block(struct recorder *recorder) {
    struct warp_source *source = recorder->setup.source;
    uint32_t place = 0, sm_count = recorder->setup.gpu->sm_count;
    if (!can_admit_block(recorder)) return false;
    while (recorder->blocks[place].live) place++;
    struct recorded_block *block = &recorder->blocks[place];
    *block = (struct recorded_block){.number = recorder->started_blocks++,
                                     .live = low_bits(source->warps_per_block)};
    source->start_block(source, place % sm_count, place / sm_count, block->number, block->handles);
    EACH_BIT (warp, block->live) block->next_ops[warp] = source->next_op(block->handles[warp]);
    recorder->used_blocks = max_u64(recorder->used_blocks, place + 1);
    recorder->resident_blocks++;
    recorder->round.made_progress = true;
    recorder->passes_since_change = 0;
    return true;
}

// Gives each warp that can run a turn. Returns whether there was one.
static bool run_pass(struct recorder *recorder) {
    bool any_ran = false;
    for (struct recorded_block *block = recorder->blocks;
         block < recorder->blocks + recorder->used_blocks; block++) {
        if (!block->live) continue;
        EACH_BIT (warp, block->live & ~block->blocked) {
            if (!take_turn(recorder, block, warp)) return false;
            any_ran = true;
        }
        if (block->live) continue;
        recorder->resident_blocks--;
        recorder->round.finished_blocks++;
        recorder->round.made_progress = true;
        recorder->passes_since_change = 0;
    }
    return any_ran;
}

static bool is_stuck(struct recorder *recorder) {
    enum progress_verdict verdict =
        recorder->setup.source->check_progress(recorder->setup.source, false);
    recorder->round.made_progress |= verdict == PROGRESS_MADE;
    return verdict == PROGRESS_STUCK;
}

static void admit_more(struct recorder *recorder, uint32_t count) {
    while (count && admit_block(recorder)) count--;
}

// A round with no progress may be taken for a deadlock, which a further block could still end.
static bool is_round_over(const struct recorder *recorder, uint64_t first_op) {
    return recorder->round.ops - first_op >= ROUND_OPS &&
           (recorder->round.made_progress || !can_admit_block(recorder));
}

bool recorder_run_round(struct recorder *recorder, struct recorder_round *round,
                        struct error *error) {
    uint64_t first_op = recorder->round.ops;
    recorder->round.made_progress = false;
    if (recorder->setup.cooperative) admit_more(recorder, UINT32_MAX);
    while (!is_round_over(recorder, first_op) &&
           (recorder->resident_blocks || admit_block(recorder))) {
        bool any_ran = run_pass(recorder);
        if (recorder->error.kind) return error_move(error, &recorder->error);
        uint64_t passes = ++recorder->passes_since_change;
        bool waits = !any_ran || (passes % PASSES_PER_CHECK == 0 && is_stuck(recorder));
        if (waits && !can_admit_block(recorder)) break;
        if (waits || passes % PASSES_PER_NEW_BLOCK == 0)
            admit_more(recorder, recorder->resident_blocks); // doubling keeps a grid's wait linear
    }
    *round = recorder->round;
    round->is_idle = round->ops == first_op && recorder->resident_blocks;
    return true;
}

// Accel-Sim has a table of opcodes for each of these.
static unsigned architecture_of(const struct recorder_setup *setup) {
    static const unsigned KNOWN[] = {90, 86, 80, 75, 70};
    unsigned wanted = gpu_capability(setup->gpu), i = 0;
    for (uint32_t op = 0; op < setup->source->code_ops; op++)
        wanted = max_u64(
            wanted, oldest_architecture_of(setup->source->origin_of(setup->source, op).op->opcode));
    while (i + 1 < COUNT_OF(KNOWN) && KNOWN[i] > wanted) i++;
    return KNOWN[i];
}

static bool has_source_lines(const struct warp_source *source) {
    for (uint32_t op = 0; op < source->code_ops; op++)
        if (source->origin_of(source, op).place.file) return true;
    return false;
}

static struct trace_header header_of(const struct recorder_setup *setup) {
    const struct launch_record *record = setup->record;
    const struct warp_source *source = setup->source;
    return (struct trace_header){
        .name = (char *)record->kernel_name,
        .id = record->call_number,
        .stream = setup->stream,
        .shared_base = SHARED_WINDOW,
        .local_base = LOCAL_WINDOW,
        .shared_bytes = record->shared_bytes,
        .registers = record->registers_per_thread,
        .architecture = architecture_of(setup),
        .version = NEWEST_TRACER_VERSION,
        .has_source_lines = has_source_lines(source),
        .grid = record->grid,
        .block = record->block,
        .recording_version = RECORDING_VERSION,
        .gpu = (char *)setup->gpu->name,
        .code_ops = source->code_ops,
        .word_registers = source->first_other_register - 1,
        .other_registers = source->register_count - source->first_other_register,
        .local_bytes = source->local_bytes,
        .in_graph = setup->in_graph,
    };
}

struct recorder *recorder_new(const struct recorder_setup *setup, struct error *error) {
    if (setup->source->code_ops > MOST_TRACE_OPS) {
        error_set(error, ERROR_IO,
                  "cannot record a kernel of over %d machine ops: ", MOST_TRACE_OPS);
        demangle_append(error, setup->record->kernel_name);
        return NULL;
    }
    struct recorder *recorder = aligned_alloc(_Alignof(struct recorder), sizeof *recorder);
    if (!recorder) {
        error_out_of_memory(error);
        return NULL;
    }
    *recorder = (struct recorder){
        .step = {.note_shared = note_shared, .note_lanes = note_lanes},
        .setup = *setup,
        .header = header_of(setup),
        .writer = {.source = setup->source, .header = &recorder->header, .gpu = setup->gpu},
        .block_capacity = min_u64(setup->block_count, (uint64_t)setup->gpu->sm_count *
                                                          setup->record->occupancy.blocks_per_sm),
        .round.clock = setup->first_cycle};
    recorder->blocks = calloc(recorder->block_capacity, sizeof *recorder->blocks);
    recorder->notes = calloc(setup->source->code_ops, sizeof *recorder->notes);
    recorder->sorter = sorter_new(SORTER_MEMORY_BYTES, setup->folder, &recorder->error);
    if (recorder->blocks && recorder->notes && recorder->sorter) return recorder;
    recorder_free(recorder);
    error_out_of_memory(error);
    return NULL;
}

void recorder_free(struct recorder *recorder) {
    if (!recorder) return;
    sorter_free(recorder->sorter);
    line_writer_clear(&recorder->writer);
    error_clear(&recorder->error);
    free(recorder->blocks);
    free(recorder->notes);
    free(recorder);
}

bool recorder_write(struct recorder *recorder, const char *path, unsigned threads,
                    struct error *error) {
    struct grouped_writer writer = {.text = text_create(path, threads, &recorder->error),
                                    .warps_per_block = recorder->setup.source->warps_per_block};
    if (!writer.text) return error_move(error, &recorder->error);
    trace_header_write(&recorder->header, writer.text);
    for (struct line_group group; sorter_next_group(recorder->sorter, &group);) {
        grouped_begin_warp(&writer,
                           index_within(recorder->header.grid, group.key / MAX_WARPS_PER_BLOCK),
                           group.key % MAX_WARPS_PER_BLOCK, group.line_count);
        size_t bytes;
        for (const char *line;
             group.line_count-- && (line = sorter_next_line(recorder->sorter, &bytes));)
            grouped_write_line(&writer, line, bytes);
    }
    grouped_end(&writer);
    return text_finish(writer.text) || error_move(error, &recorder->error);
}
