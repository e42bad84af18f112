// wmma on f16 inputs: each shape, layout and accumulator, from global and shared memory.
#include <mma.h>

#include <type_traits>

#include "isa_check.h"

using namespace nvcuda::wmma;

// Rows are padded, so that a stride is never a matrix's own size.
enum { K = 16, STRIDE = 48, ELEMENTS = 32 * STRIDE };

template <class T> struct Matrices {
    half a[ELEMENTS], b[ELEMENTS];
    T c[ELEMENTS], d[ELEMENTS];
};

// d = 2 * (a * b + c) + (a * b + 1)
template <int M, int N, class A, class B, class T>
__device__ __forceinline__ void multiply(Matrices<T> &m, layout_t c_layout, layout_t d_layout) {
    fragment<matrix_a, M, N, K, half, A> a;
    fragment<matrix_b, M, N, K, half, B> b;
    fragment<accumulator, M, N, K, T> c, d;
    load_matrix_sync(a, m.a, STRIDE);
    load_matrix_sync(b, m.b, STRIDE);
    load_matrix_sync(c, m.c, STRIDE, c_layout);
    fill_fragment(d, T(1.0f));
    mma_sync(c, a, b, c);
    mma_sync(d, a, b, d);
    for (int i = 0; i < d.num_elements; i++) d.x[i] = T(2 * float(c.x[i]) + float(d.x[i]));
    store_matrix_sync(m.d, d, STRIDE, d_layout);
}

template <class T> __device__ void copy(Matrices<T> *to, const Matrices<T> *from) {
    __syncwarp();
#pragma unroll 1
    for (u32 i = threadIdx.x; i < sizeof *to / sizeof(uint4); i += 32)
        ((uint4 *)to)[i] = ((const uint4 *)from)[i];
    __syncwarp();
}

template <class Layout> constexpr bool by_rows = std::is_same<Layout, row_major>::value;
template <class Layout>
constexpr layout_t in_memory = by_rows<Layout> ? mem_row_major : mem_col_major;

// c has the layout of a, and d that of b.
template <int M, int N, class A, class B, class T>
__global__ void product(Matrices<T> *global, bool through_shared) {
    __shared__ __align__(32) Matrices<T> shared;
    if (!through_shared) return multiply<M, N, A, B>(*global, in_memory<A>, in_memory<B>);
    copy(&shared, global);
    multiply<M, N, A, B>(shared, in_memory<A>, in_memory<B>);
    copy(global, &shared);
}

static int place(bool rows, int row, int column) {
    return rows ? row * STRIDE + column : column * STRIDE + row;
}

// Small whole numbers keep every sum exact, whatever its order and precision.
static float small_number() { return int(random_bits() % 9) - 4; }

template <class T>
static void check_product(void (*kernel)(Matrices<T> *, bool), int rows, int columns,
                          bool a_by_rows, bool b_by_rows, bool through_shared) {
    char name[100];
    snprintf(name, sizeof name, "m%dn%dk16 %s %s f%zu %s", rows, columns, a_by_rows ? "row" : "col",
             b_by_rows ? "row" : "col", 8 * sizeof(T), through_shared ? "shared" : "global");
    Buffer<Matrices<T>> buffer(1);
    Matrices<T> &m = *buffer.host;
    float got[ELEMENTS], want[ELEMENTS];
    for (int i = 0; i < ELEMENTS; i++)
        m.a[i] = small_number(), m.b[i] = small_number(), m.c[i] = small_number(),
        m.d[i] = want[i] = 99;
    for (int row = 0; row < rows; row++) {
        for (int column = 0; column < columns; column++) {
            float sum = 0;
            for (int k = 0; k < K; k++)
                sum +=
                    float(m.a[place(a_by_rows, row, k)]) * float(m.b[place(b_by_rows, k, column)]);
            want[place(b_by_rows, row, column)] =
                3 * sum + 2 * float(m.c[place(a_by_rows, row, column)]) + 1;
        }
    }
    buffer.upload();
    kernel<<<1, 32>>>(buffer.device, through_shared);
    if (!finished(name)) return;
    buffer.download();
    for (int i = 0; i < ELEMENTS; i++) got[i] = m.d[i];
    expect_each(name, got, ELEMENTS, [&](int i) { return want[i]; });
}

template <int M, int N, class A, class B> static void check_layout() {
    for (bool through_shared : {false, true}) {
        check_product(product<M, N, A, B, half>, M, N, by_rows<A>, by_rows<B>, through_shared);
        check_product(product<M, N, A, B, float>, M, N, by_rows<A>, by_rows<B>, through_shared);
    }
}

template <int M, int N> static void check_shape() {
    check_layout<M, N, row_major, row_major>();
    check_layout<M, N, row_major, col_major>();
    check_layout<M, N, col_major, row_major>();
    check_layout<M, N, col_major, col_major>();
}

int main() {
    check_shape<16, 16>();
    check_shape<32, 8>();
    check_shape<8, 32>();
    return verdict();
}
