#include "report/stat_view.h"

#include <string.h>

static bool choose(struct stat_options *options, const char *name, struct error *error) {
    size_t index = rate_find(name);
    if (index < LAUNCH_RATE_COUNT)
        options->is_rate_chosen[index] = true;
    else if (counter_find(name, &index, error))
        options->is_chosen[index] = true;
    return !error->kind;
}

bool stat_choose(struct stat_options *options, struct error *error) {
    options->has_chosen = options->name_list_count;
    for (size_t i = 0; i < options->name_list_count; i++) {
        char *rest;
        const char *name = strtok_r(options->name_lists[i], ", ", &rest);
        if (!name)
            return error_set(error, ERROR_INVALID_VALUE,
                             "-e needs a counter; `warpsim counters` lists them");
        for (; name; name = strtok_r(NULL, ", ", &rest))
            if (!choose(options, name, error)) return false;
    }
    return true;
}
