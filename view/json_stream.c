#include "view/json_stream.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"

enum { LEAST_WINDOW_BYTES = 1 << 16, MOST_VALUE_MIB = 256, TOKEN_BYTES = 2 * JSON_KEY_BYTES };

static uint64_t line_breaks_taken(const struct json_stream *stream) {
    uint64_t count = stream->lines_before;
    for (size_t i = 0; i < stream->at; i++) count += stream->window[i] == '\n';
    return count;
}

static size_t bytes_left(const struct json_stream *stream) {
    return stream->held_bytes - stream->at;
}

// Holds so many bytes from here on, or the rest of the file, and a NUL after them.
static bool hold(struct json_stream *stream, size_t bytes) {
    if (!json_stream_is_sound(stream)) return false;
    size_t left = bytes_left(stream);
    if (left >= bytes || stream->holds_end) return true;
    if (bytes > stream->capacity_bytes) {
        size_t capacity = max_u64(bytes, LEAST_WINDOW_BYTES);
        char *window = realloc(stream->window, capacity + 1);
        if (!window) {
            error_set(stream->error, ERROR_OUT_OF_MEMORY, "does not fit in the host's memory");
            return false;
        }
        stream->window = window;
        stream->capacity_bytes = capacity;
    }
    stream->lines_before = line_breaks_taken(stream);
    memmove(stream->window, stream->window + stream->at, left);
    stream->at = 0;
    stream->held_bytes =
        left + fread(stream->window + left, 1, stream->capacity_bytes - left, stream->in);
    stream->window[stream->held_bytes] = '\0';
    stream->holds_end = stream->held_bytes < stream->capacity_bytes;
    return !ferror(stream->in) ||
           error_set(stream->error, ERROR_IO, "cannot be read: %s", strerror(errno));
}

int json_stream_peek(struct json_stream *stream) {
    for (; hold(stream, TOKEN_BYTES) && bytes_left(stream); stream->at++) {
        unsigned char next = stream->window[stream->at];
        if (next != ' ' && next != '\n' && next != '\r' && next != '\t') return next;
    }
    return EOF;
}

bool json_stream_accept(struct json_stream *stream, const char *bytes) {
    if (json_stream_peek(stream) != (unsigned char)*bytes) return false;
    size_t count = strlen(bytes);
    if (strncmp(stream->window + stream->at, bytes, count) != 0) return false;
    stream->at += count;
    return true;
}

bool json_stream_fail(struct json_stream *stream, const char *format, ...) {
    if (!json_stream_is_sound(stream)) return false;
    uint64_t line = line_breaks_taken(stream) + 1;
    if (json_stream_peek(stream) == EOF)
        return error_set(stream->error, ERROR_IO,
                         "is cut short at line %" PRIu64 "; copy it again, or repeat the run",
                         line);
    struct error cause = {0};
    va_list arguments;
    va_start(arguments, format);
    error_set_v(&cause, ERROR_IO, format, arguments);
    va_end(arguments);
    error_set(stream->error, ERROR_IO, "is damaged at line %" PRIu64 ": %s", line,
              error_message(&cause));
    error_clear(&cause);
    return false;
}

json_t *json_stream_value(struct json_stream *stream) {
    // What ends or fails so near the window's end may be a token that the window cuts.
    enum { MARGIN_BYTES = 8 };
    json_stream_peek(stream);
    for (size_t bytes = TOKEN_BYTES; hold(stream, bytes); bytes = 2 * bytes_left(stream)) {
        json_error_t outcome;
        size_t left = bytes_left(stream);
        json_t *value = json_loadb(stream->window + stream->at, left,
                                   JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, &outcome);
        size_t taken = min_u64(outcome.position, left);
        if (stream->holds_end || taken + MARGIN_BYTES < left) {
            bool is_cut_character =
                !value && json_error_code(&outcome) == json_error_invalid_utf8 && taken + 4 > left;
            stream->at += is_cut_character ? left : taken;
            if (!value) json_stream_fail(stream, "%s", outcome.text);
            return value;
        }
        json_decref(value);
        if (left >= (size_t)MOST_VALUE_MIB << 20)
            error_set(stream->error, ERROR_IO, "has a record of over %d MiB, which is the limit",
                      MOST_VALUE_MIB);
    }
    return NULL;
}

static bool has_next(struct json_stream *stream, size_t index, const char *closing) {
    if (json_stream_accept(stream, closing)) return false;
    if (index && !json_stream_accept(stream, ","))
        return json_stream_fail(stream, "',' or '%s' expected", closing);
    return json_stream_is_sound(stream);
}

bool json_stream_next_item(struct json_stream *stream, size_t index) {
    return has_next(stream, index, "]");
}

static bool take_plain_key(struct json_stream *stream, char key[JSON_KEY_BYTES]) {
    const char *text = stream->window + stream->at + 1;
    size_t bytes = 0;
    for (;
         bytes < JSON_KEY_BYTES - 1 && (isalnum((unsigned char)text[bytes]) || text[bytes] == '_');
         bytes++)
        key[bytes] = text[bytes];
    key[bytes] = '\0';
    if (text[bytes] != '"') return false;
    stream->at += bytes + 2;
    return true;
}

bool json_stream_next_member(struct json_stream *stream, size_t index, char key[JSON_KEY_BYTES]) {
    if (!has_next(stream, index, "}")) return false;
    if (json_stream_peek(stream) != '"') return json_stream_fail(stream, "a key expected");
    if (!take_plain_key(stream, key)) {
        json_t *text = json_stream_value(stream);
        if (!text) return false;
        snprintf(key, JSON_KEY_BYTES, "%s", json_string_value(text));
        json_decref(text);
    }
    return json_stream_accept(stream, ":") || json_stream_fail(stream, "':' expected");
}

bool json_stream_count(struct json_stream *stream, uint64_t *count) {
    if (!isdigit(json_stream_peek(stream))) return false;
    const char *start = stream->window + stream->at, *end = start;
    int64_t value = 0;
    for (; isdigit((unsigned char)*end); end++)
        if (__builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, *end - '0', &value))
            return false;
    if (*end == '.' || *end == 'e' || *end == 'E') return false;
    stream->at += end - start;
    *count = value;
    return true;
}

bool json_stream_skip_number(struct json_stream *stream) {
    if (!isdigit(json_stream_peek(stream))) return false;
    stream->at += strspn(stream->window + stream->at, "0123456789.eE+-");
    return true;
}

void json_stream_clear(struct json_stream *stream) { free(stream->window); }
