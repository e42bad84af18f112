#include "report/tally.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

static void *allocated(struct tally *tally, void *memory) {
    if (!memory) longjmp(tally->out_of_memory, ARENA_EXHAUSTED);
    return memory;
}

static struct code_place copy_place(struct tally *tally, struct code_place place) {
    place.ptx = arena_string(&tally->arena, place.ptx, place.ptx_bytes);
    if (place.file) place.file = arena_string(&tally->arena, place.file, strlen(place.file));
    return place;
}

static int compare_kernels(const void *left, const void *right) {
    const struct kernel_tally *a = left, *b = right;
    return a->timed != b->timed ? a->timed - b->timed : strcmp(a->symbol, b->symbol);
}

static struct kernel_tally *find_kernel(struct tally *tally, const struct launch_record *record) {
    struct kernel_tally key = {record->kernel_name, .timed = record->timed};
    struct kernel_tally **found = tfind(&key, &tally->kernel_tree, compare_kernels);
    if (found) return *found;
    struct kernel_tally *kernel = ARENA_NEW(&tally->arena, struct kernel_tally, 1);
    *kernel = key;
    kernel->symbol = arena_string(&tally->arena, key.symbol, strlen(key.symbol));
    allocated(tally, tsearch(kernel, &tally->kernel_tree, compare_kernels));
    return *ARENA_APPEND(&tally->arena, tally->kernels, tally->kernel_count) = kernel;
}

static int compare_sources(const char *a_file, uint32_t a_line, const char *b_file,
                           uint32_t b_line) {
    int order = strcmp(a_file ? a_file : "", b_file ? b_file : "");
    return order ? order : COMPARE(a_line, b_line);
}

// Kernels of one name in two modules, or two programs, may differ in any of this.
static int compare_instructions(const void *left, const void *right) {
    const struct code_place *a = left, *b = right;
    if (a->ptx_line != b->ptx_line) return COMPARE(a->ptx_line, b->ptx_line);
    if (a->ptx_bytes != b->ptx_bytes) return COMPARE(a->ptx_bytes, b->ptx_bytes);
    int order = memcmp(a->ptx, b->ptx, a->ptx_bytes);
    return order ? order : compare_sources(a->file, a->line, b->file, b->line);
}

static void add_op(struct tally *tally, struct kernel_tally *kernel, const struct charged_op *op) {
    struct instruction_tally **found =
        tfind(&op->place, &kernel->instruction_tree, compare_instructions);
    if (!found) {
        struct instruction_tally *added = ARENA_NEW(&tally->arena, struct instruction_tally, 1);
        added->place = copy_place(tally, op->place);
        found = allocated(tally, tsearch(added, &kernel->instruction_tree, compare_instructions));
        *ARENA_APPEND(&tally->arena, kernel->instructions, kernel->instruction_count) = added;
    }
    ADD_COUNTS(&(*found)->charges, &op->charges);
}

static void keep_maps(struct tally *tally, struct kernel_tally *kernel,
                      const struct launch_record *record) {
    const struct launch_detail *detail = record->detail;
    kernel->mapped_launch = record->number;
    kernel->mapped_cycles = record->counters.cycles;
    for (unsigned kind = 0; kind < MAP_KIND_COUNT; kind++) {
        const struct heat_picture *map = detail->maps[kind];
        size_t bytes = map ? heat_picture_bytes(map->x, map->y) : 0;
        free(kernel->maps[kind]);
        kernel->maps[kind] = NULL;
        if (map) kernel->maps[kind] = memcpy(allocated(tally, malloc(bytes)), map, bytes);
    }
    kernel->map_instruction_count = 0;
    kernel->map_instructions =
        ARENA_NEW(&tally->arena, struct code_place, detail->map_instruction_count);
    for (size_t i = 0; i < detail->map_instruction_count; i++)
        kernel->map_instructions[i] = copy_place(tally, detail->map_instructions[i]);
    kernel->map_instruction_count = detail->map_instruction_count;
}

static void add_launch(struct tally *tally, const struct launch_record *record) {
    struct kernel_tally *kernel = find_kernel(tally, record);
    kernel->launch_count++;
    bool fills = divide_up(dim3_volume(record->grid), tally->run->gpu->sm_count) >=
                 record->occupancy.blocks_per_sm;
    kernel->limits |= fills ? record->occupancy.limits : 0;
    kernel->had_small_grid |= !fills;
    counters_add(&kernel->counters, &record->counters);
    kernel->overlap_cycles += record->overlap_cycles;
    if (record->counters.cycles >= kernel->longest_cycles) {
        kernel->longest_cycles = record->counters.cycles;
        kernel->block_threads = dim3_volume(record->block);
        kernel->most_warps =
            record->occupancy.blocks_per_sm * divide_up(kernel->block_threads, WARP_LANES);
    }
    tally->faulted_count += record->end == LAUNCH_FAULTED;
    tally->hit_limit |= record->end == LAUNCH_HIT_LIMIT;
    const struct launch_detail *detail = record->detail;
    for (size_t i = 0; detail && i < detail->op_count; i++) add_op(tally, kernel, &detail->ops[i]);
    if (detail && detail->has_maps && record->counters.cycles > kernel->mapped_cycles)
        keep_maps(tally, kernel, record);
}

// A '/' comes before any other byte, so that a region's own follow it at once.
static int compare_regions(const void *left, const void *right) {
    const struct region_tally *a = left, *b = right;
    if (a->process != b->process) return COMPARE(a->process, b->process);
    const unsigned char *x = (const unsigned char *)a->record.path,
                        *y = (const unsigned char *)b->record.path;
    for (; *x && *x == *y; x++) y++;
    if (*x == *y) return COMPARE(a->record.depth, b->record.depth);
    return COMPARE(*x == '/' ? 1 : 2 * *x, *y == '/' ? 1 : 2 * *y);
}

static void add_region(struct tally *tally, const struct region_record *record, unsigned process) {
    struct region_tally key = {process, *record};
    struct region_tally **found = tfind(&key, &tally->region_tree, compare_regions);
    tally->process_count = max_u64(tally->process_count, process);
    if (found) {
        region_record_add(&(*found)->record, &key.record);
        return;
    }
    struct region_tally *added = ARENA_NEW(&tally->arena, struct region_tally, 1);
    *added = key;
    added->record.path = arena_string(&tally->arena, key.record.path, strlen(key.record.path));
    allocated(tally, tsearch(added, &tally->region_tree, compare_regions));
    *ARENA_APPEND(&tally->arena, tally->regions, tally->region_count) = added;
}

bool tally_add_launch(struct tally *tally, const struct launch_record *record) {
    tally->arena.escape = &tally->out_of_memory;
    if (setjmp(tally->out_of_memory)) return false;
    add_launch(tally, record);
    return true;
}

bool tally_add_region(struct tally *tally, const struct region_record *record, unsigned process) {
    tally->arena.escape = &tally->out_of_memory;
    if (setjmp(tally->out_of_memory)) return false;
    add_region(tally, record, process);
    return true;
}

static uint64_t weight_of(const struct kernel_tally *kernel) {
    return kernel->timed ? kernel->counters.cycles : kernel->counters.ptx_warp_insts;
}

static int by_importance(const void *left, const void *right) {
    const struct kernel_tally *a = *(void *const *)left, *b = *(void *const *)right;
    if (a->timed != b->timed) return b->timed - a->timed;
    return weight_of(a) != weight_of(b) ? COMPARE(weight_of(b), weight_of(a))
                                        : compare_kernels(a, b);
}

static int by_place(const void *left, const void *right) {
    return compare_instructions(*(void *const *)left, *(void *const *)right);
}

static int by_path(const void *left, const void *right) {
    return compare_regions(*(void *const *)left, *(void *const *)right);
}

void tally_finish(struct tally *tally) {
    if (tally->kernel_count)
        qsort(tally->kernels, tally->kernel_count, sizeof(void *), by_importance);
    if (tally->regions) qsort(tally->regions, tally->region_count, sizeof(void *), by_path);
    tally->timed_kernel_count = 0;
    for (uint32_t i = 0; i < tally->kernel_count; i++) {
        struct kernel_tally *kernel = tally->kernels[i];
        tally->timed_kernel_count += kernel->timed;
        if (kernel->instructions)
            qsort(kernel->instructions, kernel->instruction_count, sizeof(void *), by_place);
    }
}

static void clear_kernel(void *item) {
    struct kernel_tally *kernel = item;
    tdestroy(kernel->instruction_tree, keep_tree_item);
    for (unsigned kind = 0; kind < MAP_KIND_COUNT; kind++) free(kernel->maps[kind]);
}

void tally_clear(struct tally *tally) {
    tdestroy(tally->kernel_tree, clear_kernel);
    tdestroy(tally->region_tree, keep_tree_item);
    arena_free(&tally->arena);
    *tally = (struct tally){.run = tally->run};
}

struct kernel_tally tally_sum(struct kernel_tally *const *kernels, size_t count) {
    struct kernel_tally sum = {.timed = kernels[0]->timed};
    for (size_t i = 0; i < count; i++) {
        sum.launch_count += kernels[i]->launch_count;
        sum.overlap_cycles += kernels[i]->overlap_cycles;
        counters_add(&sum.counters, &kernels[i]->counters);
    }
    return sum;
}

struct kernel_tally tally_total(const struct tally *tally, struct kernel_tally *const *kernels,
                                size_t count) {
    struct kernel_tally total = tally_sum(kernels, count);
    counters_remove_overlap(&total.counters, tally->run->gpu, total.overlap_cycles);
    return total;
}

static int by_source(const void *left, const void *right) {
    const struct line_tally *a = left, *b = right;
    return compare_sources(a->file, a->line, b->file, b->line);
}

struct line_tally *tally_lines(const struct kernel_tally *kernel, size_t *count) {
    struct line_tally *lines = calloc(kernel->instruction_count + 1, sizeof *lines);
    size_t placed = *count = 0;
    for (uint32_t i = 0; lines && i < kernel->instruction_count; i++) {
        const struct instruction_tally *instruction = kernel->instructions[i];
        if (instruction->place.file)
            lines[placed++] = (struct line_tally){instruction->place.file, instruction->place.line,
                                                  instruction->charges};
    }
    if (!placed) {
        free(lines);
        return NULL;
    }
    qsort(lines, placed, sizeof *lines, by_source);
    for (size_t i = 0; i < placed; i++)
        if (*count && by_source(&lines[*count - 1], &lines[i]) == 0)
            ADD_COUNTS(&lines[*count - 1].charges, &lines[i].charges);
        else
            lines[(*count)++] = lines[i];
    return lines;
}
