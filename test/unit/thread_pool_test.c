#include "base/thread_pool.h"
#include "test/unit/unit.h"

enum { MOST_THREADS = 9, ROUNDS = 2000 };

static void count_share(void *context, unsigned share, unsigned share_count) {
    unsigned *counts = context;
    counts[share] += share_count;
}

// With more threads than the machine has CPUs too.
START_TEST(each_share_runs_once_in_each_round) {
    unsigned threads = _i, counts[MOST_THREADS] = {0};
    struct thread_pool *pool = thread_pool_new(threads);
    for (unsigned round = 1; round <= ROUNDS; round++) {
        thread_pool_run(pool, count_share, counts);
        for (unsigned share = 0; share < threads; share++)
            if (counts[share] != round * threads) ck_abort_msg("round %u, share %u", round, share);
    }
    thread_pool_free(pool);
    ck_assert_uint_eq(counts[threads - 1], (size_t)ROUNDS * threads);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, each_share_runs_once_in_each_round, 1, MOST_THREADS + 1);
}
