// A byte of a rank's buffers counts once if it is for another rank, or depends on another. An
// argument that MPI ignores, at this rank or with MPI_IN_PLACE, is not looked at.
#include <stddef.h>

#include "api/mpi/meter.h"

struct place {
    int rank, size;
};

// False if there is nothing to count.
static bool find_place(int result, MPI_Comm comm, struct place *place) {
    if (!meter_accepts(result)) return false;
    int joins_two_groups;
    PMPI_Comm_test_inter(comm, &joins_two_groups);
    if (joins_two_groups) meter_give_up("called a collective on an intercommunicator");
    PMPI_Comm_rank(comm, &place->rank);
    PMPI_Comm_size(comm, &place->size);
    return !joins_two_groups && place->size > 1;
}

static uint64_t for_each_other(struct place own, int count, MPI_Datatype type) {
    return (own.size - 1) * bytes_of(count, type);
}

// `types` may be NULL.
static uint64_t for_others(struct place own, const int *counts, const MPI_Datatype *types,
                           MPI_Datatype type) {
    uint64_t bytes = 0;
    for (int rank = 0; rank < own.size; rank++)
        if (rank != own.rank) bytes += bytes_of(counts[rank], types ? types[rank] : type);
    return bytes;
}

// `sent` and `received` may use the arguments, and `own`.
#define COLLECTIVE(name, nonblocking, parameters, arguments, sent, received)       \
    WRAPPER(name, UNPACK parameters, MPI_Comm comm) {                              \
        struct place own;                                                          \
        int result = PMPI_##name(UNPACK arguments, comm);                          \
        if (find_place(result, comm, &own)) meter_add(sent, received);             \
        return result;                                                             \
    }                                                                              \
    WRAPPER(nonblocking, UNPACK parameters, MPI_Comm comm, MPI_Request *request) { \
        struct place own;                                                          \
        int result = PMPI_##nonblocking(UNPACK arguments, comm, request);          \
        if (find_place(result, comm, &own)) meter_add(sent, received);             \
        return result;                                                             \
    }
#include "api/mpi/collectives.def"
