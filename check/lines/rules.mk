# The command loads this only when a finding needs it, so that it starts without libdw.
PRODUCTS += $(BUILD)/lib/libwarpsim_lines.so

$(BUILD)/lib/libwarpsim_lines.so: $(call objects,check/lines/lines.c) $(CORE)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -o $@ $^ $(LDLIBS) -ldw -Wl,-z,defs
