// A sweep's index.html: the plot, the speed-ups and the runs. It has no script, and loads nothing.
#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "sweep/markup.h"
#include "sweep/outputs.h"
#include "sweep/run.h"

__asm__(".pushsection .rodata\n"
        "report_style:\n"
        ".incbin \"view/page/page.css\"\n"
        ".byte 0\n"
        ".popsection");
extern const char report_style[] __attribute__((visibility("hidden")));

static const char OWN_STYLE[] = "#plot svg { display: block; zoom: 1.6; }\n"
                                "#plot .scroll, #runs .scroll { max-height: none; }\n"
                                "a { color: var(--accent); }\n";

static void print_head(const struct speedups *speedups, FILE *out) {
    const struct plan *plan = speedups->plan;
    const char *name = markup_of(plan->arena, basename(plan->folder));
    fprintf(out,
            "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
            "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
            "<meta http-equiv=\"Content-Security-Policy\"\n"
            "      content=\"default-src 'none'; style-src 'unsafe-inline'; img-src data:\">\n"
            "<link rel=\"icon\" href=\"data:,\">\n<title>warpsim sweep: %s</title>\n"
            "<style>\n%s%s</style>\n</head>\n<body>\n"
            "<header><h1>warpsim sweep</h1><code>%s</code><span>%s</span></header>\n<main>\n",
            name, report_style, OWN_STYLE, name, count_states(plan, speedups->results));
}

// The link holds the plot itself, so that it works when the page is sent on alone.
static bool print_plot(const struct speedups *speedups, FILE *out) {
    char *svg = NULL;
    size_t bytes;
    FILE *memory = open_memstream(&svg, &bytes);
    bool is_whole = memory && write_plot(speedups, memory);
    if (memory) is_whole &= fclose(memory) == 0;
    if (is_whole) {
        fputs("<section id=\"plot\"><h2>Speed-up over the baseline<small><a download=\"" PLOT_FILE
              "\" href=\"data:image/svg+xml,",
              out);
        for (const unsigned char *at = (unsigned char *)svg; *at; at++)
            fprintf(out, isalnum(*at) || strchr("=./-", *at) ? "%c" : "%%%02X", *at);
        fprintf(out,
                "\">Download as SVG</a></small></h2>\n<div class=\"scroll\">%s</div></section>\n",
                svg);
    }
    free(svg);
    return is_whole;
}

static void print_text_cell(struct arena *arena, const char *text, FILE *out) {
    const char *markup = markup_of(arena, text);
    fprintf(out, "<td class=\"text\" title=\"%s\">%s</td>", markup, markup);
}

static void print_speedup_cell(double speedup, const char *why_none, FILE *out) {
    if (isnan(speedup))
        fprintf(out, "<td class=\"worse\">%s</td>", why_none);
    else
        fprintf(out, "<td>%.3f</td>", speedup);
}

static void print_speedups(const struct speedups *speedups, FILE *out) {
    const struct plan *plan = speedups->plan;
    fputs("<section id=\"speedups\"><h2>Speed-ups<small>by simulated time</small></h2>\n"
          "<div class=\"scroll\"><table><thead><tr><th class=\"text\">Point</th>"
          "<th>Geometric mean</th>",
          out);
    for (size_t i = 0; i < plan->program_count; i++)
        fprintf(out, "<th>%s</th>", markup_of(plan->arena, plan->programs[i].name));
    fputs("</tr></thead><tbody>\n", out);
    for (size_t point = 0; point < plan->point_count; point++) {
        fputs("<tr>", out);
        print_text_cell(plan->arena, plan->points[point].label, out);
        print_speedup_cell(speedups->means[point], "none", out);
        for (size_t i = 0; i < plan->program_count; i++) {
            size_t run = plan_run_of(plan, point, i);
            print_speedup_cell(speedups->of_runs[run], speedups_why_none(speedups, run), out);
        }
        fputs("</tr>\n", out);
    }
    fputs("</tbody></table></div>\n", out);
    struct words caveats = speedups_caveats(speedups);
    for (size_t i = 0; i < caveats.count; i++)
        fprintf(out, "<p class=\"muted\">%s</p>\n", markup_of(plan->arena, caveats.items[i]));
    fputs("</section>\n", out);
}

static void print_run(const struct speedups *speedups, size_t run, FILE *out) {
    static const char *const FILES[] = {RUN_STDOUT, RUN_STDERR, RUN_CONFIG, RUN_STATS, NULL};
    const struct plan *plan = speedups->plan;
    const struct result *result = &speedups->results[run];
    fputs("<tr>", out);
    print_text_cell(plan->arena, plan->points[plan_point_of(plan, run)].label, out);
    fprintf(out, "<td class=\"prose%s\">%s%s%s</td><td>",
            has_figures(result->state) ? "" : " worse", run_state_name(result->state),
            *result->detail ? ": " : "", markup_of(plan->arena, result->detail));
    if (has_figures(result->state) && !plan->records) fprintf(out, "%" PRIu64, result->cycles);
    fputs("</td><td>", out);
    if (*result->host)
        fprintf(out, "%.1f s on %s", result->host_seconds, markup_of(plan->arena, result->host));
    fputs("</td><td>", out);
    for (size_t i = 0; *result->host && FILES[i]; i++)
        fprintf(out, " <a href=\"%s/%s\">%s</a>", plan_run_folder(plan, run).text, FILES[i],
                FILES[i]);
    fputs("</td></tr>\n", out);
}

static void print_runs(const struct speedups *speedups, FILE *out) {
    const struct plan *plan = speedups->plan;
    const char *second_file = plan->records ? REPLAY_FILE : KERNELS_FILE;
    fprintf(out,
            "<section id=\"runs\"><h2>Runs<small><a href=\"" RESULTS_FILE "\">" RESULTS_FILE
            "</a>, <a href=\"%s\">%s</a></small></h2>\n<div class=\"scroll\"><table><thead><tr>"
            "<th class=\"text\">Point</th><th class=\"text\">Status</th><th>Cycles</th>"
            "<th>Host time</th><th>Files</th></tr></thead><tbody>\n",
            second_file, second_file);
    for (size_t i = 0; i < plan->program_count; i++) {
        const struct plan_program *program = &plan->programs[i];
        fprintf(out,
                "<tr class=\"group\"><td class=\"prose\" colspan=\"5\">%s <code class=\"muted\">%s"
                "</code></td></tr>\n",
                markup_of(plan->arena, program->name),
                markup_of(plan->arena, words_quoted(plan->arena, &program->command)));
        for (size_t point = 0; point < plan->point_count; point++)
            print_run(speedups, plan_run_of(plan, point, i), out);
    }
    fputs("</tbody></table></div></section>\n", out);
}

bool write_page(const struct speedups *speedups, FILE *out) {
    print_head(speedups, out);
    if (!speedups->plan->records) {
        if (!print_plot(speedups, out)) return false;
        print_speedups(speedups, out);
    }
    print_runs(speedups, out);
    fputs("</main>\n</body>\n</html>\n", out);
    return true;
}
