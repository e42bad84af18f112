// A call's stack is walked only once something needs it, so a loop that polls costs no more.
#include "check/calls.h"

#include <errno.h>
#include <limits.h>
#include <search.h>
#include <string.h>
#include <unwind.h>

#include "check/findings.h"
#include "preload/loaded_object.h"
#include "report/json.h"

enum { MOST_FRAMES = 48 }; // unoptimised, Thrust puts some 30 between a program and its calls

struct stack {
    uintptr_t own_base;
    uint64_t hash;
    unsigned count;
    struct frame {
        const char *path;
        uintptr_t address; // in the file, and within the call instruction
    } frames[MOST_FRAMES];
};

static int compare_sites(const void *left, const void *right) {
    const struct call_site *a = left, *b = right;
    return COMPARE(a->hash, b->hash);
}

// A new one has no JSON yet.
static struct call_site *site_with(struct checker *checker, uint64_t hash) {
    struct call_site wanted = {.hash = hash},
                     **found = check_need(tsearch(&wanted, &checker->call_sites, compare_sites));
    if (*found == &wanted) *(*found = CHECK_NEW(struct call_site, 1)) = wanted;
    return *found;
}

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *data) {
    struct stack *stack = data;
    uintptr_t address = _Unwind_GetIP(context) - 1;
    struct loaded_object object;
    if (!loaded_object_at((const void *)address, &object) || object.base == stack->own_base)
        return _URC_NO_REASON;
    address -= object.base;
    stack->frames[stack->count++] = (struct frame){object.path, address};
    stack->hash = hash_mix(hash_mix_text(stack->hash, object.path), address);
    return stack->count < MOST_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static json_t *json_stack(const struct stack *stack) {
    json_t *frames = json_array();
    for (const struct frame *frame = stack->frames; frame < stack->frames + stack->count; frame++) {
        char whole[PATH_MAX];
        const char *path = realpath(*frame->path ? frame->path : "/proc/self/exe", whole);
        json_push(&frames, json_pack("{s:o, s:o}", "object", json_text(path ? path : frame->path),
                                     "address", json_count(frame->address)));
    }
    return check_need(json_pack("{s:o}", "frames", frames));
}

// backtrace() would first load a library, and so could deadlock with a thread that is loading
// kernels.
static const struct call_site *walk_stack(struct checker *checker) {
    struct loaded_object own;
    loaded_object_at(walk_stack, &own);
    struct stack stack = {own.base, .hash = hash_mix_text(1, program_invocation_name)};
    _Unwind_Backtrace(add_frame, &stack);
    struct call_site *site = site_with(checker, stack.hash);
    if (!site->json) site->json = json_stack(&stack);
    return site;
}

void checker_note_call(struct checker *checker) {
    if (checker) checker->call = NULL;
}

const struct call_site *call_site_now(struct checker *checker) {
    const struct work *cause = system_timeline(checker->system)->cause;
    if (cause) return cause->notes ? ((const struct work_notes *)cause->notes)->call : NULL;
    // A call that waits lets in those of other threads.
    if (!checker->call || !pthread_equal(checker->caller, pthread_self()))
        checker->call = walk_stack(checker);
    checker->caller = pthread_self();
    return checker->call;
}

const struct call_site *call_site_in_kernel(struct checker *checker,
                                            const struct system_call *call) {
    const struct checked_launch *launch = checker->running;
    while (launch->launch->grid != call->warp->sm->grid) launch = launch->next;
    struct site *op_site = site_of(launch, call->op, call->warp->frame);
    struct call_site *site = site_with(checker, line_hash_of(op_site));
    if (!site->json) site->json = check_need(json_site(op_site));
    return site;
}

static void free_site(void *site) {
    json_decref(((struct call_site *)site)->json);
    free(site);
}

void call_sites_free(struct checker *checker) { tdestroy(checker->call_sites, free_site); }
