// The checker inside a program's process. It watches a system that runs in functional mode on one
// thread, and hands each finding on as JSON: see findings.c.
#pragma once
#include "device/system.h"

struct checker;
struct system_call;

struct checker_setup {
    void (*send)(void *context, const char *json);
    void *context;
    bool finds_leaks;
};

// Before the system has any memory or work. If the host runs out of memory, the checker says so and
// ends the process, since a run that went on unchecked could pass.
struct checker *checker_new(struct system *system, struct checker_setup setup);

// The rest do nothing with NULL.
// The program is ending, so what it has not freed has leaked.
void checker_finish(struct checker *checker);
// After the system.
void checker_free(struct checker *checker);

// The calling thread has entered the runtime.
void checker_note_call(struct checker *checker);
// The call frees the allocation once a stream gets there.
void checker_note_free_later(struct checker *checker, const void *pointer);

// malloc and free in a kernel.
void checker_note_malloc(struct checker *checker, const struct system_call *call, uint64_t address,
                         uint64_t bytes);
void checker_note_free(struct checker *checker, const struct system_call *call, uint64_t address);

// Calls that the runtime has refused, which a program may never notice.
void checker_note_refusal(struct checker *checker, const char *message);
void checker_note_bad_free(struct checker *checker, const void *pointer);
void checker_note_bad_transfer(struct checker *checker, const void *start, size_t bytes);
