// The sorter of raw lines, against a plain stable sort.
#include <stdlib.h>

#include "test/unit/config_support.h"
#include "trace/sorter.h"

struct added_line {
    uint64_t key;
    uint32_t number, bytes;
};

static const struct trial {
    size_t memory_bytes;
    uint32_t line_count, key_count, most_line_bytes;
} TRIALS[] = {
    {256, 0, 1, 1},
    {256, 600, 40, 30},                          // a run for each line or two
    {2048, 4000, 1, 60},                         // one group in every run
    {4096, 4000, 100000, 20},                    // runs end for want of groups
    {65536, 400, 7, MOST_SORTED_LINE_BYTES - 1}, // runs of several pages
    {1 << 20, 4000, 50, 60},                     // one run
};

static int by_key_and_number(const void *left, const void *right) {
    const struct added_line *a = left, *b = right;
    return a->key != b->key ? (a->key > b->key) - (a->key < b->key) : (int)(a->number - b->number);
}

static bool is_marked(const struct added_line *line) { return line->number % 3 == 0; }

static const char *text_of(const struct added_line *line) {
    static char text[MOST_SORTED_LINE_BYTES];
    for (uint32_t i = 0; i < line->bytes; i++)
        text[i] = (char)('a' + (line->number >> i % 4 * 4) % 16);
    text[line->bytes] = '\0';
    return text;
}

static void check_group(struct sorter *sorter, const struct line_group *group,
                        const struct added_line *expected) {
    uint64_t marked_count = 0;
    bool is_right = true;
    for (const struct added_line *line = expected; line < expected + group->line_count; line++) {
        size_t bytes;
        const char *text = sorter_next_line(sorter, &bytes);
        is_right &= text && line->key == group->key && bytes == line->bytes &&
                    strcmp(text, text_of(line)) == 0;
        marked_count += is_marked(line);
    }
    ck_assert(is_right && group->marked_count == marked_count);
}

START_TEST(groups_come_by_key_and_keep_their_order) {
    const struct trial *trial = &TRIALS[_i];
    struct error error = {0};
    unsigned seed = _i;
    struct sorter *sorter = sorter_new(trial->memory_bytes, NULL, &error);
    struct added_line *lines = calloc(trial->line_count + 1, sizeof *lines);
    for (uint32_t i = 0; i < trial->line_count; i++) {
        uint64_t key = rand_r(&seed) % trial->key_count * UINT64_C(0x100000001);
        lines[i] = (struct added_line){key, i, trial->most_line_bytes};
        if (i % 5) lines[i].bytes = rand_r(&seed) % trial->most_line_bytes;
        sorter_add(sorter, key, text_of(&lines[i]), lines[i].bytes, is_marked(&lines[i]));
    }
    qsort(lines, trial->line_count, sizeof *lines, by_key_and_number);
    uint64_t taken = 0;
    for (struct line_group group; sorter_next_group(sorter, &group); taken += group.line_count) {
        ck_assert(taken + group.line_count <= trial->line_count &&
                  (!taken || lines[taken - 1].key < group.key));
        check_group(sorter, &group, &lines[taken]);
    }
    ck_assert_int_eq(error.kind, ERROR_NONE);
    ck_assert_uint_eq(taken, trial->line_count);
    sorter_free(sorter);
    free(lines);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, groups_come_by_key_and_keep_their_order, 0, COUNT_OF(TRIALS));
}
