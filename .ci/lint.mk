# `make lint`. Each check is a target of its own, so they run side by side and can be run alone.

C_FILES = $(shell find csrc spec examples -name '*.[ch]' -o -name '*.cc')
LUA_FILES = lua spec examples .ci lua/bin/perfclock .busted .luacheckrc $(ROCKSPEC)
PAGE_FILES = $(wildcard $(addprefix lua/perfclock/page/*.,html css js)) spec/support/browser.mjs
SHELL_FILES = $(shell grep -rlE '^.!/(usr/bin/env bash|bin/sh)' .ci examples spec) \
  $(wildcard lua/bin/*.bash)
TIDY_CHECKS = $(SOURCES:%=tidy/%)
LINT_CHECKS = $(addprefix lint-,layers clang-format luacheck stylua shell page types gcc clang tidy fuzz)
.PHONY: lint lint-all tidy-all format $(LINT_CHECKS) $(TIDY_CHECKS)

# Put before a command. Without the tool the check is skipped, except in CI, where it fails.
using = command -v $1 >/dev/null || { echo "$@: $1 is not installed; see make tools" >&2; \
  test -z "$$CI"; exit; };

lint: ## check warnings, layout, style and types; `make tools` installs the checkers
	@$(MAKE) --keep-going --output-sync=target lint-all

lint-all: $(LINT_CHECKS)

format: ## lay out every source as `make lint` wants it
	clang-format -i $(C_FILES)
	stylua $(LUA_FILES)
	$(if $(PAGE_FILES),biome format --config-path=.ci --write $(PAGE_FILES))

lint-gcc lint-clang: lint-%:
	@$(call using,$*) $(MAKE) -s BUILD=$(BUILD)/lint/$* CC=$* CFLAGS='-O2 -Werror' LDFLAGS=-Wl,-z,defs

# Fuzzing stays out of CI, but its targets must go on compiling.
lint-fuzz:
	@$(call using,clang) clang $(REQUIRED_CFLAGS) -Werror -Wno-missing-prototypes -fsyntax-only spec/fuzz/*.c

lint-tidy:
	@$(call using,clang-tidy) $(MAKE) tidy-all

tidy-all: $(TIDY_CHECKS)

$(TIDY_CHECKS): tidy/%:
	@clang-tidy --quiet $* -- $(REQUIRED_CFLAGS) -fno-caret-diagnostics

lint-clang-format:
	@$(call using,clang-format) clang-format --dry-run --Werror $(C_FILES)

lint-luacheck:
	@$(call using,luacheck) luacheck --quiet --no-color . .ci

lint-stylua:
	@$(call using,stylua) stylua --check $(LUA_FILES)

lint-types:
	@mkdir -p $(BUILD)/lint
	@$(call using,lua-language-server) lua-language-server --check=lua --checklevel=Warning \
	  --configpath='$(CURDIR)/.luarc.json' --logpath='$(TREE)/lint/types' \
	  --metapath='$(TREE)/lint/meta' >$(BUILD)/lint/types.log || { cat $(BUILD)/lint/types.log; exit 1; }

lint-shell:
	@$(call using,shellcheck) shellcheck --severity=warning $(SHELL_FILES)

lint-page:
	@$(if $(PAGE_FILES),$(call using,biome) biome ci --config-path=.ci --colors=off \
	  --error-on-warnings $(PAGE_FILES))

lint-layers:
	@luajit .ci/layers.lua $$(find csrc lua/perfclock -name '*.[ch]' -o -name '*.lua')
