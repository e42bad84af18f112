// Sets up a launch, and each block in the slot that it is given.
#include <stdlib.h>
#include <sys/mman.h>

#include "base/line_aligned.h"
#include "ptx/exec/warp.h"

// A GPU hands out shared memory in pieces of this size, and faults only beyond the last.
enum { SHARED_GRANULE_BYTES = 256 };

static void unmap(struct ptx_mapping *mapping) {
    if (mapping->start) munmap(mapping->start, mapping->bytes);
    *mapping = (struct ptx_mapping){0};
}

void ptx_workspace_free(struct ptx_workspace *workspace) {
    unmap(&workspace->states);
    unmap(&workspace->overflows);
    unmap(&workspace->data);
    unmap(&workspace->local);
}

// Only the pages that are touched cost memory. Dense use is worth large pages.
static bool reserve(struct ptx_mapping *mapping, size_t bytes, bool dense) {
    if (bytes <= mapping->bytes) return true;
    unmap(mapping);
    bytes = round_up(bytes, DEVICE_PAGE_BYTES);
    char *start = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) return false;
    madvise(start, bytes, dense ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    *mapping = (struct ptx_mapping){start, bytes};
    return true;
}

static size_t warp_local_bytes(const struct ptx_grid *grid) {
    return (size_t)grid->local_bytes * WARP_LANES;
}

static uint32_t block_shared_bytes(const struct ptx_launch *launch) {
    const struct ptx_kernel *kernel = launch->kernel;
    return launch->dynamic_shared_bytes
               ? kernel->dynamic_shared_offset_bytes + launch->dynamic_shared_bytes
               : kernel->needs.shared_bytes;
}

// The system's part follows, in the blocks of a kernel that uses it.
static uint32_t usable_shared_bytes(const struct ptx_launch *launch) {
    return round_up(block_shared_bytes(launch), SHARED_GRANULE_BYTES);
}

static uint32_t total_shared_bytes(const struct ptx_launch *launch) {
    bool coarse = launch->gpu->compute_major >= 3 && launch->gpu->compute_major <= 7;
    return round_up(block_shared_bytes(launch), coarse ? 256 : 128); // PTX ISA 10.30
}

// The data begins with each SM's scratch words.
static size_t scratch_offset_bytes(const struct ptx_grid *grid, size_t sm) {
    return sm * grid->launch.kernel->scratch_bytes;
}

// What a kernel can read, even before writing it, is kept apart from the simulator's own state.
static bool reserve_workspace(struct ptx_grid *grid) {
    const struct ptx_launch *launch = &grid->launch;
    size_t warps = grid->source.warps_per_block;
    size_t slots = (size_t)launch->gpu->sm_count * launch->blocks_per_sm;
    grid->block_state_bytes = sizeof(struct block) + warps * sizeof(struct warp);
    // A whole word of lanes may be read from the last shared address, or from the last predicate.
    grid->shared_area_bytes = round_up(grid->sms[0].shared_bytes + WORD_BYTES, HOST_LINE_BYTES);
    grid->block_data_bytes = grid->shared_area_bytes + warps * launch->kernel->register_bytes;
    grid->warp_overflow_bytes = sizeof(struct warp_overflow) + launch->kernel->scratch_bytes;
    bool dense = launch->seat == 0; // the others mostly hold small grids
    return reserve(&launch->workspace->states, slots * grid->block_state_bytes, dense) &&
           reserve(&launch->workspace->overflows, slots * warps * grid->warp_overflow_bytes,
                   false) &&
           reserve(&launch->workspace->data,
                   scratch_offset_bytes(grid, launch->gpu->sm_count) +
                       slots * grid->block_data_bytes + WORD_BYTES,
                   dense) &&
           reserve(&launch->workspace->local, slots * warps * warp_local_bytes(grid), false);
}

static uint32_t dimension_of(struct dim3 size, uint32_t dimension) {
    return dimension == 0 ? size.x : dimension == 1 ? size.y : size.z;
}

static uint32_t constant_word(const struct ptx_grid *grid, struct constant constant) {
    const struct ptx_launch *launch = &grid->launch;
    uint32_t word = constant.number;
    switch (constant.kind) {
    case CONSTANT_NUMBER: break;
    case CONSTANT_PARAMETER: memcpy(&word, grid->parameters + constant.number, sizeof word); break;
    case CONSTANT_BLOCK_SIZE: return dimension_of(launch->block, constant.number);
    case CONSTANT_GRID_SIZE: return dimension_of(launch->grid, constant.number);
    case CONSTANT_DYNAMIC_SHARED:
        return launch->kernel->dynamic_shared_offset_bytes + constant.number;
    case CONSTANT_DYNAMIC_SHARED_BYTES: return launch->dynamic_shared_bytes;
    case CONSTANT_TOTAL_SHARED_BYTES: return total_shared_bytes(launch) + constant.number;
    case CONSTANT_RESERVED_SHARED: return usable_shared_bytes(launch) + constant.number;
    case CONSTANT_GRID_NUMBER: return launch->number >> 32 * constant.number;
    case CONSTANT_GRID_BARRIER: return launch->grid_barrier >> 32 * constant.number;
    case CONSTANT_GRAPH: return launch->graph >> 32 * constant.number;
    }
    return word;
}

static void fill_tables(struct ptx_grid *grid) {
    const struct ptx_kernel *kernel = grid->launch.kernel;
    memcpy(grid->parameters, grid->launch.parameters, kernel->needs.parameter_bytes);
    for (uint32_t i = 0; i < kernel->constant_count; i++) {
        uint32_t word = constant_word(grid, kernel->constants[i]);
        EACH_LANE (lane) grid->constants[i][lane] = word;
    }
    for (uint32_t thread = 0; thread < grid->source.warps_per_block * WARP_LANES; thread++) {
        struct dim3 index = index_within(grid->launch.block, thread);
        for (unsigned i = 0; i < 3; i++)
            grid->thread_indices[thread / WARP_LANES][i][thread % WARP_LANES] =
                dimension_of(index, i);
    }
}

static bool set_up(struct ptx_grid *grid) {
    const struct ptx_launch *launch = &grid->launch;
    grid->memory = *launch->memory;
    grid->epoch = 1;
    grid->call_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    grid->threads_per_block = dim3_volume(launch->block);
    source_init(grid);
    stack_lay_out(grid);
    grid->source.local_bytes = grid->local_bytes;
    grid->sms = line_aligned_alloc(launch->gpu->sm_count * sizeof *grid->sms);
    for (unsigned i = 0; grid->sms && i < launch->gpu->sm_count; i++)
        grid->sms[i] = (struct sm_state){
            .grid = grid,
            .number = i,
            .cycle = launch->first_cycle,
            .shared_bytes = usable_shared_bytes(launch) +
                            (launch->kernel->uses_reserved_shared ? RESERVED_SHARED_BYTES : 0),
            .pending_lowest = UINT64_MAX};
    grid->constants = line_aligned_alloc((size_t)launch->kernel->constant_count * WORD_BYTES);
    grid->thread_indices =
        line_aligned_alloc(grid->source.warps_per_block * sizeof *grid->thread_indices);
    grid->parameters = calloc(launch->kernel->needs.parameter_bytes + WORD_BYTES, 1);
    grid->root_frame = calloc(1, sizeof *grid->root_frame);
    grid->blocks = reallocarray(NULL, (size_t)launch->gpu->sm_count * launch->blocks_per_sm,
                                sizeof(struct block *));
    if (!grid->sms || !grid->blocks || !grid->constants || !grid->thread_indices ||
        !grid->parameters || !grid->root_frame)
        return false;
    fill_tables(grid);
    return reserve_workspace(grid);
}

struct ptx_grid *ptx_grid_new(const struct ptx_launch *launch, struct error *error) {
    struct ptx_grid *grid = calloc(1, sizeof *grid);
    if (grid) grid->launch = *launch;
    if (grid && set_up(grid)) return grid;
    ptx_grid_free(grid);
    error_out_of_memory(error);
    return NULL;
}

void ptx_grid_free(struct ptx_grid *grid) {
    if (!grid) return;
    for (unsigned i = 0; grid->sms && i < grid->launch.gpu->sm_count; i++) {
        line_aligned_free(grid->sms[i].pending);
        arena_free(&grid->sms[i].frames);
        error_clear(&grid->sms[i].fault);
    }
    line_aligned_free(grid->sms);
    free(grid->blocks);
    line_aligned_free(grid->constants);
    line_aligned_free(grid->thread_indices);
    free(grid->parameters);
    free(grid->root_frame);
    free(grid);
}

static size_t slot_number(const struct ptx_grid *grid, unsigned sm, unsigned slot) {
    return (size_t)slot * grid->launch.gpu->sm_count + sm;
}

struct block *grid_block(const struct ptx_grid *grid, unsigned sm, unsigned slot) {
    return grid->blocks[slot_number(grid, sm, slot)];
}

// In pieces, since GCC clears anything longer with an instruction that is slow to start.
static void clear_warp(struct warp *warp) {
    memset(warp, 0, HOST_LINE_BYTES);
    memset(&warp->waiting_order, 0, offsetof(struct warp, few_groups) - HOST_LINE_BYTES);
    memset(&warp->overflow, 0,
           offsetof(struct warp, idle_epoch) + sizeof warp->idle_epoch -
               offsetof(struct warp, overflow));
}

struct block *grid_start_block(struct ptx_grid *grid, unsigned sm, unsigned slot, uint64_t number) {
    const struct ptx_launch *launch = &grid->launch;
    struct sm_state *state = &grid->sms[sm];
    // A small grid touches the same few pages, whichever SMs it gets.
    bool is_small =
        grid->is_timed && grid->source.block_count <= slot_number(grid, 0, launch->blocks_per_sm);
    size_t place = is_small ? number : slot_number(grid, sm, slot);
    struct block *block = grid->blocks[slot_number(grid, sm, slot)] =
        (struct block *)(launch->workspace->states.start + place * grid->block_state_bytes);
    uint32_t warps = grid->source.warps_per_block;
    char *shared = launch->workspace->data.start +
                   scratch_offset_bytes(grid, launch->gpu->sm_count) +
                   place * grid->block_data_bytes;
    *block = (struct block){index_within(launch->grid, number), .live_warps = warps, .slot = slot};
    char *scratch = launch->workspace->data.start + scratch_offset_bytes(grid, sm);
    for (uint32_t i = 0; i < warps; i++) {
        struct warp *warp = &block->warps[i];
        size_t warp_number = place * warps + i;
        size_t local_offset = warp_number * warp_local_bytes(grid);
        clear_warp(warp);
        warp->groups = warp->few_groups;
        warp->overflow = (struct warp_overflow *)(launch->workspace->overflows.start +
                                                  warp_number * grid->warp_overflow_bytes);
        warp->bases[PLACE_OWN] =
            shared + grid->shared_area_bytes + (size_t)i * launch->kernel->register_bytes;
        warp->bases[PLACE_CONSTANT] = (char *)grid->constants - PLACE_CONSTANT;
        warp->bases[PLACE_SCRATCH] = scratch - PLACE_SCRATCH;
        warp->op = launch->kernel->entry;
        warp->sm = state;
        warp->waiting_order = UINT64_MAX;
        warp->shared = shared;
        warp->active = warp->live =
            low_bits(min_u64(grid->threads_per_block - i * WARP_LANES, WARP_LANES));
        warp->frame = grid->root_frame;
        warp->block = block;
        warp->number = i;
        if (warp_local_bytes(grid)) warp->local = launch->workspace->local.start + local_offset;
        warp->local_timing_base =
            LOCAL_MEMORY_BASE + launch->seat * SEAT_LOCAL_BYTES + local_offset;
    }
    state->resident |= UINT64_C(1) << slot;
    state->changed = true;
    state->counts.blocks++;
    if (UNLIKELY(grid->inspector) && grid->inspector->block_started)
        grid->inspector->block_started(grid->inspector, block);
    return block;
}

void grid_give_own_scratch(struct warp *warp) {
    char *own = warp->overflow->scratch, *used = warp->bases[PLACE_SCRATCH] + PLACE_SCRATCH;
    if (used != own) memcpy(own, used, warp->sm->grid->launch.kernel->scratch_bytes);
    warp->bases[PLACE_SCRATCH] = own - PLACE_SCRATCH;
}

uint64_t grid_thread_insts(struct warp_source *source) {
    const struct ptx_grid *grid = (struct ptx_grid *)source;
    uint64_t total = 0;
    for (unsigned i = 0; i < grid->launch.gpu->sm_count; i++)
        total += grid->sms[i].counts.ptx_thread_insts;
    return total;
}

bool grid_check_faults(struct ptx_grid *grid, struct error *error) {
    struct sm_state *first = NULL;
    for (struct sm_state *sm = grid->sms; sm < grid->sms + grid->launch.gpu->sm_count; sm++)
        if (sm->fault.kind && (!first || sm->fault_cycle < first->fault_cycle)) first = sm;
    return !first || error_move(error, &first->fault);
}

void ptx_grid_count(const struct ptx_grid *grid, struct counters *total,
                    struct counters *sm_totals) {
    enum { COUNT = sizeof(struct program_counts) / sizeof(uint64_t) };
    for (unsigned i = 0; i < grid->launch.gpu->sm_count; i++) {
        const struct program_counts *counts = &grid->sms[i].counts;
        if (!counts->blocks) continue;
        add_counts((uint64_t *)total, (const uint64_t *)counts, COUNT);
        if (sm_totals) add_counts((uint64_t *)&sm_totals[i], (const uint64_t *)counts, COUNT);
    }
}
