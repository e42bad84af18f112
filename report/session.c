// Under the plain swap a session writes the log to stdout. Under `warpsim run` it hands each
// launch's record to that command, and shows progress.
#include "report/session.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/c_locale.h"
#include "report/channel.h"
#include "report/default_gpu.h"
#include "report/environment.h"
#include "report/loaded_files.h"
#include "report/log.h"
#include "report/map_pages.h"
#include "report/output.h"
#include "report/profile.h"
#include "report/progress.h"
#include "report/thread_ops.h"

struct session {
    struct config *config;
    bool borrows_config, is_cut_short;
    char *trace_folder;
    struct run_info run;
    unsigned threads;
    struct profile *profile; // usually NULL
    bool failed;             // a report is incomplete, and the user has been told

    int channel; // -1 under the plain swap
    bool sends_detail;
    struct progress progress;
    struct map_pages map_pages;

    struct log log;
    struct coverage coverage;
    FILE *pending; // log text that is not yet on stdout
    char *pending_text;
    size_t pending_bytes;
};

static void report_failure(struct session *session, struct error *error) {
    if (!session->failed) fprintf(stderr, "warpsim: %s\n", error_message(error));
    session->failed = true;
    error_clear(error);
}

void session_fail(struct session *session, struct error *error) {
    if (session->channel >= 0) progress_erase(&session->progress);
    session->failed = false; // this one matters more than any before it
    session->is_cut_short = true;
    report_failure(session, error);
}

// The log follows what the program has printed so far. It bypasses the stream's buffer, so that
// it survives Ctrl-C and leaves the stream's orientation and error flag to the program.
static void write_pending(struct session *session) {
    fflush(stdout);
    bool written = fflush(session->pending) == 0 &&
                   write_all(session->channel < 0 ? STDOUT_FILENO : STDERR_FILENO,
                             session->pending_text, session->pending_bytes);
    // Whoever closes stdout, or the pipe behind it, wants no more of the log.
    if (!written && errno != EBADF && errno != EPIPE) {
        struct error error = {0};
        error_set(&error, ERROR_IO, "cannot write the log to stdout: %s", strerror(errno));
        report_failure(session, &error);
    }
    rewind(session->pending);
}

static void tell_command(struct session *session, struct message message) {
    struct error error = {0};
    if (!channel_send(session->channel, message, &error)) report_failure(session, &error);
}

// What the config has asked to see of a launch. A thread's ops go with the log, or else to stderr.
static void show_detail(struct session *session, const struct launch_record *record) {
    const struct gpu_config *gpu = session->run.gpu;
    struct error error = {0};
    if (!record->detail || !watches_launches(gpu)) return;
    locale_t program_locale = uselocale(c_locale());
    if (!map_pages_add(&session->map_pages, &session->run, record, &error))
        report_failure(session, &error);
    if (gpu->traces_thread) {
        progress_erase(&session->progress);
        thread_ops_print(record, gpu->traced_thread, session->pending);
        write_pending(session);
    }
    uselocale(program_locale);
}

static void log_started(void *context, const struct launch_record *record) {
    struct session *session = context;
    log_launch_started(&session->log, record, session->pending);
    write_pending(session);
}

static void log_ended(void *context, const struct launch_record *record) {
    struct session *session = context;
    locale_t program_locale = uselocale(c_locale());
    show_detail(session, record);
    coverage_add_launch(&session->coverage, record);
    log_launch_ended(&session->log, record, session->pending);
    write_pending(session);
    uselocale(program_locale);
}

static void log_stopped(void *context) { ((struct session *)context)->coverage.stopped = true; }

static void run_started(void *context, const struct launch_record *record) {
    progress_launch_started(&((struct session *)context)->progress, record);
}

static void run_progressed(void *context, const struct launch_record *record, uint64_t blocks_done,
                           uint64_t cycles) {
    progress_update(&((struct session *)context)->progress, record, blocks_done, cycles);
}

static void run_ended(void *context, const struct launch_record *record) {
    struct session *session = context;
    progress_launch_ended(&session->progress);
    if (record->end != LAUNCH_COMPLETED) progress_erase(&session->progress);
    show_detail(session, record);
    struct launch_record sent = *record;
    if (!session->sends_detail) sent.detail = NULL;
    tell_command(session, (struct message){MESSAGE_LAUNCH, .launch = &sent});
}

static void run_stopped(void *context) {
    tell_command(context, (struct message){MESSAGE_STOP, .body = NULL});
}

static void run_transferred(void *context, const struct transfer_record *record) {
    tell_command(context, (struct message){MESSAGE_TRANSFER, .transfer = record});
}

static void note_lost_output(void *context) { ((struct session *)context)->failed = true; }

struct run_listener session_listener(struct session *session) {
    if (session->channel < 0)
        return (struct run_listener){.context = session,
                                     .started = log_started,
                                     .ended = log_ended,
                                     .stopped = log_stopped,
                                     .lost_output = note_lost_output};
    return (struct run_listener){.context = session,
                                 .started = run_started,
                                 .progressed = session->progress.enabled ? run_progressed : NULL,
                                 .ended = run_ended,
                                 .stopped = run_stopped,
                                 .transferred = session->sends_detail ? run_transferred : NULL,
                                 .lost_output = note_lost_output,
                                 .wants_detail = session->sends_detail};
}

void session_add_region(struct session *session, const struct region_record *record) {
    if (session->channel >= 0) {
        tell_command(session, (struct message){MESSAGE_REGION, .region = record});
    } else if (record->depth) {
        log_region(&session->log, record, session->pending);
        write_pending(session);
    }
}

void session_add_series(struct session *session, const struct series *series) {
    tell_command(session, (struct message){MESSAGE_SERIES, .series = series});
}

void session_add_unknown_opcodes(struct session *session, const struct unknown_opcodes *unknown) {
    if (session->channel >= 0)
        tell_command(session,
                     (struct message){MESSAGE_UNKNOWN_OPCODES, .unknown_opcodes = unknown});
    else
        unknown_opcodes_merge(&session->coverage.unknown_opcodes, unknown);
}

const char *session_check_setting(const struct session *session) {
    return session->channel >= 0 ? getenv(CHANNEL_CHECK_VARIABLE) : NULL;
}

void session_add_check(struct session *session, const char *json) {
    tell_command(session, (struct message){MESSAGE_CHECK, .text = json});
}

static bool resolve_settings(struct session *session, struct error *error) {
    if (!environment_threads(&session->threads, error) ||
        !environment_apply_mode(session->config, error))
        return false;
    session->run.config = session->config;
    session->run.gpu = config_resolve(session->config, error);
    session->run.rank = environment_rank();
    const struct gpu_config *gpu = session->run.gpu;
    if (gpu) counters_name_policies(gpu);
    if (gpu && gpu->functional && watches_launches(gpu))
        fputs("warpsim: -gpgpu_debug_insn, -gpgpu_vis_thread and -gpgpu_vis_inst show nothing in "
              "functional mode\n",
              stderr);
    return gpu && selection_check(&gpu->selection, error);
}

static bool open_under_run(struct session *session, const char *channel, const char *config_text,
                           struct error *error) {
    session->channel = channel_connect(channel, error);
    loaded_files_note();
    session->progress = progress_new();
    session->sends_detail = getenv(CHANNEL_DETAIL_VARIABLE);
    const char *trace_folder = getenv(CHANNEL_TRACE_VARIABLE);
    if (trace_folder && !(session->trace_folder = strdup(trace_folder)))
        return error_out_of_memory(error);
    return session->channel >= 0 &&
           config_read_text(session->config, config_text, CHANNEL_CONFIG_VARIABLE, error) &&
           resolve_settings(session, error) &&
           (!session->run.rank.count ||
            channel_send(session->channel,
                         (struct message){MESSAGE_RANK, .rank = &session->run.rank}, error));
}

static bool open_under_swap(struct session *session, struct error *error) {
    session->run.start_seconds = wall_seconds();
    if (!session->run.origin)
        session->run.origin = default_gpu_read(session->config, NULL, NULL, error);
    if (!session->run.origin || !resolve_settings(session, error)) return false;
    session->log.run = &session->run;
    session->coverage.gpu = session->run.gpu;
    log_header(&session->log, session->pending);
    write_pending(session);
    return true;
}

static bool open_reports(struct session *session, struct error *error) {
    const char *channel = getenv(CHANNEL_VARIABLE);
    const char *config_text = getenv(CHANNEL_CONFIG_VARIABLE);
    locale_t program_locale = uselocale(c_locale());
    bool opened = channel && config_text && !session->borrows_config
                      ? open_under_run(session, channel, config_text, error)
                      : open_under_swap(session, error);
    uselocale(program_locale);
    return opened;
}

static void session_free(struct session *session) {
    if (session->channel >= 0) close(session->channel);
    if (session->pending) fclose(session->pending);
    free(session->pending_text);
    profile_free(session->profile);
    map_pages_close(&session->map_pages);
    free(session->trace_folder);
    if (!session->borrows_config) config_free(session->config);
    free(session);
}

// With no `config`, it makes its own.
static struct session *open_with(struct config *config, struct run_info run, struct error *error) {
    struct session *session = malloc(sizeof *session);
    if (!session) {
        error_out_of_memory(error);
        return NULL;
    }
    *session = (struct session){
        .config = config ? config : config_new(),
        .borrows_config = config,
        .run = run,
        .channel = -1,
    };
    session->pending = open_memstream(&session->pending_text, &session->pending_bytes);
    if (!session->config || !session->pending)
        error_out_of_memory(error);
    else if (profile_open(&session->profile, error) && open_reports(session, error))
        return session;
    session_free(session);
    return NULL;
}

struct session *session_open(struct error *error) {
    return open_with(NULL, (struct run_info){0}, error);
}

struct session *session_open_for_traces(struct config *config, const char *origin,
                                        struct error *error) {
    return open_with(config, (struct run_info){.origin = origin, .replays = true}, error);
}

static void turn_success_into_failure(int exit_status, void *unused) {
    (void)unused;
    if (exit_status != 0) return;
    fflush(NULL);
    _exit(EXIT_FAILURE);
}

void session_close(struct session *session) {
    if (session->channel >= 0) {
        loaded_files_note(); // with those that were opened since
        progress_erase(&session->progress);
        channel_hang_up(session->channel);
    } else {
        coverage_print(&session->coverage, LOG_PREFIX, session->pending);
        if (!session->is_cut_short) log_exit(&session->log, session->pending);
        write_pending(session);
        coverage_print_warnings(&session->coverage, LOG_PREFIX, stderr);
    }
    struct error error = {0};
    if (session->profile && !profile_write(session->profile, &error))
        report_failure(session, &error);
    if (session->failed) on_exit(turn_success_into_failure, NULL);
    session_free(session);
}

const struct gpu_config *session_gpu(const struct session *session) { return session->run.gpu; }
unsigned session_threads(const struct session *session) {
    return session_check_setting(session) ? 1 : session->threads; // whatever a script has set
}
struct profile *session_profile(const struct session *session) {
    return session->profile;
}
const char *session_trace_folder(const struct session *session) { return session->trace_folder; }
