#include "base/error.h"

#include <stdio.h>
#include <stdlib.h>

bool error_set_v(struct error *error, enum error_kind kind, const char *format, va_list arguments) {
    char *message;
    if (vasprintf(&message, format, arguments) < 0) message = NULL;
    free(error->message);
    *error = (struct error){kind, message};
    return false;
}

bool error_set(struct error *error, enum error_kind kind, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    error_set_v(error, kind, format, arguments);
    va_end(arguments);
    return false;
}

bool error_out_of_memory(struct error *error) {
    return error_set(error, ERROR_OUT_OF_MEMORY, "the host is out of memory");
}

bool error_append(struct error *error, const char *format, ...) {
    struct error tail = {0};
    va_list arguments;
    va_start(arguments, format);
    error_set_v(&tail, error->kind, format, arguments);
    va_end(arguments);
    error_set(error, error->kind, "%s%s", error_message(error), error_message(&tail));
    error_clear(&tail);
    return false;
}

const char *error_message(const struct error *error) {
    if (error->message) return error->message;
    return error->kind == ERROR_NONE ? "" : "the host is out of memory";
}

bool error_move(struct error *to, struct error *from) {
    error_clear(to);
    *to = *from;
    *from = (struct error){0};
    return false;
}

void error_clear(struct error *error) {
    free(error->message);
    *error = (struct error){0};
}
