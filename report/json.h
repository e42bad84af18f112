// Builds and reads jansson's values. Running out of memory gives NULL, which the calls pass on.
#pragma once
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

// These take over `value`. A failure turns the container into NULL, which json_pack passes on.
void json_put(json_t **object, const char *key, json_t *value);
void json_push(json_t **array, json_t *value);
// Pushes it on the array under `key`, which it makes if need be.
void json_push_under(json_t **object, const char *key, json_t *value);
// Paths, arguments and names need not be UTF-8, but JSON must be. A stray byte becomes '?'.
json_t *json_text(const char *text);
static inline json_t *json_count(uint64_t count) { return json_integer((json_int_t)count); }

// These give NULL or 0 where the key is missing, or its value is of another type.
static inline const char *text_at(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

static inline json_int_t integer_at(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

static inline double number_at(const json_t *object, const char *key) {
    return json_number_value(json_object_get(object, key));
}

// A launch's or a kernel's `mode`.
static inline const char *mode_name(bool timed) { return timed ? "timing" : "functional"; }
