# Puts the report's page together, for page.c to embed. Chart.js and its licence come from Debian's
# libjs-chart.js; any copy of version 3 will do.
CHART_JS ?= /usr/share/javascript/chart.js/chart.min.js
CHART_JS_LICENCE ?= /usr/share/doc/libjs-chart.js/copyright

# They share one scope. The last starts the page.
PAGE_SCRIPTS := $(addprefix view/page/,dom.js format.js charts.js run.js kernel.js stall_tree.js \
	roofline.js traffic.js code.js heat_maps.js timeline.js over_time.js regions.js compare.js \
	ranks.js main.js)

$(BUILD)/generated/report_page.js: $(PAGE_SCRIPTS) view/rules.mk
	@mkdir -p $(@D)
	cat $(PAGE_SCRIPTS) >$@

# A line that is only the mark gives way to the file.
page_include = -e '/^@$(1)@$$/r $(2)' -e '/^@$(1)@$$/d'

$(BUILD)/generated/report_page.html: view/page/page.html view/page/page.css \
		$(BUILD)/generated/report_page.js $(CHART_JS) $(CHART_JS_LICENCE)
	sed $(call page_include,STYLE,view/page/page.css) $(call page_include,CHART_JS,$(CHART_JS)) \
		$(call page_include,LICENCE,$(CHART_JS_LICENCE)) \
		$(call page_include,SCRIPTS,$(BUILD)/generated/report_page.js) $< >$@

$(CHART_JS) $(CHART_JS_LICENCE):
	@test -e $@ || { echo "$@ is missing: install libjs-chart.js," \
		"or set CHART_JS and CHART_JS_LICENCE" >&2; false; }

$(call objects,view/page.c): $(BUILD)/generated/report_page.html
$(call objects,view/page.c): override CPPFLAGS += -Wa,-I$(BUILD)/generated
