// Turns a request into a plan, and finds every mistake in it before anything runs.
#include <errno.h>
#include <stdlib.h>

#include "base/util.h"
#include "sweep/plan.h"

static bool check_labels(const struct axis_request *axis, struct error *error) {
    if (!axis->labels.count) return error_set(error, ERROR_CONFIG, "%s has no values", axis->name);
    for (size_t i = 0; i < axis->labels.count; i++)
        if (words_have(&(struct words){axis->labels.items, i}, axis->labels.items[i]))
            return error_set(error, ERROR_CONFIG, "%s has the value '%.80s' twice", axis->name,
                             axis->labels.items[i]);
    return true;
}

// A later axis would undo an earlier one's setting, and leave only its label.
static bool check_overlap(const struct axis_request *axis, const struct axis_request *other,
                          struct error *error) {
    bool overlaps = is_same_text(axis->name, other->name);
    for (size_t i = 0; i < other->labels.count; i++)
        for (size_t j = 0; j < other->choices[i].count; j++)
            overlaps |= is_same_text(other->choices[i].items[j].name, axis->name);
    return !overlaps ||
           error_set(error, ERROR_CONFIG, "%s is also varied by %s", axis->name, other->origin);
}

static bool take_axes(struct plan *plan, const struct request *request, struct error *error) {
    size_t run_count = request->program_count;
    plan->against = NO_AXIS;
    for (size_t i = 0; i < request->axis_count; i++) {
        const struct axis_request *axis = &request->axes[i];
        if ((run_count *= axis->labels.count) > MOST_RUNS)
            return error_set(error, ERROR_CONFIG, "%s: a sweep has at most %d runs", axis->origin,
                             MOST_RUNS);
        if (!check_labels(axis, error)) return blame(axis->origin, error);
        for (size_t other = 0; other < request->axis_count; other++)
            if (other != i && !check_overlap(axis, &request->axes[other], error))
                return blame(axis->origin, error);
        if (request->against.value && is_same_text(request->against.value, axis->name))
            plan->against = i;
        *ARENA_APPEND(plan->arena, plan->axes, plan->axis_count) =
            (struct axis){axis->name, axis->labels};
    }
    return !request->against.value || plan->against != NO_AXIS ||
           error_set(error, ERROR_CONFIG,
                     "%s: '%.80s' is not varied; name an option that is, or '" VARIANT_AXIS "'",
                     request->against.origin, request->against.value);
}

static bool take_programs(struct plan *plan, const struct request *request, struct error *error) {
    for (size_t i = 0; i < request->program_count; i++) {
        const struct program_request *asked = &request->programs[i];
        for (size_t earlier = 0; earlier < i; earlier++)
            if (is_same_text(request->programs[earlier].name, asked->name))
                return error_set(error, ERROR_CONFIG, "two programs are named %s", asked->name);
        if (!plan_find_program(
                plan, asked, ARENA_APPEND(plan->arena, plan->programs, plan->program_count), error))
            return asked->origin && blame(asked->origin, error);
    }
    return true;
}

// The runtime reads these, and Slurm sets the first on nodes that have GPUs.
static void take_environment(struct plan *plan) {
    static const char *const NAMES[] = {"CUDA_VISIBLE_DEVICES", "CUDA_LAUNCH_BLOCKING"};
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
        const char *value = getenv(NAMES[i]);
        words_add(plan->arena, &plan->environment,
                  value ? arena_format(plan->arena, "%s=%s", NAMES[i], value) : NAMES[i]);
    }
}

static bool take_warpsim(struct plan *plan, struct error *error) {
    char *path = arena_alloc(plan->arena, PATH_MAX, 1);
    if (!realpath("/proc/self/exe", path))
        return error_set(error, ERROR_IO, "cannot read /proc/self/exe: %s", strerror(errno));
    return inputs_add(plan->arena, &plan->warpsim, (struct input){.path = path}, error);
}

bool plan_make(struct plan *plan, const struct request *request, struct error *error) {
    plan->timeout_seconds = request->timeout_seconds;
    plan->records = request->records;
    take_environment(plan);
    if (!take_axes(plan, request, error) || !take_programs(plan, request, error)) return false;
    plan_name_parts(plan);
    return plan_resolve_configs(plan, request, error) && take_warpsim(plan, error);
}
