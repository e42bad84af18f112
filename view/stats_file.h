// Reads what `--stats` wrote. Each launch is added up and let go, so memory grows only by a span.
// What it gives has been checked against view/stats_shape.c.
#pragma once
#include "base/arena.h"
#include "base/counters.h"
#include "report/json.h"

// The launches of one kernel in one process and mode.
struct stats_sum {
    const char *symbol, *name;
    unsigned process;
    bool timed;
    uint64_t launch_count;
    int64_t overlap_cycles;
    struct counters counters;
};

enum span_kind { SPAN_REGION, SPAN_LAUNCH, SPAN_TRANSFER };

static inline const char *span_kind_name(enum span_kind kind) {
    return kind == SPAN_REGION ? "region" : kind == SPAN_LAUNCH ? "kernel" : "copy";
}

struct stats_span {
    enum span_kind kind;
    unsigned process;
    int64_t start_ns, end_ns;
    const char *name; // of a transfer, its kind
    union {
        struct {
            unsigned thread, depth;
        } region;
        struct {
            unsigned device;
            uint64_t bytes;
        } transfer;
        struct {
            unsigned device;
            uint64_t stream, number, cycles;
            uint32_t grid[3], block[3];
            const struct stats_sum *sum;
            const char *end; // NULL if it completed
        } launch;
    };
};

// What to keep besides the totals. Code is each kernel's instructions, lines and heat maps.
struct stats_wishes {
    bool spans, code;
};

struct stats_file {
    const char *path;
    struct stats_wishes holds;
    // The file's keys, with `launches` and `spans` empty. If warpsim was killed before it could
    // finish, `kernels` and the totals are worked out from the launches, and the other lists are
    // empty.
    json_t *root;
    bool is_finished;
    json_t *launch_ends; // how many launches had each `end`
    struct stats_sum **sums;
    struct stats_span *spans; // the launches among them
    size_t sum_count, span_count;
    struct arena arena;
};

// `path` must last. A message names it. Clear the file even after a failure.
bool stats_file_read(struct stats_file *file, const char *path, struct stats_wishes wishes,
                     struct error *error);
void stats_file_clear(struct stats_file *file);

// Whether a regular file begins as warpsim begins these.
bool is_stats_file(const char *path);

// The `number` and `count` of the rank that a process was, or NULL.
const json_t *stats_file_rank(const struct stats_file *file, unsigned process);
