// The environment variables that users may set, under the plain swap and `warpsim run` alike.
#pragma once
#include "base/config/config.h"

#define THREADS_VARIABLE "WARPSIM_THREADS"
#define MODE_VARIABLE "PTX_SIM_MODE_FUNC"

// Which of a job's processes this is, as mpirun or srun has said. `count` is 0 for one that is
// alone.
struct rank {
    uint32_t number, count;
};

struct rank environment_rank(void);

// A whole number. `source` names the flag or variable in a message.
bool parse_bounded(const char *text, const char *source, unsigned least, unsigned most,
                   unsigned *value, struct error *error);

// Gives 0 when the variable is unset or empty.
bool environment_threads(unsigned *threads, struct error *error);

// Lets MODE_VARIABLE override the config's mode, as GPGPU-Sim does.
bool environment_apply_mode(struct config *config, struct error *error);

bool config_choose_mode(struct config *config, bool functional, struct error *error);
