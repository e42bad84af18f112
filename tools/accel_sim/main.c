// accel-sim.out: replays traces, with Accel-Sim's arguments and its log on stdout. Scripts copy it
// alone.
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/config/config.h"
#include "tools/commands.h"
#include "tools/replay_session.h"
#include "tools/trace_gpu.h"

static const char USAGE[] =
    "usage: accel-sim.out [-trace LIST] [-config FILE]... [-OPTION VALUE]...\n\n"
    "This is warpsim, with Accel-Sim's arguments. The last value of an option wins. LIST is\n"
    "./traces/kernelslist.g unless it is given. See also `warpsim replay --help`.\n";

static bool is_option(const char *word) {
    return word[0] == '-' && isalpha((unsigned char)word[1]);
}

// Of the last use of an option, or NULL.
static const char *value_of(char **argv, const char *option) {
    const char *value = NULL;
    for (; *argv && argv[1]; argv++)
        if (strcmp(*argv, option) == 0) value = *++argv;
    return value;
}

// A flag may go without its value.
static bool read_option(struct config *config, char *const *words, bool has_value,
                        struct error *error) {
    bool takes_path = strcmp(words[0], "-config") == 0 || strcmp(words[0], "-trace") == 0;
    char *setting;
    if (!is_option(words[0]))
        return error_set(error, ERROR_INVALID_VALUE, "expected an option such as -trace, at '%s'",
                         words[0]);
    if (takes_path && !has_value)
        return error_set(error, ERROR_INVALID_VALUE, "%s needs a file", words[0]);
    if (takes_path)
        return strcmp(words[0], "-trace") == 0 || config_read_file(config, words[1], error);
    if (!has_value) return config_read_text(config, words[0], "the command line", error);
    if (asprintf(&setting, "%s=%s", words[0], words[1]) < 0) return error_out_of_memory(error);
    bool is_set = config_set(config, setting, error);
    free(setting);
    return is_set;
}

static bool read_options(struct config *config, char **argv, struct error *error) {
    for (bool has_value; *argv; argv += 1 + has_value)
        if (!read_option(config, argv, has_value = argv[1] && !is_option(argv[1]), error))
            return false;
    return true;
}

int main(int argc, char **argv) {
    const char *traces = value_of(argv + 1, "-trace");
    bool has_config = value_of(argv + 1, "-config");
    struct error error = {0};
    struct trace_gpu gpu;
    if (argc == 2 && (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0))
        return fputs(USAGE, stdout) == EOF;
    if (!traces) traces = "./traces/kernelslist.g";
    struct config *config = config_new();
    struct session *session = NULL;
    if (!config)
        error_out_of_memory(&error);
    else if ((has_config || (trace_gpu_of(traces, &gpu, &error) &&
                             config_read_builtin(config, gpu.name, &error))) &&
             read_options(config, argv + 1, &error) &&
             (!has_config || trace_gpu_of(traces, &gpu, &error)))
        session = session_open_for_traces(config, has_config ? "from the command line" : gpu.reason,
                                          &error);
    int status = session ? replay_in_session(session, traces) : command_fail(&error);
    config_free(config);
    return status;
}
