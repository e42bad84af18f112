#include "sweep/plan.h"

#include <ctype.h>
#include <stdio.h>

enum { MOST_PART_BYTES = 48, MOST_FOLDER_NAME_BYTES = 160, NAME_HASH_DIGITS = 12 };

size_t plan_stride(const struct plan *plan, size_t axis) {
    size_t stride = 1;
    while (++axis < plan->axis_count) stride *= plan->axes[axis].labels.count;
    return stride;
}

size_t plan_choice(const struct plan *plan, size_t point, size_t axis) {
    return point / plan_stride(plan, axis) % plan->axes[axis].labels.count;
}

size_t plan_baseline(const struct plan *plan, size_t point) {
    if (plan->against == NO_AXIS) return 0;
    return point - plan_choice(plan, point, plan->against) * plan_stride(plan, plan->against);
}

size_t plan_baseline_run(const struct plan *plan, size_t run) {
    return plan_run_of(plan, plan_baseline(plan, plan_point_of(plan, run)),
                       run % plan->program_count);
}

static const char *with_hash(struct arena *arena, const char *start, int most_bytes,
                             const char *whole) {
    return arena_format(arena, "%.*s~%.*s", most_bytes, start, NAME_HASH_DIGITS,
                        digest_of(whole).text);
}

// Different texts give different names, and a plain one is its own.
static const char *safe_name(struct arena *arena, const char *text) {
    char *name = arena_format(arena, "%.*s", MOST_PART_BYTES, text);
    for (char *at = name; *at; at++)
        if (!isalnum((unsigned char)*at) && (at == name || !strchr(".+-", *at))) *at = '_';
    return is_same_text(name, text) ? name : with_hash(arena, name, MOST_PART_BYTES, text);
}

// A variant's name stands alone.
static const char *shown_name(const struct axis *axis) {
    return is_same_text(axis->name, VARIANT_AXIS) ? "" : axis->name;
}

static const char *value_at(const struct plan *plan, size_t point, size_t axis) {
    return plan->axes[axis].labels.items[plan_choice(plan, point, axis)];
}

const char *plan_label(const struct plan *plan, size_t point, size_t first_axis, size_t end_axis) {
    const char *label = "";
    for (size_t i = first_axis; i < end_axis; i++) {
        const char *name = shown_name(&plan->axes[i]), *value = value_at(plan, point, i);
        label = arena_format(plan->arena, "%s%s%s%s%s", label, *label ? ", " : "", name,
                             *name ? "=" : "", *value ? value : "none");
    }
    return label;
}

// A folder is named by its point's values, so it is found again when an axis has gained others.
static struct point name_point(const struct plan *plan, size_t index) {
    struct arena *arena = plan->arena;
    if (!plan->axis_count) return (struct point){"baseline", "baseline"};
    const char *folder = "";
    for (size_t i = 0; i < plan->axis_count; i++) {
        const char *name = shown_name(&plan->axes[i]);
        folder = arena_format(arena, "%s%s%s%s%s", folder, i ? "," : "", safe_name(arena, name),
                              *name ? "=" : "", safe_name(arena, value_at(plan, index, i)));
    }
    if (strlen(folder) > MOST_FOLDER_NAME_BYTES)
        folder = with_hash(arena, folder, MOST_FOLDER_NAME_BYTES, folder);
    return (struct point){plan_label(plan, index, 0, plan->axis_count), folder};
}

void plan_name_parts(struct plan *plan) {
    plan->point_count = 1;
    for (size_t i = 0; i < plan->axis_count; i++) plan->point_count *= plan->axes[i].labels.count;
    plan->points = ARENA_NEW(plan->arena, struct point, plan->point_count);
    for (size_t i = 0; i < plan->point_count; i++) plan->points[i] = name_point(plan, i);
    for (size_t i = 0; i < plan->program_count; i++)
        plan->programs[i].folder_name = safe_name(plan->arena, plan->programs[i].name);
}

struct path plan_run_folder(const struct plan *plan, size_t run) {
    struct path path;
    snprintf(path.text, sizeof path.text, "runs/%s/%s", plan_program_of(plan, run)->folder_name,
             plan->points[plan_point_of(plan, run)].folder_name);
    return path;
}

struct path plan_run_file(const struct plan *plan, size_t run, const char *name) {
    struct path path;
    snprintf(path.text, sizeof path.text, "%s/%.*s/%s", plan->folder, 2 * NAME_MAX,
             plan_run_folder(plan, run).text, name);
    return path;
}

static struct digest digest_of_words(char *const *words) {
    struct digest digest = digest_of("");
    for (; *words; words++) digest_add_text(&digest, *words);
    return digest;
}

static struct digest digest_of_inputs(const struct input_list *list, size_t first) {
    struct digest digest = digest_of("");
    for (size_t i = first; i < list->count; i++) {
        digest_add_text(&digest, list->items[i].place ? list->items[i].place : "");
        digest_add_text(&digest, list->items[i].contents.text);
    }
    return digest;
}

struct fingerprint plan_fingerprint(const struct plan *plan, size_t run) {
    const struct plan_program *program = plan_program_of(plan, run);
    const struct plan_config *config = plan_config_of(plan, run);
    struct fingerprint print = {{
        [BY_WARPSIM] = digest_of_inputs(&plan->warpsim, 0),
        [BY_PROGRAM] = program->inputs.items[0].contents,
        [BY_ARGUMENTS] = digest_of_words(program->command.items + 1),
        [BY_INPUTS] = digest_of_inputs(&program->inputs, 1),
        [BY_CONFIG] = digest_of(config->text),
        [BY_PLUGINS] = digest_of_inputs(&config->plugins, 0),
    }};
    if (!program->is_traces) // some programs act by the name that they are called by
        digest_add_text(&print.parts[BY_PROGRAM], basename(program->command.items[0]));
    digest_add_text(&print.parts[BY_INPUTS], program->stdin_path ? "stdin" : "");
    digest_add_text(&print.parts[BY_ARGUMENTS], digest_of_words(plan->environment.items).text);
    digest_add_text(&print.parts[BY_CONFIG], plan->records ? "record" : "time");
    return print;
}
