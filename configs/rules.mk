# Builds each configs/NAME/gpgpusim.config into the core, as a {name, text} row for config.c.
BUILTIN_CONFIGS := $(sort $(wildcard configs/*/gpgpusim.config))

$(BUILD)/generated/builtin_configs.inc: $(BUILTIN_CONFIGS) configs configs/rules.mk
	@mkdir -p $(@D)
	for name in $(BUILTIN_CONFIGS:configs/%/gpgpusim.config=%); do \
		echo "{\"$$name\","; \
		sed 's/\r$$//; s/[\\"]/\\&/g; s/.*/"&\\n"/' "configs/$$name/gpgpusim.config"; \
		echo "},"; \
	done >$@

$(call objects,base/config/config.c): $(BUILD)/generated/builtin_configs.inc
