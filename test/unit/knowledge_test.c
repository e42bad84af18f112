// The checker's vector clocks, against plain arrays.
#include "check/knowledge.h"

#include "base/util.h"
#include "test/unit/timing_support.h"

enum { CLOCKS = 6, KEYS = 40, STEPS = 1500 };

START_TEST(joins_give_the_greatest_times_and_leave_other_clocks_alone) {
    struct knowledge *clocks[CLOCKS] = {0};
    uint64_t keys[KEYS], times[CLOCKS][KEYS] = {0};
    for (unsigned i = 0; i < KEYS; i++)
        keys[i] = i % 2 ? (uint64_t)next_random() << 32 | i : (uint64_t)i << _i;
    for (unsigned step = 0; step < STEPS; step++) {
        unsigned own = next_random() % CLOCKS, other = next_random() % CLOCKS;
        unsigned key = next_random() % KEYS, action = next_random() % 16;
        if (action < 9) {
            uint64_t time = next_random() % (step + 1);
            knowledge_raise(&clocks[own], keys[key], time);
            times[own][key] = max_u64(times[own][key], time);
        } else if (action < 14) {
            knowledge_join(&clocks[own], clocks[other]);
            for (key = 0; key < KEYS; key++)
                times[own][key] = max_u64(times[own][key], times[other][key]);
        } else {
            knowledge_clear(&clocks[own]);
            for (key = 0; key < KEYS; key++) times[own][key] = 0;
        }
        unsigned wrong = 0;
        for (unsigned clock = 0; clock < CLOCKS; clock++)
            for (key = 0; key < KEYS; key++)
                wrong += knowledge_time(clocks[clock], keys[key]) != times[clock][key];
        ck_assert_uint_eq(wrong, 0);
    }
    for (unsigned clock = 0; clock < CLOCKS; clock++) knowledge_clear(&clocks[clock]);
}
END_TEST

START_TEST(a_range_is_read_as_its_keys_are) {
    enum { RANGE = 32, RANGES = 5, FLOOR = 300 };
    struct knowledge *clock = NULL;
    uint64_t expected[RANGES * RANGE] = {0};
    for (unsigned step = 0; step < 100; step++) {
        uint64_t key = next_random() % COUNT_OF(expected), time = next_random() % 1000;
        knowledge_raise(&clock, key, time);
        expected[key] = max_u64(expected[key], time);
        uint64_t first = next_random() % RANGES * RANGE, times[RANGE], wrong = 0;
        for (unsigned i = 0; i < RANGE; i++) times[i] = FLOOR;
        knowledge_read(clock, first, RANGE, times);
        for (unsigned i = 0; i < RANGE; i++)
            wrong += times[i] != max_u64(expected[first + i], FLOOR);
        ck_assert_uint_eq(wrong, 0);
    }
    knowledge_clear(&clock);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_range_is_read_as_its_keys_are);
    tcase_add_loop_test(tests, joins_give_the_greatest_times_and_leave_other_clocks_alone, 0, 4);
}
