// `warpsim sweep`: runs programs or traces at many configs, and compares them with the first.
#include "sweep/sweep.h"

#include <fnmatch.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/files.h"
#include "base/thread_pool.h"
#include "sweep/run.h"
#include "tools/commands.h"
#include "tools/run_flags.h"

static const char help[] =
    "usage: warpsim sweep [FLAGS] --vary NAME=V1,V2,... -o DIR -- PROGRAM [ARGS]\n"
    "       warpsim sweep [FLAGS] --vary NAME=V1,V2,... -o DIR --traces TRACES\n"
    "       warpsim sweep [FLAGS] --file FILE -o DIR\n\n"
    "Runs each program at each point of the cross product of the values, side by side. The first\n"
    "point is the baseline. DIR gets results.csv, kernels.csv, index.html and speedup.svg.\n"
    "The same command again runs only what is missing.\n\n" GPU_FLAG_HELP
    "  --vary NAME=LIST  an option, `gpu` or `config`, and its values; may be repeated\n"
    "  --against NAME    compare each point with the one that has this axis's first value\n"
    "  -f, --file FILE   a sweep file, for several programs, named variants, values with commas\n"
    "  --traces TRACES   replay these; may be repeated\n"
    "  --record          record each program's traces, in place of timing it\n"
    "  -o, --output DIR  a new folder, or that of an earlier sweep\n"
    "  -j, --jobs N      runs at once (default: one for each CPU)\n"
    "  --threads N       host threads for each run\n"
    "  --timeout TIME    for each run, such as 90s, 10m or 2h\n"
    "  --force           replace finished runs whose program, inputs or config have changed\n"
    "  --retry           repeat the runs that failed or timed out\n\n"
    "Each run works in a folder of its own, with a copy of the files that its arguments name:\n"
    "  --input PATH      a further file or folder that PROGRAM reads; may be repeated\n"
    "  --ignore PATH     an argument that is no input; may be repeated\n"
    "  --stdin FILE      what PROGRAM reads as stdin\n\n"
    "On a cluster:\n"
    "  --slurm           submit the runs as job arrays, and wait; Ctrl-C cancels them\n"
    "  --sbatch ARG      one more argument for sbatch, such as --sbatch=--time=60; may be "
    "repeated\n"
    "  --no-wait         submit, collect what has finished, and return\n"
    "  --run K           do only run K of DIR's stored plan, as a task of the array does\n\n"
    "The flags of `warpsim run` that choose launches work here too.\n";

enum {
    FLAG_VARY = FLAG_AFTER_RUN,
    FLAG_AGAINST,
    FLAG_TRACES,
    FLAG_RECORD,
    FLAG_TIMEOUT,
    FLAG_FORCE,
    FLAG_RETRY,
    FLAG_INPUT,
    FLAG_IGNORE,
    FLAG_STDIN,
    FLAG_SLURM,
    FLAG_SBATCH,
    FLAG_NO_WAIT,
    FLAG_RUN,
};

struct sweep_flags {
    struct arena *arena;
    struct run_flags run;
    struct sweep_options options;
    struct program_request program;
    struct words varied, traces;
    const char *file, *against, *timeout, *jobs, *only_run;
    bool records;
};

static bool take_flag(struct sweep_flags *flags, int code, char **argv, struct error *error) {
    struct arena *arena = flags->arena;
    switch (code) {
    case 'o': flags->options.folder = optarg; break;
    case 'j': flags->jobs = optarg; break;
    case 'f':
        if (flags->file) return error_set(error, ERROR_INVALID_VALUE, "--file is given twice");
        flags->file = optarg;
        break;
    case FLAG_VARY: words_add(arena, &flags->varied, optarg); break;
    case FLAG_AGAINST: flags->against = optarg; break;
    case FLAG_TRACES: words_add(arena, &flags->traces, optarg); break;
    case FLAG_RECORD: flags->records = true; break;
    case FLAG_TIMEOUT: flags->timeout = optarg; break;
    case FLAG_FORCE: flags->options.replaces_stale = true; break;
    case FLAG_RETRY: flags->options.retries_failed = true; break;
    case FLAG_INPUT: words_add(arena, &flags->program.inputs, optarg); break;
    case FLAG_IGNORE: words_add(arena, &flags->program.ignored, optarg); break;
    case FLAG_STDIN: flags->program.stdin_path = optarg; break;
    case FLAG_SLURM: flags->options.uses_slurm = true; break;
    case FLAG_SBATCH: words_add(arena, &flags->options.sbatch_arguments, optarg); break;
    case FLAG_NO_WAIT: flags->options.leaves_queued = true; break;
    case FLAG_RUN: flags->only_run = optarg; break;
    default: return run_flags_add(&flags->run, code, argv, error);
    }
    return true;
}

// The sweep finds its jobs by their names, in the queue of one cluster.
static bool check_slurm_flags(const struct sweep_options *options, struct error *error) {
    for (size_t i = 0; i < options->sbatch_arguments.count; i++) {
        const char *word = options->sbatch_arguments.items[i];
        if (fnmatch("@(-[aJMDW]*|--@(array|job-name|cluster?(s)|chdir|wait|wrap)?(=*))", word,
                    FNM_EXTMATCH) == 0)
            return error_set(error, ERROR_INVALID_VALUE,
                             "--sbatch %s: the sweep chooses its jobs' name, array, folder and "
                             "waiting itself, and SLURM_CLUSTERS chooses a cluster",
                             word);
    }
    return options->uses_slurm || (!options->sbatch_arguments.count && !options->leaves_queued) ||
           error_set(error, ERROR_INVALID_VALUE, "--sbatch and --no-wait need --slurm");
}

static bool parse_flags(struct sweep_flags *flags, int argc, char **argv, struct error *error) {
    static const struct option options[] = {
        GPU_FLAG_OPTIONS,
        CHOICE_FLAG_OPTIONS,
        {"skip-untimed", no_argument, NULL, FLAG_SELECTION + SKIP},
        {"caches", required_argument, NULL, FLAG_SELECTION + CACHES},
        {"threads", required_argument, NULL, FLAG_THREADS},
        {"output", required_argument, NULL, 'o'},
        {"jobs", required_argument, NULL, 'j'},
        {"file", required_argument, NULL, 'f'},
        {"vary", required_argument, NULL, FLAG_VARY},
        {"against", required_argument, NULL, FLAG_AGAINST},
        {"traces", required_argument, NULL, FLAG_TRACES},
        {"record", no_argument, NULL, FLAG_RECORD},
        {"timeout", required_argument, NULL, FLAG_TIMEOUT},
        {"force", no_argument, NULL, FLAG_FORCE},
        {"retry", no_argument, NULL, FLAG_RETRY},
        {"input", required_argument, NULL, FLAG_INPUT},
        {"ignore", required_argument, NULL, FLAG_IGNORE},
        {"stdin", required_argument, NULL, FLAG_STDIN},
        {"slurm", no_argument, NULL, FLAG_SLURM},
        {"sbatch", required_argument, NULL, FLAG_SBATCH},
        {"no-wait", no_argument, NULL, FLAG_NO_WAIT},
        {"run", required_argument, NULL, FLAG_RUN},
        {"help", no_argument, NULL, 'h'},
        {0}};
    struct sweep_options *chosen = &flags->options;
    for (int code;
         !flags->run.help && (code = getopt_long(argc, argv, "+:ho:j:f:", options, NULL)) != -1;)
        if (!take_flag(flags, code, argv, error)) return false;
    if (flags->run.help) return true;
    for (int i = optind; i < argc; i++) words_add(flags->arena, &flags->program.command, argv[i]);
    if (!chosen->folder || !*chosen->folder)
        return error_set(error, ERROR_INVALID_VALUE,
                         "give -o DIR, before any program; see `warpsim sweep --help`");
    return (!flags->jobs ||
            parse_bounded(flags->jobs, "--jobs", 1, MOST_RUNS, &chosen->side_by_side, error)) &&
           (flags->run.threads ? parse_bounded(flags->run.threads, "--threads", 1, MAX_THREADS,
                                               &chosen->threads, error)
                               : environment_threads(&chosen->threads, error)) &&
           check_slurm_flags(chosen, error);
}

// Splits NAME=VALUE.
static bool parse_setting(struct arena *arena, const char *flag, const char *text,
                          struct setting *setting, struct error *error) {
    const char *equals = strchr(text, '=');
    *setting = (struct setting){.origin = arena_format(arena, "%s %.80s", flag, text)};
    if (!equals || equals == text)
        return error_set(error, ERROR_INVALID_VALUE, "%s: expected NAME=VALUE", setting->origin);
    setting->name = arena_string(arena, text, equals - text);
    setting->value = equals + 1;
    return true;
}

static bool ask_for_setting(struct request *request, const char *text, struct error *error) {
    struct setting setting;
    if (!parse_setting(request->arena, "--set", text, &setting, error)) return false;
    settings_add(request->arena, &request->settings, setting);
    return true;
}

static bool ask_for_settings(struct request *request, const struct run_flags *run,
                             struct error *error) {
    for (const struct gpu_flag *flag = run->gpu.given; flag < run->gpu.given + run->gpu.count;
         flag++) {
        const char *origin = flag->code == FLAG_GPU ? "--gpu" : "--config";
        if (flag->code != FLAG_SET)
            settings_add(request->arena, &request->settings,
                         (struct setting){origin + strlen("--"), flag->value, .origin = origin});
        else if (!ask_for_setting(request, flag->value, error))
            return false;
    }
    for (size_t i = 0; i < SELECTION_FLAG_COUNT; i++)
        if (run->selection[i] && !ask_for_setting(request, run->selection[i], error)) return false;
    return true;
}

static bool ask_for_axis(struct request *request, const char *text, struct error *error) {
    struct arena *arena = request->arena;
    struct setting setting;
    if (!parse_setting(arena, "--vary", text, &setting, error)) return false;
    struct axis_request *axis = request_add_axis(request, setting.name, setting.origin);
    for (char *rest = arena_format(arena, "%s", setting.value);
         (setting.value = strsep(&rest, ","));) {
        setting.value += strspn(setting.value, " ");
        settings_add(arena, axis_add_choice(arena, axis, setting.value), setting);
    }
    return true;
}

// Not when it is only what the calling shell reads its own commands from.
static bool is_piped_to_us(const struct stat *own) {
    enum { WRITER_START_MS = 100 };
    char path[64];
    struct stat parents;
    int waiting_bytes = 0;
    snprintf(path, sizeof path, "/proc/%d/fd/0", getppid());
    if (!S_ISFIFO(own->st_mode) || (stat(path, &parents) == 0 && parents.st_ino == own->st_ino))
        return false;
    poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, WRITER_START_MS);
    return ioctl(STDIN_FILENO, FIONREAD, &waiting_bytes) == 0 && waiting_bytes;
}

// A file that the sweep's own stdin comes from is each run's, unless someone has begun to read it.
static bool take_own_stdin(struct arena *arena, struct program_request *program,
                           struct error *error) {
    struct stat own;
    if (program->stdin_path || fstat(STDIN_FILENO, &own) != 0) return true;
    bool is_our_file = S_ISREG(own.st_mode) && own.st_size && !lseek(STDIN_FILENO, 0, SEEK_CUR);
    if (is_our_file)
        program->stdin_path = realpath("/proc/self/fd/0", arena_alloc(arena, PATH_MAX, 1));
    return (is_our_file ? program->stdin_path != NULL : !is_piped_to_us(&own)) ||
           error_set(error, ERROR_INVALID_VALUE,
                     "stdin can be read only once, and each run needs it; give --stdin FILE, or "
                     "--stdin /dev/null");
}

static bool ask_for_programs(struct request *request, struct sweep_flags *flags,
                             struct error *error) {
    struct program_request *program = &flags->program;
    for (size_t i = 0; i < flags->traces.count; i++)
        *ARENA_APPEND(request->arena, request->programs, request->program_count) =
            (struct program_request){.name = flags->traces.items[i],
                                     .traces = flags->traces.items[i]};
    if (program->command.count) {
        program->name = basename(program->command.items[0]);
        if (fnmatch("*.y?(a)ml", program->name, FNM_EXTMATCH) == 0)
            return error_set(error, ERROR_INVALID_VALUE, "give a sweep file with --file");
        if (!take_own_stdin(request->arena, program, error)) return false;
        *ARENA_APPEND(request->arena, request->programs, request->program_count) = *program;
    } else if (program->stdin_path || program->inputs.count || program->ignored.count) {
        return error_set(error, ERROR_INVALID_VALUE,
                         "--input, --ignore and --stdin are for a program after --; in a sweep "
                         "file, each program has its own");
    }
    return request->program_count ||
           error_set(error, ERROR_INVALID_VALUE, "no program to run; see `warpsim sweep --help`");
}

// The flags come after the file, and so outrank it.
static bool make_request(struct request *request, struct sweep_flags *flags, struct error *error) {
    if (flags->file && !request_read_file(request, flags->file, error)) return false;
    if (flags->timeout && !request_set_timeout(request, flags->timeout, error))
        return blame("--timeout", error);
    if (flags->against)
        request->against = (struct setting){.value = flags->against, .origin = "--against"};
    request->records = flags->records;
    for (size_t i = 0; i < flags->varied.count; i++)
        if (!ask_for_axis(request, flags->varied.items[i], error)) return false;
    return ask_for_settings(request, &flags->run, error) && ask_for_programs(request, flags, error);
}

static int do_one_run(const struct sweep_flags *flags, struct error *error) {
    struct plan plan = {.arena = flags->arena};
    unsigned run;
    plan.folder = realpath(flags->options.folder, arena_alloc(flags->arena, PATH_MAX, 1));
    if (!plan.folder)
        file_error(error, "read", flags->options.folder);
    else if (plan_load(&plan, error) &&
             parse_bounded(flags->only_run, "--run", 0, plan_run_count(&plan) - 1, &run, error))
        return run_of_plan(&plan, run, flags->options.threads ? flags->options.threads : 1);
    return command_fail(error);
}

static int obey(struct sweep_flags *flags, int argc, char **argv) {
    struct error error = {0};
    struct request request = {.arena = flags->arena};
    struct sweep sweep = {.plan.arena = flags->arena, .options = &flags->options};
    if (!parse_flags(flags, argc, argv, &error)) return command_fail(&error);
    if (flags->run.help) return fputs(help, stdout) == EOF;
    if (flags->only_run) return do_one_run(flags, &error);
    return make_request(&request, flags, &error) && plan_make(&sweep.plan, &request, &error)
               ? sweep_carry_out(&sweep)
               : command_fail(&error);
}

int sweep_command(int argc, char **argv) {
    jmp_buf out_of_memory;
    if (setjmp(out_of_memory)) {
        fputs("warpsim: the host is out of memory\n", stderr);
        _exit(EXIT_TROUBLE);
    }
    struct arena arena = {.escape = &out_of_memory};
    struct sweep_flags flags = {.arena = &arena};
    int status = obey(&flags, argc, argv);
    run_flags_free(&flags.run);
    arena_free(&arena);
    return status;
}
