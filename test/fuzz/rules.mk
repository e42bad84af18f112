# The fuzzers, which test/fuzz/run builds with clang, and the tests that share their targets.
IMAGE_OBJECTS := $(call objects,test/fuzz/image.c libcudart/fatbin.c libcudart/cubin.c \
	libcudart/image.c preload/loaded_object.c)
FUZZ_OBJECTS := $(call objects,$(addprefix test/fuzz/,config.c kernel.c module.c mutate.c trace.c))

$(BUILD)/unit/fatbin_test: $(IMAGE_OBJECTS)
$(BUILD)/unit/fuzz_test: $(FUZZ_OBJECTS)

$(BUILD)/fuzzer: $(call objects,test/fuzz/libfuzzer.c) $(FUZZ_OBJECTS) $(IMAGE_OBJECTS) $(CORE)
	$(CC) $(CFLAGS) -fsanitize=fuzzer -o $@ $^ $(LDLIBS)

$(BUILD)/recording/%: $(call objects,test/unit/%.c test/fuzz/record.c) $(BUILD)/unit/libsupport.a $(CORE)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -Wl,--wrap=ptx_parse -o $@ $^ $(LDLIBS) $(shell pkg-config --libs check mpfr)

$(BUILD)/lower_all: $(call objects,test/fuzz/lower_all.c) $(CORE)
	$(CC) $(CFLAGS) -o $@ $^ $(LDLIBS)
