// What is worked out from a traced opcode. The widths are those of the PTX manual's fragments and
// types.
#include "test/unit/config_support.h"
#include "trace/instruction.h"
#include "trace/opcodes.h"

static struct instruction decode(const char *text) {
    static const struct gpu_config *gpu;
    if (!gpu) gpu = load_gpu("A100", "");
    struct line_fixed fixed;
    ck_assert_msg(!line_take_fixed(&text, &fixed) && !strchr(text, ' '), "at '%s'", text);
    return instruction_of(&fixed, register_file_of(&(struct trace_header){.registers = 255}), gpu);
}

static void assert_registers(const char *line, const uint16_t *list, unsigned count,
                             const char *expected) {
    char text[128] = "", *end = text;
    for (unsigned i = 0; i < count; i++) end += sprintf(end, "%s%d", i ? " " : "", list[i] - 1);
    ck_assert_msg(strcmp(text, expected) == 0, "%s: '%s', not '%s'", line, text, expected);
}

START_TEST(an_operand_has_all_its_registers) {
    static const struct {
        const char *line, *writes, *reads;
    } CASES[] = {
        {"1 R4 FFMA 3 R1 R2 R3 0", "4", "1 2 3"},
        {"1 R4 LDG.E.128 1 R2 16", "4 5 6 7", "2 3"},
        {"1 R4 LDG.E.U8 1 R2 1", "4", "2 3"},
        {"1 R4 LDS.64 1 R2 8", "4 5", "2"},
        {"1 R4 LDC.64 0 0", "4 5", ""},
        {"0 STG.E.64 2 R2 R8 8", "", "2 3 8 9"},
        {"0 STS.128 2 R2 R8 16", "", "2 8 9 10 11"},
        {"0 LDGSTS.E.128 2 R9 R10 16", "", "9 10 11"},
        {"1 R4 LDSM.16.M88.4 1 R3 2", "4 5 6 7", "3"},
        {"1 R4 LDSM.16.MT88.2 1 R3 2", "4 5", "3"},
        {"0 RED.E.ADD.F64.RN 2 R2 R6 4", "", "2 3 6 7"},
        {"1 R4 DFMA 3 R6 R8 R10 0", "4 5", "6 7 8 9 10 11"},
        {"0 DSETP.GT.AND 2 R6 R8 0", "", "6 7 8 9"},
        {"1 R4 IMAD.WIDE 3 R1 R2 R6 0", "4 5", "1 2 6 7"},
        {"1 R4 IMAD.WIDE 2 R1 R6 0 4", "4 5", "1 6 7"}, // R1 * 4 + R6:R7
        {"1 R4 IMAD.WIDE 2 R1 R6 0 -4", "4 5", "1 6 7"},
        {"1 R4 IMAD.WIDE 2 R1 R6 0 0", "4 5", "1 6"}, // R1 * R6 + a constant
        {"1 R4 CS2R 0 0", "4 5", ""},
        {"1 R4 CS2R.32 0 0", "4", ""},
        {"1 R4 F2F.F64.F32 1 R2 0", "4 5", "2"},
        {"1 R4 F2F.F32.F64 1 R2 0", "4", "2 3"},
        {"1 R4 F2I.F64.TRUNC 1 R2 0", "4", "2 3"},
        {"1 R4 F2I.S64 1 R2 0", "4 5", "2"},
        {"1 R4 I2F.F64 1 R2 0", "4 5", "2"},
        {"1 R4 I2F.U64 1 R2 0", "4", "2 3"},
        {"1 R4 FRND.F64 1 R2 0", "4 5", "2 3"},
        {"1 R4 HMMA.16816.F32 3 R8 R12 R16 0", "4 5 6 7", "8 9 10 11 12 13 16 17 18 19"},
        {"1 R4 HMMA.16816.F16 3 R8 R12 R16 0", "4 5", "8 9 10 11 12 13 16 17"},
        {"1 R4 HMMA.1688.F32 3 R8 R12 R16 0", "4 5 6 7", "8 9 12 16 17 18 19"},
        {"1 R4 HMMA.1688.F32.TF32 3 R8 R12 R16 0", "4 5 6 7", "8 9 10 11 12 13 16 17 18 19"},
        {"1 R4 HMMA.884.F32.F32.STEP0 3 R8 R12 R16 0", "4 5", "8 9 12 13 16 17"},
        {"1 R4 IMMA.8816.S8.S8 3 R8 R12 R16 0", "4 5", "8 12 16 17"},
        {"1 R4 DMMA.884 3 R8 R12 R16 0", "4 5 6 7", "8 9 12 13 16 17 18 19"},
        {"1 R4 DMMA.8x8x4 3 R8 R12 R16 0", "4 5 6 7", "8 9 12 13 16 17 18 19"},
        // R255 is zero.
        {"1 R255 IADD3 3 R255 R1 R255 0", "", "1"},
        {"1 R4 DADD 2 R255 R6 0", "4 5", "6 7"},
        // A result that follows a predicate is listed first among the sources.
        {"0 SHFL.DOWN 3 R7 R2 R5 0", "7", "2 5"},
        {"0 ATOMG.E.ADD.64 3 R8 R2 R4 8", "8 9", "2 3 4 5"},
        {"0 LOP3.LUT 3 R255 R1 R2 0", "", "1 2"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        struct machine_op op = decode(CASES[i].line).op;
        assert_registers(CASES[i].line, op.writes, op.write_count, CASES[i].writes);
        assert_registers(CASES[i].line, op.reads, op.read_count, CASES[i].reads);
    }
}

START_TEST(an_access_has_its_true_width) {
    static const struct {
        const char *line;
        unsigned bytes;
        bool bypasses_l1;
    } CASES[] = {
        {"1 R4 LDG.E 1 R2 4", 4, false},
        {"1 R4 LDG.E.S8 1 R2 4", 1, false},
        {"1 R4 LDG.E.S16.CONSTANT 1 R2 4", 2, false},
        {"1 R4 LDG.E.LTC128B 1 R2 4", 4, false},
        {"1 R4 LDG.E.64.STRONG.GPU 1 R2 8", 8, true},
        {"0 LDGSTS.E.BYPASS.LTC128B.128 2 R9 R10 16", 16, true},
        {"0 RED.E.ADD.F64.RN 2 R2 R6 4", 8, true},
        {"1 R4 LDSM.16.M88.4 1 R3 2", 16, false},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        struct instruction made = decode(CASES[i].line);
        ck_assert_msg(made.bytes == CASES[i].bytes && made.bypasses_l1 == CASES[i].bypasses_l1,
                      "%s", CASES[i].line);
    }
}

START_TEST(a_product_does_twice_m_n_k_flops) {
    static const struct {
        const char *line;
        unsigned products;
    } CASES[] = {
        {"0 HMMA.16816.F32 0 0", 16 * 8 * 16},
        {"0 HMMA.1688.F16 0 0", 16 * 8 * 8},
        {"0 IMMA.8816.S8.S8 0 0", 8 * 8 * 16},
        {"0 BMMA.168256.AND.POPC 0 0", 16 * 8 * 256},
        {"0 DMMA.884 0 0", 8 * 8 * 4},
        {"0 DMMA.8x8x4 0 0", 8 * 8 * 4},
        {"0 DMMA.16x8x16 0 0", 16 * 8 * 16},
        {"0 HGMMA.64x128x16.F32 0 0", 64 * 128 * 16 / 4}, // four warps share it
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        ck_assert_msg(decode(CASES[i].line).lane_flops * WARP_LANES == 2 * CASES[i].products, "%s",
                      CASES[i].line);
}

START_TEST(each_mnemonic_has_one_row) {
    static const struct opcode_row ROWS[] = {
#define OPCODE(mnemonic, runs_as, traits) {mnemonic, SASS_##runs_as, traits},
#include "trace/opcodes.def"
    };
    for (size_t i = 0; i < COUNT_OF(ROWS); i++) {
        char opcode[32];
        snprintf(opcode, sizeof opcode, "%s.X", ROWS[i].mnemonic);
        const struct opcode_row *row = opcode_find(opcode);
        ck_assert_msg(row && strcmp(row->mnemonic, ROWS[i].mnemonic) == 0 &&
                          row->runs_as == ROWS[i].runs_as && row->traits == ROWS[i].traits,
                      "%s", opcode);
    }
    ck_assert(!opcode_find("LDGX") && !opcode_find("L"));
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, an_operand_has_all_its_registers);
    tcase_add_test(tests, an_access_has_its_true_width);
    tcase_add_test(tests, a_product_does_twice_m_n_k_flops);
    tcase_add_test(tests, each_mnemonic_has_one_row);
}
