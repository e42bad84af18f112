# `make install`, `make uninstall` and `make deb`: see docs/install.md. The build folder has the
# layout of an installed copy, so whatever a rule puts in its bin, lib, include or share is installed.
PREFIX ?= /usr/local
VERSION := $(shell sed -n 's/.*WARPSIM_VERSION "\(.*\)"/\1/p' report/version.h)
DEB ?= $(BUILD)/warpsim_$(VERSION)_amd64.deb
PRODUCTS += $(addprefix $(BUILD)/,lib/pkgconfig/warpsim.pc share/man/man1/warpsim.1 \
	share/bash-completion/completions/warpsim)

$(BUILD)/lib/pkgconfig/warpsim.pc: packaging/warpsim.pc.in report/version.h
	@mkdir -p $(@D)
	sed 's/@VERSION@/$(VERSION)/' $< >$@

$(BUILD)/share/man/man1/warpsim.1: packaging/man_page.sh $(BUILD)/bin/warpsim
	@mkdir -p $(@D)
	$< $(BUILD)/bin/warpsim >$@

$(BUILD)/share/bash-completion/completions/warpsim: packaging/completion.sh
	@mkdir -p $(@D)
	cp $< $@

# Through the environment, a path needs no quoting.
.PHONY: install uninstall deb
install uninstall: export INSTALL_PREFIX = $(PREFIX)
install uninstall: export INSTALL_DESTDIR = $(DESTDIR)
install deb: all

install uninstall:
	@packaging/install.sh $@ $(BUILD) "$$INSTALL_PREFIX" "$$INSTALL_DESTDIR"

deb:
	@packaging/deb.sh $(BUILD) $(DEB)
