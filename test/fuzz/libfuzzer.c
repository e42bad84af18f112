// Hands one target to libFuzzer. FUZZ_TARGET names it.
#include <string.h>
#include <sys/prctl.h>

#include "test/fuzz/fuzz.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t bytes, size_t capacity_bytes);

static const struct target {
    const char *name;
    fuzz_target *run;
    void (*mutate)(struct mutant *mutant);
    unsigned blind_percent; // of mutations, left to libFuzzer
} TARGETS[] =
    {
        {"image", fuzz_image, NULL, 100},        {"config", fuzz_config, mutate_config, 60},
        {"gpu", fuzz_gpu, mutate_config, 0},     {"module", fuzz_module, mutate_ptx, 60},
        {"kernel", fuzz_kernel, mutate_ptx, 10}, {"trace", fuzz_trace, mutate_trace, 25},
},
  *target;

int LLVMFuzzerInitialize(const int *argument_count, char ***arguments) {
    (void)argument_count, (void)arguments;
    const char *name = getenv("FUZZ_TARGET");
    for (size_t i = 0; name && i < COUNT_OF(TARGETS); i++)
        if (strcmp(name, TARGETS[i].name) == 0) target = &TARGETS[i];
    REQUIRE(target);
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0); // clearing huge pages would be most of a short run
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
    target->run((const char *)data, bytes);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t bytes, size_t capacity_bytes, unsigned seed) {
    if (seed % 100 < target->blind_percent) return LLVMFuzzerMutate(data, bytes, capacity_bytes);
    struct mutant mutant = {(char *)data, min_u64(bytes, capacity_bytes), capacity_bytes, seed};
    target->mutate(&mutant);
    return mutant.bytes;
}
