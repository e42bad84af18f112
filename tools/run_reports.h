// The reports of one `warpsim run` or `warpsim stat`, over all the processes that it started.
#pragma once
#include "report/message.h"
#include "report/stat_view.h"

struct check_report;
struct reports;

// Any of these may be NULL. Under mpirun, each rank has files of its own.
struct report_wishes {
    const char *log_path, *stats_path;
    const char *summary_path;   // in place of stderr
    struct stat_options *stat;  // in place of the short summary
    struct check_report *check; // likewise
};

// `command` ends with NULL.
struct reports *reports_open(const struct run_info *run, const struct report_wishes *wishes,
                             char *const *command, struct error *error);

// Numbers a launch within the whole run. A report that cannot be written says so at once on stderr,
// and is given up; the others go on.
void reports_add(struct reports *reports, struct message message, unsigned process);

// Ends the log and the JSON, given the program's status from waitpid.
void reports_finish(struct reports *reports, int wait_status);
void reports_print_summary(struct reports *reports);
// False also if a check has found something.
bool reports_are_whole(const struct reports *reports);
void reports_free(struct reports *reports);
