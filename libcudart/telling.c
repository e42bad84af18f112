// What the runtime prints on stderr: the failures that a user must hear of even if the program
// checks nothing.
#include <search.h>
#include <string.h>

#include "libcudart/runtime.h"

static void print_error(struct runtime *runtime, const struct error *error) {
    fflush(stdout); // for logs that take both streams
    struct host_sample before = host_meter_read(&runtime->meter);
    // A failed assertion is the program's own message.
    fprintf(stderr, "%s%s\n", error->kind == ERROR_ASSERT ? "" : "warpsim: ", error_message(error));
    host_meter_disown_files(&runtime->meter, before);
}

static int compare_strings(const void *left, const void *right) { return strcmp(left, right); }

static enum cuda_status tell_once(struct runtime *runtime, struct error *error) {
    enum cuda_status status = status_of(error->kind);
    logs_add(runtime, error_message(error));
    if (!tfind(error_message(error), &runtime->told, compare_strings)) {
        print_error(runtime, error);
        if (error->message && tsearch(error->message, &runtime->told, compare_strings))
            error->message = NULL;
    }
    error_clear(error);
    return status;
}

enum cuda_status runtime_tell(struct runtime *runtime, struct error *error) {
    checker_note_refusal(runtime->checker, error_message(error));
    return tell_once(runtime, error);
}

void runtime_warnf(struct runtime *runtime, const char *format, ...) {
    struct error error = {0};
    va_list arguments;
    va_start(arguments, format);
    error_set_v(&error, ERROR_UNSUPPORTED, format, arguments);
    va_end(arguments);
    tell_once(runtime, &error);
}

enum cuda_status runtime_tellf(struct runtime *runtime, enum error_kind kind, const char *format,
                               ...) {
    struct error error = {0};
    va_list arguments;
    va_start(arguments, format);
    error_set_v(&error, kind, format, arguments);
    va_end(arguments);
    return runtime_tell(runtime, &error);
}

enum cuda_status runtime_missing(const char *name) {
    struct runtime *runtime = runtime_lock();
    if (runtime) {
        runtime_tellf(runtime, ERROR_UNSUPPORTED,
                      "%s is not supported, and returns cudaErrorNotSupported", name);
        runtime_unlock();
    }
    return runtime_note_error(cudaErrorNotSupported);
}

void runtime_fault(struct runtime *runtime, struct context *context, struct error *error) {
    system_flush_output(runtime->system, stdout);
    print_error(runtime, error);
    logs_add(runtime, error_message(error));
    context->fault = status_of(error->kind);
    error_clear(error);
}
