#include "report/environment.h"

#include <stdlib.h>
#include <string.h>

#include "base/thread_pool.h"
#include "base/util.h"

bool parse_bounded(const char *text, const char *source, unsigned least, unsigned most,
                   unsigned *value, struct error *error) {
    char *end;
    long number = strtol(text, &end, 10);
    if (end == text || *end || number < least || number > most)
        return error_set(error, ERROR_CONFIG, "%s is '%.80s'; give a number from %u to %u", source,
                         text, least, most);
    *value = (unsigned)number;
    return true;
}

bool environment_threads(unsigned *threads, struct error *error) {
    const char *text = getenv(THREADS_VARIABLE);
    *threads = 0;
    return !text || !*text || parse_bounded(text, THREADS_VARIABLE, 1, MAX_THREADS, threads, error);
}

bool config_choose_mode(struct config *config, bool functional, struct error *error) {
    return config_set(config, functional ? "gpgpu_ptx_sim_mode=1" : "gpgpu_ptx_sim_mode=0", error);
}

bool environment_apply_mode(struct config *config, struct error *error) {
    const char *text = getenv(MODE_VARIABLE);
    if (!text || !*text) return true;
    if (strcmp(text, "0") != 0 && strcmp(text, "1") != 0)
        return error_set(error, ERROR_CONFIG,
                         MODE_VARIABLE " is '%s'; give 1 for functional mode or 0 for timing",
                         text);
    return config_choose_mode(config, *text == '1', error);
}

struct rank environment_rank(void) {
    static const char *const VARIABLES[][2] = {
        {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"}, // Open MPI
        {"PMI_RANK", "PMI_SIZE"},                         // MPICH, MVAPICH and Intel MPI
        {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},         // srun
    };
    for (size_t i = 0; i < COUNT_OF(VARIABLES); i++) {
        const char *number = getenv(VARIABLES[i][0]), *count = getenv(VARIABLES[i][1]);
        if (!number || !count) continue;
        struct rank rank = {strtoul(number, NULL, 10), strtoul(count, NULL, 10)};
        return rank.count > 1 ? rank : (struct rank){0};
    }
    return (struct rank){0};
}
