#include "base/trace_options.h"

#include <stdlib.h>
#include <string.h>

#include "base/util.h"

struct op_cost trace_cost_of(const char *text) {
    char *comma, *end = NULL;
    long latency = strtol(text, &comma, 10),
         interval = *comma == ',' ? strtol(comma + 1, &end, 10) : 0;
    bool is_sound = end && !*end && latency > 0 && latency <= MAX_LATENCY_CYCLES && interval > 0 &&
                    interval <= MAX_LATENCY_CYCLES;
    return is_sound ? (struct op_cost){latency, interval} : (struct op_cost){0};
}

bool trace_cost_check(const char *text, struct error *error) {
    return strcmp(text, TRACE_OPTION_UNSET) == 0 || trace_cost_of(text).latency_cycles ||
           error_set(error, ERROR_CONFIG,
                     "must be LATENCY,INTERVAL, each 1 to %d cycles, or " TRACE_OPTION_UNSET,
                     MAX_LATENCY_CYCLES);
}

void trace_costs_apply(struct gpu_config *gpu) {
    static const struct {
        enum op_class first, last;
        enum trace_family family;
    } PRICED[] = {
        {OP_INT_ADD, OP_INT_MAD_WIDE, FAMILY_INT},
        {OP_LOGIC, OP_GUARD, FAMILY_INT},
        {OP_UNIFORM, OP_UNIFORM, FAMILY_UNIFORM},
        {OP_FP32_ADD, OP_FP32_FMA, FAMILY_SP},
        {OP_FP16, OP_FP16, FAMILY_SP},
        {OP_FP64_ADD, OP_FP64_FMA, FAMILY_DP},
        {OP_SFU, OP_SFU, FAMILY_SFU},
        {OP_TENSOR, OP_TENSOR, FAMILY_TENSOR},
        {OP_CONVERGE, OP_BRANCH, FAMILY_BRANCH},
    };
    for (size_t i = 0; i < COUNT_OF(PRICED); i++) {
        struct op_cost cost = trace_cost_of(gpu->trace_costs[PRICED[i].family]);
        for (enum op_class op = PRICED[i].first; cost.latency_cycles && op <= PRICED[i].last; op++)
            gpu->op_costs[op] = cost;
    }
    uint32_t texture_cycles = trace_cost_of(gpu->trace_costs[FAMILY_TEXTURE]).latency_cycles;
    if (texture_cycles) gpu->texture_latency_cycles = texture_cycles;
}

static const struct {
    const char *name;
    enum sass_opcode runs_as;
} UNITS[] = {{"int", SASS_IADD3},    {"fp16", SASS_HFMA2}, {"fp32", SASS_FFMA},
             {"fp64", SASS_DFMA},    {"sfu", SASS_MUFU},   {"tensor", SASS_HMMA},
             {"uniform", SASS_UMOV}, {"branch", SASS_BRA}, {"texture", SASS_TEX},
             {"load", SASS_LD},      {"store", SASS_ST},   {"atomic", SASS_ATOM}};

// Of the item at `*at`, which it moves to the next.
static enum sass_opcode take_item(const char **at, size_t *mnemonic_bytes) {
    const char *item = *at, *unit = item + (*mnemonic_bytes = strcspn(item, "=,"));
    size_t unit_bytes = strcspn(unit, ",");
    *at = unit + unit_bytes + strspn(unit + unit_bytes, ", ");
    for (size_t i = 0; *mnemonic_bytes && unit_bytes && i < COUNT_OF(UNITS); i++)
        if (unit_bytes - 1 == strlen(UNITS[i].name) &&
            memcmp(unit + 1, UNITS[i].name, unit_bytes - 1) == 0)
            return UNITS[i].runs_as;
    return SASS_NONE;
}

enum sass_opcode trace_unit_of(const char *list, const char *opcode) {
    while (*list) {
        const char *item = list;
        size_t bytes;
        enum sass_opcode runs_as = take_item(&list, &bytes);
        if (bytes == strcspn(opcode, ".") && memcmp(item, opcode, bytes) == 0) return runs_as;
    }
    return SASS_NONE;
}

bool trace_units_check(const char *list, struct error *error) {
    if (strcmp(list, TRACE_OPTION_UNSET) == 0) return true;
    for (size_t bytes; *list;) {
        const char *item = list;
        if (take_item(&list, &bytes) &&
            bytes == strspn(item, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"))
            continue;
        error_set(error, ERROR_CONFIG,
                  "must be like UTMALDG=int,FOO=fp32, with no modifiers; the units are");
        for (size_t i = 0; i < COUNT_OF(UNITS); i++)
            error_append(error, "%s %s", i ? "," : "", UNITS[i].name);
        return false;
    }
    return true;
}
