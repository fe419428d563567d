# The wrapper's proof against real checkouts of Kubespray. It is no part of `make test`.
KUBESPRAY_VENV := .build/kubespray

.PHONY: test-kubespray

## make test-kubespray KUBESPRAY="../kubespray ../kubespray-2.31.0"
test-kubespray: collection $(KUBESPRAY_VENV)/installed
	python -m lab prepare
	trap 'python -m lab down' EXIT; \
	scripts/isolated pytest --verbose tests/kubespray/prove_wrapper.py $(KUBESPRAY:%=--kubespray=%)

$(KUBESPRAY_VENV)/installed: tests/kubespray/requirements.txt
	$(PYTHON) -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check --no-compile --requirement $<
	touch $@
