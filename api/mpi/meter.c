// The totals, and the calls that put an end to them.
#include "api/mpi/meter.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stddef.h>

#include "api/service.h"
#include "base/exported.h"

static _Atomic uint64_t total_sent_bytes, total_received_bytes;
static const char *_Atomic first_reason;

void meter_add(uint64_t sent_bytes, uint64_t received_bytes) {
    total_sent_bytes += sent_bytes;
    total_received_bytes += received_bytes;
}

void meter_give_up(const char *reason) {
    const char *none = NULL;
    atomic_compare_exchange_strong(&first_reason, &none, reason);
}

bool meter_accepts(int result) {
    if (result != MPI_SUCCESS) meter_give_up("made an MPI call that failed");
    return result == MPI_SUCCESS;
}

// The type of no elements need not be valid.
uint64_t bytes_of(uint64_t count, MPI_Datatype type) {
    MPI_Count element_bytes = 0;
    if (count) PMPI_Type_size_x(type, &element_bytes);
    return count * element_bytes;
}

__attribute__((constructor)) static void start_counting(void) { rebind_all(); }

EXPORTED mpi_traffic_function warpsim_mpi_traffic;
const char *warpsim_mpi_traffic(uint64_t *sent_bytes, uint64_t *received_bytes) {
    rebind_check_latecomers();
    *sent_bytes = total_sent_bytes;
    *received_bytes = total_received_bytes;
    return first_reason;
}

// Every parameter of these calls is an integer or a pointer, and none has more than twelve. On
// x86-64 it does no harm to pass on more than there are. They are found by name, since an MPI of
// one ABI may be older or newer than our mpi.h.
#define WORDS(type) \
    type a, type b, type c, type d, type e, type f, type g, type h, type i, type j, type k, type l
#define UNCOUNTED(name)                                                      \
    WRAPPER_OF_ANY_TYPE(name, WORDS(long)) {                                 \
        static int (*_Atomic real)(WORDS(long));                             \
        if (!real) real = dlsym(RTLD_DEFAULT, "PMPI_" #name);                \
        meter_give_up("called MPI_" #name ", whose traffic is not counted"); \
        return real(WORDS());                                                \
    }
#include "api/mpi/uncounted.def"
