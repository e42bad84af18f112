# Handlers are built once for each vector path.
define simd_path
CORE_OBJECTS += $(patsubst %.c,$(BUILD)/objects/%_$(1).o,$(wildcard ptx/exec/handlers/*.c))
$(BUILD)/objects/ptx/exec/handlers/%_$(1).o: ptx/exec/handlers/%.c
	@mkdir -p $$(@D)
	$$(CC) $$(CPPFLAGS) $$(CFLAGS) $(if $(SANITIZE),,-O3) -fno-trapping-math \
		-march=x86-64 -DSIMD_PATH_$(1) $(SIMD_FLAGS_$(1)) -c -o $$@ $$<
endef

$(foreach path,plain avx2 avx512,$(eval $(call simd_path,$(path))))

# Sampling is built once. Its loops over lanes become vector code only if comparisons cannot trap.
$(BUILD)/objects/ptx/exec/sampling.o: override CFLAGS += -fno-trapping-math
