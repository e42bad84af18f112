#include "tools/run_reports.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "check/report.h"
#include "report/log.h"
#include "report/output.h"
#include "report/stats.h"
#include "report/summary.h"
#include "tools/commands.h"

struct report_file {
    char *path;
    FILE *stream; // NULL if it is not wanted, or has been given up
};

struct reports {
    struct report_file log_file, stats_file, summary_file;
    const struct stat_options *stat;
    struct check_report *check;
    struct rank *ranks; // by process, as far as any has said
    unsigned ranked_count;
    struct log log;
    struct stats *stats;
    struct tally tally;
    struct coverage coverage;
    uint64_t launch_count;
    bool failed;
};

// "stats.json" becomes "stats.rank2.json". A device or a pipe keeps its name.
static char *path_of_rank(const char *path, struct rank rank) {
    struct stat status;
    bool is_special = stat(path, &status) == 0 && !S_ISREG(status.st_mode);
    if (!rank.count || is_special || strncmp(path, "/dev/std", strlen("/dev/std")) == 0)
        return strdup(path);
    const char *name = basename(path), *dot = strrchr(name, '.');
    int stem_bytes = (int)(dot && dot > name ? (size_t)(dot - path) : strlen(path));
    char *own;
    return asprintf(&own, "%.*s.rank%u%s", stem_bytes, path, rank.number, path + stem_bytes) < 0
               ? NULL
               : own;
}

static bool open_file(struct report_file *file, const char *path, struct rank rank,
                      struct error *error) {
    if (!path) return true;
    file->path = path_of_rank(path, rank);
    if (!file->path) return error_out_of_memory(error);
    file->stream = fopen(file->path, "we");
    return file->stream || file_error(error, "write", file->path);
}

static bool is_same_file(FILE *first, FILE *second) {
    struct stat a, b;
    return first && second && fstat(fileno(first), &a) == 0 && fstat(fileno(second), &b) == 0 &&
           S_ISREG(a.st_mode) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

static bool flushed(FILE *stream) { return fflush(stream) == 0 && !ferror(stream); }

static bool write_headers(struct reports *reports, char *const *command, struct error *error) {
    FILE *log = reports->log_file.stream, *stats = reports->stats_file.stream;
    if (is_same_file(log, stats))
        return error_set(error, ERROR_INVALID_VALUE, "--log and --stats need a file each");
    if (is_same_file(log, reports->summary_file.stream) ||
        is_same_file(stats, reports->summary_file.stream))
        return error_set(error, ERROR_INVALID_VALUE, "-o needs a file of its own");
    if (log) {
        log_header(&reports->log, log);
        if (!flushed(log)) return file_error(error, "write", reports->log_file.path);
    }
    if (stats) {
        reports->stats = stats_open(fileno(stats), reports->log.run, command);
        if (!reports->stats) return file_error(error, "write", reports->stats_file.path);
    }
    return true;
}

struct reports *reports_open(const struct run_info *run, const struct report_wishes *wishes,
                             char *const *command, struct error *error) {
    struct reports *reports = malloc(sizeof *reports);
    if (reports)
        *reports = (struct reports){.stat = wishes->stat,
                                    .check = wishes->check,
                                    .log.run = run,
                                    .tally.run = run,
                                    .coverage.gpu = run->gpu};
    if (!reports)
        error_out_of_memory(error);
    else if (open_file(&reports->log_file, wishes->log_path, run->rank, error) &&
             open_file(&reports->stats_file, wishes->stats_path, run->rank, error) &&
             open_file(&reports->summary_file, wishes->summary_path, run->rank, error) &&
             write_headers(reports, command, error))
        return reports;
    reports_free(reports);
    return NULL;
}

static bool close_file(struct report_file *file) {
    FILE *stream = file->stream;
    file->stream = NULL;
    return !stream || fclose(stream) == 0;
}

static void give_up(struct reports *reports, struct report_file *file) {
    struct error error = {0};
    file_error(&error, "write", file->path);
    error_append(&error, "; it is incomplete");
    command_fail(&error);
    close_file(file);
    reports->failed = true;
}

static void check_memory(struct reports *reports, bool had_enough) {
    if (had_enough || reports->failed) return;
    fputs("warpsim: the host is out of memory; the summary is incomplete\n", stderr);
    reports->failed = true;
}

// False with errno set.
static bool add_to_stats(struct stats *stats, struct message message, unsigned process) {
    switch (message.kind) {
    case MESSAGE_LAUNCH: return stats_add_launch(stats, message.launch, process);
    case MESSAGE_TRANSFER: return stats_add_transfer(stats, message.transfer, process);
    case MESSAGE_REGION: return stats_add_region(stats, message.region, process);
    case MESSAGE_RANK: stats_add_rank(stats, *message.rank, process); return true;
    case MESSAGE_SERIES: stats_add_series(stats, message.series, process); return true;
    default: return true;
    }
}

static bool add_to_log(struct log *log, struct message message, FILE *out) {
    if (message.kind == MESSAGE_REGION) log_region(log, message.region, out);
    if (message.kind == MESSAGE_LAUNCH) {
        log_launch_started(log, message.launch, out);
        log_launch_ended(log, message.launch, out);
    }
    return flushed(out);
}

// False when out of memory.
static bool add_to_check(struct reports *reports, struct message message, unsigned process) {
    struct check_report *check = reports->check;
    if (message.kind == MESSAGE_LAUNCH) {
        check->launches++;
        check->has_faulted |= message.launch->end == LAUNCH_FAULTED;
    }
    check->was_stopped |= message.kind == MESSAGE_STOP;
    if (message.kind == MESSAGE_RANK) {
        struct rank *ranks = reallocarray(reports->ranks, process + 1, sizeof *ranks);
        if (!ranks) return false;
        while (reports->ranked_count < process) ranks[reports->ranked_count++] = (struct rank){0};
        ranks[reports->ranked_count++] = *message.rank;
        reports->ranks = ranks;
    }
    return message.kind != MESSAGE_CHECK ||
           check_report_add(check, message.text,
                            process < reports->ranked_count ? reports->ranks[process]
                                                            : (struct rank){0});
}

void reports_add(struct reports *reports, struct message message, unsigned process) {
    struct launch_record numbered;
    if (reports->check) check_memory(reports, add_to_check(reports, message, process));
    if (message.kind == MESSAGE_LAUNCH) {
        numbered = *message.launch;
        numbered.number = ++reports->launch_count;
        message.launch = &numbered;
        coverage_add_launch(&reports->coverage, &numbered);
        check_memory(reports, tally_add_launch(&reports->tally, &numbered));
    }
    if (message.kind == MESSAGE_REGION)
        check_memory(reports, tally_add_region(&reports->tally, message.region, process));
    if (message.kind == MESSAGE_UNKNOWN_OPCODES)
        unknown_opcodes_merge(&reports->coverage.unknown_opcodes, message.unknown_opcodes);
    reports->coverage.stopped |= message.kind == MESSAGE_STOP;
    if (reports->stats_file.stream && !add_to_stats(reports->stats, message, process))
        give_up(reports, &reports->stats_file);
    if (reports->log_file.stream && !add_to_log(&reports->log, message, reports->log_file.stream))
        give_up(reports, &reports->log_file);
}

void reports_finish(struct reports *reports, int wait_status) {
    tally_finish(&reports->tally);
    if (reports->check) reports->check->was_killed = WIFSIGNALED(wait_status);
    if (reports->log_file.stream)
        coverage_print(&reports->coverage, LOG_PREFIX, reports->log_file.stream);
    // Scripts take this line to mean that the program was not killed.
    bool has_ended =
        WIFEXITED(wait_status) && !(reports->log.run->replays && WEXITSTATUS(wait_status));
    if (reports->log_file.stream && has_ended) log_exit(&reports->log, reports->log_file.stream);
    if (!close_file(&reports->log_file)) give_up(reports, &reports->log_file);
    if (reports->stats_file.stream &&
        !(stats_finish(reports->stats, &reports->tally, &reports->coverage, wait_status) &&
          close_file(&reports->stats_file)))
        give_up(reports, &reports->stats_file);
}

static bool print_summary(const struct reports *reports, FILE *out) {
    if (reports->check && reports->summary_file.stream)
        check_report_print_verdict(reports->check, stderr);
    if (reports->check) return check_report_print(reports->check, out);
    if (reports->stat && reports->stat->form != STAT_TEXT) {
        coverage_print_warnings(&reports->coverage, LOG_PREFIX, stderr);
        return stat_print_data(&reports->tally, reports->stat, out);
    }
    if (reports->stat)
        stat_print_text(&reports->tally, reports->stat, out);
    else
        summary_print(&reports->tally, out);
    coverage_print_selection(reports->coverage.gpu, "  ", out);
    coverage_print(&reports->coverage, "  ", out);
    if (reports->stat) stat_print_verdict(&reports->tally, out);
    return true;
}

// It goes in one write, so that the summaries of ranks do not mingle.
void reports_print_summary(struct reports *reports) {
    char *text = NULL;
    size_t bytes = 0;
    FILE *out = open_memstream(&text, &bytes), *file = reports->summary_file.stream;
    check_memory(reports, out && print_summary(reports, out));
    check_memory(reports, out && fclose(out) == 0);
    bool written = write_all(file ? fileno(file) : STDERR_FILENO, text, bytes);
    if (file && !(written && close_file(&reports->summary_file)))
        give_up(reports, &reports->summary_file);
    free(text);
}

bool reports_are_whole(const struct reports *reports) {
    return !reports->failed && (!reports->check || check_report_is_clean(reports->check));
}

void reports_free(struct reports *reports) {
    if (!reports) return;
    struct report_file *const files[] = {&reports->log_file, &reports->stats_file,
                                         &reports->summary_file};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        close_file(files[i]);
        free(files[i]->path);
    }
    free(reports->ranks);
    stats_free(reports->stats);
    tally_clear(&reports->tally);
    free(reports);
}
