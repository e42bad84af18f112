// Whichever short cut the shape of a warp's addresses allows, each lane gets and leaves its own
// bytes.
#include <stdio.h>

#include "test/unit/kernel_runner.h"
#include "test/unit/timing_support.h"

enum { AREA_BYTES = 1024, IDLE = -1, TRIALS = 150 };

// What the kernel finds at `out`, after the runner's own results.
struct layout {
    _Alignas(16) uint32_t results[WARP_LANES];
    int32_t offsets[WARP_LANES];
    uint8_t area[AREA_BYTES], loaded[WARP_LANES][16];
};

static const struct width {
    unsigned bytes;
    const char *type, *data;
} WIDTHS[] = {{1, "u8", "%r4"},
              {4, "u32", "%r4"},
              {8, "v2.u32", "{%r4, %r5}"},
              {16, "v4.u32", "{%r4, %r5, %r6, %r7}"}};

// Each lane copies 32 bytes between the area in global memory, at %rd2, and that in shared, at %r2.
#define COPY_IN(at)                                                                         \
    "ld.global.v4.u32 {%%r4, %%r5, %%r6, %%r7}, [%%rd2+" at "]; st.shared.v4.u32 [%%r2+" at \
    "], {%%r4, %%r5, %%r6, %%r7};"
#define COPY_OUT(at)                                                                        \
    "ld.shared.v4.u32 {%%r4, %%r5, %%r6, %%r7}, [%%r2+" at "]; st.global.v4.u32 [%%rd2+" at \
    "], {%%r4, %%r5, %%r6, %%r7};"

// A lane loads from its offset, and stores the complement there.
static bool run(struct system *system, struct layout *layout, struct width width, bool is_shared,
                struct kernel_outcome *outcome) {
    const char *space = is_shared ? "shared" : "global", *address = is_shared ? "%r3" : "%rd1+256";
    char body[2048];
    snprintf(
        body, sizeof body,
        ".shared .align 16 .b8 area[1024]; ld.param.u64 %%rd0, [out];"
        "mad.wide.u32 %%rd1, %%r0, 4, %%rd0; ld.global.u32 %%r1, [%%rd1+128];"
        "mov.u32 %%r3, area; mad.lo.u32 %%r2, %%r0, 32, %%r3; add.u32 %%r3, %%r3, %%r1;"
        "mad.wide.u32 %%rd2, %%r0, 32, %%rd0; add.u64 %%rd2, %%rd2, 256;"
        "mad.wide.s32 %%rd1, %%r1, 1, %%rd0; setp.ge.s32 %%p0, %%r1, 0;" COPY_IN("0") COPY_IN(
            "16") "mov.u32 %%r4, 0; mov.u32 %%r5, 0; mov.u32 %%r6, 0; mov.u32 %%r7, 0; bar.sync 0;"
                  "@%%p0 ld.%s.%s %s, [%s];"
                  "mad.wide.u32 %%rd3, %%r0, 16, %%rd0; st.global.v4.u32 [%%rd3+1280], {%%r4, "
                  "%%r5, %%r6, %%r7};"
                  "not.b32 %%r4, %%r4; not.b32 %%r5, %%r5; not.b32 %%r6, %%r6; not.b32 %%r7, %%r7; "
                  "bar.sync 0;"
                  "@%%p0 st.%s.%s [%s], %s; bar.sync 0; setp.eq.u32 %%p1, 0, %d; @%%p1 bra "
                  "END;" COPY_OUT("0") COPY_OUT("16") "END:",
        space, width.type, width.data, address, space, width.type, address, width.data, is_shared);
    return kernel_run_in(system, &(struct kernel_case){.body = body}, layout, outcome);
}

// Uniform, consecutive, strided, within a few words or anywhere; often at an end of the area.
static void choose_offsets(struct layout *layout, unsigned bytes) {
    uint32_t places = AREA_BYTES / bytes, stride = next_random() % 3;
    uint32_t spread = (uint32_t[]){1, 1, 128 / bytes, 128 / bytes + 1, places}[next_random() % 5];
    uint32_t first =
        (uint32_t[]){0, places - WARP_LANES, places - 3, next_random()}[next_random() % 4];
    uint32_t lanes =
        (uint32_t[]){UINT32_MAX, UINT32_MAX, next_random(), UINT32_MAX << 29}[next_random() % 4];
    for (unsigned lane = 0; lane < WARP_LANES; lane++) {
        uint32_t step = spread == 1 ? lane * stride : lane ? next_random() % spread : 0;
        layout->offsets[lane] =
            lanes >> lane & 1 ? (int32_t)((first + step) % places * bytes) : IDLE;
    }
    for (unsigned i = 0; i < AREA_BYTES; i++) layout->area[i] = next_random();
}

static struct system *system_of(int variant, struct counters *counters, struct layout **layout) {
    choose_path(variant % SIMD_COUNT);
    struct system *system =
        test_system(load_gpu("GTX480", variant / SIMD_COUNT ? FUNCTIONAL : ""), counters);
    *layout = memory_allocate(system_memory(system), sizeof **layout, MEMORY_DEVICE, 0,
                              &(struct error){0});
    return system;
}

START_TEST(lanes_load_and_store_their_own_bytes) {
    struct kernel_outcome outcome = {0};
    struct layout *layout;
    struct system *system = system_of(_i, &outcome.counters, &layout);
    for (unsigned trial = 0; trial < TRIALS * COUNT_OF(WIDTHS); trial++) {
        struct width width = WIDTHS[trial % COUNT_OF(WIDTHS)];
        choose_offsets(layout, width.bytes);
        struct layout expected = *layout;
        memset(expected.loaded, 0, sizeof expected.loaded);
        for (unsigned lane = 0; lane < WARP_LANES; lane++)
            for (unsigned i = 0; layout->offsets[lane] != IDLE && i < width.bytes; i++) {
                expected.loaded[lane][i] = layout->area[layout->offsets[lane] + i];
                expected.area[layout->offsets[lane] + i] = ~expected.loaded[lane][i];
            }
        ck_assert_msg(run(system, layout, width, next_random() % 2, &outcome), "%s",
                      error_message(&outcome.error));
        ck_assert_msg(!memcmp(layout->loaded, expected.loaded, sizeof expected.loaded),
                      "trial %u: loads", trial);
        ck_assert_msg(!memcmp(layout->area, expected.area, AREA_BYTES), "trial %u: stores", trial);
    }
    system_free(system);
}
END_TEST

START_TEST(one_lane_that_is_beyond_shared_memory_or_misaligned_faults) {
    static const struct {
        int32_t first, wrong;
        enum error_kind kind;
    } CASES[] = {{AREA_BYTES - 16, AREA_BYTES, ERROR_ILLEGAL_ADDRESS},
                 {AREA_BYTES, AREA_BYTES, ERROR_ILLEGAL_ADDRESS},
                 {INT32_MAX - 15, INT32_MAX - 15, ERROR_ILLEGAL_ADDRESS},
                 {0, 18, ERROR_MISALIGNED_ADDRESS},
                 {2, 2, ERROR_MISALIGNED_ADDRESS}};
    for (size_t i = 0; i < COUNT_OF(CASES) * (COUNT_OF(WIDTHS) - 1); i++) {
        struct kernel_outcome outcome = {0};
        struct layout *layout;
        struct system *system = system_of(_i, &outcome.counters, &layout);
        size_t number = i % COUNT_OF(CASES);
        for (unsigned lane = 0; lane < WARP_LANES; lane++)
            layout->offsets[lane] = lane == 21 ? CASES[number].wrong : CASES[number].first;
        ck_assert(!run(system, layout, WIDTHS[1 + i / COUNT_OF(CASES)], true, &outcome));
        ck_assert_int_eq(outcome.error.kind, CASES[number].kind);
        error_clear(&outcome.error);
        system_free(system);
    }
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, lanes_load_and_store_their_own_bytes, 0, 2 * SIMD_COUNT);
    tcase_add_loop_test(tests, one_lane_that_is_beyond_shared_memory_or_misaligned_faults, 0,
                        SIMD_COUNT);
}
