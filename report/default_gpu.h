// The GPU of a run that names none.
#pragma once
#include "base/config/config.h"

// Reads ./gpgpusim.config. If there is no such file, it reads the built-in GPU `name`, which has
// its `reason`, or with NULL the usual one. Returns words that say which it was, or NULL on
// failure.
const char *default_gpu_read(struct config *config, const char *name, const char *reason,
                             struct error *error);
