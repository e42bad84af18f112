#include "report/thread_ops.h"

#include <inttypes.h>
#include <string.h>

#include "base/plain_text.h"
#include "report/labels.h"
#include "report/log.h"

static void print_op(const struct traced_op *op, FILE *out) {
    const struct code_place *place = op->place;
    char done[24] = "-", stall[48] = "-";
    if (op->done_cycle) snprintf(done, sizeof done, "%" PRIu64, op->done_cycle);
    if (op->stalled_cycles)
        snprintf(stall, sizeof stall, "%" PRIu64 " %s", op->stalled_cycles, stall_name(op->stall));
    fprintf(out, "%10" PRIu64 " %10s  %-20s %6" PRIu64 "  %-12s %6u  ", op->issue_cycle, done,
            stall, op->queued_cycles, sass_name(place->opcode), place->ptx_line);
    print_plainly(out, place->ptx, place->ptx_bytes);
    if (place->file) {
        fputs("  // ", out);
        print_plainly(out, basename(place->file), SIZE_MAX);
        fprintf(out, ":%u", place->line);
    }
    fputc('\n', out);
}

void thread_ops_print(const struct launch_record *record, uint64_t thread, FILE *out) {
    const struct launch_detail *detail = record->detail;
    uint64_t block_threads = dim3_volume(record->block);
    fprintf(out, LOG_PREFIX "thread %" PRIu64 " of launch %" PRIu64 " (%s)", thread,
            record->call_number, kernel_label(record->kernel_name).text);
    if (thread / block_threads >= dim3_volume(record->grid)) {
        fprintf(out, " does not exist: the last is %" PRIu64 "\n",
                dim3_volume(record->grid) * block_threads - 1);
        return;
    }
    fprintf(out, ", which is thread %" PRIu64 " of block %" PRIu64 "\n", thread % block_threads,
            thread / block_threads);
    fprintf(out, "%10s %10s  %-20s %6s  %-12s %6s  %s\n", "issued", "done", "stalled", "queued",
            "op", "line", "PTX");
    for (size_t i = 0; i < detail->trace_count; i++) print_op(&detail->trace[i], out);
    if (detail->trace_count == MOST_TRACED_OPS)
        fprintf(out, LOG_PREFIX "only a thread's first %d ops are shown\n", MOST_TRACED_OPS);
}
