// A replay's results depend neither on its threads nor on where its blocks wait.
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "device/replay.h"
#include "test/unit/trace_support.h"

#define FOUR_SMS "-gpgpu_n_clusters 4 -gpgpu_n_mem 4 "

enum { BLOCKS = 6, WARPS = 2, ROUNDS = 400, LINES_PER_ROUND = 4, SMALL_MEMORY_BYTES = 16 << 10 };

struct outcome {
    struct counters counters;
    struct unknown_opcodes unknown;
    struct error error;
};

static void keep_counters(void *counters, const struct launch_record *record) {
    *(struct counters *)counters = record->counters;
}

static struct outcome run(const char *options, unsigned threads, uint64_t memory_bytes) {
    struct outcome outcome = {0};
    struct system_setup setup = {load_gpu("V100", options), threads,
                                 .listener = {&outcome.counters, .ended = keep_counters}};
    struct system *system = system_new(&setup, &outcome.error);
    replay(system, "k.traceg", memory_bytes, &outcome.unknown, &outcome.error);
    system_free(system);
    return outcome;
}

// Its accesses take each of the forms in which they are packed.
static void write_warp(FILE *file, unsigned warp, unsigned rounds, unsigned *seed) {
    fprintf(file, "warp = %u\ninsts = %u\n", warp, rounds * LINES_PER_ROUND + 1);
    for (unsigned round = 0; round < rounds; round++) {
        fprintf(file, "0000 000000ff 1 R4 LDG.E 1 R2 4 2 0x%x00", rand_r(seed) % 256);
        for (unsigned lane = 1; lane < 8; lane++)
            fprintf(file, " %lld", (long long)(round % 3 ? rand_r(seed) % 4 : 1) << round % 3 * 16);
        fprintf(file, "\n0010 ffffffff 0 STS 2 R1 R4 4 1 0x0 %u\n", round % 5 * 4);
        fputs("0020 ffffffff 1 R5 ODD 1 R4 0\n0030 ffffffff 0 BAR.SYNC 0 0\n", file);
    }
    fputs("0040 ffffffff 0 EXIT 0 0\n", file);
}

// The first is larger than a block may be in a small memory.
static void write_long_blocks(void) {
    FILE *file = fopen("k.traceg", "w");
    unsigned seed = 1;
    fputs(TRACE_HEADER("6", "64"), file);
    for (unsigned block = 0; block < BLOCKS; block++) {
        fprintf(file, "#BEGIN_TB\nthread block = %u,0,0\n", block);
        for (unsigned warp = 0; warp < WARPS; warp++)
            write_warp(file, warp, block ? ROUNDS / 4 : ROUNDS, &seed);
        fputs("#END_TB\n", file);
    }
    fclose(file);
}

START_TEST(blocks_that_spill_give_the_same_counters) {
    enum { ALL_ROUNDS = WARPS * (ROUNDS + (BLOCKS - 1) * ROUNDS / 4) };
    write_long_blocks();
    struct outcome held = run(FOUR_SMS, 1, REPLAY_MEMORY_BYTES);
    ck_assert_int_eq(held.error.kind, ERROR_NONE);
    ck_assert_uint_eq(held.counters.ptx_warp_insts, ALL_ROUNDS * LINES_PER_ROUND + BLOCKS * WARPS);
    ck_assert_uint_eq(held.unknown.items->warp_insts, ALL_ROUNDS);
    for (unsigned threads = 1; threads <= 2; threads++) {
        struct outcome spilled = run(FOUR_SMS, threads, SMALL_MEMORY_BYTES);
        ck_assert_int_eq(spilled.error.kind, ERROR_NONE);
        ck_assert_mem_eq(&spilled.counters, &held.counters, sizeof held.counters);
    }
}

// The limit is above what Check itself writes.
START_TEST(a_full_disk_ends_a_replay_that_spills) {
    write_long_blocks();
    signal(SIGXFSZ, SIG_IGN);
    ck_assert_int_eq(setrlimit(RLIMIT_FSIZE, &(struct rlimit){100000, 100000}), 0);
    ck_assert_int_eq(run(FOUR_SMS, 2, REPLAY_MEMORY_BYTES).error.kind, ERROR_NONE);
    struct outcome spilled = run(FOUR_SMS, 2, SMALL_MEMORY_BYTES);
    assert_contains(error_message(&spilled.error), "cannot write a temporary file");
    error_clear(&spilled.error);
}

static void write_short_blocks(const char *first_line) {
    FILE *file = fopen("k.traceg", "w");
    fputs(TRACE_HEADER("3000", "32"), file);
    for (unsigned block = 0; block < 3000; block++)
        fprintf(file,
                "#BEGIN_TB\nthread block = %u,0,0\nwarp = 0\ninsts = 2\n0000 ffffffff 0 %s\n"
                "0010 ffffffff 0 EXIT 0 0\n#END_TB\n",
                block, block ? "ODD 0 0" : first_line);
    fclose(file);
}

// The first block's store holds back its SM's next block, while the other SM runs all the rest.
START_TEST(a_block_may_start_long_after_later_ones) {
    write_short_blocks("STG.E 2 R2 R4 4 1 0x0 4");
    struct outcome outcome = run("-gpgpu_n_clusters 2 -gpgpu_n_mem 4 -store_drain_latency 10000", 2,
                                 REPLAY_MEMORY_BYTES);
    ck_assert_int_eq(outcome.error.kind, ERROR_NONE);
    ck_assert_uint_eq(outcome.counters.ptx_warp_insts, 6000);
}

START_TEST(unknown_opcodes_are_not_counted_as_far_as_the_reader_has_got) {
    write_short_blocks("ODD 0 0");
    struct outcome outcome = run(FOUR_SMS "-gpgpu_max_cta 10", 2, REPLAY_MEMORY_BYTES);
    ck_assert_uint_eq(outcome.counters.blocks, 10);
    ck_assert_uint_eq(outcome.unknown.items->warp_insts, 10);
}

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, enter_scratch_folder, NULL);
    tcase_add_test(tests, blocks_that_spill_give_the_same_counters);
    tcase_add_test(tests, a_full_disk_ends_a_replay_that_spills);
    tcase_add_test(tests, a_block_may_start_long_after_later_ones);
    tcase_add_test(tests, unknown_opcodes_are_not_counted_as_far_as_the_reader_has_got);
}
