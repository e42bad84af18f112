// Offers a kernel's trace to the timing model, as a warp source.
#pragma once
#include "trace/feed.h"

struct trace_source;

// `feed` has its header, and must outlast it. `known_ops` is the length of the code, as far as
// earlier launches have shown it. NULL when out of memory.
struct trace_source *trace_source_new(struct feed *feed, uint32_t blocks_per_sm, uint32_t seat,
                                      uint32_t known_ops);
struct warp_source *trace_source_of(struct trace_source *source);
// Stops its feed, and adds the PROGRAM_COUNTERS and the FLOPs. `sm_totals` is NULL, or has one for
// each SM.
void trace_source_end(struct trace_source *source, struct counters *total,
                      struct counters *sm_totals);
void trace_source_free(struct trace_source *source);

// With no timing: counts the next blocks, up to `block_count` in all. Gives how many have been
// counted. False after a failure.
bool trace_source_skim(struct trace_source *source, uint64_t block_count, uint64_t *counted,
                       struct error *error);
