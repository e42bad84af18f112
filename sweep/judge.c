#include "sweep/judge.h"

#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>

#include "report/json.h"
#include "sweep/run.h"
#include "view/stats_file.h"

static json_t *figures_of(const json_t *owner) {
    return json_pack("{sOsOsO}", "launches", json_object_get(owner, "launches"), "counters",
                     json_object_get(owner, "counters"), "rates", json_object_get(owner, "rates"));
}

static json_t *all_figures(const json_t *root) {
    json_t *kernels = json_array(), *kernel;
    size_t index;
    json_array_foreach(json_object_get(root, "kernels"), index, kernel) {
        if (!is_same_text(text_at(kernel, "mode"), "timing")) continue;
        json_t *kept = figures_of(kernel);
        const char *limit = text_at(json_object_get(kernel, "verdict"), "limit");
        json_put(&kept, "kernel", json_string(text_at(kernel, "kernel")));
        json_put(&kept, "name", json_string(text_at(kernel, "name")));
        json_put(&kept, "limit", json_string(limit ? limit : ""));
        json_push(&kernels, kept);
    }
    return json_pack("{soso}", "total", figures_of(json_object_get(root, "total")), "kernels",
                     kernels);
}

// As by scancel, or for want of memory: another try may go well.
static bool comes_from_outside(int signal) {
    return signal == SIGTERM || signal == SIGKILL || signal == SIGINT || signal == SIGHUP;
}

// The stats know a plug-in's illegal choice only as a fault.
static void explain_fault(const char *stderr_path, struct result *result) {
    result_set(result, RUN_FAILED, "a kernel faulted");
    FILE *in = fopen(stderr_path, "re");
    if (!in) return;
    for (char line[BUFSIZ]; fgets(line, sizeof line, in);) {
        const char *cause = strstr(line, "warpsim: the plug-in ");
        if (!cause) continue;
        cause += strlen("warpsim: ");
        result_set(result, RUN_FAILED, "%.*s", (int)strcspn(cause, "\n"), cause);
        break;
    }
    fclose(in);
}

// A program that ignores CUDA's errors ends with 0 after a fault.
static void judge_exit(const struct plan *plan, size_t run, const struct stats_file *stats,
                       int status, struct result *result) {
    bool records = plan->records;
    if (integer_at(stats->launch_ends, "fault"))
        explain_fault(plan_run_file(plan, run, RUN_STDERR).text, result);
    else if (integer_at(stats->launch_ends, "limit") && status <= 1 && !records)
        result_set(result, RUN_LIMIT, "a -gpgpu_max_* option ended it");
    else if (status)
        result_set(result, RUN_FAILED, "exit status %d", status);
    else if (!integer_at(json_object_get(stats->root, "total"), "launches"))
        result_set(result, RUN_FAILED, "no kernel was %s", records ? "launched" : "timed");
    else
        result_set(result, RUN_OK, "%s", "");
}

json_t *judge_run(const struct plan *plan, size_t run, int wait_status, struct result *result) {
    if (WIFSIGNALED(wait_status)) {
        int signal = WTERMSIG(wait_status);
        result_set(result, comes_from_outside(signal) ? RUN_KILLED : RUN_FAILED, "signal %d (%s)",
                   signal, strsignal(signal));
        return NULL;
    }
    struct stats_file stats;
    struct error error = {0};
    json_t *figures = NULL;
    if (stats_file_read(&stats, plan_run_file(plan, run, RUN_STATS).text, (struct stats_wishes){0},
                        &error) &&
        stats.is_finished)
        judge_exit(plan, run, &stats, WEXITSTATUS(wait_status), result);
    else
        result_set(result, RUN_DISCARDED, "warpsim could not finish its stats; see " RUN_STDERR);
    if (has_figures(result->state) && !plan->records && !(figures = all_figures(stats.root)))
        result_set(result, RUN_DISCARDED, "the host is out of memory");
    stats_file_clear(&stats);
    error_clear(&error);
    return figures;
}
