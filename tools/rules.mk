ifneq ($(wildcard tools/config.c),)
PRODUCTS += $(BUILD)/bin/warpsim
endif

$(BUILD)/bin/warpsim: $(call objects,$(wildcard tools/*.c)) $(CORE)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)
