// Counts the bytes that a program gives to MPI and takes from it. docs/api.md has the rule.
#pragma once
#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>

struct wrapper {
    const char *name; // after "MPI_"
    void *function;
};

// Begins the function that calls to MPI_name and PMPI_name are led to, and lists it for rebind.c.
#define WRAPPER_OF_ANY_TYPE(name, ...)                                                            \
    static int wrap_##name(__VA_ARGS__);                                                          \
    static const struct wrapper *const listed_##name __attribute__((section("wrappers"), used)) = \
        &(const struct wrapper){#name, wrap_##name};                                              \
    static int wrap_##name(__VA_ARGS__)
// The first line has the compiler check the parameters against mpi.h.
#define WRAPPER(name, ...)                  \
    static typeof(PMPI_##name) wrap_##name; \
    WRAPPER_OF_ANY_TYPE(name, __VA_ARGS__)

#define UNPACK(...) __VA_ARGS__

void meter_add(uint64_t sent_bytes, uint64_t received_bytes);
// From now on the counts are not whole. The text follows "the program", and must last.
void meter_give_up(const char *reason);
// Gives up after a call that failed, since it may have moved any part of its data.
bool meter_accepts(int result);

uint64_t bytes_of(uint64_t count, MPI_Datatype type);

// rebind.c. Leads the calls of all that is loaded to the wrappers.
void rebind_all(void);
// Gives up if a library that calls MPI has been loaded since.
void rebind_check_latecomers(void);
