// Builds a struct gpu_config from files in the gpgpusim.config grammar and from single settings.
// Sources apply in the order read and the last value wins, under any spelling of an option.
#pragma once
#include <stddef.h>
#include <stdio.h>

#include "base/error.h"
#include "base/gpu_config.h"

#define CONFIG_DEFAULT_GPU "A100"

struct config;

// Holds every option's default. NULL when out of memory.
struct config *config_new(void);
void config_free(struct config *config);

// The files of configs/ are built in, so that the library needs nothing beside it.
size_t config_builtin_count(void);
const char *config_builtin_name(size_t index);
bool config_read_builtin(struct config *config, const char *name, struct error *error);

bool config_read_file(struct config *config, const char *path, struct error *error);
// `origin` stands for the file's name in messages.
bool config_read_text(struct config *config, const char *text, const char *origin,
                      struct error *error);
// "NAME=VALUE", with or without NAME's dash.
bool config_set(struct config *config, const char *setting, struct error *error);

// Checks that the parts fit together. The result lives as long as `config`; NULL on failure.
// The functions below need a resolved config.
const struct gpu_config *config_resolve(struct config *config, struct error *error);

enum config_value_kind { CONFIG_INTEGER, CONFIG_REAL, CONFIG_FLAG, CONFIG_TEXT };

// One row of the option table, with its value.
struct config_entry {
    const char *name; // without the dash
    const char *unit; // "" if none
    const char *help;
    const char *heading; // of the group that this row starts, or NULL
    enum config_value_kind kind;
    double number;                 // unless the kind is CONFIG_TEXT
    char text[KERNEL_NAMES_BYTES]; // as a file would give it, less any quotes
};

// Those of the plug-ins come last.
size_t config_entry_count(const struct config *config);
struct config_entry config_entry(const struct config *config, size_t index);

// The options that were read but mean nothing here, each once and without its dash. A part of a
// packed value is named like "gpgpu_cache:dl1.miss_queue".
size_t config_ignored_count(const struct config *config);
const char *config_ignored_name(const struct config *config, size_t index);

// Writes text that config_read_text turns into an equal config, ignored options included.
void config_write(const struct config *config, FILE *out);
// The same, for the caller to free. NULL when out of memory.
char *config_text(const struct config *config);

// Totals that follow from a GPU's options.
struct gpu_totals {
    uint64_t l1_bytes; // the most that one SM can have
    uint64_t l2_bytes;
    double l2_bytes_per_second, dram_bytes_per_second;
    double fp32_flops, fp64_flops, tensor_flops;
};

struct gpu_totals gpu_totals(const struct gpu_config *gpu);
