// The findings that a project knows of and accepts. An entry is KIND:PLACE, where the place is a
// source line, a source file or a kernel's name; or just KIND.
#pragma once
#include <jansson.h>

#include "base/error.h"

// Starts as {0}.
struct accepted {
    struct accepted_entry {
        char *text, *source; // the second says where it was given
        size_t kind_bytes;
        bool has_matched;
    } * entries;
    size_t count;
};

bool accepted_add(struct accepted *accepted, const char *entry, struct error *error);
// An entry on each line. '#' starts a comment.
bool accepted_read(struct accepted *accepted, const char *path, struct error *error);
// Whether any entry has the finding's kind and the place of any of its parties.
bool accepted_match(struct accepted *accepted, const json_t *finding);
void accepted_free(struct accepted *accepted);

static inline bool finding_is_accepted(const json_t *finding) {
    return json_is_true(json_object_get(finding, "accepted"));
}

// A party, or NULL. A leak has none, so its allocation stands for the first.
json_t *finding_side(const json_t *finding, size_t index);
