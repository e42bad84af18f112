// Puts one thread where gdb can see it, and afterwards takes back what the user has changed.
#pragma once
#include "debug/debugger.h"

// stage.c
void stage_show(struct thread thread, uint64_t slot);
void stage_take_back(void);

// variables.c. It gives a frame's cells, or NULL when out of memory.
const uint64_t *variables_show(struct thread thread, struct activation call);
void variables_take_back(void);

// prologue.c
void prologue_show(struct thread thread);
void prologue_take_back(struct thread thread);

// registers.c
void registers_show(struct thread thread, struct activation call, uint64_t slot);
void registers_take_back(struct thread thread, struct activation call);

// memory.c
void memory_show(struct thread thread);
void memory_take_back(struct thread thread, struct activation kernel);
