// A short, seeded run of the fuzzers' targets and mutators, with no libFuzzer.
#include "test/fuzz/fuzz.h"

#include "test/unit/config_support.h"

enum { CAPACITY_BYTES = 16 << 10 };

static const struct campaign {
    const char *seed_path;
    fuzz_target *target;
    void (*mutate)(struct mutant *mutant);
    unsigned runs;
} CAMPAIGNS[] = {
    {"configs/GTX480/gpgpusim.config", fuzz_config, mutate_config, 200},
    {"configs/GTX480/gpgpusim.config", fuzz_gpu, mutate_config, 40},
    {"test/fuzz/seed.ptx", fuzz_module, mutate_ptx, 400},
    {"test/fuzz/seed.ptx", fuzz_kernel, mutate_ptx, 200},
    {"test/fuzz/seed.traces", fuzz_trace, mutate_trace, 150},
};

START_TEST(every_mutant_is_accepted_or_explained) {
    const struct campaign *campaign = &CAMPAIGNS[_i];
    static char seed[CAPACITY_BYTES], text[CAPACITY_BYTES];
    FILE *file = fopen(campaign->seed_path, "r");
    ck_assert_ptr_nonnull(file);
    size_t seed_bytes = fread(seed, 1, sizeof seed, file);
    fclose(file);
    enter_scratch_folder();
    ck_assert(campaign->target(seed, seed_bytes));
    unsigned accepted = 0;
    for (unsigned run = 0; run < campaign->runs; run++) {
        struct mutant mutant = {memcpy(text, seed, seed_bytes), seed_bytes, sizeof text, run};
        for (unsigned i = 0; i <= run % 2; i++) campaign->mutate(&mutant);
        accepted += campaign->target(mutant.text, mutant.bytes);
    }
    ck_assert_uint_gt(accepted, campaign->runs / 10);
    ck_assert_uint_lt(accepted, campaign->runs);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, every_mutant_is_accepted_or_explained, 0, COUNT_OF(CAMPAIGNS));
}
