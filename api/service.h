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

// The other way: libcudart looks for this function among the process's global symbols, and counts
// MPI's traffic only if it is there.
#define MPI_TRAFFIC_SYMBOL "warpsim_mpi_traffic"
typedef void mpi_traffic_function(uint64_t *sent_bytes, uint64_t *received_bytes);
