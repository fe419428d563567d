SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.DELETE_ON_ERROR:
.NOTPARALLEL:

PYTHON ?= python3
INVENTORY := examples/kubeadm/inventory.yml
BINARY := bin/kubejoin-$(shell uname -m)
TOOLS := .venv/installed
COLLECTION := .build/collections/ansible_collections/kubejoin/cluster
BUILD_PROGRAM := sh plugins/plugin_utils/scripts/build.sh
RUST_SOURCES := Cargo.toml Cargo.lock $(shell find crates modules -type f -not -path '*/tests/*')

export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: collection build stubs demo

## Makes the checkout usable by ansible-playbook.
collection: $(BINARY) $(TOOLS)
	@mkdir -p $(COLLECTION)
	@for part in bin galaxy.yml meta playbooks plugins roles README.md; do ln -sfn ../../../../../$$part $(COLLECTION)/$$part; done

## Forms a cluster in the lab with playbooks/cluster.yml, shows its nodes, runs a pod, and takes it down.
demo: collection
	@scripts/demo $(INVENTORY)

## Writes the collection's tarball, the program, and a plain module under each name.
build: $(BINARY) $(TOOLS)
	rm -rf dist
	mkdir -p dist/library
	cp $(BINARY) dist/kubejoin
	for module in $$($(BINARY) --list); do ln dist/kubejoin dist/library/$$module; done
	ansible-galaxy collection build --output-path dist </dev/null

## Regenerates plugins/modules and docs/reference.md from the Rust definitions and the roles.
stubs: $(BINARY) $(TOOLS)
	rm -rf plugins/modules
	mkdir -p plugins/modules
	for module in $$($(BINARY) --list); do $(BINARY) $$module --stub >plugins/modules/$$module.py; done
	python scripts/reference.py >docs/reference.md

# Another CPU's build would be stale now.
$(BINARY): $(RUST_SOURCES)
	rm -f $(filter-out $@%,$(wildcard bin/*))
	$(BUILD_PROGRAM) $@

$(TOOLS): requirements-dev.txt
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --requirement requirements-dev.txt
	touch $@

include $(wildcard make/*.mk)
