#include "tools/stats_inputs.h"

#include <getopt.h>
#include <stdlib.h>

bool stats_inputs_take(struct stats_inputs *inputs, int argc, char **argv, struct error *error) {
    inputs->paths = argv + optind;
    inputs->count = argc - optind;
    return inputs->count ||
           error_set(error, ERROR_INVALID_VALUE,
                     "give a file that `warpsim run --stats FILE` wrote; see `warpsim %s --help`",
                     argv[0]);
}

bool stats_inputs_read(struct stats_inputs *inputs, struct stats_wishes wishes,
                       size_t detailed_count, struct error *error) {
    inputs->files = calloc(inputs->count, sizeof *inputs->files);
    if (!inputs->files) return error_out_of_memory(error);
    for (size_t i = 0; i < inputs->count; i++) {
        if (!stats_file_read(&inputs->files[i], inputs->paths[i],
                             i < detailed_count ? wishes : (struct stats_wishes){0}, error))
            return false;
        if (!inputs->files[i].is_finished)
            fprintf(stderr,
                    "warpsim: %s is from a run that was killed or is still going, so it has only "
                    "the launches that had ended\n",
                    inputs->paths[i]);
    }
    return true;
}

void stats_inputs_free(struct stats_inputs *inputs) {
    for (size_t i = 0; inputs->files && i < inputs->count; i++) stats_file_clear(&inputs->files[i]);
    free(inputs->files);
}
