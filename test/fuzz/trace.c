// Fuzzes the reader of traces, their grouping and their replay.
#include <string.h>

#include "device/replay.h"
#include "test/fuzz/fuzz.h"
#include "trace/grouped_writer.h"

// With so little, blocks spill and a raw file is sorted in several runs.
enum { SMALL_MEMORY_BYTES = 1024, GROUPS_ONE_IN = 8 };

static const char GPU[] = "-gpgpu_n_clusters 2 -gpgpu_n_mem 2 -gpgpu_max_cycle 30000 "
                          "-gpgpu_concurrent_kernel_sm 1";

// The list has no slash, so that no input names a file outside the working directory.
static void write_files(const char *data, size_t bytes) {
    static const char *const NAMES[] = {"kernelslist.g", "kernel-1.traceg", "kernel-2.trace"};
    for (size_t number = 0, at = 0; number < COUNT_OF(NAMES); number++, at++) {
        remove(NAMES[number]); // some file systems would flush a file that is overwritten
        FILE *file = fopen(NAMES[number], "w");
        REQUIRE(file);
        for (; at < bytes && data[at] != PART_SEPARATOR; at++)
            if (number || data[at] != '/') putc_unlocked(data[at], file);
        fclose(file);
    }
}

static struct gpu_config small_gpu(void) {
    struct config *config = config_new();
    struct error error = {0};
    REQUIRE(config_read_builtin(config, "V100", &error) &&
            config_read_text(config, GPU, "the fuzzer", &error) && config_resolve(config, &error));
    struct gpu_config gpu = *config_resolve(config, &error);
    config_free(config);
    return gpu;
}

struct outcome {
    bool is_accepted, hit_limit;
    struct counters total;
};

static void add_launch(void *total, const struct launch_record *record) {
    counters_add(total, &record->counters);
}

static struct outcome replay_once(const char *path, bool is_timed) {
    static struct gpu_config gpu;
    if (!gpu.sm_count) gpu = small_gpu();
    gpu.functional = !is_timed;
    struct outcome outcome = {0};
    struct error error = {0};
    struct unknown_opcodes unknown = {0};
    struct system_setup setup = {
        &gpu, 1, .listener = {&outcome.total, .ended = add_launch, .wants_detail = true}};
    struct system *system = system_new(&setup, &error);
    REQUIRE(system);
    bool is_accepted = replay(system, path, SMALL_MEMORY_BYTES, &unknown, &error);
    REQUIRE(error.kind != ERROR_DEADLOCK);
    outcome.is_accepted = explained(is_accepted, &error);
    outcome.hit_limit = system_hit_limit(system);
    system_free(system);
    return outcome;
}

static void check_grouping(void) {
    struct error error = {0};
    struct outcome raw = replay_once("kernel-2.trace", true);
    if (!explained(trace_group("kernel-2.trace", "grouped", 1, &error), &error)) return;
    if (!raw.is_accepted || raw.hit_limit) return;
    REQUIRE(rename("grouped", "grouped.traceg") == 0);
    struct outcome grouped = replay_once("grouped.traceg", true);
    REQUIRE(grouped.is_accepted && memcmp(&raw.total, &grouped.total, sizeof raw.total) == 0);
    remove("grouped.traceg");
}

bool fuzz_trace(const char *data, size_t bytes) {
    write_files(data, bytes);
    struct outcome timed = replay_once("kernelslist.g", true);
    struct outcome counted = replay_once("kernelslist.g", false);
    REQUIRE(timed.hit_limit || timed.is_accepted == counted.is_accepted);
    REQUIRE(timed.hit_limit || !timed.is_accepted ||
            memcmp(&timed.total, &counted.total, offsetof(struct counters, cycles)) == 0);
    if (bytes % GROUPS_ONE_IN == 0) check_grouping();
    return counted.is_accepted;
}
