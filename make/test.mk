# `make test`, and its parts. Whatever can dial runs under scripts/isolated; downloads come before.

ALL_SCENARIOS := $(notdir $(patsubst %/molecule.yml,%,$(wildcard molecule/*/molecule.yml)))
RARE_SCENARIOS := external_etcd first_release ipv6 own_names rke2
SCENARIOS := $(filter-out $(RARE_SCENARIOS),$(ALL_SCENARIOS))
FIRST_RELEASE := 376b02f
LAB_VERSIONS := 1.34.3 1.31.4
SHELL_SCRIPTS = .ci/run $(shell grep -lE '^\#!.*sh$$' scripts/*) $(shell find benchmarks lab plugins roles tests molecule -name '*.sh')

.PHONY: test test-all lint test-rust test-modules test-collection test-lab lab-images

## Sets everything up and runs every check.
# The scenarios take longest and mostly wait, so everything else runs beside them.
# The compilers wait for nothing, and get only the CPU time that is left.
test:
	scripts/side-by-side '$(MAKE) $(BINARY)' '$(MAKE) lab-images'
	scripts/side-by-side '$(MAKE) test-lab' 'nice $(MAKE) lint test-rust && $(MAKE) test-modules test-collection'
	@[[ $$EUID -eq 0 ]] || echo "Left out, for want of root: the Molecule scenarios ($(SCENARIOS)), and the tests listed above as skipped."

## The same, and then the rarer scenarios.
test-all: test
	$(MAKE) test-lab SCENARIOS='$(RARE_SCENARIOS)'

lint: collection deny
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	ruff format --check
	ruff check
	mypy
	shellcheck $(SHELL_SCRIPTS)
	ansible-lint </dev/null
	@for module in $$($(BINARY) --list); do \
		$(BINARY) $$module --stub | cmp - plugins/modules/$$module.py || { echo "Run 'make stubs'."; exit 1; }; \
	done
	@python scripts/reference.py | cmp - docs/reference.md || { echo "Run 'make stubs'."; exit 1; }

test-rust:
	cargo test --locked --workspace --quiet

test-modules: collection
	for version in 1.31.4 1.32.3 1.33.4 1.34.3; do python -m lab binaries $$version; done
	python -m lab binaries etcd || [[ $$EUID -ne 0 ]]
	scripts/isolated pytest --quiet tests/modules tests/project

test-collection: collection collection-test-tools
	scripts/isolated pytest --quiet tests/collection

## One scenario: make test-lab SCENARIOS=default
test-lab: collection lab-images $(if $(filter first_release,$(SCENARIOS)),.build/first-release/built)
ifeq ($(shell id -u),0)
	trap 'python -m lab down' EXIT; \
	for scenario in $(SCENARIOS); do \
		SECONDS=0; \
		scripts/isolated molecule --base-config .config/molecule/config.yml test --scenario-name $$scenario </dev/null; \
		echo "The scenario $$scenario passed in $$SECONDS s."; \
	done
endif

lab-images: $(TOOLS)
ifeq ($(shell id -u),0)
	python -m lab prepare --bare --kubernetes $(LAB_VERSIONS) --debian 12 13
endif

.build/first-release/built: | $(TOOLS)
	rm -rf $(@D) && mkdir -p $(@D)
	git archive $(FIRST_RELEASE) | tar -x -C $(@D)
	$(MAKE) -C $(@D) --assume-old=$(TOOLS) collection
	touch $@
