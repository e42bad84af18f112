// Runs a program to its end, passing on signals and collecting the records of its launches.
#pragma once
#include "report/channel.h"
#include "tools/run_reports.h"

struct outcome {
    int wait_status;          // the program's, from waitpid
    unsigned process_count;   // that reached warpsim
    unsigned launching_count; // of those, the ones that ran a kernel
    enum bypass bypass;       // the worst that was reported
    bool lost_records;        // stderr has said why
};

// False if the program could not be started; the error is then ERROR_NOT_FOUND if a file was
// missing. Signals stay blocked afterwards, so that the reports can be ended.
bool supervise(const char *path, char *const *command, struct reports *reports,
               struct outcome *outcome, struct error *error);

// Ends this process by a signal, as the program was ended.
void die_by_signal(int number);
