// Simulated time. The rates are round: a cycle, or a byte over the link, takes a nanosecond.
#include "device/timeline.h"

#include "test/unit/unit.h"

#define NS UINT64_C(1000)

static struct timeline timeline;
static struct timeline_stream legacy, first, second, unordered;

static void set_up(void) {
    timeline = (struct timeline){.api_call_ns = 7,
                                 .core_mhz = 1000,
                                 .link_bytes_per_second = 1e9,
                                 .dram_bytes_per_second = 100e9};
    legacy = (struct timeline_stream){.kind = STREAM_LEGACY};
    first = second = (struct timeline_stream){.kind = STREAM_BLOCKING};
    unordered = (struct timeline_stream){.kind = STREAM_NON_BLOCKING};
}

START_TEST(work_starts_at_the_call_and_leaves_the_host_free) {
    timeline_call(&timeline);
    timeline_kernel(&timeline, &first, 100);
    ck_assert_uint_eq(first.done_ps, 107 * NS);
    ck_assert_uint_eq(timeline.host_ps, 7 * NS);
}

START_TEST(a_kernel_always_takes_time) {
    timeline_kernel(&timeline, &first, 0);
    ck_assert_uint_gt(first.done_ps, 0);
}

START_TEST(kernels_run_one_at_a_time) {
    timeline_kernel(&timeline, &first, 100);
    timeline_kernel(&timeline, &unordered, 50);
    ck_assert_uint_eq(unordered.done_ps, 150 * NS);
}

START_TEST(copies_overlap_kernels_and_the_other_direction) {
    timeline_kernel(&timeline, &first, 100);
    timeline_transfer(&timeline, &second, ENGINE_COPY_IN, 30);
    timeline_transfer(&timeline, &unordered, ENGINE_COPY_OUT, 20);
    ck_assert_uint_eq(second.done_ps, 30 * NS);
    ck_assert_uint_eq(unordered.done_ps, 20 * NS);
    timeline_transfer(&timeline, &unordered, ENGINE_COPY_IN, 5);
    ck_assert_uint_eq(unordered.done_ps, 35 * NS);
    ck_assert_uint_eq(timeline.all_done_ps, 100 * NS);
}

START_TEST(a_stream_keeps_its_order_across_engines) {
    timeline_transfer(&timeline, &first, ENGINE_COPY_IN, 30);
    timeline_transfer(&timeline, &first, ENGINE_DEVICE, 1000);
    ck_assert_uint_eq(first.done_ps, 40 * NS);
}

START_TEST(the_legacy_stream_orders_only_blocking_streams) {
    timeline_kernel(&timeline, &first, 100);
    ck_assert_uint_eq(timeline_stream_done_ps(&timeline, &legacy), 100 * NS);
    timeline_transfer(&timeline, &legacy, ENGINE_COPY_IN, 10);
    ck_assert_uint_eq(timeline_stream_done_ps(&timeline, &second), 0);
    ck_assert_uint_eq(timeline_record(&timeline, &second), 110 * NS);
    ck_assert_uint_eq(timeline_record(&timeline, &unordered), 0);
    timeline_kernel(&timeline, &unordered, 500);
    ck_assert_uint_eq(timeline_record(&timeline, &legacy), 110 * NS);
}

START_TEST(a_held_stream_starts_at_the_event) {
    timeline_kernel(&timeline, &first, 100);
    timeline_hold(&timeline, &second, timeline_record(&timeline, &first));
    timeline_kernel(&timeline, &first, 900);
    timeline_transfer(&timeline, &second, ENGINE_COPY_OUT, 10);
    ck_assert_uint_eq(second.done_ps, 110 * NS);
}

START_TEST(polling_reaches_any_time) {
    int misses = 0;
    while (!timeline_poll(&timeline, UINT64_C(5) * TIMELINE_POLL_PS)) misses++;
    ck_assert_int_eq(misses, 5);
}

START_TEST(waiting_never_turns_the_clock_back) {
    timeline_wait(&timeline, 50 * NS);
    timeline_wait(&timeline, 20 * NS);
    ck_assert_uint_eq(timeline.host_ps, 50 * NS);
    ck_assert_uint_eq(timeline_record(&timeline, &first), 50 * NS);
}

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, set_up, NULL);
    tcase_add_test(tests, work_starts_at_the_call_and_leaves_the_host_free);
    tcase_add_test(tests, a_kernel_always_takes_time);
    tcase_add_test(tests, kernels_run_one_at_a_time);
    tcase_add_test(tests, copies_overlap_kernels_and_the_other_direction);
    tcase_add_test(tests, a_stream_keeps_its_order_across_engines);
    tcase_add_test(tests, the_legacy_stream_orders_only_blocking_streams);
    tcase_add_test(tests, a_held_stream_starts_at_the_event);
    tcase_add_test(tests, polling_reaches_any_time);
    tcase_add_test(tests, waiting_never_turns_the_clock_back);
}
