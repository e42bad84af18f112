// A sweep's names, means and markup.
#include <math.h>
#include <stdlib.h>

#include "base/util.h"
#include "sweep/markup.h"
#include "sweep/speedups.h"
#include "test/unit/unit.h"

enum { PROGRAM_COUNT = 3, POINT_COUNT = 3 };

// It has an axis for each list of labels. All of them end with NULL.
static struct plan plan_of(struct arena *arena, const char *const *const *lists) {
    static struct plan_program programs[PROGRAM_COUNT] = {
        {.name = "a"}, {.name = "b"}, {.name = "c"}};
    struct plan plan = {arena, .programs = programs, .program_count = PROGRAM_COUNT,
                        .axes = ARENA_NEW(arena, struct axis, 2), .against = NO_AXIS};
    for (; *lists; lists++) {
        struct axis *axis = &plan.axes[plan.axis_count];
        axis->name = plan.axis_count++ ? "y" : VARIANT_AXIS;
        for (const char *const *label = *lists; *label; label++)
            words_add(arena, &axis->labels, *label);
    }
    plan_name_parts(&plan);
    return plan;
}

START_TEST(every_point_has_a_plain_folder_of_its_own) {
    struct arena arena = {0};
    const char *const labels[] = {"",
                                  "_",
                                  ".",
                                  "..",
                                  "-a",
                                  "a",
                                  "a/b",
                                  "a_b",
                                  "a b",
                                  "a,y=a",
                                  "\xff",
                                  "%41",
                                  "none",
                                  arena_format(&arena, "%0300d", 1),
                                  arena_format(&arena, "%0300d", 2),
                                  NULL};
    struct plan plan = plan_of(&arena, (const char *const *[]){labels, labels, NULL});
    struct words names = {0};
    ck_assert_uint_eq(plan.point_count, 15 * 15);
    for (size_t i = 0; i < plan.point_count; i++) {
        const char *name = plan.points[i].folder_name;
        ck_assert_msg(!words_have(&names, name), "%s comes twice", name);
        ck_assert_msg(!strpbrk(name, "/ %\xff") && !strchr(".-", *name), "%s is not plain", name);
        ck_assert_uint_le(strlen(name), NAME_MAX);
        words_add(&arena, &names, name);
    }
    ck_assert_str_eq(plan.points[5 * 15 + 7].folder_name, "a,y=a_b");
    arena_free(&arena);
}

// Seconds by point and program, with 0 for a failure.
static const struct {
    double seconds[POINT_COUNT][PROGRAM_COUNT], means[POINT_COUNT];
    size_t program_count;
} MEANS[] = {
    {{{8, 8, 8}, {8, 4, 2}, {16, 16, 16}}, {1, 2, 0.5}, 3},
    // One failure takes its program out of every mean, unless the whole point has failed.
    {{{8, 8, 8}, {8, 2, 1}, {2, 2, 0}}, {1, 2, 4}, 2},
    {{{8, 8, 0}, {8, 2, 1}, {2, 2, 1}}, {1, 2, 4}, 2},
    {{{8, 8, 8}, {0, 0, 0}, {8, 4, 2}}, {1, NAN, 2}, 3},
    {{{8, 8, 8}, {4, 0, 0}, {0, 4, 4}}, {NAN, NAN, NAN}, 0},
    {{{0, 0, 0}, {1, 1, 1}, {1, 1, 1}}, {NAN, NAN, NAN}, 0},
};

START_TEST(all_means_are_over_the_same_programs) {
    struct arena arena = {0};
    struct plan plan =
        plan_of(&arena, (const char *const *[]){(const char *[]){"1", "2", "3", NULL}, NULL});
    struct result results[POINT_COUNT * PROGRAM_COUNT];
    for (size_t run = 0; run < COUNT_OF(results); run++) {
        double seconds = MEANS[_i].seconds[run / PROGRAM_COUNT][run % PROGRAM_COUNT];
        results[run] = (struct result){seconds ? RUN_OK : RUN_FAILED, .pace.seconds = seconds};
    }
    struct speedups speedups = speedups_of(&plan, results);
    ck_assert_uint_eq(speedups.mean_program_count, MEANS[_i].program_count);
    ck_assert_uint_eq(speedups_caveats(&speedups).count, MEANS[_i].program_count < PROGRAM_COUNT);
    for (size_t point = 0; point < POINT_COUNT; point++)
        if (isnan(MEANS[_i].means[point]))
            ck_assert_double_nan(speedups.means[point]);
        else
            ck_assert_double_eq_tol(speedups.means[point], MEANS[_i].means[point], 1e-12);
    arena_free(&arena);
}

START_TEST(text_stays_text_in_markup) {
    struct arena arena = {0};
    ck_assert_str_eq(markup_of(&arena, "<a b='&'>\"\x1b\xff\u00e9"),
                     "&#60;a b=&#39;&#38;&#39;&#62;&#34;??\u00e9");
    ck_assert_str_eq(shortened(&arena, "\u00e9\u00e8abc\u00ea\u00eb", 5),
                     "\u00e9\u00e8\u2026\u00ea\u00eb");
    ck_assert_str_eq(shortened(&arena, "\u00e9\u00e8a\u00ea\u00eb", 5),
                     "\u00e9\u00e8a\u00ea\u00eb");
    arena_free(&arena);
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, every_point_has_a_plain_folder_of_its_own);
    tcase_add_loop_test(tests, all_means_are_over_the_same_programs, 0, COUNT_OF(MEANS));
    tcase_add_test(tests, text_stays_text_in_markup);
}
