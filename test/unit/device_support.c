#include "test/unit/device_support.h"

#include <stdlib.h>

static void keep_counters(void *counters, const struct launch_record *record) {
    *(struct counters *)counters = record->counters;
}

struct system *test_system(const struct gpu_config *gpu, struct counters *counters) {
    struct error error = {0};
    struct system *system = system_new(
        &(struct system_setup){gpu, 1, .listener = {counters, .ended = keep_counters}}, &error);
    ck_assert_msg(system != NULL, "%s", error_message(&error));
    return system;
}

bool run_launch(struct system *system, const struct launch_request *request, struct error *error) {
    struct work *work = launch_new(request, error);
    if (!work) return false;
    work_submit(work, 0);
    work_release(work);
    while (system_next_ps(system) != NEVER_PS) {
        system_step(system);
        if (system_is_stuck(system)) system_declare_deadlock(system);
    }
    return !system_take_fault(system, error);
}

enum simd choose_path(enum simd simd) {
    static const char *const NAMES[SIMD_COUNT] = {"plain", "avx2", "avx512"};
    enum simd widest;
    ck_assert(simd_choose(NULL, &widest, &(struct error){0}));
    setenv("WARPSIM_SIMD", NAMES[min_u64(simd, widest)], true);
    return min_u64(simd, widest);
}
