#include "tools/trace_gpu.h"

#include <inttypes.h>
#include <string.h>

#include "base/config/config.h"
#include "trace/list.h"

static struct trace_gpu choose(const struct trace_header *header) {
    static const struct {
        unsigned architecture;
        const char *name;
    } NEAREST[] = {{90, "H100"}, {89, "RTX4090"}, {86, "RTX3080"},
                   {80, "A100"}, {75, "RTX2060"}, {0, "V100"}};
    for (size_t i = 0; header->gpu && i < config_builtin_count(); i++)
        if (strcmp(header->gpu, config_builtin_name(i)) == 0)
            return (struct trace_gpu){config_builtin_name(i), "that of the recording"};
    size_t i = 0;
    while (NEAREST[i].architecture > header->architecture) i++;
    struct trace_gpu gpu = {.name = NEAREST[i].name};
    snprintf(gpu.reason, sizeof gpu.reason, "the nearest to the trace's sm_%" PRIu64 "%s",
             header->architecture, header->gpu ? ", as the recording's own is not built in" : "");
    return gpu;
}

bool trace_gpu_of(const char *traces, struct trace_gpu *gpu, struct error *error) {
    struct trace_header header = {0};
    if (trace_list_first_header(traces, &header, error)) *gpu = choose(&header);
    trace_header_clear(&header);
    return !error->kind;
}
