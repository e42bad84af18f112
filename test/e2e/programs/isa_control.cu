// Calls, divergence, printf, clocks and the special registers.
#include <unistd.h>

#include "isa_check.h"

#define BOTH_SIDES __host__ __device__
#define CALLED __host__ __device__ __noinline__

BOTH_SIDES u32 nested_loops(u32 x) {
    u32 sum = 0;
    for (u32 i = 0; i < x % 7; i++) {
        if ((x >> i & 3) == 0) continue;
        for (u32 j = 0; j < (x >> 8) % 5 + i; j++) {
            if ((x ^ i * j) % 11 == 0) break;
            if ((sum ^ x) % 29 == 0) return ~sum;
            sum = sum * 3 + i + j;
        }
    }
    return sum;
}

// A loop with two entries.
BOTH_SIDES u32 irreducible(u32 x) {
    u32 steps = x % 9;
    if (x & 16) goto second;
first:
    x = x * 5 + 1;
second:
    x ^= x >> 7;
    if (steps-- > 0) goto first;
    return x;
}

BOTH_SIDES u32 switch_table(u32 x) {
    for (int i = 0; i < 3; i++) {
        switch (x % 13) {
        case 0: x += 17; break;
        case 1: x *= 3; [[fallthrough]];
        case 2: x ^= 0x5555; break;
        case 3: x >>= 3; break;
        case 4: return x;
        case 5: x = x * x + 1; break;
        case 6: x /= 7; continue;
        case 7: x = ~x; break;
        case 8: x -= x >> 9; break;
        case 9: x |= 0x909; break;
        case 10: x <<= 2; break;
        default: x = -x;
        }
        x++;
    }
    return x;
}

// A compiler need not turn any switch into brx.idx.
BOTH_SIDES u32 indexed_branch(u32 x) {
#ifdef __CUDA_ARCH__
    asm("{ list: .branchtargets zero, one, two; brx.idx %1, list;"
        "zero: add.u32 %0, %0, 1; one: mul.lo.u32 %0, %0, 3; bra done; two: not.b32 %0, %0; done: }"
        : "+r"(x)
        : "r"(x % 3));
    return x;
#else
    return x % 3 == 0 ? (x + 1) * 3 : x % 3 == 1 ? x * 3 : ~x;
#endif
}

struct Mixed {
    signed char byte;
    double real;
    short halves[3];
    u64 wide;
};

CALLED Mixed transformed(Mixed in, signed char step, float scale, u32 index) {
    in.halves[index % 3] += step;
    return {(signed char)(in.byte - step),
            in.real * scale,
            {in.halves[2], in.halves[0], in.halves[1]},
            in.wide << 3};
}

BOTH_SIDES u32 struct_by_value(u32 x) {
    Mixed in = {(signed char)x, double(x >> 8), {short(x), short(x >> 5), -9}, u64(x) << 20};
    Mixed out =
        x & 1 ? transformed(in, -3, 0.5f, x) : transformed(transformed(in, 100, 2, x), 1, 4, 0);
    return out.byte + u32(out.real) + out.halves[0] * 3 + out.halves[1] * 5 + out.halves[2] * 7 +
           u32(out.wide >> 24) + in.halves[x % 3];
}

CALLED u32 fibonacci(u32 n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
BOTH_SIDES u32 recursion(u32 x) { return fibonacci(x % 8) + x; }

// Each frame has an array of its own, and writes to its caller's.
CALLED u32 descend(u32 *callers, u32 x, u32 depth) {
    u32 own[4] = {x, x + 1, x + 2, depth};
    callers[x % 4] += depth;
    u32 below = depth ? descend(own, x / 3, depth - 1) : 0;
    return below * 7 + own[0] + own[1] * 2 + own[2] * 3 + own[3] * 4;
}
BOTH_SIDES u32 stack_frames(u32 x) {
    u32 top[4] = {};
    u32 below = descend(top, x, x % 5);
    return below + top[x % 4];
}

CALLED u32 is_odd(u32 n);
CALLED u32 is_even(u32 n) { return n ? is_odd(n - 1) * 3 : 1; }
CALLED u32 is_odd(u32 n) { return n ? is_even(n - 1) + 5 : 0; }
BOTH_SIDES u32 mutual_recursion(u32 x) { return is_even(x % 7); }

CALLED u32 twice(u32 x) { return 2 * x; }
CALLED u32 square(u32 x) { return x * x; }
__device__ u32 (*device_functions[])(u32) = {twice, square, recursion};

BOTH_SIDES u32 function_pointers(u32 x) {
    u32 (*volatile chosen)(u32) = x & 8 ? twice : square;
#ifdef __CUDA_ARCH__
    return chosen(device_functions[x % 3](x));
#else
    return chosen(x % 3 == 0 ? twice(x) : x % 3 == 1 ? square(x) : recursion(x));
#endif
}

struct Shape {
    u32 size;
    BOTH_SIDES explicit Shape(u32 size) : size(size) {}
    BOTH_SIDES virtual u32 area() const { return size; }
};
struct Square : Shape {
    using Shape::Shape;
    BOTH_SIDES u32 area() const override { return size * size; }
};

BOTH_SIDES u32 virtual_calls(u32 x) {
    Shape line(x);
    Square tile(x >> 4);
    const Shape *volatile shape = x & 1 ? &line : &tile;
    return shape->area();
}

BOTH_SIDES u32 local_array(u32 x) {
    u8 counts[19] = {};
    for (u32 rest = x; rest; rest /= 5) counts[rest % 19]++;
    return counts[x % 19] + 16 * counts[x / 7 % 19];
}

BOTH_SIDES u32 scrambled(u32 i) { return (i + 1) * 2654435761u >> 3; }
template <u32 (*function)(u32)> __global__ void apply(u32 *out) {
    u32 i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = function(scrambled(i));
}
// The second warp of each block is not full.
#define CHECK_LIKE_HOST(function) CHECK_THREADS(apply<function>, 2, 50, function(scrambled(i)))

__device__ __noinline__ void leave_if(bool condition) {
    if (condition) asm volatile("exit;");
}

__global__ void early_exits(u32 *out) {
    volatile u32 *mine = &out[threadIdx.x];
    if (threadIdx.x % 5 == 0) return;
    *mine = 1;
    leave_if(threadIdx.x % 5 == 1);
    *mine = 2;
}

__global__ void reconvergence(u32 *out) {
    volatile u32 *mine = &out[threadIdx.x];
    if (threadIdx.x % 3)
        *mine = twice(threadIdx.x);
    else
        *mine = 1, *mine = 2;
    u32 after_if = __activemask();
    for (u32 i = 0; i < threadIdx.x % 4; i++) *mine = *mine + 1;
    *mine = after_if & __activemask();
}

#define SPECIAL(name)                                          \
    [] {                                                       \
        u32 value;                                             \
        asm volatile("mov.u32 %0, %%" name ";" : "=r"(value)); \
        return value;                                          \
    }()

enum { SPECIALS = 20 };
static const dim3 GRID(2, 3, 2), BLOCK(5, 3, 4);

__global__ void special_registers(u32 *out) {
    u32 values[SPECIALS] = {threadIdx.x,
                            threadIdx.y,
                            threadIdx.z,
                            blockIdx.x,
                            blockIdx.y,
                            blockIdx.z,
                            blockDim.x * 100 + blockDim.y * 10 + blockDim.z,
                            gridDim.x * 100 + gridDim.y * 10 + gridDim.z,
                            SPECIAL("laneid"),
                            SPECIAL("lanemask_eq"),
                            SPECIAL("lanemask_lt"),
                            SPECIAL("lanemask_le"),
                            SPECIAL("lanemask_gt"),
                            SPECIAL("lanemask_ge"),
                            u32(warpSize),
                            SPECIAL("dynamic_smem_size"),
                            SPECIAL("smid") < SPECIAL("nsmid"),
                            SPECIAL("warpid") < SPECIAL("nwarpid"),
                            SPECIAL("total_smem_size") >= 256,
                            __activemask()};
    u32 block = (blockIdx.z * 3 + blockIdx.y) * 2 + blockIdx.x;
    u32 thread = (threadIdx.z * 3 + threadIdx.y) * 5 + threadIdx.x;
    for (int i = 0; i < SPECIALS; i++) out[(block * 60 + thread) * SPECIALS + i] = values[i];
}

static u32 special_register(int index) {
    u32 thread = index / SPECIALS % 60, block = index / SPECIALS / 60, lane = thread % 32;
    u32 own = 1u << lane, below = own - 1;
    const u32 values[SPECIALS] = {thread % 5,
                                  thread / 5 % 3,
                                  thread / 15,
                                  block % 2,
                                  block / 2 % 3,
                                  block / 6,
                                  534,
                                  232,
                                  lane,
                                  own,
                                  below,
                                  below | own,
                                  ~(below | own),
                                  ~below,
                                  32,
                                  256,
                                  1,
                                  1,
                                  1,
                                  thread < 32 ? ~0u : ~0u >> 4};
    return values[index % SPECIALS];
}

static void check_special_registers() {
    Buffer<u32> out(12 * 60 * SPECIALS);
    special_registers<<<GRID, BLOCK, 256>>>(out.device);
    if (finished("special_registers"))
        expect_each("special_registers", out.download(), out.count, special_register);
}

// clock() is the low half of clock64(), and both move on: the wait ends.
__global__ void clocks(u32 *out) {
    u64 before = clock64();
    u32 low = SPECIAL("clock");
    u64 after = clock64();
    while (clock64() - after < 300) continue;
    out[threadIdx.x] = (before <= after) + 2 * (low - u32(before) <= after - before) +
                       4 * (SPECIAL("clock") - low >= 300);
}

CALLED void print_formats(int n, double x) {
    printf("plain, 100%%\n");
    printf("%d %i %u %x %#X %o %c|%5d|%-5d|%05d|%+d\n", -n, n, -n, n, n * 25, n, 'a' + n, n, n, n,
           n);
    printf("%c %lld %hd %llx %ld %llu\n", 'z', -(1ll << 40) * n, short(-n), u64(n) << 33, long(n),
           ~0ull);
    printf("%d %f %d %.3e %g %10.2f|%a %G\n", n, float(x), n, x, x * 1e10, -x, x, x * 1e-9);
    printf("%s|%8s|%-8s|%.2s\n", "text", n ? "right" : "", "left", "cut");
}

CALLED void print_from_depth(int depth, u32 thread) {
    if (depth) print_from_depth(depth - 1, thread);
    printf("thread %u at depth %d of %.1f\n", thread, depth, depth + 0.5);
}

__global__ void printing(int n, double x) {
    if (threadIdx.x == 0) print_formats(n, x);
    for (u32 turn = 1; turn < blockDim.x; turn += 19) {
        __syncthreads();
        if (threadIdx.x == turn) print_from_depth(2, turn);
    }
    __syncthreads();
    printf("%c", '.');
}

// Gives the text that `print` writes to stdout.
template <class Print> static void capture(char *text, size_t bytes, Print print) {
    FILE *file = tmpfile();
    fflush(stdout);
    int saved = dup(STDOUT_FILENO);
    dup2(fileno(file), STDOUT_FILENO);
    printf("host before\n");
    print();
    printf("host after\n");
    fflush(stdout);
    dup2(saved, STDOUT_FILENO);
    close(saved);
    rewind(file);
    text[fread(text, 1, bytes - 1, file)] = '\0';
    fclose(file);
}

static void check_printf() {
    enum { THREADS = 40 };
    char got[2000], want[2000];
    capture(got, sizeof got,
            [] { printing<<<1, THREADS>>>(7, 3.140625), cudaDeviceSynchronize(); });
    capture(want, sizeof want, [] {
        print_formats(7, 3.140625);
        for (u32 turn = 1; turn < THREADS; turn += 19) print_from_depth(2, turn);
        for (int i = 0; i < THREADS; i++) putchar('.');
    });
    if (finished("printing") && !expect("printing", strcmp(got, want) == 0))
        printf("got:\n%swant:\n%s", got, want);
}

int main() {
    CHECK_LIKE_HOST(nested_loops);
    CHECK_LIKE_HOST(irreducible);
    CHECK_LIKE_HOST(switch_table);
    CHECK_LIKE_HOST(indexed_branch);
    CHECK_LIKE_HOST(struct_by_value);
    CHECK_LIKE_HOST(recursion);
    CHECK_LIKE_HOST(stack_frames);
    CHECK_LIKE_HOST(mutual_recursion);
    CHECK_LIKE_HOST(function_pointers);
    CHECK_LIKE_HOST(virtual_calls);
    CHECK_LIKE_HOST(local_array);
    CHECK_THREADS(early_exits, 1, 64, i % 5 < 2 ? i % 5 : 2);
    CHECK_THREADS(reconvergence, 1, 64, ~0u);
    CHECK_THREADS(clocks, 1, 32, 7);
    check_special_registers();
    check_printf();
    return verdict();
}
