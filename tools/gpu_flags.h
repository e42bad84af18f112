// The flags that choose a GPU, which the subcommands share. Whatever their order on the command
// line, --gpu is read first, then each --config, then each --set. With neither --gpu nor --config
// the start is ./gpgpusim.config, or the default GPU if there is no such file.
#pragma once
#include <getopt.h>

#include "base/config/config.h"

// A subcommand numbers its own long flags from FLAG_OWN.
enum { FLAG_GPU = 256, FLAG_CONFIG, FLAG_SET, FLAG_OWN };

// Rows for a table of `struct option`.
#define GPU_FLAG_OPTIONS                                                                          \
    {"gpu", required_argument, NULL, FLAG_GPU}, {"config", required_argument, NULL, FLAG_CONFIG}, \
    {                                                                                             \
        "set", required_argument, NULL, FLAG_SET                                                  \
    }

#define GPU_FLAG_HELP                                                                     \
    "  --gpu NAME        start from a built-in GPU (`warpsim config` lists them)\n"       \
    "  --config FILE     read a gpgpusim.config file, on top of --gpu if that is given\n" \
    "  --set NAME=VALUE  change one option, after all files\n"

struct gpu_flag {
    int code;
    const char *value;
};

// Starts as {0}.
struct gpu_flags {
    struct gpu_flag *given;
    size_t count;
    const char *default_name, *default_reason; // NULL for the usual default
    char *origin; // after gpu_flags_load: where the config came from, for people to read
};

// Keeps FLAG_GPU, FLAG_CONFIG or FLAG_SET with its value, which must outlive `flags`.
bool gpu_flags_add(struct gpu_flags *flags, int code, const char *value, struct error *error);

// The config that the flags ask for; the caller resolves and frees it. NULL on failure.
struct config *gpu_flags_load(struct gpu_flags *flags, struct error *error);

void gpu_flags_free(struct gpu_flags *flags);
