// The log that GPGPU-Sim's users and their scripts read. The caller provides the C locale.
#pragma once
#include "base/records.h"
#include "report/coverage.h"
#include "report/run_info.h"

#define LOG_PREFIX "warpsim: " // of the lines that GPGPU-Sim does not have

// Starts as {.run = ...}.
struct log {
    const struct run_info *run;
    struct counters total; // of the timed launches
};

void log_header(const struct log *log, FILE *out);
void log_launch_started(const struct log *log, const struct launch_record *record, FILE *out);
void log_launch_ended(struct log *log, const struct launch_record *record, FILE *out);
// The whole run, main, has no line of its own.
void log_region(const struct log *log, const struct region_record *record, FILE *out);
void log_exit(const struct log *log, FILE *out);
