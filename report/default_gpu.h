// The GPU of a run that names none.
#pragma once
#include "base/config/config.h"

// Reads ./gpgpusim.config, or the default GPU if there is no such file. Returns words that say
// which it was, or NULL on failure.
const char *default_gpu_read(struct config *config, struct error *error);
// Likewise with another built-in GPU for the default, and the words for that.
const char *default_gpu_read_or(struct config *config, const char *name, const char *reason,
                                struct error *error);
