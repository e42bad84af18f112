// The few lines that `warpsim run` prints for people. The tally must be finished.
#pragma once
#include "report/tally.h"

void summary_print(const struct tally *tally, FILE *out);

// Its first and its last lines.
void summary_print_heading(const struct run_info *run, FILE *out);
void summary_print_troubles(const struct tally *tally, FILE *out);
