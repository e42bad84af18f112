// What `warpsim check` makes of the messages of all the processes that it started.
#pragma once
#include <stdint.h>
#include <stdio.h>

#include "check/accepted.h"
#include "report/environment.h"

// The caller sets the first group of fields, and the rest start as 0.
struct check_report {
    struct accepted accepted;
    bool is_json, finds_leaks;
    json_t *(*site_of_frames)(const json_t *frames); // as in lines/lines.h

    json_t *findings; // by their lines, in order of arrival
    json_t *by_key;   // the same, by the keys of the messages
    json_t *sites;    // by frames, as text
    json_t *gaps;     // as keys
    uint64_t launches, unchecked_launches, uncounted;
    bool has_faulted, was_stopped, was_killed; // any of them cuts the run short
};

// `rank` is that of the process. False when out of memory.
bool check_report_add(struct check_report *report, const char *message, struct rank rank);
// False if anything was found and not accepted, if a selection left nothing to check, or if a
// signal ended the program.
bool check_report_is_clean(const struct check_report *report);
// False when out of memory.
bool check_report_print(const struct check_report *report, FILE *out);
// One line, and a line for each thing that was not checked or not matched.
void check_report_print_verdict(const struct check_report *report, FILE *out);
void check_report_free(struct check_report *report);
