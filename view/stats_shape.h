// What docs/output.md promises of a stats file, as far as the views rely on it. Keys that are not
// listed may be there, since adding one does not change the version.
#pragma once
#include <jansson.h>

#include "base/error.h"

enum { MOST_REGION_DEPTH = 4096 };

struct shape;

// What is written at the start and at the end of a run, and the items that are read one at a time.
// A launch is without its counters and rates.
extern const struct shape HEADER_SHAPE, ENDING_SHAPE, LAUNCH_SHAPE, REGION_SPAN_SHAPE,
    TRANSFER_SPAN_SHAPE, KERNEL_SHAPE;

// The value is item `index` of `list`, or with no list the file. A message is a clause, for after
// the file's name.
bool shape_check(const struct shape *shape, json_t *value, const char *list, size_t index,
                 struct error *error);
bool shape_has_key(const struct shape *shape, const char *key);
