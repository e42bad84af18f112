// Loads the plug-ins that -policy names, and gives them their options. A config may set those
// before it names the plug-in, so they are checked only when it is resolved.
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/c_locale.h"
#include "base/config/state.h"
#include "base/util.h"

enum { MOST_NAME_BYTES = 22, MOST_STATE_BYTES = 1 << 26 };

// The program may run in another folder, so each path is kept in full.
bool set_policy(const struct assignment *assignment) {
    char *all = assignment->config->given.gpu.policy_paths, *rest, found[PATH_MAX], full[PATH_MAX];
    size_t bytes = 0, count = 0;
    strcpy(all, NO_POLICY); // NOLINT(clang-analyzer-security.insecureAPI.strcpy)
    if (strcmp(assignment->value, NO_POLICY) == 0) return true;
    for (const char *name = strtok_r(assignment->value, ":", &rest); name;
         name = strtok_r(NULL, ":", &rest)) {
        text_file_locate(name, assignment->file, found);
        if (!realpath(found, full))
            return error_set(assignment->error, ERROR_CONFIG, "cannot read %s: %s%s", name,
                             strerror(errno), strchr(name, ',') ? "; put : between plug-ins" : "");
        if (strpbrk(full, ":#\"\t\r\n") || strstr(full, "  "))
            return error_set(assignment->error, ERROR_CONFIG,
                             "a config cannot name %s, for its :, #, quote or blanks; move it",
                             full);
        bytes += snprintf(all + bytes, POLICY_PATHS_BYTES - bytes, "%s%s", bytes ? ":" : "", full);
        if (bytes >= POLICY_PATHS_BYTES || ++count > MAX_POLICIES)
            return error_set(assignment->error, ERROR_CONFIG,
                             "there may be %d plug-ins, whose paths have %d bytes in all",
                             MAX_POLICIES, POLICY_PATHS_BYTES - 1);
    }
    return true;
}

bool plugin_option_store(struct config *config, const char *name, const char *text,
                         struct error *error) {
    struct plugin_settings *given = &config->given_plugin_settings;
    struct plugin_setting *setting = given->items;
    while (setting < given->items + given->count && strcmp(setting->name, name) != 0) setting++;
    if (setting == given->items + MAX_PLUGIN_SETTINGS || strlen(name) >= sizeof setting->name)
        return error_set(error, ERROR_CONFIG, "no plug-in can have the option -%.80s", name);
    char *end = NULL;
    if (text) setting->value = strtod_l(text, &end, c_locale());
    if (!end || end == text || *end)
        return error_set(error, ERROR_CONFIG, "-%s needs a number", name);
    snprintf(setting->name, sizeof setting->name, "%s", name);
    given->count += setting == given->items + given->count;
    return true;
}

// What follows a list that lacks its end is seldom a pointer into a library.
static bool check_name(const char *name, const char *path, struct error *error) {
    if (name && !dladdr(name, &(Dl_info){0}))
        return error_set(error, ERROR_CONFIG,
                         "the plug-in %s has a name that is no string literal; its options and its "
                         "counters must each end with {0}",
                         path);
    return (name && *name && strlen(name) <= MOST_NAME_BYTES &&
            !name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_")]) ||
           error_set(error, ERROR_CONFIG,
                     "the plug-in %s has the name '%.40s'; one has 1 to %d lower-case letters, "
                     "digits and _",
                     path, name ? name : "", MOST_NAME_BYTES);
}

// A library stays loaded, since copies of the config point into it.
static const struct warpsim_policy *load(const char *path, struct error *error) {
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    const struct warpsim_policy *policy = library ? dlsym(library, "warpsim_policy") : NULL;
    const char *cause = dlerror();
    if (!library)
        error_set(error, ERROR_CONFIG,
                  "cannot load the plug-in %s; build one with cc -shared -fPIC", cause);
    else if (!policy)
        error_set(error, ERROR_CONFIG, "the plug-in %s does not define the symbol warpsim_policy",
                  path);
    else if (policy->version != WARPSIM_POLICY_VERSION)
        error_set(error, ERROR_CONFIG,
                  "the plug-in %s is for version %u of warpsim_policy.h, and this warpsim has "
                  "version %d; set its .version to WARPSIM_POLICY_VERSION, and build it again",
                  path, policy->version, WARPSIM_POLICY_VERSION);
    else if ((policy->sm_state_bytes | policy->partition_state_bytes |
              policy->dispatcher_state_bytes) >= MOST_STATE_BYTES)
        error_set(error, ERROR_CONFIG,
                  "the plug-in %s must have under 64 MiB of state for each place", path);
    else if (check_name(policy->name, path, error))
        return policy;
    return NULL;
}

static const struct plugin_setting *find_setting(const struct plugin_settings *settings,
                                                 const char *name) {
    for (size_t i = 0; i < settings->count; i++)
        if (strcmp(settings->items[i].name, name) == 0) return &settings->items[i];
    return NULL;
}

static bool take_options(struct config *config, struct loaded_policy *loaded, const char *path,
                         struct error *error) {
    struct plugin_settings *resolved = &config->resolved_plugin_settings;
    const struct warpsim_option *options = loaded->policy->options;
    for (size_t i = 0; options && options[i].name; i++) {
        struct plugin_setting setting = {.help = options[i].help ? options[i].help : ""};
        if (i == WARPSIM_MOST_OPTIONS)
            return error_set(error, ERROR_CONFIG, "the plug-in %s has over %d options", path,
                             WARPSIM_MOST_OPTIONS);
        if (!check_name(options[i].name, path, error)) return false;
        snprintf(setting.name, sizeof setting.name, "%s.%s", loaded->policy->name, options[i].name);
        const struct plugin_setting *given =
            find_setting(&config->given_plugin_settings, setting.name);
        loaded->options[i] = setting.value = given ? given->value : options[i].initial;
        if (!(setting.value >= options[i].least && setting.value <= options[i].most))
            return error_set(error, ERROR_CONFIG, "-%s is %g; it must be %g to %g", setting.name,
                             setting.value, options[i].least, options[i].most);
        resolved->items[resolved->count++] = setting;
    }
    return true;
}

static bool take_counters(struct gpu_config *gpu, struct loaded_policy *loaded, const char *path,
                          struct error *error) {
    const struct warpsim_counter *counters = loaded->policy->counters;
    loaded->first_counter = count_bits(gpu->policy_counters);
    for (size_t i = 0; counters && counters[i].name; i++) {
        if (!check_name(counters[i].name, path, error)) return false;
        for (size_t earlier = 0; earlier < i; earlier++)
            if (strcmp(counters[earlier].name, counters[i].name) == 0)
                return error_set(error, ERROR_CONFIG, "the plug-in %s has two counters named %s",
                                 path, counters[i].name);
        gpu->policy_counters = gpu->policy_counters << 1 | 1;
        if (gpu->policy_counters >> WARPSIM_MOST_COUNTERS)
            return error_set(error, ERROR_CONFIG, "with %s, the plug-ins have over %d counters",
                             path, WARPSIM_MOST_COUNTERS);
    }
    return true;
}

static bool check_all_are_known(const struct config *config, struct error *error) {
    const struct plugin_settings *given = &config->given_plugin_settings,
                                 *known = &config->resolved_plugin_settings;
    for (const struct plugin_setting *setting = given->items; setting < given->items + given->count;
         setting++) {
        if (find_setting(known, setting->name)) continue;
        error_set(error, ERROR_CONFIG, "unknown option -%s; %s", setting->name,
                  known->count ? "those of the plug-ins are"
                               : "-policy names no plug-in that has options");
        for (size_t i = 0; i < known->count; i++) error_append(error, " -%s", known->items[i].name);
        return false;
    }
    return true;
}

bool resolve_plugins(struct config *config, struct error *error) {
    struct gpu_config *gpu = &config->resolved.gpu;
    char paths[POLICY_PATHS_BYTES], *rest;
    memcpy(paths, gpu->policy_paths, sizeof paths);
    config->resolved_plugin_settings.count = 0;
    for (const char *path = strtok_r(paths, ":", &rest); path && *path == '/';
         path = strtok_r(NULL, ":", &rest)) {
        struct loaded_policy *loaded = &gpu->policies[gpu->policy_count];
        if (!(loaded->policy = load(path, error))) return false;
        for (const struct loaded_policy *other = gpu->policies; other < loaded; other++)
            if (strcmp(other->policy->name, loaded->policy->name) == 0)
                return error_set(error, ERROR_CONFIG, "-policy has two plug-ins named %s",
                                 loaded->policy->name);
        if (!take_options(config, loaded, path, error) || !take_counters(gpu, loaded, path, error))
            return false;
        gpu->policy_count++;
    }
    return check_all_are_known(config, error);
}

struct config_entry plugin_entry(const struct config *config, size_t index) {
    const struct plugin_setting *setting = &config->resolved_plugin_settings.items[index];
    struct config_entry entry = {.name = setting->name,
                                 .unit = "",
                                 .help = setting->help,
                                 .heading = index ? NULL : "Options of the plug-ins",
                                 .kind = CONFIG_REAL,
                                 .number = setting->value};
    locale_t program_locale = uselocale(c_locale());
    // The shortest text that reads as the same number.
    for (int digits = 15; !*entry.text || strtod(entry.text, NULL) != setting->value; digits++)
        snprintf(entry.text, sizeof entry.text, "%.*g", digits, setting->value);
    uselocale(program_locale);
    return entry;
}
