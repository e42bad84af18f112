#include "test/unit/matrix_support.h"

#include <stdarg.h>
#include <stdlib.h>

#include "ptx/soft_float.h"
#include "test/unit/device_support.h"

char *text_of(const char *format, ...) {
    static char texts[MB];
    static size_t used;
    if (used > sizeof texts - 64 * KB) used = 0;
    char *text = texts + used;
    va_list arguments;
    va_start(arguments, format);
    used += vsnprintf(text, sizeof texts - used, format, arguments) + 1;
    va_end(arguments);
    return text;
}

const char *vector_of(unsigned first, unsigned count, unsigned bits) {
    const char *text = "";
    unsigned registers = bits == 64 ? count : count * bits / 32;
    for (unsigned i = 0; i < registers; i++)
        text = text_of("%s%s%%%c%u", text, i ? ", " : "", bits == 64 ? 'd' : 'r',
                       (bits == 64 ? first / 2 : first) + i);
    return text_of("{%s}", text);
}

// Each lane copies every 32nd vector.
static void write_copy(FILE *out, const char *load, const char *store) {
    for (size_t at = 0; at < sizeof((struct warp_data){0}.memory); at += 16 * (size_t)WARP_LANES)
        fprintf(out, "ld.v2.b64 {%%t0, %%t1}, [%s+%zu]; st.v2.b64 [%s+%zu], {%%t0, %%t1};\n", load,
                at, store, at);
    fputs("bar.sync 0;\n", out);
}

static void write_words(FILE *out, bool stores, bool in_pairs) {
    for (unsigned i = 0; stores && in_pairs && i < WORD_COUNT / 2; i++)
        fprintf(out, "mov.b64 {%%r%u, %%r%u}, %%d%u;\n", 2 * i, 2 * i + 1, i);
    for (unsigned i = 0; i < WORD_COUNT; i++)
        if (stores)
            fprintf(out, "st.global.b32 [%%words+%u], %%r%u;\n", i * 4 * WARP_LANES, i);
        else
            fprintf(out, "ld.global.b32 %%r%u, [%%words+%u];\n", i, i * 4 * WARP_LANES);
    for (unsigned i = 0; !stores && in_pairs && i < WORD_COUNT / 2; i++)
        fprintf(out, "mov.b64 %%d%u, {%%r%u, %%r%u};\n", i, 2 * i, 2 * i + 1);
}

static char *kernel_around(const char *ptx, bool shared, size_t *bytes) {
    char *text;
    FILE *out = open_memstream(&text, bytes);
    fprintf(out,
            ".version 8.7\n.target sm_90\n.address_size 64\n.entry k(.param .u64 warps) {\n"
            ".reg .b32 %%r<%d>, %%lane, %%block; .reg .pred %%p;\n"
            ".reg .b64 %%d<%d>, %%t<2>, %%words, %%memory, %%generic, %%far, %%near;\n"
            ".shared .align 128 .b8 copy[%zu];\n"
            "ld.param.u64 %%t0, [warps]; mov.u32 %%lane, %%laneid; mov.u32 %%block, %%ctaid.x;\n"
            "mad.wide.u32 %%t0, %%block, %zu, %%t0; mad.wide.u32 %%words, %%lane, 4, %%t0;\n"
            "add.u64 %%memory, %%t0, %zu; mov.u64 %%generic, %%memory;\n",
            WORD_COUNT, WORD_COUNT / 2, sizeof((struct warp_data){0}.memory),
            sizeof(struct warp_data), offsetof(struct warp_data, memory));
    if (shared) {
        fputs("mad.wide.u32 %far, %lane, 16, %memory; mov.u64 %memory, copy;\n"
              "cvta.shared.u64 %generic, %memory; mad.wide.u32 %near, %lane, 16, %generic;\n",
              out);
        write_copy(out, "%far", "%near");
    }
    write_words(out, false, strstr(ptx, "%d"));
    fprintf(out, "%s\nbar.sync 0;\n", ptx);
    write_words(out, true, strstr(ptx, "%d"));
    if (shared) write_copy(out, "%near", "%far");
    fputs("ret; }\n", out);
    fclose(out);
    return text;
}

bool try_on_warps(struct warp_setting setting, const char *ptx, struct warp_data *warps,
                  unsigned count, struct warp_result *result) {
    *result = (struct warp_result){0};
    struct error *error = &result->error;
    choose_path(setting.simd);
    const char *options = text_of("-gpgpu_n_clusters 1 -gpgpu_ptx_sim_mode %d %s", !setting.timed,
                                  setting.options ? setting.options : "");
    struct system *system =
        test_system(load_gpu(setting.gpu ? setting.gpu : "A100", options), &result->counters);
    size_t text_bytes, bytes = count * sizeof *warps;
    char *text = kernel_around(ptx, setting.shared, &text_bytes);
    struct module *module =
        device_load_module(system_device(system, 0), text, text_bytes, "k.ptx", error);
    free(text);
    ck_assert_msg(module != NULL, "%s", error_message(error));
    void *memory = memory_allocate(system_memory(system), bytes, MEMORY_DEVICE, 0, error);
    memcpy(memory, warps, bytes);
    struct launch_request request = {
        .kernel = module_kernel(module, "k", (struct compiled_usage){0}, error),
        .grid = {count, 1, 1},
        .block = {WARP_LANES, 1, 1},
        .arguments = (void *[]){&memory}};
    bool ran = request.kernel && run_launch(system, &request, error);
    memcpy(warps, memory, bytes);
    system_free(system);
    return ran;
}

struct warp_result run_on_warps(struct warp_setting setting, const char *ptx,
                                struct warp_data *warps, unsigned count) {
    struct warp_result result;
    ck_assert_msg(try_on_warps(setting, ptx, warps, count, &result), "%s",
                  error_message(&result.error));
    return result;
}

unsigned bits_of(const char *type) {
    return *type == 'e' ? 8 : strtoul(type + strcspn(type, "123468"), NULL, 10);
}

static bool is_integer(const char *type) { return strchr("su", *type) || bits_of(type) == 1; }

uint64_t encode_element(const char *type, double value) {
    return is_integer(type) ? (uint64_t)(int64_t)value & low_bits(bits_of(type))
                            : float_encode(type_named(type, strlen(type)), value, ROUND_NEAREST);
}

double decode_element(const char *type, uint64_t bits) {
    if (!is_integer(type)) return float_decode(type_named(type, strlen(type)), bits);
    uint64_t sign = *type == 's' ? UINT64_C(1) << (bits_of(type) - 1) : 0;
    return (double)(int64_t)((bits ^ sign) - sign);
}

double random_element(const char *type) {
    if (!is_integer(type)) return (int)(next_random() % 9) - 4;
    return decode_element(type, next_random() >> 8 & low_bits(bits_of(type)));
}

void put_element(struct warp_data *warp, unsigned first, unsigned lane, unsigned i, unsigned bits,
                 uint64_t value) {
    for (unsigned bit = 0, at = i * bits; bit < bits; bit++, at++) {
        uint32_t *word = &warp->words[first + at / 32][lane];
        *word = (*word & ~(1U << at % 32)) | (uint32_t)(value >> bit & 1) << at % 32;
    }
}

uint64_t get_element(const struct warp_data *warp, unsigned first, unsigned lane, unsigned i,
                     unsigned bits) {
    unsigned word = first + i * bits / 32;
    if (bits == 64) return (uint64_t)warp->words[word + 1][lane] << 32 | warp->words[word][lane];
    return warp->words[word][lane] >> i * bits % 32 & low_bits(bits);
}
