// What the plan's file and the results' files share. A reader gives empty values for what is
// missing, and the functions that make JSON give NULL when out of memory.
#pragma once
#include <jansson.h>

#include "sweep/input.h"

// Arguments and paths need not be UTF-8. One that is not becomes a list of its bytes.
json_t *stored_text(const char *text);
json_t *stored_words(const struct words *words);
json_t *stored_inputs(const struct input_list *list);

// NULL for JSON's null.
const char *text_from(struct arena *arena, const json_t *value);
struct words words_from(struct arena *arena, const json_t *value);
struct input_list inputs_from(struct arena *arena, const json_t *value);

// Takes over `members`. The file appears whole or not at all.
bool store_document(const char *path, const char *format, int version, json_t *members,
                    struct error *error);
// NULL on failure, with ERROR_NOT_FOUND if there is no such file.
json_t *load_document(const char *path, const char *format, int version, struct error *error);
