#include "report/json.h"

#include <stdlib.h>
#include <string.h>

#include "report/utf8.h"

json_t *json_text(const char *text) {
    json_t *value = json_string(text);
    if (value) return value;
    char *mended = strdup(text);
    if (!mended) return NULL;
    utf8_mend(mended);
    value = json_string(mended);
    free(mended);
    return value;
}

void json_put(json_t **object, const char *key, json_t *value) {
    if (json_object_set_new_nocheck(*object, key, value) == 0) return;
    json_decref(*object);
    *object = NULL;
}

void json_push(json_t **array, json_t *value) {
    if (json_array_append_new(*array, value) == 0) return;
    json_decref(*array);
    *array = NULL;
}

void json_push_under(json_t **object, const char *key, json_t *value) {
    json_t *list = json_object_get(*object, key);
    list = list ? json_incref(list) : json_array();
    json_push(&list, value);
    json_put(object, key, list);
}
