# Two warp schedulers at three L1 sizes, over the twelve examples. Paths start from this file's
# folder, so work in a copy of it:
#
#     for source in *.cu; do nvcc -O2 -o "${source%.cu}" "$source"; done
#     warpsim sweep --file sweep.yml -o results
version: 1
gpu: V100
timeout: 10m

variants:
  gto: {gpgpu_scheduler: gto}
  lrr: {gpgpu_scheduler: lrr}
  # ccws: {policy: ccws.so}

vary:
  l1_size: [16KB, 32KB, 64KB]

programs:
  bfs: [./bfs]
  bitonic_sort: [./bitonic_sort]
  histogram: [./histogram]
  mandelbrot: [./mandelbrot]
  nbody: [./nbody]
  reduce: [./reduce]
  sgemm: [./sgemm]
  spmv: [./spmv]
  stencil: [./stencil]
  transpose: [./transpose]
  vector_add: [./vector_add]
  wmma_gemm: [./wmma_gemm]
