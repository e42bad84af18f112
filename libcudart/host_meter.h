// Measures what the program does on the host, leaving out what warpsim does there.
#pragma once
#include <sys/types.h>

#include "api/service.h"
#include "base/counters.h"

struct host_meter {
    mpi_traffic_function *mpi_traffic; // NULL unless MPI is being watched
    pid_t process;
    uint64_t entered_ns, inside_ns; // the first is 0 outside any call
    uint64_t own_read_bytes, own_written_bytes;
};

// As HOST_COUNTERS, from an arbitrary start.
struct host_sample {
    uint64_t ns, read_bytes, written_bytes, sent_bytes, received_bytes;
    pid_t process;
    bool has_files, has_mpi; // otherwise they cannot be measured
};

// For one that is {0}. In a program with MPI, it loads the meter for that MPI.
void host_meter_start(struct host_meter *meter);
// As the first of the threads that are in a call comes, and the last goes.
void host_meter_enter(struct host_meter *meter);
void host_meter_leave(struct host_meter *meter);

struct host_sample host_meter_read(struct host_meter *meter);
// What has been read and written since `before` was warpsim's.
void host_meter_disown_files(struct host_meter *meter, struct host_sample before);
// Sets the HOST_COUNTERS to what has happened since `before`. Gives those that cannot be measured.
struct unmeasured host_meter_fill(struct host_meter *meter, struct host_sample before,
                                  struct reading *reading);
