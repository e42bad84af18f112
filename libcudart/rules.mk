# One library for each major version of CUDA. Each holds the whole simulator, since scripts copy it
# alone to another folder.
RUNTIME_OBJECTS := $(call objects,$(filter-out libcudart/front_%,$(wildcard libcudart/*.c libcudart/*/*.c)))
RUNTIME_OBJECTS += $(call objects,preload/loaded_object.c)
PRODUCTS += $(BUILD)/lib/libcudart.so.12 $(BUILD)/lib/libcudart.so.13 $(BUILD)/lib/libcudart.so

# Programs ask for their symbols in a version node that has the soname's name.
$(BUILD)/generated/libcudart_%.map: libcudart/rules.mk
	@mkdir -p $(@D)
	echo 'libcudart.so.$* { global: cuda*; __cuda*; warpsim_service; warpsim_debugger; local: *; };' > $@

$(BUILD)/lib/libcudart.so.%: $(BUILD)/objects/libcudart/front_%.o $(RUNTIME_OBJECTS) $(CORE) \
		$(BUILD)/generated/libcudart_%.map
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -o $@ $(filter %.o %.a,$^) $(LDLIBS) \
		-Wl,-soname,$(@F),--version-script,$(filter %.map,$^),-z,defs,-z,nodelete

$(BUILD)/lib/libcudart.so: $(BUILD)/lib/libcudart.so.13
	ln -sf $(<F) $@
