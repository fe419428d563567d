# What tests/collection needs before it enters a namespace with no network.

# The oldest version, Kubespray's, and the newest. requirements-dev.txt pins a fourth.
export ANSIBLE_VERSIONS := 2.16.20 2.18.19 2.22.0
ANSIBLE_RUNNER_VERSION := 2.4.3

.PHONY: collection-test-tools test-installs

test-collection: build

## The tarball and a git install each run cluster.yml on lab nodes. Needs root.
test-installs: collection build
	python -m lab prepare
	cargo fetch --locked --quiet
	scripts/isolated pytest --quiet tests/collection/check_installs.py

## Fetches a managed host's file system, the other versions of ansible-core, and the crates.
collection-test-tools: $(ANSIBLE_VERSIONS:%=.build/ansible-%/installed) | $(TOOLS)
	.venv/bin/python -m tests.collection.tools host
	cargo fetch --locked --quiet

# No one version of Python suits them all.
.build/ansible-%/installed: | $(TOOLS)
	.venv/bin/python -m tests.collection.tools conda $(@D) pip 'python $(if $(filter 2.16.%,$*),3.12,3.13).*'
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check --root-user-action ignore \
	    ansible-core==$* ansible-runner==$(ANSIBLE_RUNNER_VERSION)
	touch $@
