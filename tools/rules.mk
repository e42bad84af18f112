PRODUCTS += $(BUILD)/bin/warpsim

$(BUILD)/bin/warpsim: $(call objects,$(wildcard tools/*.c)) $(CORE)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)
