#include "sweep/bar_style.h"

#include "base/util.h"

// A grey for the baseline, and then the palette of Okabe and Ito for the colour-blind.
static const unsigned HUES[] = {0x595959, 0x0072b2, 0xe69f00, 0x009e73,
                                0xd55e00, 0x56b4e9, 0xcc79a7, 0xf0e442};

// Each fills a tile of 5 by 5.
static const char *const HATCHINGS[] = {
    NULL,       "M-1 1L1-1M0 5L5 0M4 6L6 4", "M2 2.5h1", "M-1 4L1 6M0 0L5 5M4-1L6 1",
    "M0 2.5h5", "M0 5L5 0M0 0L5 5",          "M2.5 0v5",
};

static const char *const INKS[] = {"#000", "#fff"};

size_t bar_hue_axis(const struct plan *plan) {
    size_t axis = 0;
    while (axis < plan->axis_count && plan->axes[axis].labels.count == 1) axis++;
    return axis;
}

size_t bar_shade_count(const struct plan *plan) { return plan_stride(plan, bar_hue_axis(plan)); }

void bar_define_hatchings(FILE *out) {
    fputs("<defs>\n", out);
    for (size_t i = 1; i < COUNT_OF(HATCHINGS); i++)
        for (size_t ink = 0; ink < COUNT_OF(INKS); ink++)
            fprintf(out,
                    "<pattern id=\"hatch%zu-%zu\" width=\"5\" height=\"5\" "
                    "patternUnits=\"userSpaceOnUse\"><path d=\"%s\" fill=\"none\" stroke=\"%s\" "
                    "stroke-width=\"0.8\" stroke-linecap=\"round\"/></pattern>\n",
                    i, ink, HATCHINGS[i], INKS[ink]);
    fputs("</defs>\n", out);
}

static unsigned whitened(unsigned colour, double share) {
    unsigned result = 0;
    for (int shift = 0; shift < 24; shift += 8) {
        unsigned channel = colour >> shift & 0xff;
        result |= (unsigned)(channel + (0xff - channel) * share) << shift;
    }
    return result;
}

static bool is_dark(unsigned colour) {
    return 0.3 * (colour >> 16) + 0.59 * (colour >> 8 & 0xff) + 0.11 * (colour & 0xff) < 125;
}

static void draw_box(struct box box, const char *paint, FILE *out) {
    fprintf(out, "<rect x=\"%.2f\" y=\"%.2f\" width=\"%.2f\" height=\"%.2f\" %s/>", box.x, box.y,
            box.width, box.height, paint);
}

void bar_draw(const struct plan *plan, size_t point, struct box box, FILE *out) {
    const double PALEST = 0.82, LONE_GREY = 0.65;
    size_t shades = bar_shade_count(plan), family = point / shades,
           hatching = family % COUNT_OF(HATCHINGS);
    double whiteness = shades > 1 ? PALEST * (1 - (double)(point % shades) / (shades - 1))
                       : family   ? 0
                                  : LONE_GREY;
    unsigned colour = whitened(HUES[family % COUNT_OF(HUES)], whiteness);
    char paint[96];
    snprintf(paint, sizeof paint, "fill=\"#%06x\"", colour);
    draw_box(box, paint, out);
    if (hatching)
        snprintf(paint, sizeof paint, "fill=\"url(#hatch%zu-%d)\"", hatching, is_dark(colour));
    if (hatching) draw_box(box, paint, out);
    draw_box(box, "fill=\"none\" stroke=\"#000\" stroke-width=\"0.5\"", out);
}
