// results.csv and kernels.csv. A run's figures are read when its rows are due, and then let go.
#include <math.h>
#include <stdlib.h>

#include "report/csv.h"
#include "report/json.h"
#include "report/rates.h"
#include "sweep/outputs.h"

enum { TABLES_VERSION = 1 };

struct table {
    const struct speedups *speedups;
    const struct plan *plan;
    struct words counters, rates;
    FILE *out;
};

static json_t *figures_at(const struct table *table, size_t run) {
    return has_figures(table->speedups->results[run].state) ? result_figures(table->plan, run)
                                                            : NULL;
}

static int by_text(const void *a, const void *b) { return strcmp(*(char **)a, *(char **)b); }

// Plug-ins' counters follow warpsim's own, in the order of their names.
static void add_plugin_counters(struct table *table) {
    const struct plan *plan = table->plan;
    size_t first = table->counters.count;
    for (size_t run = 0; run < plan_run_count(plan); run++) {
        json_t *figures = plan_config_of(plan, run)->plugins.count ? figures_at(table, run) : NULL;
        const json_t *value;
        const char *name;
        json_object_foreach(json_object_get(json_object_get(figures, "total"), "counters"), name,
                            value) {
            if (is_name_of_plugin_item(name) && !words_have(&table->counters, name))
                words_add(plan->arena, &table->counters, arena_format(plan->arena, "%s", name));
        }
        json_decref(figures);
    }
    qsort(table->counters.items + first, table->counters.count - first, sizeof(char *), by_text);
}

static struct table table_for(const struct speedups *speedups, FILE *out) {
    struct table table = {speedups, speedups->plan, .out = out};
    struct arena *arena = table.plan->arena;
    if (table.plan->records) return table;
    words_add(arena, &table.counters, "cycles");
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        if (i != COUNTER_INDEX(cycles) && !counter_is_of_policy(i))
            words_add(arena, &table.counters, counter_info(i)->name);
    add_plugin_counters(&table);
#define X(name, unit, meaning) words_add(arena, &table.rates, #name);
    RATES(X)
#undef X
    return table;
}

// One byte that is not UTF-8 would make most readers refuse the whole table.
static void print_text(const struct table *table, const char *text) {
    csv_print_next_text(table->out, text_in_utf8(table->plan->arena, text ? text : ""));
}

static void print_real(const struct table *table, double number) {
    fputc(',', table->out);
    if (!isnan(number)) fprintf(table->out, "%.10g", number);
}

static void print_number(const struct table *table, const json_t *value) {
    if (json_is_integer(value))
        fprintf(table->out, ",%" JSON_INTEGER_FORMAT, json_integer_value(value));
    else
        print_real(table, json_is_real(value) ? json_real_value(value) : NAN);
}

// `own` is the columns between the axes and the figures.
static void print_header(const struct table *table, const char *own) {
    fputs("version,program,point", table->out);
    for (size_t i = 0; i < table->plan->axis_count; i++) {
        const char *name = table->plan->axes[i].name;
        bool is_taken = words_have(&table->counters, name) || words_have(&table->rates, name);
        print_text(table, is_taken ? arena_format(table->plan->arena, "option.%s", name) : name);
    }
    fprintf(table->out, ",%s,speedup,launches", own);
    for (size_t i = 0; i < table->counters.count; i++) print_text(table, table->counters.items[i]);
    for (size_t i = 0; i < table->rates.count; i++) print_text(table, table->rates.items[i]);
    fputc('\n', table->out);
}

static void start_row(const struct table *table, size_t run) {
    const struct plan *plan = table->plan;
    size_t point = plan_point_of(plan, run);
    fprintf(table->out, "%d", TABLES_VERSION);
    print_text(table, plan_program_of(plan, run)->name);
    print_text(table, plan->points[point].label);
    for (size_t i = 0; i < plan->axis_count; i++)
        print_text(table, plan->axes[i].labels.items[plan_choice(plan, point, i)]);
    print_text(table, run_state_name(table->speedups->results[run].state));
}

// `owner` is a total or a kernel, or NULL.
static void end_row(const struct table *table, double speedup, const json_t *owner) {
    const json_t *counters = json_object_get(owner, "counters"),
                 *rates = json_object_get(owner, "rates");
    print_real(table, speedup);
    print_number(table, json_object_get(owner, "launches"));
    for (size_t i = 0; i < table->counters.count; i++)
        print_number(table, json_object_get(counters, table->counters.items[i]));
    for (size_t i = 0; i < table->rates.count; i++)
        print_number(table, json_object_get(rates, table->rates.items[i]));
    fputc('\n', table->out);
}

bool write_results_table(const struct speedups *speedups, FILE *out) {
    struct table table = table_for(speedups, out);
    const struct plan *plan = table.plan;
    print_header(&table, "status,detail,command,folder");
    for (size_t i = 0; i < plan->program_count; i++) {
        const char *command = words_quoted(plan->arena, &plan->programs[i].command);
        for (size_t point = 0; point < plan->point_count; point++) {
            size_t run = plan_run_of(plan, point, i);
            json_t *figures = figures_at(&table, run);
            start_row(&table, run);
            print_text(&table, speedups->results[run].detail);
            print_text(&table, command);
            print_text(&table, plan_run_folder(plan, run).text);
            end_row(&table, speedups->of_runs[run], json_object_get(figures, "total"));
            json_decref(figures);
        }
    }
    return true;
}

static json_t *kernels_by_symbol(const struct table *table, size_t run) {
    json_t *figures = figures_at(table, run), *all = json_object(), *kernel;
    size_t index;
    json_array_foreach(json_object_get(figures, "kernels"), index, kernel)
        json_object_set(all, text_at(kernel, "kernel"), kernel);
    json_decref(figures);
    return all;
}

static bool print_kernels(const struct table *table, size_t run) {
    const struct result *results = table->speedups->results;
    if (!has_figures(results[run].state)) return true;
    size_t baseline_run = plan_baseline_run(table->plan, run);
    json_t *kernels = kernels_by_symbol(table, run), *kernel,
           *baseline = kernels_by_symbol(table, baseline_run);
    bool is_whole = kernels && baseline;
    const char *symbol;
    json_object_foreach(kernels, symbol, kernel) {
        start_row(table, run);
        print_text(table, text_at(kernel, "name"));
        print_text(table, symbol);
        print_text(table, text_at(kernel, "limit"));
        end_row(table,
                speedup_of(pace_of(kernel, results[run].state),
                           pace_of(json_object_get(baseline, symbol), results[baseline_run].state)),
                kernel);
    }
    json_decref(kernels);
    json_decref(baseline);
    return is_whole;
}

bool write_kernels_table(const struct speedups *speedups, FILE *out) {
    struct table table = table_for(speedups, out);
    print_header(&table, "status,kernel,symbol,limited_by");
    for (size_t i = 0; i < table.plan->program_count; i++)
        for (size_t point = 0; point < table.plan->point_count; point++)
            if (!print_kernels(&table, plan_run_of(table.plan, point, i))) return false;
    return true;
}
