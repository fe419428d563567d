# `make fuzz` needs a C++ compiler. One target, briefly: make fuzz FUZZ_TARGETS=tokens FUZZ_SECONDS=30

FUZZ_TARGETS := $(basename $(notdir $(wildcard fuzz/src/bin/*.rs)))
FUZZ_SECONDS := 600
FUZZ_CARGO := --manifest-path fuzz/Cargo.toml
FUZZ_BUILD := .build/fuzz/build
FUZZ_HOST = $(shell rustc --print host-tuple)
# The flags that cargo-fuzz would pass, less the sanitizer, which needs a nightly compiler.
FUZZ_FLAGS := -Cpasses=sancov-module $(addprefix -Cllvm-args=-sanitizer-coverage-,level=4 inline-8bit-counters pc-table trace-compares)

.PHONY: fuzz fuzz-build lint-fuzz

## Runs each fuzz target in turn. An input that breaks one is kept in .build/fuzz.
fuzz: fuzz-build | $(TOOLS)
	.venv/bin/python fuzz/seeds.py .build/fuzz
	for name in $(FUZZ_TARGETS); do \
		$(FUZZ_BUILD)/$(FUZZ_HOST)/release/$$name .build/fuzz/$$name -artifact_prefix=.build/fuzz/$$name- \
		    -max_total_time=$(FUZZ_SECONDS) -max_len=8192 -rss_limit_mb=512 -timeout=60 -verbosity=0 -print_final_stats=1; \
	done

fuzz-build: fuzz/Cargo.lock
	RUSTFLAGS="$(FUZZ_FLAGS)" cargo build $(FUZZ_CARGO) --target-dir $(FUZZ_BUILD) --release --target $(FUZZ_HOST) --features engine

lint: lint-fuzz

lint-fuzz: fuzz/Cargo.lock
	cargo fmt $(FUZZ_CARGO) --check
	cargo clippy $(FUZZ_CARGO) --target-dir target -- -D warnings

# What is fuzzed has the product's versions of every crate.
fuzz/Cargo.lock: Cargo.lock
	cp $< $@
