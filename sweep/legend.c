#include "sweep/legend.h"

#include "base/util.h"
#include "sweep/bar_style.h"
#include "sweep/markup.h"

enum { MOST_LISTED_POINTS = 12, MOST_LABEL_CHARACTERS = 90 };

static void add(struct arena *arena, struct legend *legend, size_t point, const char *label,
                bool starts_group) {
    *ARENA_APPEND(arena, legend->entries, legend->count) = (struct legend_entry){
        point, shortened(arena, label, MOST_LABEL_CHARACTERS), .starts_group = starts_group};
}

// Every hue has the same shades. A hue is shown at its darkest, and a shade in the first hue's
// grey.
struct legend legend_of(const struct plan *plan, const size_t *points, size_t point_count) {
    struct arena *arena = plan->arena;
    struct legend legend = {0};
    size_t stride = bar_shade_count(plan), shade_count = 0;
    while (shade_count < point_count && points[shade_count] / stride == points[0] / stride)
        shade_count++;
    if (point_count <= MOST_LISTED_POINTS || shade_count == 1 || shade_count == point_count) {
        for (size_t i = 0; i < point_count; i++)
            add(arena, &legend, points[i], plan->points[points[i]].label,
                shade_count > 1 && i % shade_count == 0);
        return legend;
    }
    size_t shade_axis = bar_hue_axis(plan) + 1;
    for (size_t i = 0; i < point_count; i += shade_count)
        add(arena, &legend, points[i] / stride * stride + stride - 1,
            plan_label(plan, points[i], 0, shade_axis), i == 0);
    for (size_t i = 0; i < shade_count; i++)
        add(arena, &legend, points[i] % stride,
            plan_label(plan, points[i], shade_axis, plan->axis_count), i == 0);
    return legend;
}

void legend_arrange(struct legend *legend, size_t most_columns) {
    size_t column = most_columns;
    for (struct legend_entry *entry = legend->entries; entry < legend->entries + legend->count;
         entry++) {
        if (entry->starts_group || column == most_columns) {
            legend->row_count++;
            column = 0;
        }
        entry->row = legend->row_count - 1;
        entry->column = column++;
        legend->column_count = max_u64(legend->column_count, column);
    }
}
