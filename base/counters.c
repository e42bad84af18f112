// Describes each element of the flat array of counters.
#include "base/counters.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "base/edit_distance.h"
#include "base/plain_text.h"
#include "base/rate_list.h"
#include "base/util.h"

struct description {
    const char *name, *meaning;
};

#define X(name, meaning) {#name, meaning},
static const struct description flop_kinds[] = {FLOP_KINDS(X)}, op_kinds[] = {OP_KINDS(X)},
                                queued_kinds[] = {QUEUED_ACCESSES(X)}, stalls[] = {STALLS(X)},
                                clients[] = {CACHE_CLIENTS(X)}, outcomes[] = {CACHE_OUTCOMES(X)},
                                transfer_kinds[] = {TRANSFER_KINDS(X)};
#undef X

const char *stall_name(enum stall stall) { return stalls[stall].name; }
const char *transfer_kind_name(enum transfer_kind kind) { return transfer_kinds[kind].name; }

static struct counter_info infos[READING_COUNT];

#define PRINT(field, ...) snprintf(field, sizeof(field), __VA_ARGS__)

static void describe_array(struct counter_info *info, const char *prefix, const char *suffix,
                           const char *unit, const struct description *items, size_t count) {
    for (size_t i = 0; i < count; i++, info++) {
        info->unit = unit;
        PRINT(info->name, "%s%s%s", prefix, items[i].name, suffix);
        PRINT(info->meaning, "%s", items[i].meaning);
    }
}

#define DESCRIBE_ARRAY(member, prefix, suffix, unit, items) \
    describe_array(&infos[READING_INDEX(member)], prefix, suffix, unit, items, COUNT_OF(items))

static void describe_cache(struct counter_info *info, int level) {
    for (const struct description *client = clients; client < clients + CLIENT_COUNT; client++)
        for (size_t i = 0; i < OUTCOME_COUNT; i++, info++) {
            info->unit = i == OUTCOME_refusal ? "requests" : "accesses";
            PRINT(info->name, "l%d_%s_%s", level, client->name, outcomes[i].name);
            PRINT(info->meaning, "%s (L%d: %s)", outcomes[i].meaning, level, client->meaning);
        }
}

static void describe_all(void) {
#define X(name, unit, meaning) \
    infos[COUNTER_INDEX(name)] = (struct counter_info){#name, unit, meaning};
    PROGRAM_COUNTERS(X);
    SM_COUNTERS(X);
    PARTITION_COUNTERS(X);
#undef X
#define X(name, unit, meaning) \
    infos[READING_INDEX(name)] = (struct counter_info){#name, unit, meaning};
    RUN_COUNTERS(X);
    HOST_COUNTERS(X);
#undef X
    DESCRIBE_ARRAY(kernels.flops, "", "_flops", "operations", flop_kinds);
    DESCRIBE_ARRAY(kernels.ops_by_kind, "", "_ops", "warp instructions", op_kinds);
    DESCRIBE_ARRAY(kernels.queued_accesses, "", "_accesses", "warp instructions", queued_kinds);
    DESCRIBE_ARRAY(kernels.stall_slots, "stall_", "", "slots", stalls);
    DESCRIBE_ARRAY(transfer_bytes, "", "_bytes", "bytes", transfer_kinds);
    DESCRIBE_ARRAY(transfer_ns, "", "_ns", "ns", transfer_kinds);
    for (unsigned lanes = 0; lanes <= WARP_LANES; lanes++) {
        struct counter_info *info = &infos[COUNTER_INDEX(ops_by_active_lanes) + lanes];
        info->unit = "warp instructions";
        PRINT(info->name, "ops_with_%u_lanes", lanes);
        PRINT(info->meaning, "Machine ops issued with %u of the lanes active", lanes);
    }
    describe_cache(&infos[COUNTER_INDEX(l1)], 1);
    describe_cache(&infos[COUNTER_INDEX(l2)], 2);
}

const struct counter_info *counter_info(size_t index) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, describe_all);
    return &infos[index];
}

bool counter_adopt(const struct warpsim_counter *counter, size_t *index) {
    static char units[WARPSIM_MOST_COUNTERS][32];
    for (*index = COUNTER_INDEX(of_policies); counter_is_of_policy(*index); ++*index) {
        struct counter_info *info = &infos[*index];
        if (counter_exists(*index) && strcmp(info->name, counter->name) != 0) continue;
        if (counter_exists(*index) && *info->meaning) return true;
        PRINT(info->name, "%s", counter->name);
        PRINT(info->meaning, "%s", counter->meaning ? counter->meaning : "");
        PRINT(units[*index - COUNTER_INDEX(of_policies)], "%s",
              counter->unit ? counter->unit : "events");
        make_plain(info->name); // a stats file may have any name
        info->unit = units[*index - COUNTER_INDEX(of_policies)];
        return true;
    }
    return false;
}

void counters_name_policies(const struct gpu_config *gpu) {
    for (const struct loaded_policy *loaded = gpu->policies;
         loaded < gpu->policies + gpu->policy_count; loaded++)
        for (const struct warpsim_counter *counter = loaded->policy->counters;
             counter && counter->name; counter++) {
            char name[sizeof infos->name];
            PRINT(name, "%s.%s", loaded->policy->name, counter->name);
            counter_adopt(&(struct warpsim_counter){name, counter->unit, counter->meaning},
                          &(size_t){0});
        }
}

bool counter_find(const char *name, size_t *index, struct error *error) {
    for (*index = 0; *index < READING_COUNT; ++*index)
        if (strcmp(name, counter_info(*index)->name) == 0 && *name) return true;
    size_t rate = rate_find(name);
    if (rate < RATE_COUNT)
        return error_set(error, ERROR_INVALID_VALUE,
                         "unknown counter '%s': that is a rate%s, which is worked out from "
                         "counters; see `warpsim counters %s`",
                         name, rate < LAUNCH_RATE_COUNT ? "" : " of regions", name);
    const char *nearest = infos->name;
    for (const struct counter_info *info = infos; info < infos + READING_COUNT; info++)
        if (*info->name && edit_distance(name, info->name) < edit_distance(name, nearest))
            nearest = info->name;
    return error_set(
        error, ERROR_INVALID_VALUE,
        "unknown counter '%.80s'; the nearest is %s, and `warpsim counters` lists them", name,
        nearest);
}

static bool is_known_while_running(size_t index) {
    return counter_is_by_sm(index) && index != COUNTER_INDEX(stall_slots[STALL_idle]) &&
           (index < COUNTER_INDEX(cycles) || index > COUNTER_INDEX(active_warp_cycles));
}

int counters_of_monitors(const char *list, size_t indices[MONITOR_COUNT], struct error *error) {
    char copy[MONITOR_NAMES_BYTES], *rest;
    PRINT(copy, "%s", list);
    int count = 0;
    for (const char *name = strtok_r(copy, ", ", &rest); name; name = strtok_r(NULL, ", ", &rest)) {
        if (count == MONITOR_COUNT)
            error_set(error, ERROR_CONFIG, "names more than %d counters", MONITOR_COUNT);
        else if (!counter_find(name, &indices[count], error))
            error_set(error, ERROR_CONFIG, "has an %s", error_message(error));
        else if (!is_known_while_running(indices[count++]))
            error_set(error, ERROR_CONFIG, "names %s, which an SM does not count as it runs", name);
        if (error->kind) return -1;
    }
    return count;
}

bool monitors_check(const char *list, struct error *error) {
    return counters_of_monitors(list, (size_t[MONITOR_COUNT]){0}, error) >= 0;
}

static bool l1_serves(const struct gpu_config *gpu, enum cache_client client) {
    bool perfect = gpu->perfect_instruction_and_constant_caches;
    switch (client) {
    case CLIENT_instruction_read: return gpu->instruction_cache.size_bytes && !perfect;
    case CLIENT_constant_read: return gpu->constant_cache.size_bytes && !perfect;
    case CLIENT_write_back: return false;
    default: return gpu->l1.size_bytes;
    }
}

bool counter_is_modelled(size_t index, const struct gpu_config *gpu, bool timed) {
    if (index >= COUNTER_COUNT) return true;
    if (!timed) return index < COUNTER_INDEX(cycles);
    if (counter_is_of_policy(index))
        return gpu->policy_counters >> (index - COUNTER_INDEX(of_policies)) & 1;
    if (index >= COUNTER_INDEX(l2)) return gpu->l2.size_bytes;
    if (index >= COUNTER_INDEX(l1) && counter_is_by_sm(index))
        return l1_serves(gpu, (index - COUNTER_INDEX(l1)) / OUTCOME_COUNT);
    switch (index) {
    case COUNTER_INDEX(l1_prefetch_sectors):
    case COUNTER_INDEX(l2_prefetch_sectors): return strcmp(gpu->policy_paths, NO_POLICY) != 0;
    case COUNTER_INDEX(l1_blocked_cycles): return gpu->l1.size_bytes;
    case COUNTER_INDEX(l2_far_sectors): return gpu->l2_sides > 1 && !gpu->perfect_memory;
    case COUNTER_INDEX(l2_blocked_cycles): return gpu->l2.size_bytes;
    case COUNTER_INDEX(dram_activates):
    case COUNTER_INDEX(dram_row_hits): return !gpu->perfect_memory && !gpu->dram_ignore_banks;
    case COUNTER_INDEX(dram_read_bursts):
    case COUNTER_INDEX(dram_write_bursts):
    case COUNTER_INDEX(dram_busy_cycles):
    case COUNTER_INDEX(dram_cycles): return !gpu->perfect_memory;
    default: return true;
    }
}
