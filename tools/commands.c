#include "tools/commands.h"

#include <getopt.h>
#include <stdio.h>

int command_fail(struct error *error) {
    bool usage = error->kind == ERROR_CONFIG || error->kind == ERROR_INVALID_VALUE;
    fprintf(stderr, "warpsim: %s\n", error_message(error));
    error_clear(error);
    return usage ? EXIT_USAGE : EXIT_TROUBLE;
}

bool command_bad_flag(int code, char **argv, struct error *error) {
    if (code == ':')
        error_set(error, ERROR_INVALID_VALUE, "%s needs a value", argv[optind - 1]);
    else if (optopt > ' ' && optopt <= '~')
        error_set(error, ERROR_INVALID_VALUE, "unknown flag -%c", optopt);
    else
        error_set(error, ERROR_INVALID_VALUE, "unknown flag %s", argv[optind - 1]);
    return error_append(error, "; see `warpsim %s --help`", argv[0]);
}

char *command_traces(int argc, char **argv, struct error *error) {
    if (optind + 1 == argc) return argv[optind];
    error_set(error, ERROR_INVALID_VALUE,
              "give one folder, list or kernel's file; see `warpsim %s --help`", argv[0]);
    return NULL;
}
