// The few lines that `warpsim run` prints for people. Launches are summed by kernel.
#pragma once
#include "base/launch.h"
#include "report/run_info.h"

struct summary;

// These fail only when out of memory.
struct summary *summary_new(const struct run_info *run);
bool summary_add_launch(struct summary *summary, const struct launch_record *record);

void summary_print(struct summary *summary, FILE *out);
void summary_free(struct summary *summary);
