// Where the program called the runtime, or a kernel called malloc or free.
#pragma once
#include <jansson.h>

#include "check/state.h"

// It lasts as long as the checker. The host's has "frames", for the command to turn into a line:
// see lines/lines.h.
struct call_site {
    uint64_t hash; // the same in every process
    json_t *json;
};

// The call in progress. While a work runs, that is the call that made the work, which may be NULL.
const struct call_site *call_site_now(struct checker *checker);
const struct call_site *call_site_in_kernel(struct checker *checker,
                                            const struct system_call *call);
void call_sites_free(struct checker *checker);
