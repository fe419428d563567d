# `make check`, `make test`, and their parts. Whatever can dial runs under scripts/isolated; downloads come before.

ALL_SCENARIOS := $(notdir $(patsubst %/molecule.yml,%,$(wildcard molecule/*/molecule.yml)))
RARE_SCENARIOS := external_etcd expired first_release hand_made ipv6 own_names recovery rke2 three_upgrades upgrade
RARE_SCENARIOS += k0s_lifecycle k3s_lifecycle rke2_lifecycle k3s_and_rke2
RARE_SCENARIOS += k0s_first_release k0s_ipv6
SCENARIOS := $(filter-out $(RARE_SCENARIOS),$(ALL_SCENARIOS))
FIRST_RELEASE := 376b02f
LAB_VERSIONS := 1.34.3 1.31.4
SHELL_SCRIPTS = .ci/run $(shell grep -lE '^\#!.*sh$$' scripts/*) $(shell find benchmarks lab modules plugins roles tests molecule -name '*.sh')

# The modules' tests mostly wait, so `make check` runs them in parts, by initial, each in a namespace of its own.
PARTS := a-c d-k l-z

.PHONY: check test test-all quick-checks usual-checks rare-checks
.PHONY: lint test-rust test-modules test-collection test-lab module-test-tools lab-images

## Before a commit: lint, and the tests that need no lab and no SSH host.
check:
	@scripts/tally $(MAKE) quick-checks

## Sets everything up and runs every check, lint first. The last line counts what was left out, if anything was.
test:
	@scripts/tally $(MAKE) usual-checks

## The same, and then the rarer scenarios.
test-all:
	@scripts/tally $(MAKE) usual-checks rare-checks

# The linters and compilers wait for nothing, and get only the CPU time that is left.
quick-checks: collection module-test-tools
	scripts/side-by-side 'nice $(MAKE) lint test-rust && scripts/isolated-tests tests/project' \
	    $(PARTS:%='scripts/isolated-tests tests/modules/test_[%]*.py')

# The scenarios take longest and mostly wait, so the other tests run beside them.
usual-checks: $(TOOLS)
	scripts/side-by-side '$(MAKE) lint' '$(MAKE) lab-images'
	scripts/side-by-side '$(MAKE) test-lab' 'nice $(MAKE) test-rust && $(MAKE) test-modules test-collection'

rare-checks: module-test-tools
	scripts/isolated-tests tests/standins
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

module-test-tools: $(TOOLS)
	for version in 1.31.4 1.32.3 1.33.4 1.34.3; do python -m lab binaries $$version; done
	python -m lab binaries etcd || [[ $$EUID -ne 0 ]]

test-modules: collection module-test-tools
	scripts/isolated-tests tests/modules tests/project

test-collection: collection collection-test-tools
	scripts/isolated-tests tests/collection

## One scenario: make test-lab SCENARIOS=default
test-lab: collection lab-images $(if $(filter %first_release k3s_and_rke2,$(SCENARIOS)),.build/first-release/built)
ifeq ($(shell id -u),0)
	trap 'python -m lab down' EXIT; \
	for scenario in $(SCENARIOS); do \
		SECONDS=0; \
		scripts/isolated molecule --base-config .config/molecule/config.yml test --scenario-name $$scenario </dev/null; \
		echo "The scenario $$scenario passed in $$SECONDS s."; \
	done
else
	@echo "Left out, for want of root: the scenarios $(SCENARIOS)."
	@[[ -n $${KUBEJOIN_LEFT_OUT:-} ]] && printf 'scenario %s\n' $(SCENARIOS) >>"$$KUBEJOIN_LEFT_OUT"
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
