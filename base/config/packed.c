// Unpacks the values in which GPGPU-Sim gives several numbers at once, for spellings.c.
#include <inttypes.h>
#include <string.h>

#include "base/config/state.h"
#include "base/util.h"

enum { MAX_FIELDS = 16, MAX_NAME_BYTES = 64 };

bool assignment_store(const struct assignment *assignment, const char *name, const char *text) {
    return option_set(option_find(name), &assignment->config->given, text, assignment->error);
}

static bool store_joined(const struct assignment *assignment, const char *head, const char *tail,
                         const char *text) {
    char name[MAX_NAME_BYTES];
    snprintf(name, sizeof name, "%s_%s", head, tail);
    return assignment_store(assignment, name, text);
}

static bool store_number(const struct assignment *assignment, const char *name, uint64_t value) {
    char text[24];
    snprintf(text, sizeof text, "%" PRIu64, value);
    return assignment_store(assignment, name, text);
}

static bool expected(const struct assignment *assignment, const char *form) {
    return error_set(assignment->error, ERROR_CONFIG, "expected %s", form);
}

static void ignore_part(const struct assignment *assignment, const char *part) {
    char name[MAX_NAME_BYTES];
    snprintf(name, sizeof name, "%s.%s", assignment->name, part);
    ignored_add(&assignment->config->given_ignored, name);
}

bool unpack_clocks(const struct assignment *assignment) {
    static const char *const names[] = {"core_clock", "icnt_clock", "l2_clock", "dram_clock"};
    char *fields[COUNT_OF(names)];
    if (split_fields(assignment->value, ":", fields, COUNT_OF(names)) < COUNT_OF(names))
        return expected(assignment, "four clocks in MHz, as core:crossbar:L2:DRAM");
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (!assignment_store(assignment, names[i], fields[i])) return false;
    return true;
}

bool unpack_core_pipeline(const struct assignment *assignment) {
    char *fields[2];
    if (split_fields(assignment->value, ":", fields, 2) < 2 || strcmp(fields[1], "32") != 0)
        return expected(assignment, "threads:32, since a warp always has 32 threads");
    return assignment_store(assignment, "threads_per_sm", fields[0]);
}

bool unpack_scheduler(const struct assignment *assignment) {
    char *fields[2];
    size_t count = split_fields(assignment->value, ":", fields, 2);
    if (!assignment_store(assignment, assignment->name, fields[0])) return false;
    if (count == 1) return true;
    if (assignment->config->given.gpu.scheduler != SCHEDULER_TWO_LEVEL || count > 4)
        return expected(assignment, "a scheduler's name alone, or two_level_active:N:inner:outer");
    if (count > 2) ignore_part(assignment, "policies");
    return assignment_store(assignment, "scheduler_active_warps", fields[1]);
}

// -ptx_opcode_{latency,initiation}_{int,fp,dp}
bool unpack_op_costs(const struct assignment *assignment) {
    static const char *const ops[][6] = {
        {"int_add", "int_minmax", "int_mul", "int_mad", "int_div", "shuffle"},
        {"fp32_add", "fp32_minmax", "fp32_mul", "fp32_fma", "fp32_div"},
        {"fp64_add", "fp64_minmax", "fp64_mul", "fp64_fma", "fp64_div"},
    };
    const char *type = strrchr(assignment->name, '_') + 1;
    const char *const *names = ops[type[0] == 'i' ? 0 : type[0] == 'f' ? 1 : 2];
    const char *cost = strstr(assignment->name, "latency") ? "latency" : "interval";
    char *fields[COUNT_OF(ops[0])];
    size_t count = split_fields(assignment->value, ",", fields, COUNT_OF(fields));
    if (count != 5 && !(count == 6 && names[5]))
        return expected(assignment, names[5] ? "5 or 6 numbers: add,min/max,mul,mad,div[,shuffle]"
                                             : "5 numbers: add,min/max,mul,fma,div");
    for (size_t i = 0; i < count; i++)
        if (!store_joined(assignment, names[i], cost, fields[i])) return false;
    return true;
}

// The fields of every generation of cache string. One that a generation lacks has its old meaning.
struct cache_string {
    const char *kind, *sets, *line, *ways;
    const char *replacement, *write, *allocation, *write_allocation, *index;
    const char *mshr_kind, *mshr_entries, *mshr_merges;
    const char *port;
};

static bool split_cache_string(char *text, struct cache_string *cache) {
    char *groups[5];
    char *fields[MAX_FIELDS];
    size_t group_count = split_fields(text, ",", groups, COUNT_OF(groups));
    if (group_count < 3 || group_count > COUNT_OF(groups)) return false;
    char **group = groups;
    size_t count = split_fields(*group++, ":", fields, MAX_FIELDS);
    if (count != 3 && count != 4 && count != 6) return false;
    char **shape = fields + (count == 4);
    *cache = (struct cache_string){
        .kind = count == 4 ? fields[0] : "N", .sets = shape[0], .line = shape[1], .ways = shape[2]};

    // The oldest form has three policies, joined to the shape.
    char **policies = fields + 3;
    size_t policy_count = count == 6 ? 3 : split_fields(*group++, ":", policies, 5);
    if (policy_count < 3 || policy_count > 5) return false;
    cache->replacement = policies[0];
    cache->write = policies[1];
    cache->allocation = policies[2];
    cache->write_allocation = policy_count > 3 ? policies[3] : "N";
    cache->index = policy_count > 4 ? policies[4] : "L";

    size_t groups_left = group_count - (size_t)(group - groups);
    if (groups_left < 2 || groups_left > 3 || split_fields(group[0], ":", fields, 3) != 3)
        return false;
    cache->mshr_kind = fields[0];
    cache->mshr_entries = fields[1];
    cache->mshr_merges = fields[2];
    cache->port = groups_left == 3 ? group[2] : "0";
    uint64_t depth;
    return split_fields(group[1], ":", fields, 2) <= 2 && parse_count(fields[0], &depth) &&
           parse_count(cache->port, &depth);
}

static bool is_one_of(const char *field, const char *letters) {
    return field[0] && !field[1] && strchr(letters, field[0]);
}

static bool check_cache_letters(const struct cache_string *cache, struct error *error) {
    const char *const checks[][3] = {
        {cache->kind, "NS", "kind"},
        {cache->replacement, "LF", "replacement policy"},
        {cache->write, "RBTEL", "write policy"},
        {cache->allocation, "mfs", "allocation policy"},
        {cache->write_allocation, "NWFL", "write allocation policy"},
        {cache->index, "LXPH", "index function"},
        {cache->mshr_kind, "ASFT", "MSHR kind"},
    };
    for (size_t i = 0; i < COUNT_OF(checks); i++)
        if (!is_one_of(checks[i][0], checks[i][1]))
            return error_set(error, ERROR_CONFIG, "the %s is '%s', and must be a letter of %s",
                             checks[i][2], checks[i][0], checks[i][1]);
    return true;
}

static bool store_cache_shape(const struct assignment *assignment, const struct cache_string *cache,
                              const char *prefix, const char *size_name) {
    const char *const parts[][2] = {
        {"line_size", cache->line},
        {"ways", cache->ways},
        {"sectored", is_one_of(cache->kind, "S") ? "1" : "0"},
        {"hashed_index", is_one_of(cache->index, "L") ? "0" : "1"},
        {"replacement", is_one_of(cache->replacement, "L") ? "lru" : "fifo"},
        {"mshr_entries", cache->mshr_entries},
        {"mshr_merges", cache->mshr_merges},
    };
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (!store_joined(assignment, prefix, parts[i][0], parts[i][1])) return false;
    uint64_t sets, line_bytes, ways;
    if (!parse_count(cache->sets, &sets) || sets < 1 || sets > MAX_CACHE_LINES ||
        !parse_bytes(cache->line, &line_bytes) || !parse_count(cache->ways, &ways))
        return error_set(assignment->error, ERROR_CONFIG, "the sets must number from 1 to %d",
                         MAX_CACHE_LINES);
    return store_number(assignment, size_name, sets * line_bytes * ways);
}

static void store_l1_policies(const struct assignment *assignment,
                              const struct cache_string *cache) {
    struct gpu_config *gpu = &assignment->config->given.gpu;
    gpu->l1_write_policy = is_one_of(cache->write, "TB") ? WRITE_THROUGH : WRITE_EVICT;
    gpu->l1_local_write_back = is_one_of(cache->write, "LB");
    gpu->l1_write_allocate = !is_one_of(cache->write_allocation, "N");
    if (is_one_of(cache->write, "RB")) ignore_part(assignment, "write_policy");
    if (is_one_of(cache->write_allocation, "WF")) ignore_part(assignment, "fetch_on_write");
}

static bool store_l2_policies(const struct assignment *assignment,
                              const struct cache_string *cache) {
    if (!is_one_of(cache->write, "B")) ignore_part(assignment, "write_policy");
    if (!is_one_of(cache->write_allocation, "L")) ignore_part(assignment, "write_allocation");
    return assignment_store(assignment, "l2_port_size",
                            is_one_of(cache->port, "0") ? cache->line : cache->port);
}

bool unpack_cache(const struct assignment *assignment, const char *prefix, const char *size_name) {
    struct cache_string cache;
    if (!split_cache_string(assignment->value, &cache))
        return expected(assignment, "a size such as 32KB, none, or a cache string such as "
                                    "S:4:128:64,L:T:m:L:L,A:512:8,16:0,32");
    if (!check_cache_letters(&cache, assignment->error) ||
        !store_cache_shape(assignment, &cache, prefix, size_name))
        return false;
    ignore_part(assignment, "miss_queue");
    if (!is_one_of(cache.allocation, "m")) ignore_part(assignment, "allocation");
    if (strcmp(prefix, "l2") == 0) return store_l2_policies(assignment, &cache);
    if (!is_one_of(cache.port, "0")) ignore_part(assignment, "data_port");
    if (strcmp(prefix, "l1") == 0) store_l1_policies(assignment, &cache);
    return true;
}

// In the order of the form with no keys. Those with a default may be left out.
static const struct {
    const char *key, *name, *initial;
} timing_keys[] = {
    {"nbk", "dram_banks", NULL},  {"CCD", "dram_tCCD", NULL},  {"RRD", "dram_tRRD", NULL},
    {"RCD", "dram_tRCD", NULL},   {"RAS", "dram_tRAS", NULL},  {"RP", "dram_tRP", NULL},
    {"RC", "dram_tRC", NULL},     {"CL", "dram_tCL", NULL},    {"WL", "dram_tWL", NULL},
    {"CDLR", "dram_tCDLR", NULL}, {"WR", "dram_tWR", NULL},    {"nbkgrp", "dram_bank_groups", "1"},
    {"CCDL", "dram_tCCDL", "0"},  {"RTPL", "dram_tRTPL", "0"},
};

static size_t timing_key_index(const char *key) {
    size_t index = 0;
    while (index < COUNT_OF(timing_keys) && strcmp(timing_keys[index].key, key) != 0) index++;
    return index;
}

bool unpack_dram_timing(const struct assignment *assignment) {
    const char *values[COUNT_OF(timing_keys)] = {0};
    bool keyed = strchr(assignment->value, '=');
    size_t position = 0;
    for (char *rest = assignment->value, *field; (field = strsep(&rest, ":; "));) {
        if (!*field) continue;
        size_t index = keyed ? timing_key_index(strsep(&field, "=")) : position++;
        if (index >= COUNT_OF(timing_keys) || !field)
            return expected(assignment, "numbers or key=number pairs for nbk:CCD:RRD:RCD:RAS:RP:RC:"
                                        "CL:WL:CDLR:WR[:nbkgrp:CCDL:RTPL]");
        values[index] = field;
    }
    for (size_t i = 0; i < COUNT_OF(timing_keys); i++) {
        const char *value = values[i] ? values[i] : timing_keys[i].initial;
        if (!value)
            return error_set(assignment->error, ERROR_CONFIG,
                             "%s is missing; to change one value, use an option such as -%s",
                             timing_keys[i].key, timing_keys[i].name);
        if (!assignment_store(assignment, timing_keys[i].name, value)) return false;
    }
    return true;
}

struct address_map {
    uint64_t channel, bank, column;
};

static bool scan_address_map(const char *letters, struct address_map *map) {
    unsigned count = 0;
    for (; *letters; letters++) {
        if (strchr(".| ", *letters)) continue;
        if (!strchr("DdBbCcSsRr0", *letters)) return false;
        map->channel = map->channel << 1 | (strchr("Dd", *letters) != NULL);
        map->bank = map->bank << 1 | (strchr("Bb", *letters) != NULL);
        map->column = map->column << 1 | (strchr("CcSs", *letters) != NULL);
        count++;
    }
    return count == 64;
}

// The masks describe an address within its channel, so a run of channel bits is cut out of them.
static uint64_t cut_out(uint64_t mask, uint64_t run) {
    if (!run || run == UINT64_MAX) return mask;
    uint64_t below = low_bits(lowest_bit(run));
    return (mask & below) | ((mask & ~below) >> count_bits(run));
}

bool unpack_address_map(const struct assignment *assignment) {
    static const char prefix[] = "dramid@";
    char *letters = assignment->value;
    uint64_t shift = 0;
    bool has_shift = strncmp(letters, prefix, strlen(prefix)) == 0;
    bool valid = !has_shift || parse_count(strsep(&letters, ";") + strlen(prefix), &shift);
    struct address_map map = {0};
    if (!valid || !letters || !scan_address_map(letters, &map) || (has_shift && map.channel))
        return expected(assignment, "dramid@N; and 64 letters of R, B, C, S and 0, or 64 letters "
                                    "with D for the channel");
    if (map.channel) {
        shift = lowest_bit(map.channel);
        if (map.channel >> shift != low_bits(count_bits(map.channel)))
            return expected(assignment, "the D bits to lie next to each other");
    }
    struct gpu_config *gpu = &assignment->config->given.gpu;
    gpu->dram_bank_bits = cut_out(map.bank, map.channel);
    gpu->dram_column_bits = cut_out(map.column, map.channel);
    if (!has_shift && !map.channel) return true;
    return store_number(assignment, "dram_interleave_size", UINT64_C(1) << min_u64(shift, 63));
}
