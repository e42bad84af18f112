// The regions of a run, for people. The tally must be finished.
#pragma once
#include "report/tally.h"

void region_table_print(const struct tally *tally, size_t most_rows, FILE *out);
// Their copies, files and MPI traffic.
void region_traffic_print(const struct tally *tally, size_t most_rows, FILE *out);
