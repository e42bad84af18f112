// What the tests of timing components share. Expected cycles are worked out from these figures.
#pragma once
#include "base/simd.h"
#include "base/warp_source.h"
#include "test/unit/config_support.h"
#include "timing/ledger.h"
#include "timing/store.h"

// One SM with one scheduler, one slice, and every clock the same. `appended` changes it.
const struct gpu_config *small_gpu(const char *appended);
struct store *test_store(void);
// For a part that is tested alone, whose requests all come from seat 0.
struct account test_account(void);
struct counters *test_counters(void);
uint32_t next_random(void);
struct memory_access strided_access(enum access_kind kind, uint32_t start, uint32_t stride_bytes,
                                    uint32_t bytes);
// Runs a scripted source, which stores nothing, to its end.
struct counters time_source(const struct gpu_config *gpu, enum simd simd,
                            struct warp_source *source);
