# `make fuzz`. Each spec/fuzz/NAME.c is a libFuzzer target. If there is a NAME_seeds.lua, it is run
# with a folder to fill with first inputs; NAME.dict is a dictionary. What a run learns stays in
# build/fuzz/NAME.corpus for the next, and a finding is saved as build/fuzz/NAME-KIND-HASH.

FUZZ_TARGET ?= reader
FUZZ_SECONDS ?= 60
FUZZ_CFLAGS = -O1 -g -fno-omit-frame-pointer -fsanitize=fuzzer-no-link,address,undefined \
  -fno-sanitize-recover=all
FUZZER = $(BUILD)/fuzz/$(FUZZ_TARGET)
FUZZ_SEEDS = $(wildcard spec/fuzz/$(FUZZ_TARGET)_seeds.lua)
# Without the entropic schedule, whose bookkeeping took a third of the time.
FUZZ_OPTIONS = -max_len=16384 -timeout=10 -rss_limit_mb=1024 -malloc_limit_mb=300 -entropic=0
.PHONY: fuzz

fuzz: ## fuzz under ASan and UBSan; takes FUZZ_TARGET=reader FUZZ_SECONDS=60
	@$(MAKE) -s BUILD=$(BUILD)/fuzz CC=clang CFLAGS='$(FUZZ_CFLAGS)' $(FUZZER).fuzzer
	@mkdir -p $(FUZZER).corpus
	$(if $(FUZZ_SEEDS),luajit $(FUZZ_SEEDS) $(FUZZER).corpus)
	UBSAN_OPTIONS=print_stacktrace=1 $(FUZZER).fuzzer -max_total_time=$(FUZZ_SECONDS) $(FUZZ_OPTIONS) \
	  $(addprefix -dict=,$(wildcard spec/fuzz/$(FUZZ_TARGET).dict)) -artifact_prefix=$(FUZZER)- \
	  $(FUZZ_FLAGS) $(FUZZER).corpus

$(BUILD)/%.fuzzer: spec/fuzz/%.c $(OBJECTS)
	$(CC) $(REQUIRED_CFLAGS) -Werror -Wno-missing-prototypes $(CFLAGS) -fsanitize=fuzzer \
	  -o $@ $^ $(LIBRARIES)
