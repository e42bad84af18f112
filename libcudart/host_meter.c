#include "libcudart/host_meter.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/stopwatch.h"
#include "preload/loaded_object.h"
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

static void stop_mpi(struct host_meter *meter, const char *reason) {
    char line[1024];
    snprintf(line, sizeof line, "warpsim: MPI's traffic is left out from here on: the program %s\n",
             reason);
    write_all(STDERR_FILENO, line, strlen(line));
    meter->mpi_traffic = NULL;
}

struct host_sample host_meter_read(struct host_meter *meter) {
    uint64_t now_ns = meter->entered_ns ? meter->entered_ns : host_clock_ns(CLOCK_MONOTONIC);
    struct host_sample sample = {.ns = now_ns - meter->inside_ns, .process = getpid()};
    // Linux starts a forked child's counts afresh.
    if (meter->process != sample.process) meter->own_read_bytes = meter->own_written_bytes = 0;
    meter->process = sample.process;
    read_files(meter, &sample);
    const char *gap =
        meter->mpi_traffic ? meter->mpi_traffic(&sample.sent_bytes, &sample.received_bytes) : NULL;
    if (gap) stop_mpi(meter, gap);
    sample.has_mpi = meter->mpi_traffic;
    return sample;
}

// The first time that glibc shrinks a thread's heap, it reads a byte of /proc. If that is now, then
// warpsim's threads will not cause it later.
static void *shrink_own_heap(void *unused) {
    enum { BLOCKS = 4, BYTES_BELOW_MMAP_THRESHOLD = 100 << 10 };
    void *volatile blocks[BLOCKS];
    for (int i = 0; i < BLOCKS; i++) blocks[i] = malloc(BYTES_BELOW_MMAP_THRESHOLD);
    for (int i = 0; i < BLOCKS; i++) free(blocks[i]);
    return unused;
}

void host_meter_start(struct host_meter *meter) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, shrink_own_heap, NULL) == 0) pthread_join(thread, NULL);
    struct loaded_object mpi;
    if (!loaded_object_at(dlsym(RTLD_DEFAULT, "PMPI_Init"), &mpi)) return;
    char file[NAME_MAX + 1], reason[2 * NAME_MAX];
    snprintf(file, sizeof file, MPI_METER_PREFIX "%s", basename(mpi.path));
    void *library = loaded_object_open_sibling(file);
    meter->mpi_traffic = library ? dlsym(library, MPI_TRAFFIC_SYMBOL) : NULL;
    if (meter->mpi_traffic) return;
    snprintf(reason, sizeof reason,
             "uses %s; run `make MPICC=...` in warpsim with that MPI's mpicc", basename(mpi.path));
    stop_mpi(meter, *mpi.path ? reason : "is linked with a static MPI");
}

void host_meter_disown_files(struct host_meter *meter, struct host_sample before) {
    struct host_sample now = host_meter_read(meter);
    if (!before.has_files || !now.has_files) return;
    meter->own_read_bytes += now.read_bytes - before.read_bytes;
    meter->own_written_bytes += now.written_bytes - before.written_bytes;
}

struct unmeasured host_meter_fill(struct host_meter *meter, struct host_sample before,
                                  struct reading *reading) {
    struct host_sample now = host_meter_read(meter);
    if (before.process != now.process) before.read_bytes = before.written_bytes = 0;
    reading->host_ns = now.ns - before.ns;
    struct unmeasured unmeasured = {!now.has_files || !before.has_files, !now.has_mpi};
    if (!unmeasured.files) {
        reading->host_file_read_bytes = now.read_bytes - before.read_bytes;
        reading->host_file_written_bytes = now.written_bytes - before.written_bytes;
    }
    if (!unmeasured.mpi) {
        reading->host_mpi_sent_bytes = now.sent_bytes - before.sent_bytes;
        reading->host_mpi_received_bytes = now.received_bytes - before.received_bytes;
    }
    return unmeasured;
}
