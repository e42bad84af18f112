// A plan as JSON.
#include "report/json.h"
#include "sweep/plan.h"
#include "sweep/stored.h"

#define PLAN_FORMAT "warpsim-sweep-plan"

enum { PLAN_VERSION = 1 };

static json_t *program_value(const struct plan_program *program) {
    return json_pack("{sososbsosososo}", "name", stored_text(program->name), "command",
                     stored_words(&program->command), "traces", program->is_traces, "inputs",
                     stored_inputs(&program->inputs), "stdin", stored_text(program->stdin_path),
                     "start", stored_text(program->start), "output_folders",
                     stored_words(&program->output_folders));
}

bool plan_store(const struct plan *plan, struct error *error) {
    json_t *axes = json_array(), *programs = json_array(), *configs = json_array(),
           *run_configs = json_array();
    for (size_t i = 0; i < plan->axis_count; i++)
        json_push(&axes,
                  json_pack("{sososb}", "name", stored_text(plan->axes[i].name), "labels",
                            stored_words(&plan->axes[i].labels), "against", plan->against == i));
    for (size_t i = 0; i < plan->program_count; i++)
        json_push(&programs, program_value(&plan->programs[i]));
    for (size_t i = 0; i < plan->config_count; i++)
        json_push(&configs, json_pack("{soso}", "text", stored_text(plan->configs[i].text),
                                      "plugins", stored_inputs(&plan->configs[i].plugins)));
    for (size_t i = 0; i < plan_run_count(plan); i++)
        json_push(&run_configs, json_count(plan->run_configs[i]));
    json_t *members =
        json_pack("{sososfsbsosososo}", "warpsim", stored_inputs(&plan->warpsim), "environment",
                  stored_words(&plan->environment), "timeout_seconds", plan->timeout_seconds,
                  "records", plan->records, "axes", axes, "programs", programs, "configs", configs,
                  "run_configs", run_configs);
    return store_document(path_from(plan->arena, plan->folder, PLAN_FILE), PLAN_FORMAT,
                          PLAN_VERSION, members, error);
}

static bool load_program(struct plan *plan, const json_t *value) {
    struct arena *arena = plan->arena;
    struct plan_program *program = ARENA_APPEND(arena, plan->programs, plan->program_count);
    *program = (struct plan_program){
        .name = text_from(arena, json_object_get(value, "name")),
        .command = words_from(arena, json_object_get(value, "command")),
        .is_traces = json_is_true(json_object_get(value, "traces")),
        .inputs = inputs_from(arena, json_object_get(value, "inputs")),
        .stdin_path = text_from(arena, json_object_get(value, "stdin")),
        .start = text_from(arena, json_object_get(value, "start")),
        .output_folders = words_from(arena, json_object_get(value, "output_folders"))};
    return program->name && program->start && program->command.count && program->inputs.count;
}

static bool load_axis(struct plan *plan, const json_t *value) {
    if (json_is_true(json_object_get(value, "against"))) plan->against = plan->axis_count;
    struct axis *axis = ARENA_APPEND(plan->arena, plan->axes, plan->axis_count);
    *axis = (struct axis){text_from(plan->arena, json_object_get(value, "name")),
                          words_from(plan->arena, json_object_get(value, "labels"))};
    return axis->name && axis->labels.count;
}

static bool load_config(struct plan *plan, const json_t *value) {
    struct plan_config *config = ARENA_APPEND(plan->arena, plan->configs, plan->config_count);
    *config = (struct plan_config){text_from(plan->arena, json_object_get(value, "text")),
                                   inputs_from(plan->arena, json_object_get(value, "plugins"))};
    return config->text;
}

static bool load_each(struct plan *plan, const json_t *list,
                      bool (*load)(struct plan *plan, const json_t *value)) {
    for (size_t i = 0; i < json_array_size(list); i++)
        if (!load(plan, json_array_get(list, i))) return false;
    return true;
}

static bool load_members(struct plan *plan, const json_t *document) {
    plan->warpsim = inputs_from(plan->arena, json_object_get(document, "warpsim"));
    plan->environment = words_from(plan->arena, json_object_get(document, "environment"));
    plan->timeout_seconds = number_at(document, "timeout_seconds");
    plan->records = json_is_true(json_object_get(document, "records"));
    plan->against = NO_AXIS;
    if (!load_each(plan, json_object_get(document, "axes"), load_axis) ||
        !load_each(plan, json_object_get(document, "programs"), load_program) ||
        !load_each(plan, json_object_get(document, "configs"), load_config))
        return false;
    plan_name_parts(plan);
    const json_t *run_configs = json_object_get(document, "run_configs");
    plan->run_configs = ARENA_NEW(plan->arena, size_t, json_array_size(run_configs));
    for (size_t i = 0; i < json_array_size(run_configs); i++) {
        plan->run_configs[i] = json_integer_value(json_array_get(run_configs, i));
        if (plan->run_configs[i] >= plan->config_count) return false;
    }
    return plan->warpsim.count && plan->environment.count &&
           json_array_size(run_configs) == plan_run_count(plan);
}

bool plan_load(struct plan *plan, struct error *error) {
    const char *path = path_from(plan->arena, plan->folder, PLAN_FILE);
    json_t *document = load_document(path, PLAN_FORMAT, PLAN_VERSION, error);
    if (document && !load_members(plan, document))
        error_set(error, ERROR_IO, "%s is damaged; the sweep's own command writes it again", path);
    json_decref(document);
    return !error->kind;
}
