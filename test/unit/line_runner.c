#include "test/unit/line_runner.h"

#include "device/memory.h"
#include "test/unit/config_support.h"

enum { BLOCK_THREADS = 256, CASES_BYTES = sizeof(struct line_case[LINE_CASES]) };

// Check gives each test a process of its own, and this lasts until that ends.
static struct {
    const struct gpu_config *gpu;
    struct memory *memory;
    struct thread_pool *pool;
    struct ptx_workspace workspace;
    void *cases;
    struct error error;
} host;

bool has_vector_path(enum simd path) {
    enum simd widest;
    return simd_choose(NULL, &widest, &host.error) && path <= widest;
}

// A narrow register keeps the rest of what was loaded, as it would in a real kernel.
static void write_source(FILE *out, char name, unsigned bits, size_t offset_bytes) {
    fprintf(out, "ld.global.u64 wide, [at+%zu]; ", offset_bytes);
    if (bits == 1)
        fprintf(out, ".reg .pred %c; setp.ne.u64 %c, wide, 0;\n", name, name);
    else
        fprintf(out, ".reg .b%u %c; cvt.u%u.u64 %c, wide;\n", bits, name, bits, name);
}

static struct ptx_program *program_around(const char *line, const unsigned *bits) {
    char text[2048];
    FILE *out = fmemopen(text, sizeof text, "w");
    fprintf(out,
            ".version 8.8\n.target sm_100\n.address_size 64\n.entry k(.param .u64 cases) {\n"
            ".reg .b32 x, y; .reg .b64 at, wide; .reg .pred p, q; ld.param.u64 at, [cases];\n"
            "mov.u32 x, %%tid.x; mov.u32 y, %%ctaid.x; mad.lo.u32 x, y, %d, x;\n"
            "setp.ge.u32 p, x, %d; @p ret; mad.wide.u32 at, x, %zu, at;\n",
            BLOCK_THREADS, LINE_CASES, sizeof(struct line_case));
    for (size_t i = 0; i < LINE_SOURCES; i++)
        if (bits[1 + i]) write_source(out, "abce"[i], bits[1 + i], 8 * i);
    if (bits[0] == 1)
        fprintf(out, ".reg .pred d;\n%s;\nselp.u64 wide, 1, 0, d;\n", line);
    else
        fprintf(out, ".reg .b%u d;\n%s;\ncvt.u64.u%u wide, d;\n", bits[0], line, bits[0]);
    fprintf(out, "st.global.u64 [at+%zu], wide; }", offsetof(struct line_case, result));
    fclose(out);
    struct ptx_text object = {text, strlen(text), .origin = "line.ptx"};
    struct ptx_program *program = ptx_program_link(&object, 1, &host.error);
    ck_assert_msg(program != NULL, "%s", error_message(&host.error));
    return program;
}

static struct ptx_kernel *lower(struct ptx_program *program, enum simd path) {
    if (!host.gpu) {
        host.gpu = load_gpu("A100", "");
        host.memory = memory_new(DEVICE_PAGE_BYTES, 1, &host.error);
        host.cases = memory_allocate(host.memory, CASES_BYTES, MEMORY_PINNED, 0, &host.error);
        host.pool = thread_pool_new(1);
    }
    return ptx_lower(program, "k", host.gpu, path, (struct lowering_options){0}, &host.error);
}

static bool launch(const struct ptx_kernel *kernel) {
    struct ptx_launch launch = {.kernel = kernel,
                                .gpu = host.gpu,
                                .memory = memory_space(host.memory, 0),
                                .workspace = &host.workspace,
                                .parameters = &host.cases,
                                .grid = {divide_up(LINE_CASES, BLOCK_THREADS), 1, 1},
                                .block = {BLOCK_THREADS, 1, 1},
                                .blocks_per_sm = 1};
    struct ptx_grid *grid = ptx_grid_new(&launch, &host.error);
    uint64_t blocks = dim3_volume(launch.grid);
    bool ran = grid;
    for (struct ptx_round round = {0}; ran && round.finished_blocks < blocks;)
        ran = ptx_grid_run_round(grid, host.pool, blocks, UINT64_MAX, &round, &host.error) &&
              !round.idle;
    ptx_grid_free(grid);
    return ran;
}

void line_run(const char *line, const unsigned bits[1 + LINE_SOURCES], enum simd path,
              struct line_case cases[LINE_CASES]) {
    struct ptx_program *program = program_around(line, bits);
    struct ptx_kernel *kernel = lower(program, path);
    memcpy(host.cases, cases, CASES_BYTES);
    ck_assert_msg(kernel && launch(kernel), "%s", error_message(&host.error));
    memcpy(cases, host.cases, CASES_BYTES);
    ptx_kernel_free(kernel);
    ptx_program_free(program);
}

const char *line_refusal(const char *line) {
    struct ptx_program *program = program_around(line, (unsigned[]){32, 32, 32, 32, 32});
    ck_assert_msg(lower(program, SIMD_PLAIN) == NULL, "%s was accepted", line);
    ptx_program_free(program);
    return error_message(&host.error);
}
