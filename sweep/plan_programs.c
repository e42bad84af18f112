// Finds a program and what it reads. Arguments are never rewritten: a run gets a copy of each file
// that one names by a relative path, under that path.
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/util.h"
#include "sweep/plan.h"
#include "tools/program.h"

struct finder {
    struct arena *arena;
    const struct program_request *asked;
    struct plan_program *program;
    char folder[PATH_MAX]; // where the user's relative paths start
    size_t levels_up;      // the most that one of them climbs
    struct error *error;
};

static void note_climb(struct finder *finder, const char *path) {
    long depth = 0;
    for (size_t bytes; *path; path += bytes + (path[bytes] == '/')) {
        bytes = strcspn(path, "/");
        bool is_dots = strspn(path, ".") == bytes && bytes <= 2;
        depth += !is_dots ? 1 : bytes == 2 ? -1 : 0;
        if (depth < 0) finder->levels_up = max_u64(finder->levels_up, -depth);
    }
}

// The folder's own last names, so that a path that goes up and comes back still does.
static const char *start_folder(const struct finder *finder) {
    const char *start = "", *end = finder->folder + strlen(finder->folder);
    for (size_t i = 0; i < finder->levels_up; i++) {
        const char *slash = memrchr(finder->folder, '/', end - finder->folder);
        bool has_name = slash && slash + 1 < end;
        start = arena_format(finder->arena, "%.*s/%s", has_name ? (int)(end - slash - 1) : 1,
                             has_name ? slash + 1 : "_", start);
        if (has_name) end = slash;
    }
    return start;
}

static bool add_input(struct finder *finder, const char *typed) {
    struct input input = {.path = path_from(finder->arena, finder->folder, typed)};
    if (*typed != '/') note_climb(finder, input.place = typed);
    return inputs_add(finder->arena, &finder->program->inputs, input, finder->error);
}

static bool exists(const struct finder *finder, const char *typed) {
    const char *path = path_from(finder->arena, finder->folder, typed);
    return *typed && access(path, F_OK) == 0 && !is_sweep_folder(path);
}

// A full path counts even while nothing is there, as runs that write to it would share it.
static bool take_possible_path(struct finder *finder, const char *word) {
    if (!word[strspn(word, "/")] || words_have(&finder->asked->ignored, word)) return true;
    if (fnmatch("/@(dev|proc/self)/fd/*", word, FNM_EXTMATCH) == 0)
        return error_set(finder->error, ERROR_INVALID_VALUE,
                         "%s can be read only once, and each run needs it; save it as a file",
                         word);
    if (fnmatch("/@(dev/std|proc/)*", word, FNM_EXTMATCH) == 0) return true; // each process's own
    if (*word == '/' || exists(finder, word))
        return add_input(finder, word) ||
               error_append(finder->error, "; if the program does not read '%s', ignore it", word);
    const char *above = folder_of(finder->arena, word);
    if (exists(finder, above)) {
        note_climb(finder, above);
        words_add(finder->arena, &finder->program->output_folders, above);
    }
    return true;
}

static bool take_argument(struct finder *finder, const char *word) {
    const char *equals = strchr(word, '=');
    if (words_have(&finder->asked->ignored, word)) return true;
    return take_possible_path(finder, word) && (!equals || take_possible_path(finder, equals + 1));
}

static bool cannot_read(const struct finder *finder, const char *typed) {
    return error_set(finder->error, ERROR_INVALID_VALUE, "cannot read %s: %s", typed,
                     strerror(errno));
}

static bool take_stdin(struct finder *finder, const char *typed) {
    const char *path = finder->program->stdin_path =
        path_from(finder->arena, finder->folder, typed);
    struct stat status;
    if (stat(path, &status) != 0) return cannot_read(finder, typed);
    if (!S_ISREG(status.st_mode) && !is_same_text(path, "/dev/null"))
        return error_set(finder->error, ERROR_INVALID_VALUE,
                         "%s is not a file, and each run must read stdin from its start", typed);
    return add_input(finder, path);
}

// It runs where it is, since it may look for libraries and data beside itself.
static bool take_executable(struct finder *finder, const char *name) {
    struct program found;
    bool is_path = strchr(name, '/');
    if (!program_find(&found, is_path ? path_from(finder->arena, finder->folder, name) : name,
                      finder->error))
        return error_set(finder->error, ERROR_INVALID_VALUE, "%s", error_message(finder->error));
    char here[PATH_MAX];
    const char *path = path_from(finder->arena, getcwd(here, sizeof here), found.path);
    program_free(&found);
    return add_input(finder, path);
}

static bool take_command(struct finder *finder) {
    const struct program_request *asked = finder->asked;
    finder->program->command = asked->command;
    if (!take_executable(finder, asked->command.items[0])) return false;
    for (size_t i = 1; i < asked->command.count; i++)
        if (!take_argument(finder, asked->command.items[i])) return false;
    for (size_t i = 0; i < asked->inputs.count; i++) {
        const char *typed = asked->inputs.items[i];
        errno = ENOENT;
        if (!(exists(finder, typed) ? add_input(finder, typed) : cannot_read(finder, typed)))
            return false;
    }
    return !asked->stdin_path || take_stdin(finder, asked->stdin_path);
}

static bool take_traces(struct finder *finder, bool records) {
    const struct program_request *asked = finder->asked;
    if (records)
        return error_set(finder->error, ERROR_INVALID_VALUE, "%s is traces, and cannot be recorded",
                         asked->name);
    if (asked->stdin_path || asked->inputs.count || asked->ignored.count)
        return error_set(finder->error, ERROR_INVALID_VALUE, "traces have no stdin or inputs");
    words_add(finder->arena, &finder->program->command, asked->traces);
    struct input traces = {.path = path_from(finder->arena, finder->folder, asked->traces),
                           .is_traces = true};
    return inputs_add(finder->arena, &finder->program->inputs, traces, finder->error);
}

bool plan_find_program(struct plan *plan, const struct program_request *asked,
                       struct plan_program *program, struct error *error) {
    struct finder finder = {plan->arena, asked, program, .error = error};
    const char *folder = asked->folder && *asked->folder ? asked->folder : ".";
    *program = (struct plan_program){.name = asked->name, .is_traces = asked->traces};
    if (!realpath(folder, finder.folder)) return cannot_read(&finder, folder);
    if (!(asked->traces ? take_traces(&finder, plan->records) : take_command(&finder)))
        return false;
    program->start = start_folder(&finder);
    return true;
}
