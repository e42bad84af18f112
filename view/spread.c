#include "view/spread.h"

#include <stdlib.h>
#include <string.h>

#include "report/json_figures.h"

// These are shown where some member has more than 0.
static const char *const USUAL_METRICS[] = {
    "passes",
    "launches",
    "untimed_launches",
    "elapsed_ns",
    "cycles",
    "ptx_thread_insts",
    "copy_in_bytes",
    "copy_out_bytes",
    "copy_peer_bytes",
    "host_ns",
    "host_mpi_sent_bytes",
    "host_mpi_received_bytes",
    "host_mpi_bytes_per_second",
    "host_file_read_bytes",
    "host_file_written_bytes",
    "host_file_bytes_per_second",
};

struct spreader {
    const struct job *job;
    json_t *metrics; // whether each was chosen
    json_t *definitions;
};

// NULL if it has none.
static json_t *figure_of(const json_t *owner, const char *metric) {
    static const char *const GROUPS[] = {"counters", "rates", "host"};
    json_t *figure = json_object_get(owner, metric);
    for (size_t i = 0; !json_is_number(figure) && i < COUNT_OF(GROUPS); i++)
        figure = json_object_get(json_object_get(owner, GROUPS[i]), metric);
    return figure;
}

static bool is_count(const char *metric) {
    for (size_t i = 0; i < READING_COUNT; i++)
        if (strcmp(counter_info(i)->name, metric) == 0) return true;
    return strcmp(metric, "passes") == 0;
}

static void put_spread(json_t **row, const struct job *job, const json_t *values) {
    size_t index, count = 0, least = 0, most = 0;
    const json_t *value;
    double sum = 0;
    json_array_foreach(values, index, value) {
        if (json_is_null(value)) continue;
        double amount = json_number_value(value);
        if (!count || amount < json_number_value(json_array_get(values, least))) least = index;
        if (!count || amount > json_number_value(json_array_get(values, most))) most = index;
        sum += amount;
        count++;
    }
    if (!count) return;
    double low = json_number_value(json_array_get(values, least)),
           high = json_number_value(json_array_get(values, most)),
           mean = low == high ? low : sum / (double)count;
    json_put(row, "count", json_count(count));
    json_put(row, "least", json_real(low));
    json_put(row, "mean", json_real(mean));
    json_put(row, "most", json_real(high));
    json_put(row, "least_at", json_string(job->members[least].label.text));
    json_put(row, "most_at", json_string(job->members[most].label.text));
    if (mean > 0) json_put(row, "imbalance", json_real(high / mean - 1));
}

// `owners` has each member's kernel, region or total; false where it had none; or null where that
// is not known.
static void push_row(json_t **rows, const struct spreader *spreader, const json_t *owners,
                     const char *metric, bool is_chosen) {
    bool is_shown = false;
    size_t index;
    const json_t *owner;
    json_array_foreach(owners, index, owner) {
        const json_t *figure = figure_of(owner, metric);
        is_shown |= figure && (is_chosen || json_number_value(figure) > 0);
    }
    if (!is_shown) return;
    json_t *values = json_array();
    json_array_foreach(owners, index, owner) {
        json_t *figure = figure_of(owner, metric);
        json_push(&values, figure                                     ? json_incref(figure)
                           : json_is_false(owner) && is_count(metric) ? json_integer(0)
                                                                      : json_null());
    }
    const char *unit = text_at(json_object_get(spreader->definitions, metric), "unit");
    json_t *row =
        json_pack("{ssssso}", "metric", metric, "unit", unit ? unit : metric, "values", values);
    if (row) put_spread(&row, spreader->job, values);
    json_push(rows, row);
}

static json_t *group_value(const struct spreader *spreader, const json_t *owners, const char *scope,
                           const char *name, const char *symbol) {
    json_t *rows = json_array(), *is_chosen;
    const char *metric;
    json_object_foreach(spreader->metrics, metric, is_chosen) {
        push_row(&rows, spreader, owners, metric, json_is_true(is_chosen));
    }
    return json_pack("{ssssss*so}", "scope", scope, "name", name, "symbol", symbol, "rows", rows);
}

// Time, copies and the host's figures are those of the region `main`.
static json_t *total_of(const struct job_member *member) {
    json_t *total = json_object(), *region;
    size_t index;
    json_array_foreach(json_object_get(member->part, "regions"), index, region) {
        if (strcmp(text_at(region, "path"), "main") != 0) continue;
        json_decref(total);
        total = json_deep_copy(region);
        json_object_del(total, "passes");
    }
    if (json_object_update_recursive(total, json_object_get(member->part, "total")) == 0)
        return total;
    json_decref(total);
    return NULL;
}

static json_t *total_group(const struct spreader *spreader) {
    json_t *owners = json_array();
    for (size_t i = 0; i < spreader->job->member_count; i++)
        json_push(&owners, total_of(&spreader->job->members[i]));
    json_t *group = owners ? group_value(spreader, owners, "total", "", NULL) : NULL;
    json_decref(owners);
    return group;
}

// A member that was killed left its launches, but no record of its regions.
static json_t *no_owners(const struct job *job, bool of_regions) {
    json_t *owners = json_array();
    for (size_t i = 0; i < job->member_count; i++)
        json_push(&owners,
                  of_regions && !job->members[i].file->is_finished ? json_null() : json_false());
    return owners;
}

// The owners of each region, by its path; or with a mode, of each kernel in it, by its symbol.
static json_t *owners_by_name(const struct job *job, const char *mode) {
    json_t *by_name = json_object(), *owner;
    size_t index;
    for (size_t i = 0; i < job->member_count; i++) {
        const json_t *list = json_object_get(job->members[i].part, mode ? "kernels" : "regions");
        json_array_foreach(list, index, owner) {
            if (mode && strcmp(text_at(owner, "mode"), mode) != 0) continue;
            const char *name = text_at(owner, mode ? "kernel" : "path");
            if (!json_object_get(by_name, name)) json_put(&by_name, name, no_owners(job, !mode));
            json_array_set(json_object_get(by_name, name), i, owner);
        }
    }
    return by_name;
}

struct named_owners {
    const char *key, *name;
    const json_t *owners;
    double weight;
};

static int by_weight(const void *left, const void *right) {
    const struct named_owners *a = left, *b = right;
    return a->weight == b->weight ? strcmp(a->key, b->key) : a->weight < b->weight ? 1 : -1;
}

// Kernels are in `mode`, and go by the most that a member has of `weight`. Regions have neither,
// and keep their order.
static void push_groups(json_t **groups, const struct spreader *spreader, const char *scope,
                        const char *mode, const char *weight) {
    json_t *by_name = owners_by_name(spreader->job, mode), *owners, *owner;
    struct named_owners *all = by_name ? calloc(json_object_size(by_name) + 1, sizeof *all) : NULL;
    size_t count = 0, index;
    const char *key;
    if (!all) {
        json_push(groups, NULL);
        json_decref(by_name);
        return;
    }
    json_object_foreach(by_name, key, owners) {
        struct named_owners *named = &all[count++];
        *named = (struct named_owners){key, key, owners, 0};
        json_array_foreach(mode ? owners : NULL, index, owner) {
            double amount = json_number_value(figure_of(owner, weight));
            if (json_is_object(owner)) named->name = text_at(owner, "name");
            if (amount > named->weight) named->weight = amount;
        }
    }
    if (mode) qsort(all, count, sizeof *all, by_weight);
    for (size_t i = 0; i < count; i++)
        json_push(groups, group_value(spreader, all[i].owners, scope, all[i].name,
                                      mode ? all[i].key : NULL));
    free(all);
    json_decref(by_name);
}

json_t *spread_of(const struct job *job, json_t *chosen) {
    struct spreader spreader = {job, json_object(), json_definitions()};
    const char *metric;
    json_t *ignored;
    for (size_t i = 0; i < COUNT_OF(USUAL_METRICS); i++)
        json_put(&spreader.metrics, USUAL_METRICS[i], json_false());
    json_object_foreach(chosen, metric, ignored) json_put(&spreader.metrics, metric, json_true());
    json_t *groups = spreader.metrics && spreader.definitions ? json_array() : NULL;
    json_push(&groups, total_group(&spreader));
    push_groups(&groups, &spreader, "kernel", "timing", "cycles");
    push_groups(&groups, &spreader, "untimed kernel", "functional", "ptx_warp_insts");
    push_groups(&groups, &spreader, "region", NULL, NULL);
    json_decref(spreader.metrics);
    json_decref(spreader.definitions);
    return groups;
}
