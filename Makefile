# `make` builds the libraries and the command into $(BUILD). It needs no CUDA toolkit.
# SANITIZE=address,undefined or SANITIZE=thread wants a BUILD of its own.
BUILD ?= build
CFLAGS ?= -O2 -g
PACKAGES := libelf libzstd liblz4 liblzma jansson yaml-0.1 libxxhash

override CPPFLAGS += -I. -I$(BUILD)/generated -D_GNU_SOURCE -MMD -MP
override CFLAGS += -std=gnu17 -Wall -Wextra -Wshadow -fPIC -fvisibility=hidden -pthread \
	-mpopcnt -ffp-contract=off -fno-math-errno
ifdef WERROR
override CFLAGS += -Werror
endif
ifdef SANITIZE
override CFLAGS += -fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer
endif
override LDLIBS += -Wl,--as-needed $(shell pkg-config --libs $(PACKAGES)) -lm

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:
MAKEFLAGS += --no-builtin-rules

# Every C file in these folders joins the core. A folder that needs more has a rules.mk, which may
# add to CORE_OBJECTS and PRODUCTS.
CORE_FOLDERS := base base/config ptx ptx/parse ptx/lower ptx/lower/machine ptx/exec timing timing/core \
	timing/memory timing/policies trace device report check
objects = $(patsubst %.c,$(BUILD)/objects/%.o,$(1))
CORE_OBJECTS := $(call objects,$(wildcard $(CORE_FOLDERS:%=%/*.c)))
CORE := $(BUILD)/libcore.a
PRODUCTS :=

include $(wildcard */rules.mk */*/rules.mk)

.PHONY: all clean
all: $(CORE) $(PRODUCTS)

$(CORE): $(CORE_OBJECTS)
	rm -f $@
	$(AR) rcs $@ $^

$(BUILD)/objects/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD)/objects -name '*.d' 2>/dev/null)
