// What `warpsim report` has read, and the two forms that it writes.
#pragma once
#include "view/job.h"

// The page has the timeline and the kernels of so many files.
enum { MOST_PAGE_RUNS = 16 };

struct report_source {
    const struct stats_file *files;
    size_t file_count;
    const struct job *job; // NULL if the files are separate runs
    const char *caveat;    // the ranks that are missing, or why ranks are not one job; or NULL
};

// These fail only when out of memory. The caller checks the stream.
bool page_write(const struct report_source *source, FILE *out);
bool perfetto_write(const struct report_source *source, FILE *out);

// Tells a process from the others, in this file and in the rest. NULL when out of memory.
json_t *report_process_name(const struct report_source *source, const struct stats_file *file,
                            unsigned process);
