#include "device/regions.h"

#include "base/grow.h"

struct busy_span {
    uint64_t start_cycle, end_cycle;
    uint32_t device;
};

void region_release(struct region *region) {
    if (--region->references) return;
    free(region->spans);
    region->finished(region);
}

struct region_set *region_set_retain(struct region_set *set) {
    if (set) set->references++;
    return set;
}

void region_set_release(struct region_set *set) {
    if (!set || --set->references) return;
    for (size_t i = 0; i < set->count; i++) region_release(set->regions[i]);
    free(set);
}

void reading_add_launch(struct reading *reading, const struct gpu_config *gpu,
                        const struct launch_record *launch, int64_t overlap_cycles) {
    bool is_covered = launch->timed || gpu->functional;
    *(is_covered ? &reading->launches : &reading->untimed_launches) += 1;
    if (!is_covered) return;
    counters_add(&reading->kernels, &launch->counters);
    counters_remove_overlap(&reading->kernels, gpu, overlap_cycles);
}

// Both ends are rounded, so that the times of transfers in a row add up.
void reading_add_transfer(struct reading *reading, const struct transfer_record *transfer) {
    reading->transfer_bytes[transfer->kind] += transfer->bytes;
    reading->transfer_ns[transfer->kind] +=
        transfer->end_ps / PS_PER_NS - transfer->start_ps / PS_PER_NS;
}

// Joins the launch's span to those that it meets, and gives the cycles that they had in common.
static uint64_t join_spans(struct region *region, const struct launch_record *launch,
                           bool device_is_idle) {
    const struct busy_span own = {launch->start_cycle,
                                  launch->start_cycle + launch->counters.cycles, launch->device};
    struct busy_span joined = own;
    uint64_t common_cycles = 0;
    size_t kept = 0;
    for (const struct busy_span *span = region->spans; span < region->spans + region->span_count;
         span++) {
        uint64_t start = max_u64(span->start_cycle, own.start_cycle),
                 end = min_u64(span->end_cycle, own.end_cycle);
        if (span->device == own.device && start <= end) {
            common_cycles += end - start;
            joined.start_cycle = min_u64(joined.start_cycle, span->start_cycle);
            joined.end_cycle = max_u64(joined.end_cycle, span->end_cycle);
        } else if (span->device != own.device || !device_is_idle) {
            region->spans[kept++] = *span;
        }
    }
    region->span_count = kept;
    if (!device_is_idle && GROW(&region->spans, kept)) region->spans[region->span_count++] = joined;
    return common_cycles;
}

void region_add_launch(struct region *region, const struct gpu_config *gpu,
                       const struct launch_record *launch, bool device_is_idle) {
    uint64_t common_cycles = launch->timed ? join_spans(region, launch, device_is_idle) : 0;
    reading_add_launch(&region->record.reading, gpu, launch, (int64_t)common_cycles);
    region->record.end_ps = max_u64(region->record.end_ps, launch->end_ps);
}

void region_add_transfer(struct region *region, const struct transfer_record *transfer) {
    reading_add_transfer(&region->record.reading, transfer);
    region->record.end_ps = max_u64(region->record.end_ps, transfer->end_ps);
}
