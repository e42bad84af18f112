// The option table. An option that some of GPGPU-Sim's own files leave out has GPGPU-Sim's default,
// so that those files keep their meaning; the other defaults are close to a V100.
#include "base/config/options.h"

#include <string.h>

#include "base/counters.h"
#include "base/trace_options.h"
#include "base/util.h"

#define KB (UINT64_C(1) << 10)
#define MB (UINT64_C(1) << 20)
#define GB (UINT64_C(1) << 30)
#define MAX_EXACT (UINT64_C(1) << 53) // a count also travels as a double

// A row is a name, a field, a default, a shape and help.
#define ROW(name_, field, initial_, shape, ...)                                         \
    {                                                                                   \
        .name = name_, .offset = offsetof(struct settings, field), .initial = initial_, \
        .field_bytes = sizeof(__typeof__(((struct settings *)0)->field)), shape,        \
        .help = __VA_ARGS__                                                             \
    }

#define COUNT(unit_, from, to) .kind = OPTION_COUNT, .unit = (unit_), .least = (from), .most = (to)
#define POWER(unit_, from, to) COUNT(unit_, from, to), .power_of_two = true
#define BYTES(from, to) .kind = OPTION_BYTES, .unit = "bytes", .least = (from), .most = (to)
#define POWER_BYTES(from, to) BYTES(from, to), .power_of_two = true
#define REAL(unit_, from, to) .kind = OPTION_REAL, .unit = (unit_), .least = (from), .most = (to)
#define CYCLES(from) COUNT("cycles", from, MAX_LATENCY_CYCLES)
#define DRAM_CYCLES(from) COUNT("DRAM cycles", from, MAX_LATENCY_CYCLES)
#define ENTRIES(from) COUNT("entries", from, MAX_QUEUE_ENTRIES)
#define PIPES(from) COUNT("pipes", from, MAX_PIPES_PER_UNIT)
#define CLOCK REAL("MHz", 1, 100000)
#define FLAG .kind = OPTION_FLAG, .unit = "", .most = 1
#define MASK .kind = OPTION_MASK, .unit = "", .most = UINT64_MAX
#define CHOICE(...) \
    .kind = OPTION_CHOICE, .unit = "", .choices = (const char *const[]) { __VA_ARGS__, NULL }
#define NAME .kind = OPTION_NAME, .unit = ""
#define LIST(check_) NAME, .check = (check_)
#define CARVEOUTS .kind = OPTION_CARVEOUTS, .unit = "KB", .most = 16 * KB

// clang-format off
#define OP_COST(name, op, latency, interval, least, what)                                          \
    ROW(name "_latency", gpu.op_costs[op].latency_cycles, latency, CYCLES(least),                  \
        "Issue to use of " what),                                                                  \
    ROW(name "_interval", gpu.op_costs[op].interval_cycles, interval, CYCLES(least),               \
        "Time a pipe is held by " what)

#define CACHE_SHAPE(prefix, cache, line, ways_, sectored_, mshrs, merges)                          \
    ROW(prefix "_line_size", gpu.cache.line_bytes, line, POWER_BYTES(32, 128), "Size of a line"),  \
    ROW(prefix "_ways", gpu.cache.ways, ways_, COUNT("ways", 1, MAX_CACHE_WAYS), "Lines in a set"),\
    ROW(prefix "_sectored", gpu.cache.sectored, sectored_, FLAG,                                   \
        "A miss fetches only the 32-byte sectors asked for"),                                      \
    ROW(prefix "_hashed_index", gpu.cache.hashed_index, "0", FLAG,                                 \
        "Upper address bits are mixed into the set number"),                                       \
    ROW(prefix "_replacement", gpu.cache.replacement, "lru", CHOICE("lru", "fifo"),                \
        "Which line leaves: lru or fifo"),                                                         \
    ROW(prefix "_mshr_entries", gpu.cache.mshr_entries, mshrs, ENTRIES(1),                         \
        "Lines with a fill on its way"),                                                           \
    ROW(prefix "_mshr_merges", gpu.cache.mshr_merges, merges, ENTRIES(1),                          \
        "Requests that may wait on one such line")

#define CACHE_BYTES BYTES(0, MAX_CACHE_LINES * UINT64_C(128))
#define TIMING(name, field, initial, least, help)                                                  \
    ROW("dram_t" name, gpu.dram_timing.field, initial, DRAM_CYCLES(least), help)

const struct config_option option_table[] = {
#include "base/config/options/device.def"
#include "base/config/options/run.def"
#include "base/config/options/sm.def"
#include "base/config/options/memory.def"
#include "base/config/options/trace.def"
};
// clang-format on

const size_t option_count = COUNT_OF(option_table);

const struct config_option *option_find(const char *name) {
    for (size_t i = 0; i < option_count; i++)
        if (option_table[i].name[0] == name[0] && strcmp(option_table[i].name, name) == 0)
            return &option_table[i];
    return NULL;
}
