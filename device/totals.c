// What a device has done in the whole run: in all, on each SM, for each region and over time.
#include <stdlib.h>

#include "device/state.h"

#define EACH_REGION(region, set)                                 \
    for (struct region **region = (set) ? (set)->regions : NULL; \
         (region) && (region) < (set)->regions + (set)->count; (region)++)

bool totals_prepare(struct device *device) {
    if (!device->sm_totals)
        device->sm_totals = calloc(device->gpu.sm_count, sizeof *device->sm_totals);
    bool wants_series = device->system->listener.wants_detail;
    if (wants_series && !device->series) device->series = calloc(1, sizeof *device->series);
    return device->sm_totals && (device->series || !wants_series);
}

void totals_add_launch(struct device *device, const struct launch *launch) {
    const struct launch_record *record = &launch->record;
    reading_add_launch(&device->totals, &device->gpu, record, record->overlap_cycles);
    device->busy_until_ps = max_u64(device->busy_until_ps, record->end_ps);
    EACH_REGION (region, launch->caller.work->regions)
        region_add_launch(*region, &device->gpu, record, !device->timed_count);
}

void totals_add_transfer(struct device *device, const struct work *work,
                         const struct transfer_record *record) {
    const struct run_listener *listener = &device->system->listener;
    reading_add_transfer(&device->totals, record);
    device->busy_until_ps = max_u64(device->busy_until_ps, record->end_ps);
    EACH_REGION (region, work->regions) region_add_transfer(*region, record);
    if (listener->transferred) listener->transferred(listener->context, record);
}

// The last point is always the latest that was taken. One at which the device falls idle is taken
// out of turn, and stays only until the next.
void totals_sample(struct device *device, uint64_t cycle) {
    struct series *series = device->series;
    if (!series) return;
    uint64_t stride = UINT64_C(1) << device->series_halvings;
    bool is_due = device->offered_points++ % stride == 0;
    if (!is_due && device->timed_count) return;
    series->device = device->number;
    series->count -= device->series_ends_out_of_turn;
    device->series_ends_out_of_turn = !is_due;
    if (series->count == SERIES_POINTS) {
        series->count /= 2;
        for (size_t i = 0; i < series->count; i++) series->points[i] = series->points[2 * i];
        device->series_halvings++;
    }
    const struct counters *done = &device->totals.kernels;
    struct series_point *point = &series->points[series->count++];
    *point = (struct series_point){device_ps_at(device, cycle), done->machine_ops, done->l2_sectors,
                                   done->dram_read_bursts + done->dram_write_bursts};
    timing_add_progress(device->timing, point);
    if (point > series->points) point->time_ps = max_u64(point->time_ps, point[-1].time_ps);
}

struct reading device_reading(const struct device *device) {
    return device->totals;
}

struct counters device_sm_counters(const struct device *device, unsigned sm) {
    struct counters counters = device->sm_totals ? device->sm_totals[sm] : (struct counters){0};
    counters.launch_latency_cycles = device->totals.kernels.launch_latency_cycles;
    counters_set_cycles(&counters, device->totals.kernels.cycles, device->gpu.schedulers_per_sm);
    return counters;
}

uint64_t device_busy_until_ps(const struct device *device) { return device->busy_until_ps; }

const struct series *device_series(const struct device *device) { return device->series; }
