// What `warpsim merge` prints of the groups of view/spread.h.
#pragma once
#include "view/job.h"

void spread_print_text(const struct job *job, const json_t *groups, FILE *out);
void spread_print_csv(const json_t *groups, FILE *out);
