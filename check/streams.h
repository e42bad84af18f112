// The order of launches and transfers.
#pragma once
#include "check/state.h"

void streams_start(struct checker *checker);
struct work_notes *notes_of(struct work *work);
// Gives the work a task, and the first that it may not follow.
struct task *task_begin(struct checker *checker, struct work *work, const struct task **floor);
// NULL if it is forgotten, and then everything follows it.
const struct task *task_at(const struct checker *checker, uint64_t number);
bool task_is_known(const struct checker *checker, const struct knowledge *tasks, uint64_t number);
void tasks_forget(struct checker *checker);
