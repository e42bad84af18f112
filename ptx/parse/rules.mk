PARSE_GENERATED := $(BUILD)/generated/ptx/parse
PARSE_OBJECTS := $(BUILD)/objects/ptx/parse/grammar.o $(BUILD)/objects/ptx/parse/scanner.o
CORE_OBJECTS += $(PARSE_OBJECTS)

$(PARSE_GENERATED)/%.c $(PARSE_GENERATED)/%.h: ptx/parse/%.y
	@mkdir -p $(@D)
	bison -Wall -Werror=conflicts-sr,conflicts-rr --defines=$(@D)/$*.h -o $(@D)/$*.c $<

$(PARSE_GENERATED)/scanner.c: ptx/parse/scanner.l
	@mkdir -p $(@D)
	flex -o $@ $<

$(PARSE_OBJECTS): $(BUILD)/objects/%.o: $(BUILD)/generated/%.c $(PARSE_GENERATED)/grammar.h
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<
