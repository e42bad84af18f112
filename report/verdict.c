#include "report/verdict.h"

#include <inttypes.h>

#include "report/evidence.h"
#include "report/labels.h"

enum { SMALL_GRID_SMS_PER_BLOCK = 4 };

#define SAY(verdict, ...) \
    snprintf((verdict)->lines[(verdict)->line_count++], VERDICT_LINE_BYTES, __VA_ARGS__)

static void say_where(struct verdict *verdict) {
    const struct code_place *place = verdict->place;
    FILE *out =
        place ? fmemopen(verdict->lines[verdict->line_count++], VERDICT_LINE_BYTES - 1, "w") : NULL;
    if (!out) return;
    fputs("Look at ", out);
    struct source_reader reader = {0};
    print_place(out, &reader, place);
    source_reader_clear(&reader);
    if (!place->file && !place->is_traced) fputs(" (-lineinfo gives the source line)", out);
    fclose(out);
}

// Whatever holds back one SM, there is more to gain from using the others.
static struct label small_grid_text(const struct evidence *evidence) {
    struct label label = {""};
    uint64_t blocks = blocks_per_launch(evidence);
    if (blocks && blocks * SMALL_GRID_SMS_PER_BLOCK <= evidence->gpu->sm_count)
        snprintf(label.text, sizeof label.text, ", and by having %" PRIu64 " block%s for %u SMs",
                 blocks, blocks == 1 ? "" : "s", evidence->gpu->sm_count);
    return label;
}

bool verdict_conclude(const struct evidence *evidence, const char *limit, const char *cause,
                      enum blame blame, const char *format, ...) {
    struct verdict *verdict = evidence->verdict;
    uint64_t waited_slots = evidence->counters.stall_slots[evidence->top_stall];
    verdict->limit = limit;
    verdict->place = blame_place(evidence->kernel, blame, evidence->top_stall);
    SAY(verdict, "%s is limited by %s%s.", kernel_label(evidence->kernel->symbol).text, cause,
        blame ? small_grid_text(evidence).text : "");
    if (waited_slots)
        SAY(verdict, "Its warps wait most for %s: %.0f%% of the issue slots that had a warp.",
            SLOT_NODES[slot_node_of(evidence->top_stall)].awaited,
            100 * busy_share(evidence, waited_slots));
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(verdict->lines[verdict->line_count++], VERDICT_LINE_BYTES, format, arguments);
    va_end(arguments);
    say_where(verdict);
    return true;
}

struct verdict verdict_of(const struct kernel_tally *kernel, const struct gpu_config *gpu) {
    struct verdict verdict = {0};
    struct evidence evidence = {kernel, gpu, kernel->counters, .verdict = &verdict};
    counters_remove_overlap(&evidence.counters, gpu,
                            (int64_t)kernel->counters.launch_latency_cycles);
    evidence.rates = rates_of(&evidence.counters, gpu);
    evidence.slots = slot_tree_of(&evidence.counters);
    evidence.counters.stall_slots[STALL_idle] = 0;
    for (enum stall stall = 0; stall < STALL_COUNT; stall++)
        if (evidence.counters.stall_slots[stall] >
            evidence.counters.stall_slots[evidence.top_stall])
            evidence.top_stall = stall;
    verdict_apply_rules(&evidence);
    return verdict;
}
