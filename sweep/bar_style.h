// How each point's bars look. The first axis that varies chooses a hue and a hatching, and the
// others how dark it is, so that bars differ without colour too.
#pragma once
#include <stdio.h>

#include "sweep/plan.h"

struct box {
    double x, y, width, height;
};

// The count of axes, if none varies.
size_t bar_hue_axis(const struct plan *plan);
// Neighbouring points of one hue.
size_t bar_shade_count(const struct plan *plan);
// The SVG that bar_draw refers to.
void bar_define_hatchings(FILE *out);
void bar_draw(const struct plan *plan, size_t point, struct box box, FILE *out);
