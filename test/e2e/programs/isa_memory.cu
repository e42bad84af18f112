// Loads, stores and atomics in each state space, parameters, and initialised variables.
#include "isa_rounding.h"

// The bytes from `offset` on, of a cell that holds the u64s a and b.
static Integer from_byte(Integer a, Integer b, int offset) {
    return ((unsigned __int128)b << 64 | a) >> 8 * offset;
}

static Integer overwritten(Integer old, Integer value, int offset, int bytes) {
    Integer mask = ((Integer(1) << 8 * bytes) - 1) << 8 * offset;
    return (old & ~mask) | (value << 8 * offset & mask);
}

#define FILL(space) "st" space ".v2.u64 [%4], {%1, %2}; "
#define LOAD(cell, space, D, T, offset)                                                      \
    CELL_FORM(cell, D, u64, u64, u64, FILL(space) "ld" space "." #T " %0, [%4+" #offset "]", \
              type_##T.decode(from_byte(a, b, offset)))
#define STORE(cell, space, C, T, offset)                                                       \
    CELL_FORM(cell, u64, u64, u64, C,                                                          \
              FILL(space) "st" space "." #T " [%4+" #offset "], %3; ld" space ".u64 %0, [%4]", \
              overwritten(a, c, offset, type_##T.bits / 8))
// Loads a vector, stores it back reversed, and reads the u64 at `offset`.
#define REVERSE(cell, space, vector, reg, forwards, backwards, offset, want)                     \
    CELL_FORM(cell, u64, u64, u64, u64,                                                          \
              ".reg ." reg " w, x, y, z; " FILL(space) "ld" space vector " " forwards ", [%4]; " \
                                                       "st" space vector " [%4], " backwards     \
                                                       "; ld" space ".u64 %0, [%4+" #offset "]", \
              want)
#define REVERSE2(cell, space, T, reg)                           \
    REVERSE(cell, space, ".v2." #T, reg, "{x, y}", "{y, x}", 0, \
            reversed(a, b, type_##T.bits / 8, 2))
#define REVERSE4(cell, space, T, reg)                                       \
    REVERSE(cell, space, ".v4." #T, reg, "{w, x, y, z}", "{z, y, x, w}", 0, \
            reversed(a, b, type_##T.bits / 8, 4))

static Integer reversed(Integer a, Integer b, int bytes, int count) {
    Integer result = a;
    for (int i = 0; i < count && i * bytes < 8; i++)
        result =
            overwritten(result, u64(from_byte(a, b, (count - 1 - i) * bytes)), i * bytes, bytes);
    return result;
}

// clang-format off
#define ACCESSES(cell, space)                                                                     \
    LOAD(cell, space, u16, u8, 3) LOAD(cell, space, s32, s8, 15) LOAD(cell, space, u32, u16, 6)   \
    LOAD(cell, space, s64, s16, 10) LOAD(cell, space, u64, u32, 4) LOAD(cell, space, s64, s32, 12) \
    STORE(cell, space, u32, u8, 5) STORE(cell, space, u16, u16, 2) STORE(cell, space, u64, u32, 4) \
    REVERSE2(cell, space, u8, "b16") REVERSE2(cell, space, u16, "b16")                            \
    REVERSE2(cell, space, f32, "f32") REVERSE2(cell, space, f64, "f64")                           \
    REVERSE4(cell, space, s8, "b32") REVERSE4(cell, space, u16, "b16") REVERSE4(cell, space, u32, "b32")

FORMS(accesses) {
    ACCESSES(GLOBAL, ".global") ACCESSES(SHARED, ".shared") ACCESSES(LOCAL, ".local")
    ACCESSES(GENERIC_GLOBAL, "") ACCESSES(GENERIC_SHARED, ".volatile") ACCESSES(GENERIC_LOCAL, "")
    LOAD(GLOBAL, ".global.cg", u64, u64, 8) LOAD(GLOBAL, ".global.cs", u64, u64, 8)
    CELL_FORM(GLOBAL, u32, u32, u32, u32, "st.release.gpu.global.u32 [%4], %1; ld.acquire.gpu.global.u32 %0, [%4]", a)
    CELL_FORM(GENERIC_SHARED, u32, u32, u32, u32, "st.relaxed.cta.u32 [%4], %1; ld.relaxed.cta.u32 %0, [%4]", a)
}
// clang-format on

// The cell starts as a. `opcode` combines it with b, and c if `operands` names it.
#define UPDATE(cell, space, T, N, opcode, operands, want)                         \
    CELL_FORM(cell, T, T, T, T,                                                   \
              ".reg .b" #N " old; st" space ".b" #N " [%4], %1; " opcode operands \
              "; ld.volatile" space ".b" #N " %0, [%4]",                          \
              want)
#define ATOM(cell, space, T, N, op, operands, want)                               \
    UPDATE(cell, space, T, N, "atom" space "." op " old, [%4], ", operands, want) \
    CELL_FORM(cell, T, T, T, T,                                                   \
              "st" space ".b" #N " [%4], %1; atom" space "." op " %0, [%4], " operands, a)
#define BOTH(cell, space, T, N, op, want)   \
    ATOM(cell, space, T, N, op, "%2", want) \
    UPDATE(cell, space, T, N, "red" space "." op " [%4], ", "%2", want)
#define BITWISE(cell, space, T, N)                                                       \
    BOTH(cell, space, T, N, "and.b" #N, a & b)                                            \
    BOTH(cell, space, T, N, "or.b" #N, a | b) BOTH(cell, space, T, N, "xor.b" #N, a ^ b) \
        ATOM(cell, space, T, N, "exch.b" #N, "%2", b)                                    \
            ATOM(cell, space, T, N, "cas.b" #N, "%2, %3", a == b ? c : a)
#define EXTREMES(cell, space, T, N)                   \
    BOTH(cell, space, T, N, "min." #T, a < b ? a : b) \
    BOTH(cell, space, T, N, "max." #T, a > b ? a : b)

// In global memory, and only there, an f32 addition flushes.
static Want atomic_sum(Cell cell, Real a, Real b) {
    if (cell == SHARED || cell == GENERIC_SHARED) return host_result<float>(ADD, rn, a, b, 0);
    return flushed_result(
        type_f32, host_result<float>(ADD, rn, flushed(type_f32, a), flushed(type_f32, b), 0));
}

// clang-format off
#define ATOMICS(cell, space)                                                                     \
    BITWISE(cell, space, u32, 32) BITWISE(cell, space, u64, 64)                                  \
    EXTREMES(cell, space, u32, 32) EXTREMES(cell, space, s32, 32)                                \
    EXTREMES(cell, space, u64, 64) EXTREMES(cell, space, s64, 64)                                \
    BOTH(cell, space, s32, 32, "add.s32", a + b) BOTH(cell, space, u64, 64, "add.u64", a + b)    \
    BOTH(cell, space, u32, 32, "inc.u32", a >= b ? 0 : a + 1)                                    \
    BOTH(cell, space, u32, 32, "dec.u32", a == 0 || a > b ? b : a - 1)                           \
    BOTH(cell, space, f32, 32, "add.f32", atomic_sum(cell, a, b))                                \
    BOTH(cell, space, f64, 64, "add.f64", host_result<double>(ADD, rn, a, b, 0))                 \
    BOTH(cell, space, f16, 16, "add.noftz.f16", rounded(type_f16, a + b))                        \
    ATOM(cell, space, u16, 16, "cas.b16", "%2, %3", a == b ? c : a)                              \
    CELL_FORM(cell, f16, f16, f16, f16, ".reg .b32 x, y; mov.b32 x, {%3, %1}; mov.b32 y, {%1, %2}; " \
              "st" space ".b32 [%4], x; atom" space ".add.noftz.f16x2 x, [%4], y; "              \
              "ld.volatile" space ".b16 %0, [%4+2]", rounded(type_f16, a + b))

FORMS(global_atomics) { ATOMICS(GLOBAL, ".global") }
FORMS(shared_atomics) { ATOMICS(SHARED, ".shared") }

FORMS(generic_atomics) { ATOMICS(trial.mixed_cell, "") }
// clang-format on

struct Record {
    signed char byte;
    short halves[3];
    double real;
    uint4 vector;
    u32 words[9];
};

__host__ __device__ u32 digest(const Record &record, u32 i) {
    return record.byte + 3 * record.halves[i % 3] + u32(record.real) + record.words[i % 9] +
           (record.vector.x ^ record.vector.y * 3 ^ record.vector.z * 5 ^ record.vector.w * 7);
}

#define RECORD                                         \
    {                                                  \
        -5, {-300, 2, 77}, 1234.5, {11, 22, 33, 44}, { \
            9, 8, 7, 6, 5, 4, 3, 2, 0xfffffff0         \
        }                                              \
    }
static const Record host_record = RECORD;
__constant__ Record constant_record = RECORD;
__device__ Record device_record = RECORD;

__global__ void by_value(char small, Record record, u16 medium, u64 large, float real, u32 *out) {
    out[threadIdx.x] = digest(record, threadIdx.x) + small + medium + u32(large >> 30) + u32(real);
}
__global__ void from_constant(u32 *out) { out[threadIdx.x] = digest(constant_record, threadIdx.x); }
__global__ void from_device(u32 *out) { out[threadIdx.x] = digest(device_record, threadIdx.x); }

static void check_parameters() {
    Buffer<u32> out(40);
    by_value<<<1, out.count>>>(3, host_record, 60000, 5ull << 33, 9.5f, out.device);
    if (finished("by_value"))
        expect_each("by_value", out.download(), out.count,
                    [](int i) { return digest(host_record, i) + 3 + 60000 + 40 + 9; });
}

__device__ u32 table[2][4] = {{10, 11, 12}, {20}};
__constant__ u32 constants[4] = {30, 31, 32, 33};
__device__ u32 zeroed[4];
__device__ const u32 *pointers[] = {&table[0][1], table[1], &constants[1], zeroed};
__constant__ const char *text = "warp";
struct __attribute__((packed)) Packed {
    char tag;
    const u32 *pointer;
};
__device__ Packed packed = {1, &table[0][2]};

__global__ void initialised_pointers(u32 *out) {
    u32 i = threadIdx.x;
    out[i] = pointers[i % 4][i / 4] + 100 * text[i % 5] + 100000 * *packed.pointer;
}

__global__ void read_only(u32 *out) {
    uint4 vector = __ldg(&device_record.vector);
    out[threadIdx.x] =
        __ldg(&device_record.words[threadIdx.x % 9]) + vector.w + __ldg(&device_record.byte);
}

__global__ void static_and_dynamic_shared(u32 *out) {
    __shared__ u8 bytes[67];
    __shared__ u64 longs[64];
    extern __shared__ uint4 dynamic[];
    u32 i = threadIdx.x, mirror = 63 - i;
    bytes[i] = i + blockIdx.x, longs[i] = u64(i) << 40, dynamic[i] = make_uint4(0, i, 0, 1000 * i);
    __syncthreads();
    out[blockIdx.x * 64 + i] = bytes[mirror] + u32(longs[mirror] >> 32) + dynamic[mirror].w;
}

// The lanes of one access reach four spaces.
__global__ void mixed_spaces(u32 *out) {
    __shared__ u32 shared[32];
    u32 i = threadIdx.x, local[2] = {200 + i, 300 + i};
    shared[i] = 100 + i;
    const u32 *volatile choices[] = {&table[1][0], &shared[i], &local[i / 16], &constants[3]};
    const u32 *chosen = choices[i % 4];
    u32 space = __isShared(chosen) + 2 * __isLocal(chosen) + 3 * __isConstant(chosen);
    if (!space) space = 4 * __isGlobal(chosen);
    out[i] = *chosen + 1000 * space;
}

static u32 mixed_spaces_result(u32 i) {
    const u32 results[] = {4020, 1100 + i, 2200 + i / 16 * 100 + i, 3033};
    return results[i % 4];
}

// Only the touched pages need to exist.
__global__ void far_apart(u8 *base) {
    volatile u32 *word = (u32 *)(base + (u64(threadIdx.x % 2) << 32)) + threadIdx.x / 2;
    *word = threadIdx.x + 1;
    __syncthreads();
    *word = *word * 2;
}

static void check_beyond_4_gb() {
    u8 *base;
    u32 got[32];
    if (!expect("allocate over 4 GB", cudaMalloc(&base, (1ull << 32) + 64) == cudaSuccess)) return;
    far_apart<<<1, 32>>>(base);
    finished("far_apart");
    cudaMemcpy(got, base, 64, cudaMemcpyDeviceToHost);
    cudaMemcpy(got + 16, base + (1ull << 32), 64, cudaMemcpyDeviceToHost);
    expect_each("far_apart", got, 32, [](int i) { return 2 * (i % 16 * 2 + i / 16 + 1); });
    cudaFree(base);
}

int main() {
    CHECK_FORMS(accesses);
    CHECK_FORMS(global_atomics);
    CHECK_FORMS(shared_atomics);
    CHECK_FORMS(generic_atomics);
    check_parameters();
    CHECK_THREADS(from_constant, 1, 40, digest(host_record, i));
    CHECK_THREADS(from_device, 1, 40, digest(host_record, i));
    const u32 pointed_at[] = {11, 20, 31, 0, 12, 0, 32, 0, 0, 0, 33, 0};
    CHECK_THREADS(initialised_pointers, 1, 12, pointed_at[i] + 100 * "warp"[i % 5] + 1200000);
    CHECK_THREADS(read_only, 1, 32, host_record.words[i % 9] + 44 - 5);
    check_threads(
        "static_and_dynamic_shared", static_and_dynamic_shared, 3, 64,
        [](u32 i) { return (63 - i % 64) * 1257 + i / 64; }, 64 * sizeof(uint4));
    CHECK_THREADS(mixed_spaces, 1, 32, mixed_spaces_result(i));
    check_beyond_4_gb();
    return verdict();
}
