#include "check/accepted.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/grow.h"
#include "base/selection.h"
#include "check/kinds.h"
#include "report/json.h"

static bool is_kind(const char *text, size_t bytes, const char *kind) {
    return strncmp(text, kind, bytes) == 0 && !kind[bytes];
}

static bool add_entry(struct accepted *accepted, const char *text, const char *source,
                      struct error *error) {
    size_t kind_bytes = strcspn(text, ":");
    unsigned kind = 0;
    while (kind < FINDING_KIND_COUNT && !is_kind(text, kind_bytes, finding_kind_name(kind))) kind++;
    if (kind == FINDING_KIND_COUNT || (text[kind_bytes] && !text[kind_bytes + 1])) {
        error_set(
            error, ERROR_INVALID_VALUE,
            "%s: '%.80s' is not KIND:PLACE, as in race:bfs.cu:9 or race:my_kernel. The kinds are",
            source, text);
        for (kind = 0; kind < FINDING_KIND_COUNT; kind++)
            error_append(error, "%s %s", kind ? "," : "", finding_kind_name(kind));
        return false;
    }
    if (!GROW(&accepted->entries, accepted->count)) return error_out_of_memory(error);
    struct accepted_entry *entry = &accepted->entries[accepted->count++];
    *entry = (struct accepted_entry){strdup(text), strdup(source), kind_bytes, false};
    return (entry->text && entry->source) || error_out_of_memory(error);
}

bool accepted_add(struct accepted *accepted, const char *entry, struct error *error) {
    return add_entry(accepted, entry, "--accept", error);
}

static char *trim(char *text) {
    size_t bytes = strcspn(text, "#");
    while (bytes && isspace((unsigned char)text[bytes - 1])) bytes--;
    text[bytes] = '\0';
    return text + strspn(text, " \t");
}

static bool add_lines(struct accepted *accepted, const char *path, char *text,
                      struct error *error) {
    const char *line_ends = strchr(text, '\n') ? "\n" : "\r";
    for (unsigned number = 1; text; number++) {
        char *entry = trim(strsep(&text, line_ends)), *source;
        if (!*entry) continue;
        if (asprintf(&source, "%s:%u", path, number) < 0) return error_out_of_memory(error);
        bool added = add_entry(accepted, entry, source, error);
        free(source);
        if (!added) return false;
    }
    return true;
}

bool accepted_read(struct accepted *accepted, const char *path, struct error *error) {
    char *text = text_file_read(path, error);
    bool is_read = text && add_lines(accepted, path, text, error);
    free(text);
    return is_read;
}

// The path's last parts are enough.
static bool names_file(const char *place, size_t bytes, const char *path) {
    if (bytes > 2 && strncmp(place, "./", 2) == 0) return names_file(place + 2, bytes - 2, path);
    size_t path_bytes = strlen(path);
    if (bytes > path_bytes) return false;
    const char *tail = path + path_bytes - bytes;
    return strncmp(tail, place, bytes) == 0 && (tail == path || tail[-1] == '/');
}

static bool names_line(const char *place) {
    const char *colon = strrchr(place, ':');
    return colon && colon[1] && !colon[1 + strspn(colon + 1, "0123456789")];
}

json_t *finding_side(const json_t *finding, size_t index) {
    const json_t *parties = json_object_get(finding, "parties");
    return index || json_array_size(parties)
               ? json_array_get(parties, index)
               : json_object_get(json_object_get(finding, "memory"), "allocated");
}

static bool is_at(const char *place, const json_t *party) {
    const char *path = text_at(party, "file"), *symbol = text_at(party, "symbol"),
               *colon = strrchr(place, ':');
    if (names_line(place))
        return path && names_file(place, colon - place, path) &&
               strtoll(colon + 1, NULL, 10) == integer_at(party, "line");
    return (path && names_file(place, strlen(place), path)) ||
           (symbol && kernel_names_fitting(place, symbol));
}

static bool entry_matches(const struct accepted_entry *entry, const json_t *finding) {
    const char *kind = text_at(finding, "kind");
    const json_t *first = finding_side(finding, 0), *second = finding_side(finding, 1),
                 *memory = json_object_get(finding, "memory");
    if (!kind || !is_kind(entry->text, entry->kind_bytes, kind)) return false;
    const char *place = entry->text + entry->kind_bytes;
    if (!*place) return true;
    place += 1 + strspn(place + 1, " \t");
    if (is_at(place, first) || is_at(place, second)) return true;
    // Only a line stands for its memory, or a file's entry would cover other files' kernels.
    if (names_line(place))
        return is_at(place, json_object_get(memory, "allocated")) ||
               is_at(place, json_object_get(memory, "freed"));
    return strcmp(place, "host") == 0 && !json_object_get(first, "kernel") &&
           !json_object_get(second, "kernel");
}

bool accepted_match(struct accepted *accepted, const json_t *finding) {
    bool any = false;
    for (size_t i = 0; i < accepted->count; i++)
        if (entry_matches(&accepted->entries[i], finding))
            any = accepted->entries[i].has_matched = true;
    return any;
}

void accepted_free(struct accepted *accepted) {
    for (size_t i = 0; i < accepted->count; i++) {
        free(accepted->entries[i].text);
        free(accepted->entries[i].source);
    }
    free(accepted->entries);
}
