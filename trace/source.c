#include "trace/source.h"

#include <stdlib.h>
#include <string.h>

#include "base/lazy_memory.h"
#include "base/preload.h"

enum {
    // A real trace does not say how much local memory a thread has. With this much, which is an odd
    // number of lines for a warp, the warps' frames fall in different sets of a cache.
    GUESSED_LOCAL_BYTES = 32 * 1024 + 4 * 37,
    SKIMMED_BLOCKS = 64,
};

struct replayed_warp {
    const char *at, *end; // of its steps, or of those in its buffer
    struct replayed_block *block;
    uint32_t number;
    uint64_t arrivals;            // at barriers
    uint64_t spill_at, spill_end; // of those that are not yet in its buffer
    uint64_t local_base;
};

struct replayed_block {
    struct trace_source *source;
    struct replayed_sm *sm;
    struct trace_block *packed;
    char *buffers;
    uint32_t live, waiting; // warps
    struct replayed_warp warps[];
};

struct replayed_sm {
    // Instructions are counted as they issue, and the rest as their block ends.
    _Alignas(HOST_LINE_BYTES) uint64_t counts[BLOCK_COUNT_WORDS];
    uint64_t used_slots;
    struct error error;
};

struct trace_source {
    struct warp_source source;
    struct feed *feed;
    const struct machine_op *ops;
    struct machine_op lone_exit; // for a warp with no lines
    uint32_t sm_count, seat;
    atomic_bool has_failed;
    struct replayed_sm *sms;
    char *blocks; // by slot, then SM
    size_t block_bytes;
};

static struct replayed_block *block_in(const struct trace_source *source, unsigned sm,
                                       unsigned slot) {
    return (struct replayed_block *)(source->blocks +
                                     ((size_t)slot * source->sm_count + sm) * source->block_bytes);
}

static void fail(struct replayed_block *block) { block->source->has_failed = true; }

// Makes sure that the warp's next step is whole in memory.
static void refill(struct replayed_warp *warp) {
    struct replayed_block *block = warp->block;
    size_t kept = warp->end - warp->at;
    if (LIKELY(warp->spill_at == warp->spill_end || kept >= MOST_STEP_BYTES)) return;
    char *buffer = block->buffers + (size_t)warp->number * SPILLED_WARP_BUFFER_BYTES;
    size_t bytes = min_u64(SPILLED_WARP_BUFFER_BYTES - kept, warp->spill_end - warp->spill_at);
    warp->at = kept ? memmove(buffer, warp->at, kept) : buffer;
    warp->end = buffer + kept + bytes;
    warp->spill_at += bytes;
    if (spill_read(&block->source->feed->packer.spill, buffer + kept, bytes, warp->spill_at - bytes,
                   &block->sm->error))
        return;
    warp->end = warp->at;
    warp->spill_at = warp->spill_end;
    fail(block);
}

static void drop_steps(struct replayed_block *block) {
    packer_free_block(&block->source->feed->packer, block->packed);
    free(block->buffers);
    block->packed = NULL;
    block->buffers = NULL;
}

static void take_steps(struct replayed_block *block, uint64_t number) {
    struct trace_source *source = block->source;
    bool has_failed;
    block->packed = feed_take(source->feed, number, &has_failed);
    if (block->packed && block->packed->is_spilled &&
        !(block->buffers =
              malloc((size_t)source->source.warps_per_block * SPILLED_WARP_BUFFER_BYTES))) {
        has_failed = !error_out_of_memory(&block->sm->error);
        drop_steps(block);
    }
    if (has_failed) fail(block);
}

static void start_block(struct warp_source *base, unsigned sm, unsigned slot, uint64_t number,
                        void **warps) {
    struct trace_source *source = (struct trace_source *)base;
    struct replayed_block *block = block_in(source, sm, slot);
    *block =
        (struct replayed_block){source, &source->sms[sm], .live = low_bits(base->warps_per_block)};
    block->sm->counts[COUNTER_INDEX(blocks)]++;
    block->sm->used_slots |= UINT64_C(1) << slot;
    take_steps(block, number);
    const struct trace_block *packed = block->packed;
    uint64_t first_warp = ((uint64_t)slot * source->sm_count + sm) * base->warps_per_block;
    for (uint32_t i = 0; i < base->warps_per_block; i++) {
        struct replayed_warp *warp = warps[i] = &block->warps[i];
        uint64_t local_offset =
            (first_warp + i) * base->local_bytes * WARP_LANES % SEAT_LOCAL_BYTES;
        *warp = (struct replayed_warp){
            .block = block,
            .number = i,
            .local_base = LOCAL_MEMORY_BASE + source->seat * SEAT_LOCAL_BYTES + local_offset};
        if (packed && packed->is_spilled) {
            warp->spill_at = packed->spill_start + packed->warps[i].start;
            warp->spill_end = packed->spill_start + packed->warps[i].end;
            refill(warp);
        } else if (packed) {
            warp->at = packed->steps + packed->warps[i].start;
            warp->end = packed->steps + packed->warps[i].end;
        }
    }
}

static const struct machine_op *next_op(void *handle) {
    const struct replayed_warp *warp = handle;
    const struct trace_source *source = warp->block->source;
    return warp->at == warp->end ? &source->lone_exit
                                 : &source->ops[((const struct step_head *)warp->at)->first_op];
}

static void preload(void *handle) { preload_line(((const struct replayed_warp *)handle)->at); }

static void take(struct replayed_warp *warp, void *value, size_t bytes) {
    memcpy(value, warp->at, bytes);
    warp->at += bytes;
}

static void describe(struct memory_access *access, const uint64_t addresses[WARP_LANES]) {
    uint64_t lowest = UINT64_MAX, highest = 0, gaps = 0;
    for (unsigned lane = 0; lane < WARP_LANES; lane++) {
        access->low[lane] = addresses[lane];
        access->high[lane] = addresses[lane] >> 32;
        lowest = min_u64(lowest, addresses[lane]);
        highest = max_u64(highest, addresses[lane]);
        gaps |= addresses[lane] - addresses[0] - (uint64_t)lane * access->bytes;
    }
    access->lowest = lowest;
    access->highest = highest;
    access->shape = lowest == highest                        ? SHAPE_UNIFORM
                    : !gaps && lowest >> 32 == highest >> 32 ? SHAPE_CONSECUTIVE
                                                             : SHAPE_SCATTERED;
}

static void take_access(struct replayed_warp *warp, struct memory_access *access) {
    struct access_head head;
    uint64_t addresses[WARP_LANES], strides = 0;
    take(warp, &head, sizeof head);
    for (unsigned lane = 0; lane < WARP_LANES; lane++) addresses[lane] = head.first;
    EACH_BIT (lane, head.lanes & (head.lanes - 1)) {
        int32_t near;
        int64_t offset = (int64_t)++strides * head.stride;
        if (head.form == ADDRESSES_FAR) take(warp, &offset, sizeof offset);
        if (head.form == ADDRESSES_NEAR) take(warp, &near, sizeof near);
        addresses[lane] += head.form == ADDRESSES_NEAR ? near : offset;
    }
    access->lanes = head.lanes;
    access->kind = head.kind;
    access->space = head.space;
    access->bypass_l1 = head.bypasses_l1;
    access->bytes = head.space == SPACE_LOCAL ? min_u64(head.bytes, 4) : head.bytes;
    access->local_words = head.bytes / access->bytes;
    for (unsigned lane = 0; head.space == SPACE_LOCAL && lane < WARP_LANES; lane++)
        addresses[lane] = local_timing_address_of(
            warp->local_base, head.lanes >> lane & 1 ? lane : lowest_bit(head.lanes),
            addresses[lane] % warp->block->source->source.local_bytes);
    describe(access, addresses);
}

// A trace does not say which barrier a warp is at. So it waits until each live warp has arrived at
// as many as it has, which is exact for __syncthreads, and can never deadlock.
static uint32_t release_warps(struct replayed_block *block) {
    uint64_t fewest = UINT64_MAX;
    uint32_t released = 0;
    EACH_BIT (i, block->waiting ? block->live : 0)
        fewest = min_u64(fewest, block->warps[i].arrivals);
    EACH_BIT (i, block->waiting) released |= (uint32_t)(block->warps[i].arrivals <= fewest) << i;
    block->waiting &= ~released;
    return released;
}

static void add_block_counts(uint64_t *counts, const struct trace_block *packed, bool with_insts) {
    size_t first = with_insts ? COUNTER_INDEX(ptx_warp_insts) : COUNTER_INDEX(load_thread_insts);
    add_counts(counts + first, packed->counts + first, BLOCK_COUNT_WORDS - first);
}

static void end_step(struct replayed_warp *warp, enum step_barrier barrier,
                     struct warp_step *result) {
    struct replayed_block *block = warp->block;
    uint32_t bit = 1U << warp->number;
    bool exits = warp->at == warp->end;
    result->released_warps = 0;
    result->end = exits ? STEP_EXITS : STEP_CONTINUES;
    result->next = next_op(warp);
    if (LIKELY(!exits && !barrier)) return;
    warp->arrivals++;
    if (exits)
        block->live &= ~bit;
    else if (barrier == BARRIER_WAITS)
        block->waiting |= bit;
    result->released_warps = release_warps(block) & ~bit;
    if (block->waiting & bit) result->end = STEP_BLOCKS;
    if (block->live || !block->packed) return;
    add_block_counts(block->sm->counts, block->packed, false);
    drop_steps(block);
}

static void step(void *handle, uint64_t cycle, struct warp_step *result) {
    struct replayed_warp *warp = handle;
    struct step_head head = {.op_count = 1};
    const struct machine_op *first = next_op(warp);
    (void)cycle;
    if (LIKELY(warp->at != warp->end)) {
        take(warp, &head, sizeof head);
        warp->block->sm->counts[COUNTER_INDEX(ptx_warp_insts)] += head.op_count;
        warp->block->sm->counts[COUNTER_INDEX(ptx_thread_insts)] +=
            (uint64_t)head.op_count * count_bits(head.lanes);
    }
    result->op_count = head.op_count;
    result->active_lanes = head.lanes;
    result->parting = head.parting;
    result->request = head.request;
    if (head.request >= REQUEST_AWAIT_GROUPS) take(warp, &result->amount, sizeof result->amount);
    if (head.has_shared) {
        take_access(warp, &result->memory);
        result->note_shared(result, first, &result->memory);
    }
    result->memory.lanes = 0;
    if (head.has_memory) take_access(warp, &result->memory);
    refill(warp);
    end_step(warp, head.barrier, result);
    if (result->end == STEP_EXITS && first->unit == UNIT_BRANCH) result->request = REQUEST_NONE;
}

static bool commit(struct warp_source *base, struct error *error) {
    struct trace_source *source = (struct trace_source *)base;
    if (LIKELY(!source->has_failed)) return true;
    for (uint32_t i = 0; i < source->sm_count; i++)
        if (source->sms[i].error.kind) return error_move(error, &source->sms[i].error);
    return error_move(error, &source->feed->error);
}

static uint64_t thread_insts(struct warp_source *base) {
    const struct trace_source *source = (struct trace_source *)base;
    uint64_t total = 0;
    for (uint32_t i = 0; i < source->sm_count; i++)
        total += source->sms[i].counts[COUNTER_INDEX(ptx_thread_insts)];
    return total;
}

static enum progress_verdict check_progress(struct warp_source *source, bool disturbed) {
    (void)source, (void)disturbed;
    return PROGRESS_MADE;
}

static void describe_waits(struct warp_source *source, struct error *error) {
    error_append(error, ", in %s", ((struct trace_source *)source)->feed->path);
}

static struct op_origin origin_of(const struct warp_source *base, uint32_t index) {
    const struct trace_source *source = (const struct trace_source *)base;
    const struct known_line *line = source->feed->code.lines_by_op[index];
    return line ? (struct op_origin){.op = &source->ops[index], .place = line->place}
                : (struct op_origin){.op = &source->lone_exit, .place = {"", .is_traced = true}};
}

struct trace_source *trace_source_new(struct feed *feed, uint32_t blocks_per_sm, uint32_t seat,
                                      uint32_t known_ops) {
    const struct trace_header *header = &feed->file.header;
    const struct gpu_config *gpu = feed->code.gpu;
    struct trace_source *source = malloc(sizeof *source);
    if (!source) return NULL;
    uint32_t guessed_ops = feed_guess_ops(feed);
    *source = (struct trace_source){
        .source = {.block_count = dim3_volume(header->grid),
                   .warps_per_block = warps_per_block_of(header),
                   .register_count = feed->code.registers.count,
                   .code_ops = header->recording_version ? header->code_ops
                                                         : max_u64(known_ops, guessed_ops),
                   .op_limit = MOST_TRACE_OPS,
                   .local_bytes =
                       header->local_bytes ? round_up(header->local_bytes, 4) : GUESSED_LOCAL_BYTES,
                   .start_block = start_block,
                   .next_op = next_op,
                   .preload = preload,
                   .step = step,
                   .commit = commit,
                   .thread_insts = thread_insts,
                   .check_progress = check_progress,
                   .describe_waits = describe_waits,
                   .origin_of = origin_of},
        .feed = feed,
        .ops = feed->code.ops,
        .lone_exit = {.opcode = SASS_EXIT, .op_class = OP_BRANCH},
        .sm_count = gpu->sm_count,
        .seat = seat,
        .block_bytes = round_up(sizeof(struct replayed_block) +
                                    warps_per_block_of(header) * sizeof(struct replayed_warp),
                                HOST_LINE_BYTES),
        .sms = LAZY_NEW(struct replayed_sm, gpu->sm_count)};
    machine_op_price(&source->lone_exit, gpu, 1, 0);
    source->blocks = lazy_alloc((size_t)gpu->sm_count * blocks_per_sm * source->block_bytes);
    if (source->sms && source->blocks) return source;
    trace_source_free(source);
    return NULL;
}

struct warp_source *trace_source_of(struct trace_source *source) {
    return &source->source;
}

void trace_source_end(struct trace_source *source, struct counters *total,
                      struct counters *sm_totals) {
    feed_stop(source->feed);
    source->source.op_limit = min_u64(source->feed->code.op_end + 1, MOST_TRACE_OPS);
    for (uint32_t i = 0; i < source->sm_count; i++) {
        add_counts((uint64_t *)total, source->sms[i].counts, BLOCK_COUNT_WORDS);
        if (sm_totals)
            add_counts((uint64_t *)&sm_totals[i], source->sms[i].counts, BLOCK_COUNT_WORDS);
    }
}

void trace_source_free(struct trace_source *source) {
    if (!source) return;
    for (uint32_t sm = 0; source->sms && sm < source->sm_count; sm++) {
        EACH_BIT (slot, source->sms[sm].used_slots) drop_steps(block_in(source, sm, slot));
        error_clear(&source->sms[sm].error);
    }
    lazy_free(source->sms);
    lazy_free(source->blocks);
    free(source);
}

bool trace_source_skim(struct trace_source *source, uint64_t block_count, uint64_t *counted,
                       struct error *error) {
    uint64_t *counts = source->sms->counts, *blocks = &counts[COUNTER_INDEX(blocks)];
    for (uint64_t end = min_u64(*blocks + SKIMMED_BLOCKS, block_count); *blocks < end; ++*blocks) {
        bool has_failed;
        struct trace_block *packed = feed_take(source->feed, *blocks, &has_failed);
        if (has_failed) return error_move(error, &source->feed->error);
        if (packed) add_block_counts(counts, packed, true);
        packer_free_block(&source->feed->packer, packed);
    }
    *counted = *blocks;
    return true;
}
