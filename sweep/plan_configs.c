// Resolves the config of every run. A program's settings follow those of the whole sweep, and the
// point's come last. A plug-in's option is set only in the runs that have that plug-in.
#include <jansson.h>
#include <stdlib.h>

#include "base/counters.h"
#include "base/selection.h"
#include "sweep/plan.h"
#include "tools/gpu_flags.h"
#include "tools/trace_gpu.h"

struct resolver {
    struct plan *plan;
    const struct request *request;
    struct arena *arena;
    json_t *indices; // of the plan's configs, by their digests
    struct error *error;
};

// With its paths as seen from the working directory.
static const char *anchored_value(struct arena *arena, const struct setting *setting) {
    bool is_list = is_same_text(setting->name, "policy");
    if (is_list && is_same_text(setting->value, NO_POLICY)) return NO_POLICY;
    if (!*setting->value || !(is_list || is_same_text(setting->name, "config") ||
                              is_same_text(setting->name, "inter_config_file")))
        return setting->value;
    char *all = NULL, *rest = arena_format(arena, "%s", setting->value);
    for (const char *path; (path = strsep(&rest, is_list ? ":" : ""));)
        all = arena_format(arena, "%s%s%s", all ? all : "", all ? ":" : "",
                           path_from(arena, setting->folder, path));
    return all;
}

static struct gpu_flag flag_of(struct arena *arena, const struct setting *setting) {
    const char *value = anchored_value(arena, setting);
    if (is_same_text(setting->name, "gpu")) return (struct gpu_flag){FLAG_GPU, value};
    if (is_same_text(setting->name, "config")) return (struct gpu_flag){FLAG_CONFIG, value};
    return (struct gpu_flag){FLAG_SET, arena_format(arena, "%s=%s", setting->name, value)};
}

// As with the flags, but that a later GPU replaces an earlier one, and without plug-ins' options.
// NULL on failure.
static struct config *load(struct resolver *resolver, const struct setting_list *lists,
                           size_t list_count, const struct trace_gpu *trace_gpu) {
    struct arena scratch = {.escape = resolver->arena->escape};
    struct gpu_flags flags = {.default_name = trace_gpu->name, .default_reason = trace_gpu->reason};
    const char *gpu = NULL;
    for (const struct setting_list *list = lists; list < lists + list_count; list++)
        for (size_t i = 0; i < list->count; i++) {
            struct gpu_flag flag = flag_of(&scratch, &list->items[i]);
            if (flag.code == FLAG_GPU)
                gpu = flag.value;
            else if (!is_name_of_plugin_item(list->items[i].name))
                gpu_flags_add(&flags, flag.code, flag.value, resolver->error);
        }
    if (gpu) gpu_flags_add(&flags, FLAG_GPU, gpu, resolver->error);
    struct config *config = resolver->error->kind ? NULL : gpu_flags_load(&flags, resolver->error);
    gpu_flags_free(&flags);
    arena_free(&scratch);
    return config;
}

// Each setting is tried alone first, so that a message can name its line.
static bool check_each_alone(struct resolver *resolver, const struct setting_list *list) {
    for (size_t i = 0; i < list->count; i++) {
        struct setting pair[] = {{.name = "gpu", .value = CONFIG_DEFAULT_GPU}, list->items[i]};
        struct config *config =
            load(resolver, &(struct setting_list){pair, 2}, 1, &(struct trace_gpu){0});
        if (!config) return blame(list->items[i].origin, resolver->error);
        config_free(config);
    }
    return true;
}

static bool check_each_is_used(struct resolver *resolver, const struct setting_list *list) {
    for (const struct setting *each = list->items; each < list->items + list->count; each++)
        if (is_name_of_plugin_item(each->name) && !each->has_met_plugin)
            return error_set(resolver->error, ERROR_CONFIG,
                             "%s: no run that has this setting has a plug-in named '%.*s'",
                             each->origin, (int)strcspn(each->name, "."), each->name);
    return true;
}

static bool check_all_settings(struct resolver *resolver,
                               bool (*check)(struct resolver *, const struct setting_list *)) {
    const struct request *request = resolver->request;
    for (size_t i = 0; i < request->program_count; i++)
        if (!check(resolver, &request->programs[i].settings)) return false;
    for (size_t i = 0; i < request->axis_count; i++)
        for (size_t choice = 0; choice < request->axes[i].labels.count; choice++)
            if (!check(resolver, &request->axes[i].choices[choice])) return false;
    return check(resolver, &request->settings);
}

static bool has_plugin_of(const struct gpu_config *gpu, const char *option) {
    size_t bytes = strcspn(option, ".");
    for (size_t i = 0; i < gpu->policy_count; i++) {
        const char *name = gpu->policies[i].policy->name;
        if (strlen(name) == bytes && strncmp(name, option, bytes) == 0) return true;
    }
    return false;
}

// Only a resolved config knows its plug-ins' names. NULL on failure.
static const struct gpu_config *resolve_with_plugin_options(struct resolver *resolver,
                                                            struct config *config,
                                                            const struct setting_list *lists,
                                                            size_t list_count) {
    const struct gpu_config *gpu = config_resolve(config, resolver->error);
    bool has_changed = false;
    for (const struct setting_list *list = lists; gpu && list < lists + list_count; list++)
        for (struct setting *each = list->items; each < list->items + list->count; each++) {
            if (!is_name_of_plugin_item(each->name) || !has_plugin_of(gpu, each->name)) continue;
            has_changed = each->has_met_plugin = true;
            if (config_set(config, flag_of(resolver->arena, each).value, resolver->error)) continue;
            blame(each->origin, resolver->error);
            return NULL;
        }
    return has_changed ? config_resolve(config, resolver->error) : gpu;
}

static bool check_has_effect(const struct config *config, const struct setting_list *choice,
                             struct error *error) {
    for (size_t i = 0; i < choice->count; i++)
        for (size_t j = 0; j < config_ignored_count(config); j++)
            if (is_same_text(choice->items[i].name, config_ignored_name(config, j)))
                return error_set(error, ERROR_CONFIG,
                                 "-%s has no effect in warpsim, so varying it would show nothing",
                                 choice->items[i].name);
    return true;
}

static bool add_plugins(struct resolver *resolver, const struct gpu_config *gpu,
                        struct input_list *plugins) {
    char *rest = arena_format(resolver->arena, "%s", gpu->policy_paths);
    for (const char *path; (path = strsep(&rest, ":")) && *path == '/';)
        if (!inputs_add(resolver->arena, plugins, (struct input){.path = path}, resolver->error))
            return false;
    return true;
}

// Runs that have the same config share its entry.
static bool keep(struct resolver *resolver, size_t run, const struct config *config,
                 const struct gpu_config *gpu) {
    struct plan *plan = resolver->plan;
    char *text = config_text(config);
    if (!text) return error_out_of_memory(resolver->error);
    struct digest digest = digest_of(text);
    const json_t *index = json_object_get(resolver->indices, digest.text);
    plan->run_configs[run] = index ? (size_t)json_integer_value(index) : plan->config_count;
    if (!index) {
        json_object_set_new(resolver->indices, digest.text, json_integer(plan->config_count));
        struct plan_config *kept = ARENA_APPEND(plan->arena, plan->configs, plan->config_count);
        kept->text = arena_string(plan->arena, text, strlen(text));
        add_plugins(resolver, gpu, &kept->plugins);
    }
    free(text);
    return !resolver->error->kind;
}

static bool resolve_run(struct resolver *resolver, size_t point, size_t program,
                        const struct trace_gpu *trace_gpu, struct setting_list *lists) {
    const struct plan *plan = resolver->plan;
    struct error *error = resolver->error;
    size_t count = 0;
    lists[count++] = resolver->request->settings;
    lists[count++] = resolver->request->programs[program].settings;
    const struct setting_list *choices = lists + count;
    for (size_t i = 0; i < plan->axis_count; i++)
        lists[count++] = resolver->request->axes[i].choices[plan_choice(plan, point, i)];

    struct config *config = load(resolver, lists, count, trace_gpu);
    if (!config) return false;
    const struct gpu_config *gpu = resolve_with_plugin_options(resolver, config, lists, count);
    if (gpu && gpu->functional && !plan->records)
        error_set(error, ERROR_CONFIG, "-gpgpu_ptx_sim_mode is 1, so nothing would be timed");
    for (size_t i = 0; !error->kind && i < plan->axis_count; i++)
        check_has_effect(config, &choices[i], error);
    if (gpu && !error->kind && selection_check(&gpu->selection, error))
        keep(resolver, plan_run_of(plan, point, program), config, gpu);
    config_free(config);
    return !error->kind;
}

static bool resolve_program(struct resolver *resolver, size_t index) {
    const struct plan *plan = resolver->plan;
    const struct plan_program *program = &plan->programs[index];
    struct setting_list *lists = ARENA_NEW(plan->arena, struct setting_list, plan->axis_count + 2);
    struct trace_gpu trace_gpu = {0};
    if (program->is_traces &&
        !trace_gpu_of(program->inputs.items[0].path, &trace_gpu, resolver->error))
        return false;
    for (size_t point = 0; point < plan->point_count; point++)
        if (!resolve_run(resolver, point, index, &trace_gpu, lists))
            return blame(
                arena_format(plan->arena, "%s at %s", program->name, plan->points[point].label),
                resolver->error);
    return true;
}

bool plan_resolve_configs(struct plan *plan, const struct request *request, struct error *error) {
    struct resolver resolver = {plan, request, plan->arena, json_object(), error};
    plan->run_configs = ARENA_NEW(plan->arena, size_t, plan_run_count(plan));
    bool is_sound = check_all_settings(&resolver, check_each_alone);
    for (size_t i = 0; is_sound && i < plan->program_count; i++)
        is_sound = resolve_program(&resolver, i);
    json_decref(resolver.indices);
    return is_sound && check_all_settings(&resolver, check_each_is_used);
}
