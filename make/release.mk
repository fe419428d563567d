# Cross-compiles on x86_64. The toolchain is conda-forge's, so it does not matter how cargo was installed.
CROSS_TARGET := aarch64-unknown-linux-gnu
CROSS_RUST_VERSION := 1.94.0
CROSS_RUST := .build/rust-$(CROSS_RUST_VERSION)
CROSS_BINARY := bin/kubejoin-aarch64

.PHONY: release cross-tools

## As `build`, and adds the aarch64 program, tested under qemu-user, and dist/SHA256SUMS.
release: $(CROSS_BINARY) build
	cp $(BINARY) $(CROSS_BINARY) dist/
	cd dist && sha256sum kubejoin-* >SHA256SUMS
	.venv/bin/python -m tests.collection.tools host
	scripts/isolated .venv/bin/pytest tests/collection/check_release.py

ifneq ($(BINARY),$(CROSS_BINARY))
$(CROSS_BINARY): $(BINARY) | $(CROSS_RUST)/installed cross-tools
	PATH="$(CURDIR)/$(CROSS_RUST)/bin:$$PATH" CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc \
	    CARGO_TARGET_DIR=target/cross $(BUILD_PROGRAM) $@ $(CROSS_TARGET)
endif

$(CROSS_RUST)/installed: | $(TOOLS)
	.venv/bin/python -m tests.collection.tools conda $(@D) \
	    rust==$(CROSS_RUST_VERSION) rust-std-$(CROSS_TARGET)==$(CROSS_RUST_VERSION)
	touch $@

cross-tools:
	@hash aarch64-linux-gnu-gcc qemu-aarch64 2>/dev/null || \
	    apt-get install --yes --no-install-recommends gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user
