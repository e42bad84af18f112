// The speed-ups as grouped bars, in an SVG that needs no script or style sheet. Lengths are in
// pixels of 1/96 inch, and a usual sweep is as wide as a page's two columns.
#include <math.h>

#include "base/util.h"
#include "report/utf8.h"
#include "sweep/bar_style.h"
#include "sweep/legend.h"
#include "sweep/markup.h"
#include "sweep/outputs.h"

enum { PAGE_WIDTH = 672, BARS_HEIGHT = 170, MARGIN = 6, AXIS_WIDTH = 44, LINE_HEIGHT = 15 };
enum { TEXT_SIZE = 11, SMALL_SIZE = 9, SWATCH_WIDTH = 16, SWATCH_HEIGHT = 10 };
enum { NARROWEST_BAR = 5, LABELLED_BAR = 9, LEVEL_LABELLED_BAR = 22, WIDEST_BAR = 36 };
enum { MOST_NAME_CHARACTERS = 28, TILT_DEGREES = 35 };

struct plot {
    const struct speedups *speedups;
    const struct plan *plan;
    struct arena *arena;
    FILE *out;
    size_t *points, point_count; // that have bars
    struct words names, notes;   // of the groups, and below them
    bool has_means, are_names_tilted;
    double bar_width, mean_bar_width, gap_width;
    double left, right, top, bottom, width, height;
    double most, step; // on the vertical axis
    struct legend legend;
    double legend_column_width;
};

// An estimate, as the reader's fonts are not known.
static double width_of(const char *text, double size) {
    return 0.6 * size * utf8_character_count(text);
}

static double widest(const struct words *texts, double size) {
    double width = 0;
    for (size_t i = 0; i < texts->count; i++) width = fmax(width, width_of(texts->items[i], size));
    return width;
}

static const char *baseline_note(const struct plan *plan) {
    if (plan->against == NO_AXIS)
        return arena_format(plan->arena, "Baseline: %s.", plan->points[0].label);
    return arena_format(plan->arena, "Baseline: %s%s.",
                        plan_label(plan, 0, plan->against, plan->against + 1),
                        plan->axis_count > 1 ? ", with each bar's other settings" : "");
}

// Where points have baselines of their own, those are left to the line at 1.
static void choose_contents(struct plot *plot) {
    const struct plan *plan = plot->plan;
    bool shows_all = plan->against == NO_AXIS || plan->axes[plan->against].labels.count == 1;
    plot->points = ARENA_NEW(plot->arena, size_t, plan->point_count);
    for (size_t point = 0; point < plan->point_count; point++)
        if (shows_all || plan_baseline(plan, point) != point)
            plot->points[plot->point_count++] = point;
    for (size_t i = 0; i < plan->program_count; i++)
        words_add(plot->arena, &plot->names,
                  shortened(plot->arena, plan->programs[i].name, MOST_NAME_CHARACTERS));
    size_t mean_count = plot->speedups->mean_program_count;
    plot->has_means = plan->program_count > 1;
    if (plot->has_means)
        words_add(plot->arena, &plot->names,
                  mean_count == plan->program_count
                      ? "geomean"
                      : arena_format(plot->arena, "geomean of %zu", mean_count));
    words_add(plot->arena, &plot->notes, baseline_note(plan));
    struct words caveats = speedups_caveats(plot->speedups);
    for (size_t i = 0; i < caveats.count; i++)
        words_add(plot->arena, &plot->notes, caveats.items[i]);
}

// The last group may be the means.
static double value_at(const struct plot *plot, size_t group, size_t bar) {
    size_t point = plot->points[bar];
    return group < plot->plan->program_count
               ? plot->speedups->of_runs[plan_run_of(plot->plan, point, group)]
               : plot->speedups->means[point];
}

// It starts at 0. A bar far above every mean is cut, and has its value written over it.
static void choose_scale(struct plot *plot) {
    static const double STEPS[] = {2, 2.5, 5, 10};
    const double HEADROOM = 1.14, MOST_OVER_MEANS = 2.5, MOST_STEPS = 7;
    double tallest = 1, tallest_mean = 1;
    for (size_t bar = 0; bar < plot->point_count; bar++) {
        tallest_mean = fmax(tallest_mean, plot->speedups->means[plot->points[bar]]);
        for (size_t group = 0; group < plot->names.count; group++)
            tallest = fmax(tallest, value_at(plot, group, bar));
    }
    if (plot->speedups->mean_program_count) tallest = fmin(tallest, tallest_mean * MOST_OVER_MEANS);
    tallest *= HEADROOM;
    double unit = pow(10, floor(log10(tallest / MOST_STEPS)));
    for (size_t i = 0; i < COUNT_OF(STEPS) && plot->step * MOST_STEPS < tallest; i++)
        plot->step = STEPS[i] * unit;
    plot->most = ceil(tallest / plot->step) * plot->step;
}

static double group_width(const struct plot *plot, size_t group) {
    double bar_width = group < plot->plan->program_count ? plot->bar_width : plot->mean_bar_width;
    return bar_width * (double)plot->point_count + plot->gap_width;
}

static void lay_out_bars(struct plot *plot) {
    const double GAP_IN_BARS = 1.2, TILT = TILT_DEGREES * M_PI / 180;
    double bars = (double)plot->point_count, groups = (double)plot->names.count;
    double room = PAGE_WIDTH - AXIS_WIDTH - 2 * MARGIN,
           width = room / groups / (bars + GAP_IN_BARS);
    if (plot->has_means && width < LABELLED_BAR)
        width = (room - bars * LABELLED_BAR) / (groups * (bars + GAP_IN_BARS) - bars);
    plot->bar_width = fmin(fmax(width, NARROWEST_BAR), WIDEST_BAR);
    plot->mean_bar_width = fmax(plot->bar_width, LABELLED_BAR);
    plot->gap_width = plot->bar_width * GAP_IN_BARS;

    double longest = widest(&plot->names, TEXT_SIZE);
    plot->are_names_tilted = longest > group_width(plot, 0);
    plot->left = MARGIN + AXIS_WIDTH;
    for (size_t i = 0; plot->are_names_tilted && i < plot->names.count; i++)
        plot->left =
            fmax(plot->left, MARGIN + width_of(plot->names.items[i], TEXT_SIZE) * cos(TILT) -
                                 group_width(plot, 0) * ((double)i + 0.5));
    plot->right = plot->left;
    for (size_t i = 0; i < plot->names.count; i++) plot->right += group_width(plot, i);
    plot->height = LINE_HEIGHT + (plot->are_names_tilted ? longest * sin(TILT) : 0);
}

static void lay_out(struct plot *plot) {
    lay_out_bars(plot);
    struct legend *legend = &plot->legend;
    *legend = legend_of(plot->plan, plot->points, plot->point_count);
    for (size_t i = 0; i < legend->count; i++)
        plot->legend_column_width =
            fmax(plot->legend_column_width,
                 width_of(legend->entries[i].label, TEXT_SIZE) + SWATCH_WIDTH + 2 * MARGIN);
    double room = fmax(plot->right, PAGE_WIDTH) - plot->left;
    legend_arrange(legend, max_u64((size_t)(room / plot->legend_column_width), 1));

    double legend_width = plot->legend_column_width * (double)legend->column_count;
    plot->top = 3 * MARGIN + LINE_HEIGHT * (double)legend->row_count;
    plot->bottom = plot->top + BARS_HEIGHT;
    plot->height += plot->bottom + LINE_HEIGHT * (double)plot->notes.count + MARGIN;
    plot->width = MARGIN + fmax(plot->right,
                                plot->left + fmax(legend_width, widest(&plot->notes, SMALL_SIZE)));
}

static double y_of(const struct plot *plot, double value) {
    return plot->bottom - BARS_HEIGHT * fmin(value / plot->most, 1);
}

struct text_style {
    int size, degrees;
    const char *anchor, *more;
};

static void draw_text(const struct plot *plot, double x, double y, struct text_style style,
                      const char *text) {
    fprintf(plot->out,
            "<text transform=\"translate(%.2f %.2f) rotate(%d)\" font-size=\"%d\" "
            "text-anchor=\"%s\"%s>%s</text>\n",
            x, y, -style.degrees, style.size, style.anchor, style.more ? style.more : "",
            markup_of(plot->arena, text));
}

static void draw_line(const struct plot *plot, double x1, double y1, double x2, double y2,
                      const char *paint) {
    fprintf(plot->out, "<path d=\"M%.2f %.2fL%.2f %.2f\" %s/>\n", x1, y1, x2, y2, paint);
}

static void draw_scale(const struct plot *plot) {
    int decimals = 0;
    while (fabs(remainder(plot->step * pow(10, decimals), 1)) > 1e-6) decimals++;
    for (int i = 0; i <= (int)lround(plot->most / plot->step); i++) {
        double y = y_of(plot, i * plot->step);
        draw_line(plot, plot->left - 3, y, plot->right, y,
                  "stroke=\"#d0d0d0\" stroke-width=\"0.5\"");
        draw_text(plot, plot->left - 5, y + 4, (struct text_style){TEXT_SIZE, 0, "end", NULL},
                  arena_format(plot->arena, "%.*f", decimals, i * plot->step));
    }
    draw_text(plot, plot->left - AXIS_WIDTH + 6, (plot->top + plot->bottom) / 2,
              (struct text_style){TEXT_SIZE, 90, "middle", NULL}, "Speed-up");
}

// Just above `y`, and upright unless the bar is wide.
static void draw_bar_label(const struct plot *plot, struct box bar, double y, const char *text,
                           const char *more) {
    double middle = bar.x + bar.width / 2;
    int size = (int)fmin(SMALL_SIZE, bar.width + 2);
    if (bar.width >= LEVEL_LABELLED_BAR && width_of(text, size) <= bar.width)
        draw_text(plot, middle, y - 3, (struct text_style){size, 0, "middle", more}, text);
    else
        draw_text(plot, middle + size * 0.35, y - 3, (struct text_style){size, 90, "start", more},
                  text);
}

static void draw_bar(const struct plot *plot, size_t group, size_t index, double x, double width) {
    size_t point = plot->points[index];
    double value = value_at(plot, group, index), y = y_of(plot, value);
    struct box bar = {x, y, width, plot->bottom - y};
    const char *text =
        !isnan(value) ? arena_format(plot->arena, value < 10 ? "%.2f" : "%.1f", value)
        : group < plot->plan->program_count
            ? speedups_why_none(plot->speedups, plan_run_of(plot->plan, point, group))
            : "no mean";
    fprintf(plot->out, "<g class=\"bar\"><title>%s at %s: %s</title>",
            markup_of(plot->arena, plot->names.items[group]),
            markup_of(plot->arena, plot->plan->points[point].label), text);
    if (isnan(value)) {
        draw_bar_label(plot, bar, plot->bottom, arena_format(plot->arena, "\u00d7 %s", text),
                       " fill=\"#a02000\"");
    } else {
        bar_draw(plot->plan, point, bar, plot->out);
        // A label keeps clear of the line at 1.
        double line_y = y_of(plot, 1), label_height = width >= LEVEL_LABELLED_BAR ? 12 : 24;
        if (value > plot->most)
            draw_text(plot, x + width / 2,
                      plot->top - 3 - SMALL_SIZE * (int)(index % 2 && width < LEVEL_LABELLED_BAR),
                      (struct text_style){SMALL_SIZE, 0, "middle", NULL}, text);
        else if (width >= LABELLED_BAR)
            draw_bar_label(plot, bar, y > line_y && y - label_height < line_y ? line_y : y, text,
                           NULL);
    }
    fputs("</g>\n", plot->out);
}

static void draw_groups(const struct plot *plot) {
    double x = plot->left;
    for (size_t group = 0; group < plot->names.count; group++) {
        bool is_means = group == plot->plan->program_count;
        double width = group_width(plot, group),
               bar_width = is_means ? plot->mean_bar_width : plot->bar_width;
        if (is_means)
            draw_line(plot, x, plot->top, x, plot->bottom, "stroke=\"#000\" stroke-width=\"0.5\"");
        for (size_t i = 0; i < plot->point_count; i++)
            draw_bar(plot, group, i, x + plot->gap_width / 2 + bar_width * (double)i, bar_width);
        struct text_style style = {TEXT_SIZE, plot->are_names_tilted ? TILT_DEGREES : 0,
                                   plot->are_names_tilted ? "end" : "middle",
                                   is_means ? " font-weight=\"bold\"" : NULL};
        draw_text(plot, x + width / 2 + (plot->are_names_tilted ? 4 : 0),
                  plot->bottom + (plot->are_names_tilted ? 11 : 14), style,
                  plot->names.items[group]);
        x += width;
    }
}

static void draw_legend(const struct plot *plot) {
    for (size_t i = 0; i < plot->legend.count; i++) {
        const struct legend_entry *entry = &plot->legend.entries[i];
        double x = plot->left + plot->legend_column_width * (double)entry->column,
               y = MARGIN + LINE_HEIGHT * (double)entry->row;
        bar_draw(plot->plan, entry->point, (struct box){x, y, SWATCH_WIDTH, SWATCH_HEIGHT},
                 plot->out);
        draw_text(plot, x + SWATCH_WIDTH + 4, y + SWATCH_HEIGHT - 1,
                  (struct text_style){TEXT_SIZE, 0, "start", NULL}, entry->label);
    }
}

bool write_plot(const struct speedups *speedups, FILE *out) {
    struct plot plot = {speedups, speedups->plan, speedups->plan->arena, .out = out};
    choose_contents(&plot);
    choose_scale(&plot);
    lay_out(&plot);
    double width = ceil(plot.width), height = ceil(plot.height);
    fprintf(
        out,
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%g\" height=\"%g\" "
        "viewBox=\"0 0 %g %g\" font-family=\"Helvetica, Arial, 'Liberation Sans', sans-serif\">\n"
        "<rect width=\"%g\" height=\"%g\" fill=\"#fff\"/>\n",
        width, height, width, height, width, height);
    bar_define_hatchings(out);
    draw_scale(&plot);
    draw_groups(&plot);
    draw_line(&plot, plot.left, y_of(&plot, 1), plot.right, y_of(&plot, 1),
              "id=\"baseline\" stroke=\"#000\" stroke-dasharray=\"4 2\"");
    fprintf(out, "<path d=\"M%.2f %.2fV%.2fH%.2f\" fill=\"none\" stroke=\"#000\"/>\n", plot.left,
            plot.top, plot.bottom, plot.right);
    draw_legend(&plot);
    for (size_t i = 0; i < plot.notes.count; i++)
        draw_text(&plot, plot.left,
                  plot.height - MARGIN - LINE_HEIGHT * (double)(plot.notes.count - 1 - i),
                  (struct text_style){SMALL_SIZE, 0, "start", " fill=\"#444\""},
                  plot.notes.items[i]);
    fputs("</svg>\n", out);
    return true;
}
