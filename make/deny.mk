# cargo-deny comes prebuilt from conda-forge, since compiling it takes longer than all the linters.
DENY_VERSION := 0.19.0
DENY := .build/cargo-deny-$(DENY_VERSION)

.PHONY: deny deny-advisories

## Checks the dependencies' licences, sources and duplicates against deny.toml.
deny: $(DENY)/installed
	$(DENY)/bin/cargo-deny --locked check licenses bans sources

## Checks them against the RustSec database. It is downloaded and changes daily, so this is no part of `make test`.
deny-advisories: $(DENY)/installed
	$(DENY)/bin/cargo-deny --locked check advisories

$(DENY)/installed: | $(TOOLS)
	.venv/bin/python -m tests.collection.tools conda $(@D) cargo-deny==$(DENY_VERSION)
	touch $@
