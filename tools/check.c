// `warpsim check`: runs a program, and reports its memory errors, races and misused barriers.
#include <dlfcn.h>
#include <string.h>

#include "check/lines/lines.h"
#include "check/report.h"
#include "tools/commands.h"
#include "tools/program.h"
#include "tools/run_flags.h"

static const char help[] =
    "usage: warpsim check [FLAGS] -- PROGRAM [ARGS]\n\n"
    "Runs a CUDA program, and reports on stderr: accesses out of bounds or after a free, values\n"
    "that were never written, races, and barriers that not all their threads reach. The exit\n"
    "status is 1 if it found any. Build with -g -lineinfo for source lines.\n\n"
    "  --leaks              also report memory that is never freed\n"
    "  --accept KIND:PLACE  pass over a known finding: race:bfs.cu:9, or race:bfs for a kernel\n"
    "  --accept-file FILE   likewise, with one on each line\n"
    "  --json               report in that form\n"
    "  -o, --output FILE    write there, and only the verdict to stderr\n" GPU_FLAG_HELP "\n"
    "To check only some launches. A launch must pass all that is given:\n" CHOICE_FLAG_HELP
    "\n" PROGRAM_GPU_HELP;

static bool parse_flags(struct run_flags *flags, struct check_report *report, int argc, char **argv,
                        struct error *error) {
    enum { FLAG_LEAKS = FLAG_AFTER_RUN, FLAG_ACCEPT, FLAG_ACCEPT_FILE, FLAG_JSON };
    static const struct option options[] = {
        GPU_FLAG_OPTIONS,
        CHOICE_FLAG_OPTIONS,
        {"leaks", no_argument, NULL, FLAG_LEAKS},
        {"accept", required_argument, NULL, FLAG_ACCEPT},
        {"accept-file", required_argument, NULL, FLAG_ACCEPT_FILE},
        {"json", no_argument, NULL, FLAG_JSON},
        {"output", required_argument, NULL, 'o'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    for (int code; !flags->help && !error->kind &&
                   (code = getopt_long(argc, argv, "+:ho:", options, NULL)) != -1;) {
        switch (code) {
        case FLAG_LEAKS: report->finds_leaks = true; break;
        case FLAG_ACCEPT: accepted_add(&report->accepted, optarg, error); break;
        case FLAG_ACCEPT_FILE: accepted_read(&report->accepted, optarg, error); break;
        case FLAG_JSON: report->is_json = true; break;
        case 'o': flags->reports.summary_path = optarg; break;
        default: run_flags_add(flags, code, argv, error);
        }
    }
    return !error->kind && run_flags_take_command(flags, argc, argv, error);
}

// With no library, the finding still stands, and has no line.
static json_t *site_of_frames(const json_t *frames) {
    static typeof(warpsim_site_of_frames) *function;
    static bool has_tried;
    char path[PATH_MAX + sizeof "/" LINES_LIBRARY];
    struct error error = {0};
    if (!has_tried && program_library_folder(path, &error)) {
        memcpy(path + strlen(path), "/" LINES_LIBRARY, sizeof "/" LINES_LIBRARY);
        void *library = dlopen(path, RTLD_NOW);
        function = library ? dlsym(library, "warpsim_site_of_frames") : NULL;
        if (!function) error_set(&error, ERROR_IO, "cannot find the host's lines: %s", dlerror());
    }
    has_tried = true;
    if (error.kind) command_fail(&error);
    return function ? function(frames) : json_object();
}

int check_command(int argc, char **argv) {
    struct check_report report = {.site_of_frames = site_of_frames};
    struct run_flags flags = {.functional = true, .threads = "1", .reports.check = &report};
    struct error error = {0};
    parse_flags(&flags, &report, argc, argv, &error);
    int status = simulate_or_explain(&flags, help, &error);
    check_report_free(&report);
    return status;
}
