// A run's own working directory, in which it finds its inputs and leaves its outputs.
#pragma once
#include "sweep/plan.h"

// Makes it, within `folder`, and goes there. A large input is linked, and any other is copied.
bool work_folder_enter(struct arena *arena, const char *folder, const struct plan_program *program,
                       struct error *error);
// Removes from the working directory those of the inputs that the program has left as they were.
void work_folder_tidy(struct arena *arena, const struct plan_program *program);

// With all that it holds, and never through a link. It need not exist.
bool remove_tree(const char *path, struct error *error);
