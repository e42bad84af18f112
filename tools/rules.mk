PRODUCTS += $(BUILD)/bin/warpsim $(BUILD)/bin/accel-sim.out

IMAGE_READERS := libcudart/image.c libcudart/fatbin.c libcudart/cubin.c preload/loaded_object.c

$(BUILD)/bin/warpsim: $(call objects,$(wildcard tools/*.c sweep/*.c view/*.c) $(IMAGE_READERS)) $(CORE)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

$(BUILD)/bin/accel-sim.out: $(call objects,tools/accel_sim/main.c tools/commands.c \
		tools/replay_session.c tools/trace_gpu.c) $(CORE)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)
