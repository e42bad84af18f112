// The launches that wait or run, and what is remembered of those that may have children.
#include <inttypes.h>
#include <search.h>
#include <stdlib.h>

#include "base/demangle.h"
#include "debug/debugger.h"

static void *parents; // a search tree of summaries

static int compare_numbers(const void *a, const void *b) {
    const struct launch_summary *left = a, *right = b;
    return COMPARE(left->number, right->number);
}

static void print_argument(FILE *out, const struct argument *argument, const char *value,
                           uint32_t bytes) {
    union {
        uint64_t bits;
        float narrow;
        double wide;
    } number = {0};
    bool is_number = argument->kind != ARGUMENT_OTHER && bytes && bytes <= sizeof number;
    unsigned spare_bits = is_number ? 64 - 8 * bytes : 0;
    if (is_number) memcpy(&number, value, bytes);
    fprintf(out, "%s=", argument->name);
    switch (is_number ? argument->kind : ARGUMENT_OTHER) {
    case ARGUMENT_SIGNED:
        fprintf(out, "%" PRId64, (int64_t)(number.bits << spare_bits) >> spare_bits);
        break;
    case ARGUMENT_UNSIGNED: fprintf(out, "%" PRIu64, number.bits); break;
    case ARGUMENT_POINTER: fprintf(out, "0x%" PRIx64, number.bits); break;
    case ARGUMENT_FLOAT:
        fprintf(out, "%.9g", bytes == sizeof(float) ? number.narrow : number.wide);
        break;
    case ARGUMENT_OTHER: fputs("...", out); break;
    }
}

static char *describe_arguments(const struct launch *launch) {
    const struct ptx_kernel *kernel = launch->caller.request.kernel->code;
    struct ptx_location place = kernel->entry->statement->location;
    const struct shadow_function *shadow =
        place.module->shadow ? shadow_function_of(place.module->shadow, place) : NULL;
    char *text = NULL;
    size_t bytes;
    FILE *out = open_memstream(&text, &bytes);
    if (!out) return NULL;
    uint32_t count = kernel->needs.parameter_count;
    bool has_names = shadow && shadow->argument_count == count;
    if (!has_names) fputs("...", out);
    for (uint32_t i = 0; has_names && i < count; i++) {
        struct parameter parameter = kernel->needs.parameters[i];
        if (i) fputs(", ", out);
        print_argument(out, &shadow->arguments[i], launch->parameters + parameter.offset_bytes,
                       parameter.bytes);
    }
    fclose(out);
    return text;
}

struct launch_summary launches_summarise(const struct launch *launch) {
    const struct launch_request *request = &launch->caller.request;
    char *name = demangle_function(request->kernel->name);
    return (struct launch_summary){launch->record.number,
                                   request->parent,
                                   launch->caller.device->number,
                                   request->grid,
                                   request->block,
                                   name ? name : strdup(request->kernel->name),
                                   describe_arguments(launch)};
}

const struct launch_summary *launches_find_parent(uint64_t number) {
    struct launch_summary **found =
        tfind(&(struct launch_summary){.number = number}, &parents, compare_numbers);
    return found ? *found : NULL;
}

static void remember(const struct launch *launch) {
    struct launch_summary *summary = malloc(sizeof *summary);
    if (!summary) return;
    *summary = launches_summarise(launch);
    if (summary->name && summary->arguments && tsearch(summary, &parents, compare_numbers)) return;
    free(summary->name);
    free(summary->arguments);
    free(summary);
}

static struct debugged **link_to(const struct inspector *inspector) {
    struct debugged **link = &debugger.launches;
    while (*link && &(*link)->inspector != inspector) link = &(*link)->next;
    return link;
}

static struct queued **queue_end = &debugger.queued;

void launches_queue(struct inspection *inspection, const struct launch *launch) {
    (void)inspection;
    const struct ptx_kernel *code = launch->caller.request.kernel->code;
    struct queued *queued = code ? malloc(sizeof *queued) : NULL;
    if (!queued) return;
    *queued = (struct queued){launch, NULL};
    *queue_end = queued;
    queue_end = &queued->next;
    // For its arguments' names. If this fails, so will its beginning, which says why.
    struct error error = {0};
    modules_load(code->entry->statement->location.module, &error);
    error_clear(&error);
}

void launches_dequeue(struct inspection *inspection, const struct launch *launch) {
    (void)inspection;
    struct queued **link = &debugger.queued;
    while (*link && (*link)->launch != launch) link = &(*link)->next;
    struct queued *queued = *link;
    if (!queued) return;
    if (!(*link = queued->next)) queue_end = link;
    free(queued);
}

struct inspector *launches_begin(struct inspection *inspection, struct launch *launch) {
    launches_dequeue(inspection, launch);
    struct kernel *kernel = launch->caller.request.kernel;
    struct error error = {0};
    const struct kernel_notes *notes = notes_of(kernel->code, &error);
    struct debugged *debugged = notes ? malloc(sizeof *debugged) : NULL;
    if (debugged)
        *debugged =
            (struct debugged){STOPS, launch, notes, .awaits_first_stop = LINK->breaks_on_launch};
    if (debugged && values_begin(debugged)) {
        if (kernel->attributes.makes_system_calls) remember(launch);
        *link_to(NULL) = debugged;
        return &debugged->inspector;
    }
    if (notes) error_out_of_memory(&error);
    fprintf(stderr, "warpsim: %s cannot be debugged: %s\n", kernel->name, error_message(&error));
    error_clear(&error);
    free(debugged);
    return NULL;
}

void launches_end(struct inspection *inspection, struct launch *launch) {
    (void)inspection;
    struct debugged *debugged = *link_to(launch->inspector);
    if (!debugged) return;
    stops_end_launch(debugged);
    *link_to(launch->inspector) = debugged->next;
    prologue_end_launch(debugged);
    values_end(debugged);
    free(debugged);
}
