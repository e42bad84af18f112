// What a struct config holds, and how this folder's files call each other.
#pragma once
#include "base/config/options.h"
#include "base/files.h"

enum { MAX_VALUE_BYTES = PATH_MAX, MAX_IGNORED_NAMES = 256 };

// What was said in a spelling whose meaning depends on lines that may still come.
struct pending {
    uint32_t sm_count;    // -gpgpu_num_shaders, unless a cluster count followed
    uint64_t l2_bytes;    // -l2_size, unless a slice's size followed
    bool l2_texture_only; // which leaves no L2 for a kernel's data
    bool no_tensor_cores;
    uint32_t write_queue_entries; // for when that queue is enabled

    uint32_t unified_bytes;   // -gpgpu_unified_l1d_size
    bool l1_sized;            // since that line, so a packed string now means a new size
    bool l1_size_is_packed;   // and so is not that of an adaptive L1
    bool l1_size_is_fixed;    // it came after the options that make L1 adaptive
    bool l1_ways_follow_size; // -l1_ways came after every size

    bool builtin_network;                        // -network_mode 2, which opens no file
    bool flit_follows_file, buffer_follows_file; // and so beat the file's
    char network_file[PATH_MAX];                 // "" if none
};

struct ignored {
    size_t count;
    const char *names[MAX_IGNORED_NAMES];
};

enum { MAX_PLUGIN_SETTINGS = MAX_POLICIES * WARPSIM_MOST_OPTIONS };

struct plugin_settings {
    size_t count;
    struct plugin_setting {
        char name[48]; // such as "ccws.throttle"
        double value;
        const char *help;
    } items[MAX_PLUGIN_SETTINGS];
};

// `given` is kept apart from `resolved`, so that a config can take more lines and resolve again.
struct config {
    struct settings given, resolved;
    struct pending pending;
    bool has_options;              // any has been read
    size_t file_count, file_bytes; // read so far
    struct ignored given_ignored, resolved_ignored;
    struct plugin_settings given_plugin_settings, resolved_plugin_settings;
};

// One option of a file or a command line, on its way into a config.
struct assignment {
    struct config *config;
    const char *name; // the current one, without its dash
    char *value;      // a translation may cut it up
    const char *file; // that holds it, or NULL
    struct error *error;
};

// spellings.c
struct spelling {
    const char *name;
    bool (*translate)(const struct assignment *assignment);
    bool is_flag;
};

const char *spelling_current_name(const char *name);
const struct spelling *spelling_find(const char *name);
const char *spelling_name(size_t index); // NULL past the last

// packed.c: the values that GPGPU-Sim packs several numbers into.
bool assignment_store(const struct assignment *assignment, const char *name, const char *text);
bool unpack_clocks(const struct assignment *assignment);
bool unpack_core_pipeline(const struct assignment *assignment);
bool unpack_scheduler(const struct assignment *assignment);
bool unpack_op_costs(const struct assignment *assignment);
bool unpack_cache(const struct assignment *assignment, const char *prefix, const char *size_name);
bool unpack_dram_timing(const struct assignment *assignment);
bool unpack_address_map(const struct assignment *assignment);

// ignored.c
const char *ignorable_find(const char *name);
const char *ignorable_name(size_t index); // NULL past the last
// Takes any name that can be listed, and returns false for another.
bool ignored_add(struct ignored *ignored, const char *name);

// plugins.c
bool set_policy(const struct assignment *assignment);
// `text` may be NULL.
bool plugin_option_store(struct config *config, const char *name, const char *text,
                         struct error *error);
bool resolve_plugins(struct config *config, struct error *error);
struct config_entry plugin_entry(const struct config *config, size_t index);

// network_file.c
bool network_file_read(const struct pending *pending, struct settings *settings,
                       struct error *error);
