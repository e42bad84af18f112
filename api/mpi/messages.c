// Point-to-point calls. A send counts when it starts, and a receive when it ends, by its status.
#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "api/mpi/meter.h"

#define OUT_OF_MEMORY "ran out of memory"

// A receive, or a persistent send.
struct pending {
    MPI_Request request;
    bool is_receive, is_active;
    uint64_t sent_bytes; // at each start
};

static void *pending_tree;
static pthread_mutex_t pending_mutex = PTHREAD_MUTEX_INITIALIZER;

static int compare_requests(const void *left, const void *right) {
    const struct pending *a = left, *b = right;
    return memcmp(&a->request, &b->request, sizeof(MPI_Request));
}

static void put(struct pending *pending) {
    pthread_mutex_lock(&pending_mutex);
    struct pending **node = pending ? tsearch(pending, &pending_tree, compare_requests) : NULL;
    bool is_kept = node && *node == pending;
    pthread_mutex_unlock(&pending_mutex);
    if (is_kept) return;
    meter_give_up(node ? "ended a request out of warpsim's sight" : OUT_OF_MEMORY);
    free(pending);
}

// This comes before any call that may free the request, whose handle another thread may then get.
static struct pending *take(MPI_Request request) {
    const struct pending key = {.request = request};
    pthread_mutex_lock(&pending_mutex);
    struct pending **node = tfind(&key, &pending_tree, compare_requests);
    struct pending *pending = node ? *node : NULL;
    if (pending) tdelete(&key, &pending_tree, compare_requests);
    pthread_mutex_unlock(&pending_mutex);
    return pending;
}

static void remember(struct pending wanted) {
    struct pending *pending = malloc(sizeof *pending);
    if (pending) *pending = wanted;
    put(pending);
}

static uint64_t bytes_for(int peer, int count, MPI_Datatype type) {
    return peer == MPI_PROC_NULL ? 0 : bytes_of(count, type);
}

static uint64_t bytes_in(const MPI_Status *status) {
    MPI_Count bytes = 0;
    int was_cancelled;
    PMPI_Test_cancelled(status, &was_cancelled);
    if (!was_cancelled) PMPI_Get_elements_x(status, MPI_BYTE, &bytes);
    return bytes;
}

#define FROM const void *from, int count, MPI_Datatype type, int peer, int tag
#define PASS_FROM from, count, type, peer, tag
#define TO void *to, int room, MPI_Datatype to_type
#define PASS_TO to, room, to_type
#define SOURCE int source, int source_tag, MPI_Comm comm
#define PASS_SOURCE source, source_tag, comm

#define COUNTED(name, parameters, arguments, counting) \
    WRAPPER(name, UNPACK parameters) {                 \
        int result = PMPI_##name arguments;            \
        if (meter_accepts(result)) counting;           \
        return result;                                 \
    }

#define SENDS(name, nonblocking)                                                                   \
    COUNTED(name, (FROM, MPI_Comm comm), (PASS_FROM, comm),                                        \
            meter_add(bytes_for(peer, count, type), 0))                                            \
    COUNTED(nonblocking, (FROM, MPI_Comm comm, MPI_Request * request), (PASS_FROM, comm, request), \
            meter_add(bytes_for(peer, count, type), 0))                                            \
    COUNTED(name##_init, (FROM, MPI_Comm comm, MPI_Request * request), (PASS_FROM, comm, request), \
            remember((struct pending){*request, .sent_bytes = bytes_for(peer, count, type)}))

#define RECEIVES(name, parameters, arguments, sent_bytes)                   \
    WRAPPER(name, UNPACK parameters, MPI_Status *status) {                  \
        MPI_Status own_status = {0};                                        \
        if (status == MPI_STATUS_IGNORE) status = &own_status;              \
        int result = PMPI_##name(UNPACK arguments, status);                 \
        if (meter_accepts(result)) meter_add(sent_bytes, bytes_in(status)); \
        return result;                                                      \
    }

// The requests for nothing may all share a handle.
#define RECEIVES_LATER(name, parameters, arguments, is_for_nothing, starts)                  \
    WRAPPER(name, UNPACK parameters, MPI_Request *request) {                                 \
        bool is_followed = !(is_for_nothing);                                                \
        int result = PMPI_##name(UNPACK arguments, request);                                 \
        if (meter_accepts(result) && is_followed)                                            \
            remember((struct pending){*request, .is_receive = true, .is_active = (starts)}); \
        return result;                                                                       \
    }

// clang-format off
SENDS(Send, Isend)
SENDS(Bsend, Ibsend)
SENDS(Rsend, Irsend)
SENDS(Ssend, Issend)
RECEIVES(Recv, (TO, SOURCE), (PASS_TO, PASS_SOURCE), 0)
RECEIVES(Mrecv, (TO, MPI_Message *message), (PASS_TO, message), 0)
RECEIVES(Sendrecv, (FROM, TO, SOURCE), (PASS_FROM, PASS_TO, PASS_SOURCE), bytes_for(peer, count, type))
RECEIVES(Sendrecv_replace, (void *from, int count, MPI_Datatype type, int peer, int tag, SOURCE),
         (PASS_FROM, PASS_SOURCE), bytes_for(peer, count, type))
RECEIVES_LATER(Irecv, (TO, SOURCE), (PASS_TO, PASS_SOURCE), source == MPI_PROC_NULL, true)
RECEIVES_LATER(Recv_init, (TO, SOURCE), (PASS_TO, PASS_SOURCE), source == MPI_PROC_NULL, false)
RECEIVES_LATER(Imrecv, (TO, MPI_Message *message), (PASS_TO, message), *message == MPI_MESSAGE_NO_PROC, true)
// clang-format on

// A start may change a handle.
static int start_one(MPI_Request *request) {
    struct pending *pending = take(*request);
    int result = PMPI_Start(request);
    meter_accepts(result);
    if (!pending) return result;
    meter_add(pending->sent_bytes, 0);
    pending->request = *request;
    pending->is_active = true;
    put(pending);
    return result;
}

WRAPPER(Start, MPI_Request *request) { return start_one(request); }

WRAPPER(Startall, int count, MPI_Request requests[]) {
    int result = MPI_SUCCESS;
    for (int i = 0; i < count && result == MPI_SUCCESS; i++) result = start_one(&requests[i]);
    return result;
}

WRAPPER(Request_free, MPI_Request *request) {
    struct pending *pending = take(*request);
    if (pending && pending->is_receive && pending->is_active)
        meter_give_up("freed a receive without waiting for it");
    free(pending);
    return PMPI_Request_free(request);
}

// A call that waits for requests or tests them.
struct completion {
    int count;
    MPI_Request *requests;
    struct pending **taken;
    MPI_Status *statuses, *own_statuses;
};

static struct completion begin_completion(int count, MPI_Request *requests, MPI_Status *statuses,
                                          bool ignores_statuses) {
    size_t room = count > 0 ? count : 1;
    struct completion call = {count, requests, calloc(room, sizeof(struct pending *)), statuses,
                              ignores_statuses ? calloc(room, sizeof *statuses) : NULL};
    if (call.own_statuses) call.statuses = call.own_statuses;
    if (!call.taken || (ignores_statuses && !call.own_statuses)) {
        meter_give_up(OUT_OF_MEMORY);
        call.count = 0;
    }
    for (int i = 0; i < call.count; i++) call.taken[i] = take(requests[i]);
    return call;
}

// The first `ended_count` statuses are those of the requests at `indices`, or else in order.
static int end_completion(struct completion call, int result, int ended_count, const int *indices) {
    for (int i = 0; i < ended_count; i++) {
        int index = indices ? indices[i] : i;
        struct pending *pending = index >= 0 && index < call.count ? call.taken[index] : NULL;
        if (!pending) continue;
        if (pending->is_receive && pending->is_active) meter_add(0, bytes_in(&call.statuses[i]));
        pending->is_active = false;
    }
    for (int i = 0; i < call.count; i++)
        if (call.taken[i] && call.requests[i] != MPI_REQUEST_NULL)
            put(call.taken[i]);
        else
            free(call.taken[i]);
    free(call.taken);
    free(call.own_statuses);
    return result;
}

// MPI_UNDEFINED is negative, whether it stands for an index or a count.
#define COMPLETES(name, parameters, arguments, count, ignore, ended_count, indices)               \
    WRAPPER(name, UNPACK parameters, MPI_Status *statuses) {                                      \
        struct completion call = begin_completion(count, requests, statuses, statuses == ignore); \
        int result = PMPI_##name(UNPACK arguments, call.statuses);                                \
        return end_completion(call, result, meter_accepts(result) ? (ended_count) : 0, indices);  \
    }
#define MANY int count, MPI_Request *requests

// clang-format off
COMPLETES(Wait, (MPI_Request *requests), (requests), 1, MPI_STATUS_IGNORE, 1, NULL)
COMPLETES(Test, (MPI_Request *requests, int *flag), (requests, flag), 1, MPI_STATUS_IGNORE, *flag != 0, NULL)
COMPLETES(Waitany, (MANY, int *index), (count, requests, index), count, MPI_STATUS_IGNORE, 1, index)
COMPLETES(Testany, (MANY, int *index, int *flag), (count, requests, index, flag), count, MPI_STATUS_IGNORE, *flag != 0, index)
COMPLETES(Waitall, (MANY), (count, requests), count, MPI_STATUSES_IGNORE, count, NULL)
COMPLETES(Testall, (MANY, int *flag), (count, requests, flag), count, MPI_STATUSES_IGNORE, *flag ? count : 0, NULL)
COMPLETES(Waitsome, (MANY, int *ended, int *indices), (count, requests, ended, indices), count, MPI_STATUSES_IGNORE, *ended, indices)
COMPLETES(Testsome, (MANY, int *ended, int *indices), (count, requests, ended, indices), count, MPI_STATUSES_IGNORE, *ended, indices)
// clang-format on
