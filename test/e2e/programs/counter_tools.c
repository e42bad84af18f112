// Reads counters from C, through libwarpsim and through PAPI. It needs no CUDA compiler.
#include <papi.h>
#include <stdio.h>
#include <stdlib.h>

#include "include/warpsim.h"

int cudaMalloc(void **address, size_t bytes);
int cudaMemset(void *address, int value, size_t bytes);

static void check(int status) {
    if (status == PAPI_OK) return;
    puts(PAPI_strerror(status));
    exit(3);
}

int main(void) {
    int events = PAPI_NULL;
    long long values[2];
    uint64_t total = 0;
    void *device;
    check(PAPI_library_init(PAPI_VER_CURRENT) - PAPI_VER_CURRENT);
    check(PAPI_create_eventset(&events));
    check(PAPI_add_named_event(events, "sde:::warpsim::fill_bytes"));
    check(PAPI_add_named_event(events, "sde:::warpsim::host_mpi_sent_bytes"));
    cudaMalloc(&device, 4096);
    cudaMemset(device, 0, 1);
    check(PAPI_start(events));
    cudaMemset(device, 0, 20);
    check(PAPI_read(events, values));
    printf("read %lld\n", values[0]);
    cudaMemset(device, 0, 300);
    check(PAPI_stop(events, values));
    warpsim_read("fill_bytes", &total);
    printf("stopped %lld\ntotal %llu\n", values[0], (unsigned long long)total);
    return 0;
}
