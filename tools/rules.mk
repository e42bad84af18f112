PRODUCTS += $(BUILD)/bin/warpsim

IMAGE_READERS := libcudart/image.c libcudart/fatbin.c libcudart/cubin.c preload/loaded_object.c

$(BUILD)/bin/warpsim: $(call objects,$(wildcard tools/*.c view/*.c) $(IMAGE_READERS)) $(CORE)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)
