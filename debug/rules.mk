# The runtime loads the library only when gdb asks, so nothing else needs libdw.
GDB_SCRIPTS := $(patsubst debug/warpsim_gdb/%,$(BUILD)/lib/warpsim_gdb/%,$(wildcard debug/warpsim_gdb/*.py))
SYMBOL_OBJECTS := $(call objects,$(wildcard debug/symbols/*.c))
PRODUCTS += $(BUILD)/lib/libwarpsim_debug.so $(BUILD)/lib/warpsim-symbols $(GDB_SCRIPTS)

$(BUILD)/lib/libwarpsim_debug.so: $(call objects,$(filter-out debug/preview.c,$(wildcard debug/*.c))) \
		$(SYMBOL_OBJECTS) $(CORE)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -o $@ $^ $(LDLIBS) -ldw -Wl,-z,defs,-Bsymbolic

$(BUILD)/lib/warpsim-symbols: $(call objects,debug/preview.c tools/device_code.c libcudart/image.c \
		libcudart/fatbin.c libcudart/cubin.c preload/loaded_object.c) $(SYMBOL_OBJECTS) $(CORE)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS) -ldw

$(BUILD)/lib/warpsim_gdb/%: debug/warpsim_gdb/%
	@mkdir -p $(@D)
	cp $< $@
