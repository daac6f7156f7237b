# Each target with a `##` comment is for people, and `make help` lists it.

ifneq ($(word 2,$(MAKECMDGOALS)),)

# Several goals run in turn, each in a make of its own, so `setup` ends before `test` begins.
.NOTPARALLEL:
.PHONY: $(MAKECMDGOALS)
$(MAKECMDGOALS):
	@$(MAKE) --no-print-directory $@

else

MAKEFLAGS += --no-print-directory $(if $(findstring -j,$(shell echo "$$MAKEFLAGS")),,-j$(shell nproc))
.DELETE_ON_ERROR:
.PHONY: all setup tools demo test test-sanitized test-threads test-aarch64 bench \
  bench-interfaces install dist clean help

BUILD ?= build
PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LUADIR ?= $(PREFIX)/share/lua/5.1
LIBDIR ?= $(PREFIX)/lib/lua/5.1
DATADIR ?= $(PREFIX)/share

CFLAGS ?= -O2 -g
REQUIRED_CFLAGS = -std=gnu11 -D_GNU_SOURCE -Icsrc -fPIC -fvisibility=hidden -pthread \
  -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes
LIBRARIES = -ldw -lelf -lzstd -lz -ldeflate -llzma -ltraceevent -liberty -lm

SOURCES = $(wildcard csrc/*/*.c)
OBJECTS = $(SOURCES:csrc/%.c=$(BUILD)/objects/%.o) $(BUILD)/objects/declarations.o
CORE = $(BUILD)/lib/lua/5.1/perfclock/native.so
ROCKSPEC = $(wildcard rockspec/*.rockspec)
RELEASE = $(patsubst rockspec/%-1.rockspec,%,$(ROCKSPEC))

# What `make tools` installs from outside Debian.
TOOLS = $(CURDIR)/build/tools
export PATH := $(PATH):$(TOOLS)/bin

# Runs a command with the modules and programs of this build found first.
TREE = $(abspath $(BUILD))
WITH_BUILD = BUILD='$(TREE)' PATH='$(TREE)/bin':"$$PATH" LUA_CPATH='$(TREE)/lib/lua/5.1/?.so;;' \
  LUA_PATH='$(TREE)/share/lua/5.1/?.lua;$(TREE)/share/lua/5.1/?/init.lua;;'

# The build folder is laid out like an installed tree, so the launcher finds both alike.
all: $(CORE) $(BUILD)/bin/perfclock $(BUILD)/share/lua/5.1/perfclock ## build into build/

# nodelete: LuaJIT unloads a library before it runs the finalizers that stop our threads.
$(CORE): $(OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -pthread -Wl,--exclude-libs,ALL,-z,nodelete -o $@ $^ $(LIBRARIES)

$(BUILD)/objects/%.o: csrc/%.c
	@mkdir -p $(@D)
	$(CC) $(REQUIRED_CFLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -MT '$$(BUILD)/objects/$*.o' -c -o $@ $<

# The core carries its own FFI declarations, so they cannot drift from it.
$(BUILD)/objects/declarations.o: csrc/perfclock.h $(wildcard csrc/public/*.h)
	@mkdir -p $(@D)
	$(CC) -E -P -DPERFCLOCK_FFI -o $(@:.o=.h) $<
	{ echo 'const char perfclock_declarations[] ='; \
	  sed 's/[\\"]/\\&/g; s/.*/"&\\n"/' $(@:.o=.h); echo ';'; } | $(CC) -fPIC -c -x c -o $@ -

$(BUILD)/bin/perfclock: lua/bin/perfclock
	install -D $< $@

$(BUILD)/share/lua/5.1/perfclock:
	@mkdir -p $(@D)
	ln -sfn '$(CURDIR)/lua/perfclock' $@

setup: ## install the Debian packages that building and testing need
	@.ci/install-debian .ci/packages/setup.txt

tools: ## also install what lint, bench and the optional specs use
	@.ci/install-tools '$(TOOLS)'

demo: all ## record a small program, and print its samples with their times of day
	@$(WITH_BUILD) examples/run-demo $(BUILD)/demo

SPECS ?= spec
test: all ## run the specs; SPECS=spec/x_spec.lua picks some
	@$(WITH_BUILD) luajit "$$(command -v busted)" --ignore-lua $(BUSTED_FLAGS) $(SPECS)

# A core that plain luajit cannot load gets a bin/luajit that can: INTERPRETER is its command line.
ifdef INTERPRETER
all: $(BUILD)/bin/luajit
$(BUILD)/bin/luajit: Makefile
	@mkdir -p $(@D)
	@printf '#!/bin/sh\nexec %s "$$@"\n' "$$INTERPRETER" >$@ && chmod +x $@
endif

# luajit with a sanitizer's runtime, which the programs that it starts do not inherit.
preloading = env LD_PRELOAD=$(shell $(CC) -print-file-name=$1) $(shell command -v luajit) \
  -e "local ffi = require[[ffi]] ffi.cdef[[int unsetenv(const char *);]] \
  ffi.C.unsetenv[[LD_PRELOAD]]"

# A finding ends with status 99, which no spec expects. Leak detection is left to the fuzzer, since
# it cannot see the pointers in LuaJIT's heap.
test-sanitized: export ASAN_OPTIONS = exitcode=99:detect_leaks=0:allocator_may_return_null=1
test-sanitized: export UBSAN_OPTIONS = exitcode=99:print_stacktrace=1
test-sanitized: ## run the specs under AddressSanitizer and UBSan
	@$(MAKE) test BUILD=$(BUILD)/sanitized INTERPRETER='$(call preloading,libasan.so)' \
	  CFLAGS='-O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all' \
	  BUSTED_FLAGS='--exclude-tags=unsanitized $(BUSTED_FLAGS)'

# ThreadSanitizer's memory layout cannot take the address randomisation of recent kernels. A
# forked child cannot join its parent's threads, so those do not count as leaks.
test-threads: export TSAN_OPTIONS = exitcode=99:halt_on_error=1:report_thread_leaks=0
test-threads: ## run the specs tagged #threads under ThreadSanitizer
	@$(MAKE) test BUILD=$(BUILD)/threads INTERPRETER='setarch -R $(call preloading,libtsan.so)' \
	  CFLAGS='-O1 -g -fsanitize=thread' BUSTED_FLAGS='--tags=threads $(BUSTED_FLAGS)'

# This checks the core, so LuaJIT's compiler, which emulation makes hard to trust, is left out.
SYSROOT = $(TOOLS)/aarch64
test-aarch64: ## cross-build, and run the specs tagged #portable under qemu-user; needs `make tools`
	@$(MAKE) test BUILD=$(BUILD)/aarch64 CC='aarch64-linux-gnu-gcc --sysroot=$(SYSROOT)' \
	  INTERPRETER='qemu-aarch64 -L $(SYSROOT) $(SYSROOT)/usr/bin/luajit -joff' \
	  CFLAGS='-O2 -Werror' BUSTED_FLAGS='--tags=portable $(BUSTED_FLAGS)'

BENCH = $(WITH_BUILD) luajit spec/bench/main.lua $(if $(ONLY),--only '$(ONLY)') \
  $(if $(SEED),--seed '$(SEED)') $(if $(SECONDS),--seconds '$(SECONDS)') \
  $(if $(RUNS),--runs '$(RUNS)') $(if $(INPUTS),--inputs '$(INPUTS)')
bench: all ## time perfclock against its peers; takes ONLY=pattern SEED=n SECONDS=n RUNS=n INPUTS=dir
	@$(BENCH)
	@$(if $(ONLY),,$(WITH_BUILD) luajit spec/bench/recording_cost.lua $(RUNS))

bench-interfaces: all ## time every loop, filter and command on each kind of input; takes the same
	@$(BENCH) --interfaces

.PHONY: man
man: all ## write doc/perfclock.1 anew from the commands' own declarations
	@$(WITH_BUILD) luajit doc/write-man-page.lua >$(BUILD)/perfclock.1
	cp $(BUILD)/perfclock.1 doc/perfclock.1

install: all ## install under PREFIX (/usr/local), within DESTDIR if that is set
	install -D -m 755 lua/bin/perfclock '$(DESTDIR)$(BINDIR)/perfclock'
	install -D -m 755 $(CORE) '$(DESTDIR)$(LIBDIR)/perfclock/native.so'
	find lua/perfclock -type f -printf '%P\n' \
	  | xargs -I @@ install -D -m 644 lua/perfclock/@@ '$(DESTDIR)$(LUADIR)/perfclock/@@'
	install -D -m 644 doc/perfclock.1 '$(DESTDIR)$(DATADIR)/man/man1/perfclock.1'
	install -D -m 644 lua/bin/perfclock.bash \
	  '$(DESTDIR)$(DATADIR)/bash-completion/completions/perfclock'

# A source rock is a zip of the rockspec and its archive. `luarocks pack` makes the same, but only
# from an archive with a public or absolute address.
dist: ## pack the last commit as a source rock, in build/dist
	@mkdir -p $(BUILD)/dist
	git archive --prefix=$(RELEASE)/ -o $(BUILD)/dist/$(RELEASE).tar.gz HEAD
	git show HEAD:./$(ROCKSPEC) >$(BUILD)/dist/$(notdir $(ROCKSPEC))
	cd $(BUILD)/dist && zip -q -FS $(RELEASE)-1.src.rock $(notdir $(ROCKSPEC)) $(RELEASE).tar.gz

clean: ## remove everything that was built
	rm -rf $(BUILD)

help: ## show this list
	@sed -n 's/^\([a-z0-9-]*\):.*## /\1\t/p' $(MAKEFILE_LIST) | expand -t 16

include .ci/lint.mk
-include spec/fuzz/fuzz.mk
-include $(OBJECTS:.o=.d)

endif
