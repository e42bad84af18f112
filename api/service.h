// What libcudart offers to the libraries of this folder. They find it by name in a libcudart.so.12
// or .13 that is already loaded, so a program that links them needs no part of the simulator.
#pragma once
#include <stdbool.h>

#include "include/warpsim.h"

#define SERVICE_SYMBOL "warpsim_service"

// Programs link libwarpsim statically, so members are only ever added, at the end.
struct warpsim_service {
    size_t bytes; // of this struct
    // False after the last. The texts last as long as the process.
    bool (*describe)(size_t index, const char **name, const char **unit, const char **meaning);
    warpsim_status (*read)(const char *const *counters, size_t count, int sm, uint64_t *values);
    // A region takes in the work of its own thread, or `of_all_threads`. Any thread may end it, in
    // any order. A handle is never 0. These two start no GPU, so they are safe before a fork.
    warpsim_status (*region_begin)(const char *name, bool of_all_threads, uint64_t *handle);
    warpsim_status (*region_end)(uint64_t handle);
};

extern const struct warpsim_service warpsim_service;

#define NVTX_VARIABLE "NVTX_INJECTION64_PATH"
#define NVTX_LIBRARY "libwarpsim_nvtx.so"

// The other way: the meter of api/mpi/ is named by this prefix and the file of its MPI. Its
// function gives the totals so far, and NULL or why they are not whole, as words to follow "the
// program".
#define MPI_METER_PREFIX "warpsim_"
#define MPI_TRAFFIC_SYMBOL "warpsim_mpi_traffic"
typedef const char *mpi_traffic_function(uint64_t *sent_bytes, uint64_t *received_bytes);
