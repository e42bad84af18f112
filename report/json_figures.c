#include "report/json_figures.h"

#include <math.h>

#include "report/coverage.h"
#include "report/labels.h"
#include "report/rates.h"
#include "report/stall_tree.h"

const char *json_total_covers(const struct gpu_config *gpu, bool timed) {
    return !times_a_selection(gpu) ? "all" : timed ? "timed" : "untimed";
}

void json_put_measurements(json_t **object, const struct gpu_config *gpu,
                           const struct counters *counters, bool timed) {
    json_t *counts = json_object(), *figures = json_object();
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        if (counter_is_modelled(i, gpu, timed))
            json_put(&counts, counter_info(i)->name, json_count(counter_value(counters, i)));
    if (timed) {
        struct rates rates = rates_of(counters, gpu);
        for (size_t i = 0; i < LAUNCH_RATE_COUNT; i++)
            if (!isnan(rate_value(&rates, i)))
                json_put(&figures, RATE_INFOS[i].name, json_real(rate_value(&rates, i)));
    }
    json_put(object, "counters", counts);
    json_put(object, "rates", figures);
}

void json_put_slots(json_t **object, const struct counters *counters) {
    if (!counters->issue_slots) return;
    struct slot_tree tree = slot_tree_of(counters);
    json_t *shares = json_object();
    for (size_t node = 0; node < SLOT_NODE_COUNT; node++)
        json_put(&shares, SLOT_NODES[node].name,
                 json_real(ratio(tree.of[node], counters->issue_slots)));
    json_put(object, "slots", shares);
}

json_t *json_occupancy_limits(unsigned limits) {
    json_t *names = json_array();
    EACH_BIT (bit, limits) json_push(&names, json_string(occupancy_limit_name(bit)));
    return names;
}

// A plug-in's texts need not be UTF-8, and may have been cut within a character.
static json_t *definition(const char *unit, const char *meaning) {
    return json_pack("{soso}", "unit", json_text(unit), "meaning", json_text(meaning));
}

json_t *json_definitions(void) {
    json_t *all = json_object();
    for (size_t i = 0; i < READING_COUNT; i++) {
        const struct counter_info *info = counter_info(i);
        if (counter_exists(i)) json_put(&all, info->name, definition(info->unit, info->meaning));
    }
    for (const struct rate_info *info = RATE_INFOS; info < RATE_INFOS + RATE_COUNT; info++)
        json_put(&all, info->name, definition(info->unit, info->meaning));
    return all;
}

static void put_rate(json_t **object, const char *name, uint64_t bytes, uint64_t ns) {
    if (ns) json_put(object, name, json_real(ratio(bytes, ns) * 1e9));
}

static json_t *host_value(const struct region_record *record) {
    const struct reading *reading = &record->reading;
    json_t *host = json_object();
    for (size_t i = READING_INDEX(host_ns); i < READING_COUNT; i++)
        if (!counter_is_unmeasured(i, record->unmeasured))
            json_put(&host, counter_info(i)->name, json_count(reading_value(reading, i)));
    uint64_t read = reading->host_file_read_bytes, written = reading->host_file_written_bytes;
    uint64_t sent = reading->host_mpi_sent_bytes, received = reading->host_mpi_received_bytes;
    uint64_t file_ns = record->unmeasured.files ? 0 : reading->host_ns,
             mpi_ns = record->unmeasured.mpi ? 0 : reading->host_ns;
    put_rate(&host, "host_file_read_bytes_per_second", read, file_ns);
    put_rate(&host, "host_file_written_bytes_per_second", written, file_ns);
    put_rate(&host, "host_file_bytes_per_second", read + written, file_ns);
    put_rate(&host, "host_mpi_sent_bytes_per_second", sent, mpi_ns);
    put_rate(&host, "host_mpi_received_bytes_per_second", received, mpi_ns);
    put_rate(&host, "host_mpi_bytes_per_second", sent + received, mpi_ns);
    return host;
}

json_t *json_region(const struct gpu_config *gpu, const struct region_tally *region) {
    const struct region_record *record = &region->record;
    const struct reading *reading = &record->reading;
    json_t *value = json_pack("{sososisisI}", "path", json_text(record->path), "name",
                              json_text(record->path + record->name_offset), "depth", record->depth,
                              "process", region->process, "passes", (json_int_t)record->passes);
    json_put_measurements(&value, gpu, &reading->kernels, !gpu->functional);
    json_t *counts = json_incref(json_object_get(value, "counters")),
           *rates = json_incref(json_object_get(value, "rates"));
    for (size_t i = COUNTER_COUNT; !counter_is_of_host(i); i++)
        json_put(&counts, counter_info(i)->name, json_count(reading_value(reading, i)));
#define X(name, meaning)                                                                  \
    put_rate(&rates, #name "_bytes_per_second", reading->transfer_bytes[TRANSFER_##name], \
             reading->transfer_ns[TRANSFER_##name]);
    TRANSFER_KINDS(X)
#undef X
    json_put(&value, "counters", counts);
    json_put(&value, "rates", rates);
    json_put_slots(&value, &reading->kernels);
    json_put(&value, "host", host_value(record));
    return value;
}

json_t *json_regions(const struct tally *tally) {
    json_t *all = json_array();
    for (uint32_t i = 0; i < tally->region_count; i++)
        json_push(&all, json_region(tally->run->gpu, tally->regions[i]));
    return all;
}
