// What a plot's legend says, and in which row and column.
#pragma once
#include "sweep/plan.h"

struct legend {
    struct legend_entry {
        size_t point; // whose bars its swatch looks like
        const char *label;
        bool starts_group;
        size_t row, column;
    } * entries;
    size_t count, row_count, column_count;
};

// Of the points that have bars. Many are explained by their hues and their shades, not one by one.
struct legend legend_of(const struct plan *plan, const size_t *points, size_t point_count);
// Each group starts a row.
void legend_arrange(struct legend *legend, size_t most_columns);
