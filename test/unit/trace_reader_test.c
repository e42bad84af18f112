// Traces that are cut short, damaged or past a limit get a message with the file and the line.
#include <lzma.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "test/unit/trace_support.h"
#include "trace/packer.h"

#define LOAD "0000 00000003 1 R4 LDG.E 1 R2 4 2 0x1000 128 0 \n"
#define EXIT "0010 ffffffff 0 EXIT 0 0 0 \n"
#define BLOCK(x) "#BEGIN_TB\nthread block = " x ",0,0\nwarp = 0\ninsts = 2\n" LOAD EXIT "#END_TB\n"
#define RAW_LOADS TRACE_HEADER("2", "32") "0 0 0 0 " LOAD "1 0 0 0 " LOAD

static const char GROUPED[] = TRACE_HEADER("2", "32") BLOCK("0") BLOCK("1"),
                  RAW[] = RAW_LOADS "0 0 0 0 " EXIT "1 0 0 0 " EXIT;

static uint64_t lines_read;

// Gives the message, or "" if the file is sound.
static const char *read_path(const char *path) {
    static const struct gpu_config *gpu;
    static struct error error;
    if (!gpu) gpu = load_gpu("V100", "");
    error_clear(&error);
    struct trace_file file = {.sorter_bytes = 4096};
    struct trace_code code = {.header = &file.header, .gpu = gpu};
    struct packer packer = {&file, &code, &(struct block_budget){0}, .only_counts = true};
    lines_read = 0;
    if (trace_file_open(&file, path, &error) && trace_code_init(&code))
        for (struct trace_block *block; (block = packer_next_block(&packer));
             packer_free_block(&packer, block))
            lines_read += block->counts[COUNTER_INDEX(ptx_warp_insts)];
    packer_clear(&packer);
    trace_code_clear(&code);
    trace_file_close(&file);
    return error.kind ? error_message(&error) : "";
}

static const char *read_bytes(const char *text, size_t bytes) {
    remove("k"); // some file systems would flush a file that is overwritten
    write_bytes("k", text, bytes);
    return read_path("k");
}

static void assert_refused(const char *text, size_t bytes) {
    const char *message = read_bytes(text, bytes);
    ck_assert_msg(strncmp(message, "k:", 2) == 0, "%zu bytes gave '%s'", bytes, message);
}

static void assert_whole(const char *text, size_t bytes, uint64_t line_count) {
    const char *message = read_bytes(text, bytes);
    ck_assert_msg(!*message, "%zu bytes gave '%s'", bytes, message);
    ck_assert_uint_eq(lines_read, line_count);
}

START_TEST(a_grouped_file_may_lose_only_its_last_newline) {
    for (size_t bytes = 0; bytes < strlen(GROUPED) - 1; bytes++) assert_refused(GROUPED, bytes);
    assert_whole(GROUPED, strlen(GROUPED) - 1, 4);
}

// One that ends after a line, and before any exit, is as the tracer's INSTR_END leaves it.
START_TEST(a_raw_file_may_lose_only_its_last_immediate) {
    for (size_t bytes = 0; bytes <= strlen(RAW); bytes++) {
        if (bytes == strlen(RAW_LOADS))
            assert_whole(RAW, bytes, 2);
        else if (bytes >= strlen(RAW) - strlen(" 0 \n"))
            assert_whole(RAW, bytes, 4);
        else
            assert_refused(RAW, bytes);
    }
}

START_TEST(an_xz_file_may_lose_nothing) {
    char packed[1024];
    size_t packed_bytes = 0;
    ck_assert(lzma_easy_buffer_encode(0, LZMA_CHECK_CRC32, NULL, (const uint8_t *)GROUPED,
                                      strlen(GROUPED), (uint8_t *)packed, &packed_bytes,
                                      sizeof packed) == LZMA_OK);
    assert_whole(packed, packed_bytes, 4);
    for (size_t at = 0; at < packed_bytes; at++) {
        assert_refused(packed, at);
        packed[at] ^= 4;
        assert_refused(packed, packed_bytes);
        packed[at] ^= 4;
    }
}

START_TEST(a_fault_is_named_with_its_line) {
    static const struct {
        const char *sound, *old, *new, *message;
    } CASES[] = {
        {GROUPED, "version = 5", "version = 6", "tracer version 6 is not supported"},
        {GROUPED, "-nregs = 32\n", "", "the header has no -nregs"},
        {GROUPED, "(2,1,1)", "(2,0,1)", "k:3: -grid dim is '(2,0,1)'"},
        {GROUPED, "(32,1,1)", "(33,32,1)", "k:4: -block dim is '(33,32,1)'"},
        {GROUPED, "-shmem", "-warpsim simulated trace = 2\n-shmem", "a newer warpsim"},
        {GROUPED, "(2,1,1)", "(1,1,1)", "k:17: the file has more blocks than its grid"},
        {GROUPED, "(2,1,1)", "(3,1,1)", "k:23: the file is cut short: it has 2 of the grid's 3"},
        {GROUPED, "= 0,0,0", "= 0,1,0", "k:11: block 0,1,0 is outside the grid"},
        {GROUPED, "warp = 0", "warp = 1", "k:12: there is no warp 1"},
        {GROUPED, "#END_TB", "warp = 0", "k:16: this block has had warp 0 already"},
        {GROUPED, "insts = 2", "insts = 3", "k:16: warp 0 has 2 lines, and not its 'insts = 3'"},
        {GROUPED, "insts = 2", "insts = 1", "k:15: warp 0 has more lines than its 'insts = 1'"},
        {GROUPED, "insts = 2", "insts = 99999999999999999999", "k:13: expected a count"},
        {GROUPED, "00000003", "100000003", "k:14: expected a mask"},
        {GROUPED, "R4", "R256", "k:14: expected a register"},
        {GROUPED, "LDG.E", "LDG\x1b[0m", "k:14: expected an opcode at 'LDG?[0m"},
        {GROUPED, "4 2 0x1000", "4 3 0x1000", "k:14: expected an address mode"},
        {GROUPED, "2 0x1000 128 0", "0 0x1000", "k:14: the line ends where an address for each"},
        {GROUPED, "128 0", "", "k:14: the line ends where a delta"},
        {GROUPED, "-kernel name", "\x1f\x8b", "k: this is gzip"},
        {GROUPED, "-kernel name", "version https://git-lfs", "k: this is a Git LFS pointer"},
        {RAW, "1 0 0 0 0000", "2 0 0 0 0000", "k:11: block 2,0,0 is outside the grid"},
        {RAW, "1 0 0 0 0000", "1 0 0 1 0000", "k:11: there is no warp 1"},
        {RAW, "0x1000 128", "0x1000 x", "k:10: expected a delta"},
        {RAW, "ffffffff 0 EXIT", "00000000 0 EXIT", "some of its warps exit, and others do not"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        char text[1024];
        const char *sound = CASES[i].sound, *at = strstr(sound, CASES[i].old);
        int bytes = snprintf(text, sizeof text, "%.*s%s%s", (int)(at - sound), sound, CASES[i].new,
                             at + strlen(CASES[i].old));
        const char *message = read_bytes(text, bytes);
        assert_contains(message, CASES[i].message);
    }
}

START_TEST(a_file_that_an_editor_has_saved_reads_like_a_clean_one) {
    char text[2048], *end = stpcpy(text, "\xef\xbb\xbf");
    for (const char *at = GROUPED; *at; at++)
        end = *at == '\n' ? stpcpy(end, "\t\r\n \r\n") : mempcpy(end, at, 1);
    assert_whole(text, end - text, 4);
}

START_TEST(what_is_no_file_is_refused_by_name) {
    ck_assert_int_eq(mkfifo("pipe", 0600), 0);
    assert_contains(read_path("pipe"), "pipe: this is a folder, a pipe or a device");
    assert_contains(read_path("absent"), "cannot read absent: No such file");
    assert_contains(read_path("kernel-1.tracez"), "the .tracez format is not supported");
}

START_TEST(a_huge_grid_of_few_blocks_is_refused) {
    static const char MOST[] = TRACE_HEADER("16449", "32") BLOCK("16448"),
                      TOO_MANY[] = TRACE_HEADER("2000000000", "32") BLOCK("1999999999");
    assert_whole(MOST, strlen(MOST), 2);
    assert_contains(read_bytes(TOO_MANY, strlen(TOO_MANY)),
                    "k:16: the file has only 1 of the grid's 2000000000 blocks");
}

START_TEST(a_line_has_a_limit) {
    enum { BYTES = 2 * MOST_LINE_BYTES };
    char *text = memset(malloc(BYTES), '-', BYTES);
    assert_contains(read_bytes(text, BYTES), "k:1: a line may have at most 1048576 bytes");
    free(text);
}

// A search that went through all the variants at a PC would outlast the test.
START_TEST(variants_at_one_pc_have_a_limit) {
    enum { VARIANTS = 1 + MOST_TRACE_OPS / 2 + 1 };
    FILE *file = fopen("k", "w");
    fprintf(file, TRACE_HEADER("1", "32") "#BEGIN_TB\nthread block = 0,0,0\nwarp = 0\ninsts = %d\n",
            VARIANTS);
    for (int i = 0; i < VARIANTS; i++) fprintf(file, "0 ffffffff 0 MOV 0 %d\n", i);
    fclose(file);
    const char *message = read_path("k");
    assert_contains(message, "k:262159: a kernel may have at most 262144 different instructions");
}

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, enter_scratch_folder, NULL);
    tcase_add_test(tests, a_grouped_file_may_lose_only_its_last_newline);
    tcase_add_test(tests, a_raw_file_may_lose_only_its_last_immediate);
    tcase_add_test(tests, an_xz_file_may_lose_nothing);
    tcase_add_test(tests, a_fault_is_named_with_its_line);
    tcase_add_test(tests, a_file_that_an_editor_has_saved_reads_like_a_clean_one);
    tcase_add_test(tests, what_is_no_file_is_refused_by_name);
    tcase_add_test(tests, a_huge_grid_of_few_blocks_is_refused);
    tcase_add_test(tests, a_line_has_a_limit);
    tcase_add_test(tests, variants_at_one_pc_have_a_limit);
}
