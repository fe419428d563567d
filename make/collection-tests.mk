# What tests/collection needs before it enters a namespace with no network.
ANSIBLE_VERSIONS := 2.16.20 2.18.19 2.22.0
ANSIBLE_RUNNER_VERSION := 2.4.3
# The one version of Python that all of them support.
ANSIBLE_PYTHON := .build/python-3.12

.PHONY: collection-test-tools

## Fetches a managed host's file system, the other versions of ansible-core, and the crates.
collection-test-tools: $(ANSIBLE_VERSIONS:%=.build/ansible-%/installed) | $(TOOLS)
	.venv/bin/python -m tests.collection.tools host
	cargo fetch --locked --quiet

$(ANSIBLE_PYTHON)/installed: | $(TOOLS)
	.venv/bin/python -m tests.collection.tools conda $(@D) 'python 3.12.*'
	touch $@

.build/ansible-%/installed: $(ANSIBLE_PYTHON)/installed
	$(ANSIBLE_PYTHON)/bin/python -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check ansible-core==$* ansible-runner==$(ANSIBLE_RUNNER_VERSION)
	touch $@
