// Runs launches on a GPU of the test's own.
#pragma once
#include "base/simd.h"
#include "device/system.h"
#include "test/unit/config_support.h"

// Makes later systems take this vector path, or the widest that the CPU has. Gives which.
enum simd choose_path(enum simd simd);
// One thread simulates it. `counters` gets those of each launch that ends.
struct system *test_system(const struct gpu_config *gpu, struct counters *counters);
// False if the launch is refused, faults or deadlocks.
bool run_launch(struct system *system, const struct launch_request *request, struct error *error);
