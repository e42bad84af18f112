#include "libcudart/host_meter.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/stopwatch.h"
#include "base/util.h"
#include "report/output.h"

void host_meter_enter(struct host_meter *meter) {
    meter->entered_ns = host_clock_ns(CLOCK_MONOTONIC);
}

void host_meter_leave(struct host_meter *meter) {
    meter->inside_ns += host_clock_ns(CLOCK_MONOTONIC) - meter->entered_ns;
    meter->entered_ns = 0;
}

// Linux counts the bytes of every read and write call, those of this one once it has returned.
static void read_files(struct host_meter *meter, struct host_sample *sample) {
    char text[512];
    int file = open("/proc/self/io", O_RDONLY | O_CLOEXEC);
    if (file < 0) return;
    ssize_t bytes = read(file, text, sizeof text - 1);
    close(file);
    if (bytes <= 0) return;
    text[bytes] = '\0';
    const char *reads = strstr(text, "rchar:"), *writes = strstr(text, "wchar:");
    sample->has_files = reads && writes;
    if (!sample->has_files) return;
    sample->read_bytes = strtoull(reads + strlen("rchar:"), NULL, 10) - meter->own_read_bytes;
    sample->written_bytes = strtoull(writes + strlen("wchar:"), NULL, 10) -
                            meter->own_written_bytes - output_written_bytes();
    meter->own_read_bytes += bytes;
}

struct host_sample host_meter_read(struct host_meter *meter) {
    uint64_t now_ns = meter->entered_ns ? meter->entered_ns : host_clock_ns(CLOCK_MONOTONIC);
    struct host_sample sample = {.ns = now_ns - meter->inside_ns, .process = getpid()};
    // Linux starts a forked child's counts afresh.
    if (meter->process != sample.process) meter->own_read_bytes = meter->own_written_bytes = 0;
    meter->process = sample.process;
    read_files(meter, &sample);
    sample.has_mpi = meter->mpi_traffic;
    if (sample.has_mpi) meter->mpi_traffic(&sample.sent_bytes, &sample.received_bytes);
    return sample;
}

void host_meter_start(struct host_meter *meter) {
    meter->mpi_traffic = dlsym(RTLD_DEFAULT, MPI_TRAFFIC_SYMBOL);
    dlerror(); // the program must not find our failed look-up there
}

void host_meter_disown_files(struct host_meter *meter, struct host_sample before) {
    struct host_sample now = host_meter_read(meter);
    meter->own_read_bytes += now.read_bytes - before.read_bytes;
    meter->own_written_bytes += now.written_bytes - before.written_bytes;
}

struct unmeasured host_meter_fill(struct host_meter *meter, struct host_sample before,
                                  struct reading *reading) {
    struct host_sample now = host_meter_read(meter);
    if (before.process != now.process) before.read_bytes = before.written_bytes = 0;
    reading->host_ns = now.ns - before.ns;
    reading->host_file_read_bytes = now.read_bytes - before.read_bytes;
    reading->host_file_written_bytes = now.written_bytes - before.written_bytes;
    reading->host_mpi_sent_bytes = now.sent_bytes - before.sent_bytes;
    reading->host_mpi_received_bytes = now.received_bytes - before.received_bytes;
    return (struct unmeasured){.files = !now.has_files || !before.has_files, .mpi = !now.has_mpi};
}
