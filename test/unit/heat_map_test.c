// Heat maps, against counting each point in its final bin.
#include "base/heat_map.h"

#include <stdlib.h>

#include "test/unit/timing_support.h"

enum { POINTS = 500, PARTS = 3 };

static uint64_t bin_of(struct heat_axis axis, uint64_t value) {
    ck_assert_uint_le(axis.count, HEAT_BINS);
    ck_assert_uint_lt((value >> axis.shift) - axis.first_bin, axis.count);
    return (value >> axis.shift) - axis.first_bin;
}

static uint64_t random_near(uint64_t start, unsigned bits) {
    return start + (((uint64_t)next_random() << 32 | next_random()) >> (63 - bits) >> 1);
}

START_TEST(a_map_does_not_depend_on_how_its_points_were_shared_out) {
    static struct heat_map whole, parts[PARTS];
    uint64_t xs[POINTS], ys[POINTS], start = (uint64_t)next_random() << _i;
    unsigned x_bits = 2 * _i, y_bits = _i % 12;
    for (unsigned i = 0; i < POINTS; i++) {
        xs[i] = random_near(start, x_bits);
        ys[i] = random_near(_i, y_bits);
        heat_map_add(&whole, xs[i], ys[i], i);
    }
    for (unsigned i = POINTS; i--;) heat_map_add(&parts[i % 7 ? i % 2 : 2], xs[i], ys[i], i);
    for (unsigned i = 1; i < PARTS; i++) heat_map_merge(&parts[0], &parts[i]);
    struct heat_picture *picture = heat_map_picture(&whole), *merged = heat_map_picture(&parts[0]);
    ck_assert_mem_eq(picture, merged, heat_picture_bytes(picture->x, picture->y));
    ck_assert_ptr_null(heat_map_picture(&parts[1]));

    ck_assert(picture->x.shift == 0 || picture->x.count > HEAT_BINS / 2);
    for (unsigned i = 0; i < POINTS; i++)
        picture->cells[bin_of(picture->y, ys[i]) * picture->x.count + bin_of(picture->x, xs[i])] -=
            i;
    for (size_t i = 0; i < (size_t)picture->x.count * picture->y.count; i++)
        if (picture->cells[i]) ck_abort_msg("cell %zu is off by %u", i, picture->cells[i]);
    free(picture);
    free(merged);
    heat_map_clear(&whole);
    heat_map_clear(&parts[0]);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_map_does_not_depend_on_how_its_points_were_shared_out, 0, 20);
}
