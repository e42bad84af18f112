// Short texts that the reports for people share.
#pragma once
#include "base/records.h"
#include "report/source_text.h"

enum { MAX_LABEL_COLUMNS = 40 };

struct label {
    char text[64];
};

// As in the source, in at most MAX_LABEL_COLUMNS.
struct label kernel_label(const char *symbol);
// With an SI prefix, such as "1.25 GB/s" or "310 ns". A NaN is "-".
struct label scaled_text(double value, const char *unit);
// With commas between the thousands.
struct label count_text(uint64_t count);
// For a bit's number in enum occupancy_limit.
const char *occupancy_limit_name(size_t bit);
// `limits` is of enum occupancy_limit.
struct label limits_text(unsigned limits, bool had_small_grid);

// "file.cu:12: the line's text", or with no file the same of the PTX.
void print_place(FILE *out, struct source_reader *reader, const struct code_place *place);
