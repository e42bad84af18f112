#include "sweep/stored.h"

#include <errno.h>
#include <unistd.h>

#include "report/json.h"
#include "tools/output_file.h"

// No fewer than in a stats file, so that a figure reads back as the same number.
enum { SIGNIFICANT_DIGITS = 15 };

json_t *stored_text(const char *text) {
    json_t *value = text ? json_string(text) : json_null();
    if (value || !text) return value;
    for (value = json_array(); *text; text++) json_push(&value, json_integer((unsigned char)*text));
    return value;
}

const char *text_from(struct arena *arena, const json_t *value) {
    if (json_is_null(value)) return NULL;
    if (json_is_string(value)) return arena_format(arena, "%s", json_string_value(value));
    char *text = arena_alloc(arena, json_array_size(value) + 1, 1);
    for (size_t i = 0; i < json_array_size(value); i++)
        text[i] = (char)json_integer_value(json_array_get(value, i));
    return text;
}

json_t *stored_words(const struct words *words) {
    json_t *list = json_array();
    for (size_t i = 0; i < words->count; i++) json_push(&list, stored_text(words->items[i]));
    return list;
}

struct words words_from(struct arena *arena, const json_t *value) {
    struct words words = {0};
    for (size_t i = 0; i < json_array_size(value); i++) {
        const char *word = text_from(arena, json_array_get(value, i));
        words_add(arena, &words, word ? word : "");
    }
    return words;
}

json_t *stored_inputs(const struct input_list *list) {
    json_t *all = json_array();
    for (const struct input *input = list->items; input < list->items + list->count; input++)
        json_push(&all, json_pack("{sososbssss}", "path", stored_text(input->path), "place",
                                  stored_text(input->place), "traces", input->is_traces, "contents",
                                  input->contents.text, "stamp", input->stamp.text));
    return all;
}

static struct digest digest_at(const json_t *object, const char *key) {
    struct digest digest = {0};
    if (text_at(object, key)) snprintf(digest.text, sizeof digest.text, "%s", text_at(object, key));
    return digest;
}

struct input_list inputs_from(struct arena *arena, const json_t *value) {
    struct input_list list = {0};
    for (size_t i = 0; i < json_array_size(value); i++) {
        const json_t *item = json_array_get(value, i);
        const char *path = text_from(arena, json_object_get(item, "path"));
        *ARENA_APPEND(arena, list.items, list.count) =
            (struct input){path ? path : "", text_from(arena, json_object_get(item, "place")),
                           json_is_true(json_object_get(item, "traces")),
                           digest_at(item, "contents"), digest_at(item, "stamp")};
    }
    return list;
}

bool store_document(const char *path, const char *format, int version, json_t *members,
                    struct error *error) {
    json_t *document = json_pack("{sssi}", "format", format, "version", version);
    bool is_whole = json_object_update_new(document, members) == 0;
    struct output_file file;
    if (output_file_open(&file, path, error)) {
        is_whole =
            is_whole && json_dumpf(document, file.stream,
                                   JSON_INDENT(1) | JSON_REAL_PRECISION(SIGNIFICANT_DIGITS)) == 0;
        fputc('\n', file.stream);
        if (fflush(file.stream) == 0) fsync(fileno(file.stream));
        output_file_close(&file, is_whole, error);
    }
    json_decref(document);
    return !error->kind;
}

json_t *load_document(const char *path, const char *format, int version, struct error *error) {
    FILE *in = fopen(path, "re");
    if (!in) {
        error_set(error, errno == ENOENT ? ERROR_NOT_FOUND : ERROR_IO, "cannot read %s: %s", path,
                  strerror(errno));
        return NULL;
    }
    json_t *document = json_loadf(in, 0, NULL);
    fclose(in);
    if (text_at(document, "format") && is_same_text(text_at(document, "format"), format) &&
        integer_at(document, "version") == version)
        return document;
    error_set(error, ERROR_IO, "%s is damaged, or is not in version %d of its format", path,
              version);
    json_decref(document);
    return NULL;
}
