# tools/rules.mk links this folder into the command. A sweep's page has the report's style.
$(call objects,sweep/page.c): view/page/page.css

$(BUILD)/unit/sweep_test: $(call objects,tools/output_file.c $(wildcard view/*.c) \
	$(addprefix sweep/,digest.c input.c markup.c plan.c result.c speedups.c stored.c text.c))
