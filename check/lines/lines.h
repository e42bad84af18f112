// Finds the program's own line in a stack of the host's.
#pragma once
#include <jansson.h>

#define LINES_LIBRARY "libwarpsim_lines.so"

// Each frame has an "object" and an "address" in it, and the innermost is first. Gives a site as in
// docs/check.md, which is empty if no frame is the program's. NULL when out of memory.
json_t *warpsim_site_of_frames(const json_t *frames);
