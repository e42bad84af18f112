// What a sweep asks of Slurm's own commands. Their complaints go straight to stderr.
#pragma once
#include "base/error.h"
#include "sweep/text.h"

// One task of an array.
struct slurm_task {
    const char *name_tail; // of its job's name, after the prefix that was asked for
    const char *array_id;
    size_t index;
    bool is_running, is_ending;
};

struct slurm_queue {
    struct slurm_task *tasks;
    size_t count;
};

// The user's tasks whose names start with `prefix`.
bool slurm_list(struct arena *arena, const char *prefix, struct slurm_queue *queue,
                struct error *error);
bool slurm_most_array_tasks(struct arena *arena, size_t *count, struct error *error);
// `arguments` are sbatch's. Gives the array's id, or NULL.
const char *slurm_submit(struct arena *arena, const struct words *arguments, struct error *error);
bool slurm_cancel(struct arena *arena, const struct slurm_queue *queue, struct error *error);
// Each once.
struct words slurm_array_ids(struct arena *arena, const struct slurm_queue *queue);
