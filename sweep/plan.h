// A sweep with everything looked up and checked. It is stored in the sweep's folder, and is all
// that a run needs, on this machine or on another. Run K is of point K / program_count and of
// program K % program_count, so the baseline's runs come first.
#pragma once
#include <limits.h>
#include <stdint.h>

#include "sweep/input.h"
#include "sweep/request.h"

#define PLAN_FILE "plan.json"
#define NO_AXIS SIZE_MAX

enum { MOST_RUNS = 100000 };

struct axis {
    const char *name;
    struct words labels;
};

struct point {
    const char *label, *folder_name;
};

struct plan_program {
    const char *name, *folder_name;
    struct words command; // as typed; for traces, their path alone
    bool is_traces;
    struct input_list inputs; // the first is the executable, or the traces
    const char *stdin_path;   // or NULL
    // Where it starts, within a run's work/: deep enough for the paths that go up.
    const char *start;
    struct words output_folders; // made there for it
};

struct plan_config {
    const char *text;
    struct input_list plugins;
};

struct plan {
    struct arena *arena;
    const char *folder; // the sweep's, in full; it is not stored
    struct input_list warpsim;
    struct words environment; // NAME=VALUE, or a NAME alone that is unset
    struct axis *axes;
    struct point *points; // the last axis changes fastest
    struct plan_program *programs;
    struct plan_config *configs;
    size_t *run_configs;
    size_t axis_count, point_count, program_count, config_count;
    size_t against; // the axis along which each point's baseline lies, or NO_AXIS for the first
    double timeout_seconds;
    bool records;
};

static inline size_t plan_run_count(const struct plan *plan) {
    return plan->point_count * plan->program_count;
}

static inline size_t plan_run_of(const struct plan *plan, size_t point, size_t program) {
    return point * plan->program_count + program;
}

static inline size_t plan_point_of(const struct plan *plan, size_t run) {
    return run / plan->program_count;
}

static inline const struct plan_program *plan_program_of(const struct plan *plan, size_t run) {
    return &plan->programs[run % plan->program_count];
}

static inline const struct plan_config *plan_config_of(const struct plan *plan, size_t run) {
    return &plan->configs[plan->run_configs[run]];
}

// How many points lie between two neighbours on an axis.
size_t plan_stride(const struct plan *plan, size_t axis);
size_t plan_choice(const struct plan *plan, size_t point, size_t axis);
size_t plan_baseline(const struct plan *plan, size_t point);
// The same program's, at that point.
size_t plan_baseline_run(const struct plan *plan, size_t run);
// Its values on the axes from `first_axis` to before `end_axis`, such as "lrr, l1_size=16KB".
const char *plan_label(const struct plan *plan, size_t point, size_t first_axis, size_t end_axis);
// Works out the points and all folders' names, from the axes and the programs.
void plan_name_parts(struct plan *plan);

struct path {
    char text[PATH_MAX];
};

// Within the sweep's folder. It needs no escaping in a URL or in markup.
struct path plan_run_folder(const struct plan *plan, size_t run);
// In full, of a file in that.
struct path plan_run_file(const struct plan *plan, size_t run, const char *name);

// A result is used only if it has the same.
enum { BY_WARPSIM, BY_PROGRAM, BY_ARGUMENTS, BY_INPUTS, BY_CONFIG, BY_PLUGINS, FINGERPRINT_PARTS };
struct fingerprint {
    struct digest parts[FINGERPRINT_PARTS];
};

struct fingerprint plan_fingerprint(const struct plan *plan, size_t run);

// planner.c. The plan starts with only its arena.
bool plan_make(struct plan *plan, const struct request *request, struct error *error);
// plan_programs.c and plan_configs.c, for that.
bool plan_find_program(struct plan *plan, const struct program_request *asked,
                       struct plan_program *program, struct error *error);
bool plan_resolve_configs(struct plan *plan, const struct request *request, struct error *error);

// plan_file.c. Both need the plan's folder.
bool plan_store(const struct plan *plan, struct error *error);
bool plan_load(struct plan *plan, struct error *error);
