#include "view/spread_print.h"

#include <math.h>
#include <string.h>

#include "base/plain_text.h"
#include "report/csv.h"

enum { MERGE_CSV_VERSION = 1, METRIC_COLUMNS = 28 };

static struct label amount_text(double amount, const char *unit) {
    if (strcmp(unit, "ns") == 0) return scaled_text(amount / 1e9, "s");
    if (strcmp(unit, "bytes") == 0) return scaled_text(round(amount), "B");
    if (strcmp(unit, "s") == 0 || strstr(unit, "/s")) return scaled_text(amount, unit);
    struct label label;
    if (strcmp(unit, "fraction") == 0)
        snprintf(label.text, sizeof label.text, "%.1f%%", 100 * amount);
    else if (amount < 1e19 && (amount >= 1000 || amount == round(amount)))
        label = count_text((uint64_t)round(amount));
    else
        snprintf(label.text, sizeof label.text, amount < 0.1 ? "%.2g" : "%.2f", amount);
    return label;
}

static void print_row(const json_t *row, size_t member_count, FILE *out) {
    const char *unit = text_at(row, "unit");
    fprintf(out, "  %-*s %14s %14s %14s", METRIC_COLUMNS, text_at(row, "metric"),
            amount_text(number_at(row, "least"), unit).text,
            amount_text(number_at(row, "mean"), unit).text,
            amount_text(number_at(row, "most"), unit).text);
    if (json_object_get(row, "imbalance"))
        fprintf(out, " %9.1f%%", 100 * number_at(row, "imbalance"));
    else
        fprintf(out, " %10s", "-");
    if (number_at(row, "most") > number_at(row, "least"))
        fprintf(out, "  %s", text_at(row, "most_at"));
    if ((size_t)integer_at(row, "count") < member_count)
        fprintf(out, "  (known for %" JSON_INTEGER_FORMAT ")", integer_at(row, "count"));
    fputc('\n', out);
}

static void print_heading(const struct job *job, FILE *out) {
    const json_t *root = job->members->file->root, *word;
    size_t count = job->member_count, index;
    bool are_ranks = job->members[count - 1].rank >= 0;
    fprintf(out, "%zu %s%s of", count, are_ranks ? "rank" : "process",
            count == 1  ? ""
            : are_ranks ? "s"
                        : "es");
    json_array_foreach(json_object_get(root, "command"), index, word) {
        fputc(' ', out);
        print_plainly(out, json_string_value(word), SIZE_MAX);
    }
    fputs(", on ", out);
    print_plainly(out, text_at(root, "gpu"), SIZE_MAX);
    fprintf(out, "\n\n  %-*s %14s %14s %14s %10s  %s\n", METRIC_COLUMNS, "", "least", "mean",
            "most", "imbalance", "most at");
}

void spread_print_text(const struct job *job, const json_t *groups, FILE *out) {
    if (!job->member_count) {
        fputs("No process used a GPU.\n", out);
        return;
    }
    print_heading(job, out);
    const json_t *group, *row;
    size_t group_index, row_index;
    json_array_foreach(groups, group_index, group) {
        const char *name = text_at(group, "name");
        fprintf(out, "%s%s", text_at(group, "scope"), *name ? " " : "");
        print_plainly(out, name, SIZE_MAX);
        fputc('\n', out);
        json_array_foreach(json_object_get(group, "rows"), row_index, row) {
            print_row(row, job->member_count, out);
        }
    }
    fputs(
        "\nImbalance is the most over the mean, less 1. Rows named host_ are host measurements.\n",
        out);
    if (json_object_get(job->members->part, "untimed_total"))
        fputs("Totals and regions cover only the launches that were timed.\n", out);
}

void spread_print_csv(const json_t *groups, FILE *out) {
    fputs(
        "version,scope,name,symbol,metric,unit,count,least,mean,most,imbalance,least_at,most_at\n",
        out);
    const json_t *group, *row;
    size_t group_index, row_index;
    json_array_foreach(groups, group_index, group) {
        const char *symbol = text_at(group, "symbol");
        json_array_foreach(json_object_get(group, "rows"), row_index, row) {
            const char *const texts[] = {text_at(group, "scope"), text_at(group, "name"),
                                         symbol ? symbol : "", text_at(row, "metric"),
                                         text_at(row, "unit")};
            fprintf(out, "%d", MERGE_CSV_VERSION);
            for (size_t i = 0; i < COUNT_OF(texts); i++) csv_print_next_text(out, texts[i]);
            fprintf(out, ",%" JSON_INTEGER_FORMAT ",%.15g,%.15g,%.15g,", integer_at(row, "count"),
                    number_at(row, "least"), number_at(row, "mean"), number_at(row, "most"));
            if (json_object_get(row, "imbalance"))
                fprintf(out, "%.10g", number_at(row, "imbalance"));
            fprintf(out, ",%s,%s\n", text_at(row, "least_at"), text_at(row, "most_at"));
        }
    }
}
