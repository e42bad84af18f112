// The values of the options that only traces use.
#pragma once
#include "base/sass.h"

#define TRACE_OPTION_UNSET "none"

// "LATENCY,INTERVAL". The latency is 0 where the option is not set.
struct op_cost trace_cost_of(const char *text);
bool trace_cost_check(const char *text, struct error *error);
// Puts the costs that are set in the place of those for PTX.
void trace_costs_apply(struct gpu_config *gpu);

// What a list of MNEMONIC=UNIT has an opcode run as, or SASS_NONE.
enum sass_opcode trace_unit_of(const char *list, const char *opcode);
bool trace_units_check(const char *list, struct error *error);
