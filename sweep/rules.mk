# tools/rules.mk links this folder into the command. A sweep's page has the report's style.
$(call objects,sweep/page.c): view/page/page.css
