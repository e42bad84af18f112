#include "sweep/outputs.h"

#include <math.h>
#include <stdint.h>

#include "base/plain_text.h"
#include "base/util.h"
#include "report/json.h"
#include "sweep/run.h"
#include "tools/output_file.h"

enum { MOST_SUMMARY_POINTS = 50 };

// A sweep file for the traces that were recorded. A text of JSON is one of YAML too.
static bool write_replay_file(const struct speedups *speedups, FILE *out) {
    const struct plan *plan = speedups->plan;
    fputs("version: 1\nprograms:\n", out);
    for (size_t run = 0; run < plan_run_count(plan); run++) {
        if (!has_figures(speedups->results[run].state)) continue;
        const char *name = plan_program_of(plan, run)->name;
        if (plan->point_count > 1)
            name = arena_format(plan->arena, "%s (%s)", name,
                                plan->points[plan_point_of(plan, run)].label);
        json_t *text = json_text(name);
        if (!text) return false;
        fputs("  ", out);
        json_dumpf(text, out, JSON_ENCODE_ANY);
        json_decref(text);
        fprintf(out, ": {traces: \"%s/" RUN_TRACES "\"}\n", plan_run_folder(plan, run).text);
    }
    return true;
}

bool outputs_write(const struct plan *plan, const struct result *results, struct error *error) {
    static const struct {
        const char *name;
        bool (*write)(const struct speedups *speedups, FILE *out);
        bool is_for_timing, is_for_recording;
    } FILES[] = {{RESULTS_FILE, write_results_table, true, true},
                 {KERNELS_FILE, write_kernels_table, true, false},
                 {PLOT_FILE, write_plot, true, false},
                 {REPLAY_FILE, write_replay_file, false, true},
                 {PAGE_FILE, write_page, true, true}};
    struct speedups speedups = speedups_of(plan, results);
    for (size_t i = 0; i < COUNT_OF(FILES); i++) {
        const char *path = path_from(plan->arena, plan->folder, FILES[i].name);
        struct output_file file;
        if (!(plan->records ? FILES[i].is_for_recording : FILES[i].is_for_timing))
            remove(path);
        else if (!output_file_open(&file, path, error) ||
                 !output_file_close(&file, FILES[i].write(&speedups, file.stream), error))
            return false;
    }
    return true;
}

const char *count_states(const struct plan *plan, const struct result *results) {
    size_t counts[RUN_STATE_COUNT] = {0};
    for (size_t run = 0; run < plan_run_count(plan); run++) counts[results[run].state]++;
    const char *text = "";
    for (enum run_state state = 0; state < RUN_STATE_COUNT; state++)
        if (counts[state])
            text = arena_format(plan->arena, "%s%s%zu %s", text, *text ? ", " : "", counts[state],
                                run_state_name(state));
    return text;
}

static void print_line(const char *text) {
    print_plainly(stdout, text, SIZE_MAX);
    putchar('\n');
}

static void print_means(const struct speedups *speedups) {
    const struct plan *plan = speedups->plan;
    if (!speedups->mean_program_count) return;
    puts(plan->program_count > 1 ? "Speed-up, as a geometric mean:" : "Speed-up:");
    for (size_t point = 0; point < min_u64(plan->point_count, MOST_SUMMARY_POINTS); point++) {
        if (isnan(speedups->means[point]))
            printf("%9s  ", "none");
        else
            printf("%9.3f  ", speedups->means[point]);
        print_line(plan->points[point].label);
    }
    if (plan->point_count > MOST_SUMMARY_POINTS) puts("The page has the rest.");
    struct words caveats = speedups_caveats(speedups);
    for (size_t i = 0; i < caveats.count; i++) print_line(caveats.items[i]);
}

static size_t first_in_state(const struct plan *plan, const struct result *results,
                             enum run_state state) {
    size_t run = 0;
    while (run < plan_run_count(plan) && results[run].state != state) run++;
    return run;
}

// A file that is not there fails a program at every point.
static bool may_lack_a_file(const struct plan *plan, const struct result *results, size_t run) {
    for (size_t point = 0; point < plan->point_count; point++)
        if (results[plan_run_of(plan, point, run % plan->program_count)].state != RUN_FAILED)
            return false;
    return !plan_program_of(plan, run)->is_traces;
}

static void print_advice(const struct plan *plan, const struct result *results,
                         const char *folder) {
    size_t count = plan_run_count(plan), failed = first_in_state(plan, results, RUN_FAILED);
    if (failed < count) {
        printf("For a failure's cause, see %s/" RUN_STDERR ". --retry runs them again.\n",
               path_from(plan->arena, folder, plan_run_folder(plan, failed).text));
        if (may_lack_a_file(plan, results, failed))
            puts("A run works in a folder of its own: declare as an input any file that it opens "
                 "by a\nrelative path, unless an argument names it.");
    }
    size_t discarded = first_in_state(plan, results, RUN_DISCARDED);
    if (discarded < count && strstr(results[discarded].detail, CHANGED_MEANWHILE))
        puts("Runs share any file that has a full path: give an output a relative one, or "
             "--ignore it.");
    if (first_in_state(plan, results, RUN_QUEUED) < count)
        puts("The same command collects what is queued.");
    else if (discarded < count || first_in_state(plan, results, RUN_KILLED) < count ||
             first_in_state(plan, results, RUN_MISSING) < count)
        puts("The same command runs what is not finished.");
}

void outputs_print_summary(const struct plan *plan, const struct result *results,
                           const char *folder) {
    struct speedups speedups = speedups_of(plan, results);
    print_means(&speedups);
    printf("Runs: %s. See %s and %s.\n", count_states(plan, results),
           path_from(plan->arena, folder, PAGE_FILE),
           path_from(plan->arena, folder, plan->records ? REPLAY_FILE : RESULTS_FILE));
    print_advice(plan, results, folder);
}
