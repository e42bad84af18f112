// The JSON statistics of docs/output.md. A regular file is valid JSON after every call, even one
// that fails, and nothing is kept in memory for a launch that has been written.
#pragma once
#include "report/coverage.h"
#include "report/tally.h"

enum { STATS_VERSION = 1 };

struct stats;

// `descriptor` is an empty file or a pipe, and stays the caller's. `command` ends with NULL.
// All of these fail with errno set.
struct stats *stats_open(int descriptor, const struct run_info *run, char *const *command);
// `process` numbers the simulating processes from 1.
bool stats_add_launch(struct stats *stats, const struct launch_record *record, unsigned process);
bool stats_add_transfer(struct stats *stats, const struct transfer_record *record,
                        unsigned process);
bool stats_add_region(struct stats *stats, const struct region_record *record, unsigned process);
// A failure of these two shows in the next.
void stats_add_rank(struct stats *stats, struct rank rank, unsigned process);
void stats_add_series(struct stats *stats, const struct series *series, unsigned process);
// The tally is finished. `wait_status` is the program's, from waitpid.
bool stats_finish(struct stats *stats, const struct tally *tally, const struct coverage *coverage,
                  int wait_status);
void stats_free(struct stats *stats);
