# There is no libwarpsim.so, so that -lwarpsim gives a program that starts without warpsim.
# LIBRARY_PATH gets lib/link, since a linker must not find our libcudart.
PRODUCTS += $(addprefix $(BUILD)/,lib/libwarpsim.a lib/link/libwarpsim.a lib/libwarpsim.so.1 \
	lib/libwarpsim_nvtx.so include/warpsim.h include/warpsim_policy.h include/warpsim.f90)
API_LIBRARIES := $(BUILD)/lib/libwarpsim.so.1 $(BUILD)/lib/libwarpsim_nvtx.so

# These go into programs that have no sanitizer.
$(BUILD)/objects/api/%.o $(API_LIBRARIES): private override CFLAGS += -fno-sanitize=all

$(BUILD)/lib/libwarpsim.a $(BUILD)/lib/libwarpsim.so.1: $(call objects,api/warpsim.c api/client.c)
$(BUILD)/lib/libwarpsim_nvtx.so: $(call objects,api/nvtx.c api/client.c)

$(BUILD)/lib/libwarpsim.a:
	@mkdir -p $(@D)
	$(AR) rcs $@ $^

$(BUILD)/lib/link/libwarpsim.a: | $(BUILD)/lib/libwarpsim.a
	@mkdir -p $(@D)
	ln -sf ../$(@F) $@

$(API_LIBRARIES):
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -o $@ $^ -Wl,-soname,$(@F),-z,defs,-z,nodelete

$(BUILD)/include/%: include/%
	@mkdir -p $(@D)
	cp $< $@
