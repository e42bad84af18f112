# What runs within a window is built again for each wider vector path. Each such copy is linked by
# itself, and shows only its window_runner. The plain one is among the core's own objects.
WINDOW_SOURCES := timing/window.c $(wildcard timing/core/*.c timing/memory/*.c)
OBJCOPY ?= objcopy

define window_path
CORE_OBJECTS += $(BUILD)/objects/timing/whole_window_$(1).o
$(BUILD)/objects/timing/whole_window_$(1).o: $(WINDOW_SOURCES:%.c=$(BUILD)/objects/%_$(1).o)
	$$(LD) -r -o $$@ $$^
	$$(OBJCOPY) --keep-global-symbol=WINDOW_RUNNER_$(1) $$@
$(BUILD)/objects/timing/%_$(1).o: timing/%.c
	@mkdir -p $$(@D)
	$$(CC) $$(CPPFLAGS) $$(CFLAGS) $(SIMD_FLAGS_$(1)) -DSIMD_PATH_$(1) -c -o $$@ $$<
endef

$(foreach path,avx2 avx512,$(eval $(call window_path,$(path))))
