#include "report/coverage.h"

#include <inttypes.h>

#include "base/util.h"

uint64_t coverage_missed_names(const struct coverage *coverage) {
    if (!times_a_selection(coverage->gpu)) return 0;
    return kernel_names_all(coverage->gpu->selection.kernels) & ~coverage->timed_names;
}

void coverage_add_launch(struct coverage *coverage, const struct launch_record *record) {
    coverage->timed_launches += record->timed;
    coverage->untimed_launches += !record->timed;
    coverage->skipped_launches += record->end == LAUNCH_SKIPPED && !record->trace_path;
    if (record->timed && coverage_missed_names(coverage))
        coverage->timed_names |=
            kernel_names_fitting(coverage->gpu->selection.kernels, record->kernel_name);
}

void coverage_print_selection(const struct gpu_config *gpu, const char *prefix, FILE *out) {
    const struct launch_selection *selection = &gpu->selection;
    if (!times_a_selection(gpu)) return;
    fprintf(out, "%sChosen for timing: launches", prefix);
    if (!selects_all(selection->launches)) fprintf(out, " %s", selection->launches);
    if (!selects_all(selection->kernels)) fprintf(out, " of %s", selection->kernels);
    if (selection->needs_profiler) fputs(" between cudaProfilerStart and cudaProfilerStop", out);
    if (!selects_all(selection->kernel_launches))
        fprintf(out, ", and of each kernel only %s", selection->kernel_launches);
    fprintf(out, ". Caches are %s.\n", selection->caches == CACHES_FLUSH ? "flushed" : "kept");
}

void coverage_print_warnings(const struct coverage *coverage, const char *prefix, FILE *out) {
    if (times_a_selection(coverage->gpu) && !coverage->timed_launches)
        fprintf(out,
                "%sNothing was timed: the selection matched none of the %" PRIu64 " launches.\n",
                prefix, coverage->untimed_launches);
    EACH_BIT (index, coverage_missed_names(coverage)) {
        struct kernel_name name = kernel_names_at(coverage->gpu->selection.kernels, index);
        fprintf(out, "%sNo launch of a kernel named %.*s was timed.\n", prefix, name.bytes,
                name.text);
    }
    if (coverage->skipped_launches)
        fprintf(out,
                "%sSkipped launches: %" PRIu64 ". Whatever depends on their results is wrong.\n",
                prefix, coverage->skipped_launches);
    unknown_opcodes_print(&coverage->unknown_opcodes, prefix, out);
}

void coverage_print(const struct coverage *coverage, const char *prefix, FILE *out) {
    if (times_a_selection(coverage->gpu) && coverage->timed_launches)
        fprintf(out,
                "%sCycles and their totals cover %" PRIu64 " of the %" PRIu64
                " launches: only those that were timed.\n",
                prefix, coverage->timed_launches,
                coverage->timed_launches + coverage->untimed_launches);
    coverage_print_warnings(coverage, prefix, out);
    if (coverage->stopped)
        fprintf(out, "%sThe program was stopped after the last chosen launch.\n", prefix);
}
