// The tables of `info cuda` that go by kernel, block and thread.
#include <inttypes.h>
#include <stdlib.h>

#include "debug/commands.h"

static struct coordinates summary_coordinates(const struct launch_summary *summary) {
    return launch_coordinates(summary->number, summary->parent, summary->device);
}

static bool admits(const struct table *table, const struct launch_summary *summary) {
    struct coordinates coordinates = summary_coordinates(summary);
    return summary->name && summary->arguments && selector_admits(table->selector, &coordinates);
}

static void free_texts(struct launch_summary *summary) {
    free(summary->name);
    free(summary->arguments);
}

// A launch gets its numbers as it begins.
static void add_number(FILE *rows, const char *before, uint64_t launch_number, int64_t shown) {
    fprintf(rows, launch_number ? "%s%" PRId64 : "%s-", before, shown);
}

static void add_launch(FILE *rows, const struct launch_summary *summary, const char *status) {
    fprintf(rows, "\t%u", summary->device);
    add_number(rows, "\t", summary->number, summary_coordinates(summary).of[OF_GRID]);
    fputs(status, rows);
}

static void end_launch_row(FILE *rows, const struct launch_summary *summary) {
    table_add_triple(rows, summary->grid);
    table_add_triple(rows, summary->block);
    fprintf(rows, "\t%s(%s)\n", summary->name, summary->arguments);
}

// `running` is NULL for one that has yet to begin.
typedef void launch_printer(FILE *rows, const struct launch_summary *summary,
                            const struct debugged *running);

static void add_row(struct table *table, const struct launch *launch,
                    const struct debugged *running, launch_printer *print) {
    struct launch_summary summary = launches_summarise(launch);
    if (admits(table, &summary)) print(table->rows, &summary, running);
    free_texts(&summary);
}

static void list_launches(struct table *table, launch_printer *print) {
    for (const struct debugged *each = debugger.launches; each; each = each->next)
        add_row(table, each->launch, each, print);
    for (const struct queued *each = debugger.queued; each; each = each->next)
        if (!each->launch->record.number) add_row(table, each->launch, NULL, print);
}

static void print_kernel(FILE *rows, const struct launch_summary *summary,
                         const struct debugged *running) {
    fputc(mark_if(running && running == debugger.focus.launch), rows);
    add_number(rows, "", summary->number, summary->number - 1);
    add_number(rows, "\t", summary->parent, summary->parent - 1);
    add_launch(rows, summary, running ? "\tActive" : "\tPending");
    if (running)
        table_add_sm_mask(rows, running->launch->caller.device, running);
    else
        fputs("\t-", rows);
    end_launch_row(rows, summary);
}

void list_kernels(struct table *table) {
    fputs(" Kernel\tParent\tDev\tGrid\tStatus\tSMs Mask\tGridDim\tBlockDim\tInvocation\n",
          table->rows);
    list_launches(table, print_kernel);
}

static bool is_running(uint64_t number) {
    const struct debugged *each = debugger.launches;
    while (each && each->launch->record.number != number) each = each->next;
    return each;
}

void list_launch_trace(struct table *table) {
    fputs(" Lvl\tKernel\tDev\tGrid\tStatus\tGridDim\tBlockDim\tInvocation\n", table->rows);
    if (!LINK->pc) return;
    struct launch_summary focus = launches_summarise(debugger.focus.launch->launch);
    unsigned level = 0;
    for (const struct launch_summary *each = &focus; each;
         each = launches_find_parent(each->parent), level++) {
        if (!admits(table, each)) continue;
        fprintf(table->rows, "%c%u\t%" PRIu64, mark_if(!level), level, each->number - 1);
        add_launch(table->rows, each, is_running(each->number) ? "\tActive" : "\tTerminated");
        end_launch_row(table->rows, each);
    }
    free_texts(&focus);
}

static void print_child(FILE *rows, const struct launch_summary *summary,
                        const struct debugged *running) {
    (void)running;
    if (summary->parent != debugger.focus.launch->launch->record.number) return;
    add_number(rows, " ", summary->number, summary->number - 1);
    add_launch(rows, summary, "");
    end_launch_row(rows, summary);
}

void list_launch_children(struct table *table) {
    fputs(" Kernel\tDev\tGrid\tGridDim\tBlockDim\tInvocation\n", table->rows);
    if (LINK->pc) list_launches(table, print_child);
}

// Blocks or threads that follow each other, and are printed as one row.
struct run {
    struct thread first, last;
    uint64_t count, last_number, slot;
    bool has_focus;
};

typedef void run_printer(struct table *table, const struct run *run);

static uint64_t block_number(struct thread thread) {
    struct dim3 size = thread.launch->launch->record.grid, index = thread.warp->block->index;
    return ((uint64_t)index.z * size.y + index.y) * size.x + index.x;
}

static void end_run(struct table *table, struct run *run, run_printer *print) {
    if (!run->count) return;
    table_group(table, run->first, 1U << OF_KERNEL);
    struct dim3 block = run->first.warp->block->index;
    fprintf(table->rows, "%c(%u,%u,%u)", mark_if(run->has_focus), block.x, block.y, block.z);
    print(table, run);
    fputc('\n', table->rows);
    run->count = 0;
}

// `next` is a run of one.
static void extend_run(struct table *table, struct run *run, struct run next, bool coalesces,
                       run_printer *print) {
    if (!coalesces || run->last.launch != next.first.launch ||
        run->last_number + 1 != next.last_number || run->slot != next.slot)
        end_run(table, run, print);
    if (run->count) {
        next.first = run->first;
        next.count += run->count;
        next.has_focus |= run->has_focus;
    }
    *run = next;
}

static void print_block_range(struct table *table, const struct run *run) {
    table_add_triple(table->rows, run->last.warp->block->index);
    fprintf(table->rows, "\t%" PRIu64 "\trunning", run->count);
}

static void print_block(struct table *table, const struct run *run) {
    fprintf(table->rows, "\trunning\t%u\t%u", run->first.launch->launch->record.device,
            run->first.warp->sm->number);
}

void list_blocks(struct table *table) {
    bool coalesces = LINK->coalesces;
    run_printer *print = coalesces ? print_block_range : print_block;
    fputs(coalesces ? " BlockIdx\tTo BlockIdx\tCount\tState\n" : " BlockIdx\tState\tDev\tSM\n",
          table->rows);
    struct run run = {.count = 0};
    const struct block *latest = NULL;
    for (const struct thread *each = table->warps; each->warp; each++) {
        if (each->warp->block == latest || !selector_lanes(table->selector, *each)) continue;
        latest = each->warp->block;
        bool has_focus = debugger.focus.warp && debugger.focus.warp->block == latest;
        extend_run(table, &run, (struct run){*each, *each, 1, block_number(*each), 0, has_focus},
                   coalesces, print);
    }
    end_run(table, &run, print);
}

static void print_thread_range(struct table *table, const struct run *run) {
    table_add_triple(table->rows, warp_thread_index(run->first.warp, run->first.lane));
    table_add_triple(table->rows, run->last.warp->block->index);
    table_add_triple(table->rows, warp_thread_index(run->last.warp, run->last.lane));
    fprintf(table->rows, "\t%" PRIu64 "\t0x%016" PRIx64, run->count, run->slot);
    table_add_line(table->rows, run->first);
}

static void print_thread(struct table *table, const struct run *run) {
    struct thread thread = run->first;
    table_add_triple(table->rows, warp_thread_index(thread.warp, thread.lane));
    fprintf(table->rows, "\t0x%016" PRIx64 "\t%u\t%u\t%u\t%u", run->slot,
            thread.launch->launch->record.device, thread.warp->sm->number, warp_id(thread.warp),
            thread.lane);
    table_add_line(table->rows, thread);
}

void list_threads(struct table *table) {
    bool coalesces = LINK->coalesces && !(table->selector->given >> OF_BREAKPOINT & 1);
    run_printer *print = coalesces ? print_thread_range : print_thread;
    fputs(coalesces
              ? " BlockIdx\tThreadIdx\tTo BlockIdx\tThreadIdx\tCount\tVirtual PC\tFilename\tLine\n"
              : " BlockIdx\tThreadIdx\tVirtual PC\tDev\tSM\tWp\tLn\tFilename\tLine\n",
          table->rows);
    struct run run = {.count = 0};
    for (const struct thread *each = table->warps; each->warp; each++)
        EACH_BIT (lane, selector_lanes(table->selector, *each)) {
            struct thread thread = {each->launch, each->warp, lane};
            uint64_t number = block_number(thread) * thread.warp->sm->grid->threads_per_block +
                              thread.warp->number * WARP_LANES + lane;
            extend_run(
                table, &run,
                (struct run){thread, thread, 1, number, thread_slot(thread), is_focus(thread)},
                coalesces, print);
        }
    end_run(table, &run, print);
}
