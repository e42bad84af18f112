// `warpsim trace group`: does the job of Accel-Sim's post-traces-processing.
#include <getopt.h>
#include <inttypes.h>
#include <libgen.h>
#include <search.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/thread_pool.h"
#include "tools/commands.h"
#include "trace/grouped_writer.h"
#include "trace/list.h"

static const char help[] =
    "usage: warpsim trace group [-o DIR] [--force] TRACES\n\n"
    "Groups raw traces by block and warp: kernel-N.trace[.xz] gives kernel-N.traceg[.xz], and "
    "kernelslist\n"
    "gives kernelslist.g. TRACES is a folder, a list or one kernel's file. The raw files stay.\n\n"
    "  -o, --output DIR  write there, and not beside the list\n"
    "  --force           replace grouped files that are there\n";

struct grouping {
    const char *traces, *folder;
    bool replaces;
    bool is_final; // a first pass only checks that all is there, and that nothing is in the way
    char own_folder[PATH_MAX];
};

// libgen.h's basename may change its argument.
static const char *file_name_of(const char *path) {
    return strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

static bool name_output(const struct grouping *grouping, const char *input, bool is_list,
                        char path[PATH_MAX], struct error *error) {
    const char *name = file_name_of(input), *suffix = strrchr(name, '.');
    if (!suffix || strcmp(suffix, ".xz") != 0) suffix = strchr(name, '\0');
    if (snprintf(path, PATH_MAX, "%s/%.*s%s%s", grouping->folder, (int)(suffix - name), name,
                 is_list ? ".g" : "g", suffix) >= PATH_MAX)
        return error_set(error, ERROR_IO, "the path of %s is too long", input);
    return grouping->is_final || grouping->replaces || access(path, F_OK) != 0 ||
           error_set(error, ERROR_INVALID_VALUE, "%s is there already; give --force to replace it",
                     path);
}

static int by_file_name(const void *left, const void *right) {
    return strcmp(file_name_of(left), file_name_of(right));
}

// `seen` is a tree of the raw files so far. A list may name one twice.
static bool group_kernel(const struct grouping *grouping, void **seen, const char *raw,
                         const char *grouped, struct error *error) {
    char **earlier = tfind(raw, seen, by_file_name);
    if (earlier)
        return strcmp(*earlier, raw) == 0 ||
               error_set(error, ERROR_IO, "%s and %s would both be grouped as %s; rename one",
                         *earlier, raw, grouped);
    char *copy = strdup(raw);
    if (!copy || !tsearch(copy, seen, by_file_name)) {
        free(copy);
        return error_out_of_memory(error);
    }
    return !grouping->is_final || trace_group(raw, grouped, thread_pool_usable_cpus(), error);
}

// `grouped_list` may be NULL.
static void group_entries(const struct grouping *grouping, struct trace_list *list,
                          struct text_writer *grouped_list) {
    char path[PATH_MAX];
    void *seen = NULL;
    for (struct list_entry entry; trace_list_next(list, &entry);) {
        if (entry.kernel && (!name_output(grouping, entry.kernel, false, path, list->error) ||
                             !group_kernel(grouping, &seen, entry.kernel, path, list->error)))
            break;
        if (grouped_list)
            text_print(grouped_list, "%s\n", entry.kernel ? file_name_of(path) : entry.line);
    }
    tdestroy(seen, free);
}

// The list is written last, so that it is never taken for a whole one.
static bool go_through(struct grouping *grouping, bool is_final, struct error *error) {
    struct trace_list list = {0};
    struct text_writer *grouped_list = NULL;
    char path[PATH_MAX];
    grouping->is_final = is_final;
    if (trace_list_open(&list, grouping->traces, true, error)) {
        // Accel-Sim's scripts look for kernelslist.g.
        const char *name = trace_list_is_of_only_context(&list) ? "kernelslist" : list.path;
        if (!grouping->folder) {
            snprintf(grouping->own_folder, PATH_MAX, "%s", list.path);
            grouping->folder = dirname(grouping->own_folder);
        }
        if (list.text && name_output(grouping, name, true, path, error) && is_final)
            grouped_list = text_create(path, 1, error);
        if (!error->kind) group_entries(grouping, &list, grouped_list);
        if (!error->kind && !list.kernel_count)
            error_set(error, ERROR_IO, "%s lists no kernel", list.path);
        if (grouped_list) text_finish(grouped_list);
    }
    if (is_final && !error->kind)
        fprintf(stderr, "warpsim: grouped %" PRIu64 " kernel%s in %s\n", list.kernel_count,
                list.kernel_count == 1 ? "" : "s", grouping->folder);
    trace_list_close(&list);
    return !error->kind;
}

int trace_group_command(int argc, char **argv) {
    enum { FLAG_FORCE = 256 };
    static const struct option options[] = {{"output", required_argument, NULL, 'o'},
                                            {"force", no_argument, NULL, FLAG_FORCE},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    struct grouping grouping = {0};
    struct error error = {0};
    for (int code; !error.kind && (code = getopt_long(argc, argv, ":ho:", options, NULL)) != -1;) {
        if (code == 'h') return fputs(help, stdout) == EOF;
        if (code == 'o')
            grouping.folder = optarg;
        else if (code == FLAG_FORCE)
            grouping.replaces = true;
        else
            command_bad_flag(code, argv, &error);
    }
    if (!error.kind) grouping.traces = command_traces(argc, argv, &error);
    signal(SIGXFSZ, SIG_IGN); // a limit on a file's size is then told as a full disk is
    bool is_done = !error.kind && go_through(&grouping, false, &error) &&
                   make_folders(grouping.folder, &error) && go_through(&grouping, true, &error);
    return is_done ? 0 : command_fail(&error);
}
