// For four ranks. Each region holds one kind of call; test_mpi.py has the bytes that each moves.
#include <dlfcn.h>
#include <mpi.h>
#include <warpsim.h>

#include <cstring>

extern "C" int cudaMalloc(void **address, size_t bytes);
extern "C" int cudaMemset(void *address, int value, size_t bytes);

#define IN(name) if (warpsim::region region(name); true)
#define WORLD MPI_COMM_WORLD

static int rank, next, previous, from[1000], to[4000];
static MPI_Request requests[2];

// Rank r sends r + 1 integers round a ring, into a buffer that is much larger.
static void start_ring() {
    MPI_Irecv(to, 1000, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, &requests[1]);
    MPI_Isend(from, rank + 1, MPI_INT, next, 0, WORLD, &requests[0]);
}

static void messages() {
    int flag = 0, index, count, indices[2];
    MPI_Status statuses[2];
    IN("blocking") for (int turn = 0; turn < 2; turn++) {
        if (turn == rank % 2) MPI_Ssend(from, rank + 1, MPI_INT, next, 0, WORLD);
        else MPI_Recv(to, 1000, MPI_INT, previous, 0, WORLD, MPI_STATUS_IGNORE);
    }
    IN("sendrecv") MPI_Sendrecv(from, rank + 1, MPI_INT, next, 0, to, 1000, MPI_INT, previous, 0, WORLD, statuses);
    IN("waitall") start_ring(), MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    IN("waitany") for (start_ring(), index = 0; index != MPI_UNDEFINED;) MPI_Waitany(2, requests, &index, statuses);
    IN("waitsome") for (start_ring(), count = 0; count != MPI_UNDEFINED;) MPI_Waitsome(2, requests, &count, indices, statuses);
    IN("testall") for (start_ring(), flag = 0; !flag;) MPI_Testall(2, requests, &flag, statuses);
    IN("testany") for (start_ring(), flag = 0; !flag || index != MPI_UNDEFINED;) MPI_Testany(2, requests, &index, &flag, MPI_STATUS_IGNORE);
    IN("testsome") for (start_ring(), count = 0; count != MPI_UNDEFINED;) MPI_Testsome(2, requests, &count, indices, MPI_STATUSES_IGNORE);
    IN("test") {
        for (start_ring(), flag = 0; !flag;) MPI_Test(&requests[1], &flag, MPI_STATUS_IGNORE);
        MPI_Wait(requests, statuses);
    }
    IN("matched") {
        MPI_Message message;
        MPI_Isend(from, rank + 1, MPI_INT, next, 0, WORLD, &requests[0]);
        MPI_Mprobe(previous, 0, WORLD, &message, statuses);
        MPI_Imrecv(to, 1000, MPI_INT, &message, &requests[1]);
        MPI_Waitall(2, requests, statuses);
    }
    IN("persistent") {
        MPI_Recv_init(to, 1000, MPI_INT, previous, 0, WORLD, &requests[1]);
        MPI_Send_init(from, rank + 1, MPI_INT, next, 0, WORLD, &requests[0]);
        for (int pass = 0; pass < 3; pass++) MPI_Startall(2, requests), MPI_Waitall(2, requests, statuses);
        MPI_Waitall(2, requests, statuses);
        for (MPI_Request &request : requests) MPI_Request_free(&request);
    }
    IN("strided") {
        MPI_Datatype column;
        MPI_Type_vector(5, 1, 100, MPI_INT, &column);
        MPI_Type_commit(&column);
        MPI_Sendrecv_replace(from, 1, column, next, 0, previous, 0, WORLD, MPI_STATUS_IGNORE);
        MPI_Type_free(&column);
    }
    IN("nothing") {
        MPI_Send(from, 9, MPI_INT, MPI_PROC_NULL, 0, WORLD);
        for (MPI_Request &request : requests) MPI_Irecv(to, 9, MPI_INT, MPI_PROC_NULL, 0, WORLD, &request);
        MPI_Waitall(2, requests, statuses);
        MPI_Irecv(to, 9, MPI_INT, previous, 77, WORLD, requests);
        MPI_Cancel(requests);
        MPI_Wait(requests, statuses);
        MPI_Allreduce(from, to, 9, MPI_INT, MPI_SUM, MPI_COMM_SELF);
        MPI_Barrier(WORLD);
    }
}

static void collectives() {
    const int counts[] = {1, 2, 3, 4}, places[] = {0, 16, 32, 48};
    const int own_counts[] = {rank + 1, rank + 1, rank + 1, rank + 1};
    const MPI_Datatype ints[] = {MPI_INT, MPI_INT, MPI_INT, MPI_INT}, none = MPI_DATATYPE_NULL;
    IN("bcast") MPI_Bcast(from, 10, MPI_INT, 1, WORLD);
    IN("gather") MPI_Gather(rank == 1 ? MPI_IN_PLACE : from, 10, rank == 1 ? none : MPI_INT, to, 10, rank == 1 ? MPI_INT : none, 1, WORLD);
    IN("gatherv") MPI_Gatherv(from, rank + 1, MPI_INT, to, rank == 1 ? counts : nullptr, places, MPI_INT, 1, WORLD);
    IN("scatter") MPI_Scatter(from, 10, MPI_INT, to, 10, MPI_INT, 1, WORLD);
    IN("scatterv") MPI_Scatterv(from, counts, places, MPI_INT, to, rank + 1, MPI_INT, 1, WORLD);
    IN("allgather") MPI_Allgather(MPI_IN_PLACE, 0, none, to, 10, MPI_INT, WORLD);
    IN("allgatherv") MPI_Allgatherv(from, rank + 1, MPI_INT, to, counts, places, MPI_INT, WORLD);
    IN("alltoall") MPI_Alltoall(from, 10, MPI_INT, to, 10, MPI_INT, WORLD);
    IN("alltoallv") MPI_Alltoallv(from, own_counts, places, MPI_INT, to, counts, places, MPI_INT, WORLD);
    IN("alltoallw") MPI_Alltoallw(from, own_counts, places, ints, to, counts, places, ints, WORLD);
    IN("reduce") MPI_Reduce(from, to, 10, MPI_INT, MPI_SUM, 1, WORLD);
    IN("iallreduce") MPI_Iallreduce(from, to, 10, MPI_INT, MPI_SUM, WORLD, requests), MPI_Wait(requests, MPI_STATUS_IGNORE);
    IN("reduce_scatter") MPI_Reduce_scatter(from, to, counts, MPI_INT, MPI_SUM, WORLD);
    IN("reduce_scatter_block") MPI_Reduce_scatter_block(from, to, 10, MPI_INT, MPI_SUM, WORLD);
    IN("scan") MPI_Scan(from, to, 10, MPI_INT, MPI_SUM, WORLD);
}

static void uncounted(const char *plugin) {
    MPI_Win window;
    IN("before") MPI_Bcast(from, 10, MPI_INT, 1, WORLD);
    IN("both") MPI_Bcast(from, 10, MPI_INT, 1, WORLD);
    IN("both") {
        if (plugin) dlopen(plugin, RTLD_NOW);
        else MPI_Win_create(to, sizeof to, 1, MPI_INFO_NULL, WORLD, &window), MPI_Win_free(&window);
    }
}

int main(int argc, char **argv) {
    void *device;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    next = (rank + 1) % 4, previous = (rank + 3) % 4;
    cudaMalloc(&device, 4096);
    cudaMemset(device, 0, 100 * (rank + 1));
    if (!strcmp(argv[1], "counted")) messages(), collectives();
    if (!strcmp(argv[1], "uncounted")) uncounted(argv[2]);
    MPI_Finalize();
}
