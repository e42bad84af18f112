// Walks a JSON file that is too large to hold, a member or an item at a time. jansson parses each
// value but keys and counters, which are most of a stats file and have a shorter way.
#pragma once
#include <jansson.h>
#include <stdint.h>
#include <stdio.h>

#include "base/error.h"

enum { JSON_KEY_BYTES = 64 }; // a longer key is cut

// Starts with only the first two set. After a failure, every call fails and the first message
// stays. A message is a clause, for after the file's name.
struct json_stream {
    FILE *in;
    struct error *error;
    char *window;
    size_t at, held_bytes, capacity_bytes;
    uint64_t lines_before; // the window
    bool holds_end;
};

static inline bool json_stream_is_sound(const struct json_stream *stream) {
    return stream->error->kind == ERROR_NONE;
}

// The next byte that is not blank, or EOF.
int json_stream_peek(struct json_stream *stream);
// Takes `bytes` if they come next.
bool json_stream_accept(struct json_stream *stream, const char *bytes);

// After a '{' or a '[': whether there is a member, or an item, with this index. If not, it takes
// the closing bracket. The member's value comes next.
bool json_stream_next_member(struct json_stream *stream, size_t index, char key[JSON_KEY_BYTES]);
bool json_stream_next_item(struct json_stream *stream, size_t index);

// For the caller to release.
json_t *json_stream_value(struct json_stream *stream);
// These give false, with no message, if something else comes next.
bool json_stream_count(struct json_stream *stream, uint64_t *count);
bool json_stream_skip_number(struct json_stream *stream);

// Says that the file is damaged here, and why, or that it is cut short. Returns false.
bool json_stream_fail(struct json_stream *stream, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void json_stream_clear(struct json_stream *stream);
