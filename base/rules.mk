# For demangle.c.
override LDLIBS += -l:libstdc++.so.6

# The vector paths. simd.c checks that the CPU has these features.
SIMD_FLAGS_plain :=
SIMD_FLAGS_avx2 := -mavx2 -mfma -mbmi -mbmi2
SIMD_FLAGS_avx512 := $(SIMD_FLAGS_avx2) -mavx512f -mavx512dq -mavx512bw -mavx512vl \
	-mprefer-vector-width=512
