BUILD ?= build
CFLAGS ?= -O2 -g
REQUIRED_CFLAGS = -std=gnu11 -D_GNU_SOURCE -Icsrc -fPIC -fvisibility=hidden -pthread \
  -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes
LIBRARIES = -ldw -lelf -lzstd -lz -llzma -ltraceevent -liberty -lm

SOURCES = $(wildcard csrc/*/*.c)
OBJECTS = $(SOURCES:csrc/%.c=$(BUILD)/objects/%.o) $(BUILD)/objects/declarations.o
CORE = $(BUILD)/lib/lua/5.1/perfclock/native.so

# The build folder is laid out like an installed tree, so the launcher finds both alike.
all: $(CORE) $(BUILD)/bin/perfclock $(BUILD)/share/lua/5.1/perfclock

$(CORE): $(OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -pthread -Wl,--exclude-libs,ALL -o $@ $^ $(LIBRARIES)

$(BUILD)/objects/%.o: csrc/%.c
	@mkdir -p $(@D)
	$(CC) $(REQUIRED_CFLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

# The core carries its own FFI declarations, so they cannot drift from it.
$(BUILD)/objects/declarations.o: csrc/perfclock.h $(wildcard csrc/public/*.h)
	@mkdir -p $(@D)
	{ echo 'const char perfclock_declarations[] ='; \
	  $(CC) -E -P -DPERFCLOCK_FFI $< | sed 's/[\\"]/\\&/g; s/.*/"&\\n"/'; echo ';'; } \
	  | $(CC) -fPIC -c -x c -o $@ -

$(BUILD)/bin/perfclock: lua/bin/perfclock
	install -D $< $@

$(BUILD)/share/lua/5.1/perfclock:
	@mkdir -p $(@D)
	ln -sfn $(CURDIR)/lua/perfclock $@

-include $(OBJECTS:.o=.d)

SPECS ?= spec
test: all
	BUILD=$(BUILD) luajit $$(command -v busted) --ignore-lua $(BUSTED_FLAGS) $(SPECS)

-include spec/fuzz/fuzz.mk
